// expect: berth: this source is for another backend
// Launches OpenCL C on buffers of the host.
#include <berth/berth.hpp>
#include <berth/interop/opencl_source.hpp>

#ifdef BERTH_TEST_CORRECTED
using host = berth::affinity<0, berth::any_of<berth::opencl, berth::cpu>>;
#else
using host = berth::affinity<0, berth::cpu>;
#endif

void use(const berth::source_kernel<berth::opencl>& work, berth::buffer<float, host>& x) {
  berth::launch_source(x.queue(), work, x.extent(), berth::extent{1}, x);
}

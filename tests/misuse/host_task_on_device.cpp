// expect: berth: the host cannot touch this backend's memory
// Asks for a span of a device's memory.
#include <berth/berth.hpp>
#include <berth/interop/opencl.hpp>

using gpu = berth::affinity<0, berth::opencl>;

void use(berth::buffer<float, gpu>& x) {
#ifdef BERTH_TEST_CORRECTED
  berth::call_native<berth::opencl>(
      x.queue(), "task", [](auto, auto) {}, x);
#else
  berth::call_on_host(
      x.queue(), "task", [](auto) {}, x);
#endif
}

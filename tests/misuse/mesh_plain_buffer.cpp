// expect: berth: a launch on a mesh takes sharded and replicated buffers
// Launches on a mesh with a buffer that only one device has.
#include <berth/berth.hpp>
#include <berth/mesh.hpp>

using device = berth::affinity<berth::dynamic, berth::cpu>;
#ifdef BERTH_TEST_CORRECTED
using table = berth::replicated<float, device>;
#else
using table = berth::buffer<float, device>;
#endif

constexpr berth::kernel work{"work", [](auto, auto, auto) {}};

void launch(const berth::mesh<device>& mesh, berth::sharded<float, device>& x, table& y) {
  mesh.launch(work, x.extent(), x, y);
}

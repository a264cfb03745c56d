// expect: berth: a launch needs its buffers sharded alike
// Launches with one buffer that is sharded by rows and one by columns.
#include <berth/berth.hpp>
#include <berth/mesh.hpp>

using device = berth::affinity<berth::dynamic, berth::cpu>;
using by_rows = berth::sharded<float, device, 2, 0>;
#ifdef BERTH_TEST_CORRECTED
using other = by_rows;
#else
using other = berth::sharded<float, device, 2, 1>;
#endif

constexpr berth::kernel work{"work", [](auto, auto, auto) {}};

void launch(const berth::mesh<device>& mesh, by_rows& x, other& y) {
  mesh.launch(work, x.extent(), x, y);
}

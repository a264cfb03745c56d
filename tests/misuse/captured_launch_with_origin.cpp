// expect: berth: in a captured function, a launch's range is a berth::shape
// Gives a captured launch a box.
#include <berth/berth.hpp>
#include <berth/program/tensor_launch.hpp>

inline constexpr berth::kernel clear{"clear", [](auto k, auto x) { x[k.index()] = 0.F; }};

void clear_part(berth::tensor<float>& x) {
#ifdef BERTH_TEST_CORRECTED
  berth::launch(clear, berth::shape{2}, x);
#else
  berth::launch(clear, berth::box{berth::origin{1}, berth::extent{2}}, x);
#endif
}

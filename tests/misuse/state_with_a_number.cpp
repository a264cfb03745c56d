// expect: berth: a number after a global's shape is its device's ordinal
// Gives state a first value where its ordinal goes.
#include <berth/berth.hpp>
#include <berth/program/module.hpp>

#include <vector>

void declare(berth::module& m) {
#ifdef BERTH_TEST_CORRECTED
  m.state<float>("rate", berth::shape{1}, std::vector{0.5F});
#else
  m.state<float>("rate", berth::shape{1}, 0.5F);
#endif
}

// expect: berth: a launch runs on one device
// Adds a view on another device.
#include <berth/berth.hpp>
#include <berth/ops/eager.hpp>
#include <berth/ops/names.hpp>

using host = berth::affinity<0, berth::reference>;

void compute(berth::view<float, host> x,
             [[maybe_unused]] berth::view<float, berth::affinity<1, berth::reference>> y) {
#ifdef BERTH_TEST_CORRECTED
  berth::ops::add.into(x, x, x);
#else
  berth::ops::add.into(x, x, y);
#endif
}

// expect: berth: an operation does not convert
// Adds integers to floats.
#include <berth/berth.hpp>
#include <berth/ops/eager.hpp>
#include <berth/ops/names.hpp>

using host = berth::affinity<0, berth::reference>;

void compute(berth::view<float, host> x, berth::view<int, host> n) {
#ifdef BERTH_TEST_CORRECTED
  berth::ops::add.into(x, x, berth::ops::cast<float>(n));
#else
  berth::ops::add.into(x, x, n);
#endif
}

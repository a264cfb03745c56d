// expect: berth: this plain number does not fit
// Multiplies integers by a half.
#include <berth/berth.hpp>
#include <berth/ops.hpp>

using host = berth::affinity<0, berth::reference>;

void compute(berth::view<int, host> n) {
#ifdef BERTH_TEST_CORRECTED
  berth::ops::divide.into(n, n, 2);
#else
  berth::ops::multiply.into(n, n, 0.5);
#endif
}

// expect: berth: this operand has no such axis
// Asks for the second axis of a vector.
#include <berth/berth.hpp>
#include <berth/ops/eager.hpp>
#include <berth/ops/names.hpp>

using host = berth::affinity<0, berth::reference>;

void compute(berth::view<float, host> x) {
#ifdef BERTH_TEST_CORRECTED
  berth::ops::scan.into(x, x, berth::axis<0>);
#else
  berth::ops::scan.into(x, x, berth::axis<1>);
#endif
}

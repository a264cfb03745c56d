// expect: berth: a legacy DLPack tensor cannot be read-only
// Exports const elements in a form that cannot say so.
#include <berth/berth.hpp>
#include <berth/interop/dlpack.hpp>

using host = berth::affinity<0, berth::cpu>;

auto use(const berth::buffer<float, host>& x) {
#ifdef BERTH_TEST_CORRECTED
  return berth::to_dlpack(x);
#else
  return berth::to_legacy_dlpack(x);
#endif
}

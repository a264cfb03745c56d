// expect: berth: this task cannot be called with these arguments
// Gives a const buffer to a task that would write it.
#include <berth/berth.hpp>
#include <berth/interop/call.hpp>

using host = berth::affinity<0, berth::cpu>;

void use(const berth::buffer<float, host>& x) {
#ifdef BERTH_TEST_CORRECTED
  berth::call_on_host(
      x.queue(), "look", [](std::span<const float>) {}, x);
#else
  berth::call_on_host(
      x.queue(), "change", [](std::span<float>) {}, x);
#endif
}

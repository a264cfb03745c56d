// expect: berth: this executor or queue does not have the buffer's affinity
// Launches through an executor that lacks the device.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;
using second = berth::affinity<1, berth::cpu>;

constexpr auto body = [](auto k, auto x) { x[k.index()] = 1; };
constexpr berth::kernel work{"work", body};

void run(berth::buffer<float, second>& x) {
#ifdef BERTH_TEST_CORRECTED
  berth::executor<host, second> ex;
#else
  berth::executor<host> ex;
#endif
  ex.launch(work, x.extent(), x);
}

int main() {}

// expect: berth: a launch's second argument is its range
// Launches over a number in place of an extent.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto x) { x[k.index()] = 1; };
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
#ifdef BERTH_TEST_CORRECTED
  ex.launch(work, x.extent(), x);
#else
  ex.launch(work, x.size(), x);
#endif
}

// expect: berth: k.index() needs a launch of rank 1
// Asks for the only index of a launch that has two.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto x) {
#ifdef BERTH_TEST_CORRECTED
  auto row = k.index(berth::axis<0>);
#else
  auto row = k.index();
#endif
  x(row, k.index(berth::axis<1>)) = 1;
};
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host, 2> x{ex, berth::extent{8, 8}};
  ex.launch(work, x.extent(), x);
}

// expect: berth: this variable is const here
// Assigns to a body's own copy of a variable.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto x) {
  auto i = k.index();
  auto sum = k.var(0.F);
#ifdef BERTH_TEST_CORRECTED
  k.loop(0, 4, [&](auto) { sum += 1; });
#else
  k.loop(0, 4, [=](auto) { sum += 1; });
#endif
  x[i] = sum;
};
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
  ex.launch(work, x.extent(), x);
}

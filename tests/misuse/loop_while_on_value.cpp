// expect: berth: k.loop_while tests its condition anew in each round
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

inline constexpr berth::kernel halve("halve", [](auto k, auto x) {
  auto left = k.var(x[k.index()]);
#ifdef BERTH_TEST_CORRECTED
  k.loop_while([&] { return left > 1; }, [&] { left /= 2; });
#else
  k.loop_while(left > 1, [&] { left /= 2; });
#endif
  x[k.index()] = left;
});

int main() {
  const berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{4}};
  ex.launch(halve, x.extent(), x);
}

// expect: berth: an item's value cannot leave its phase
// Adds each item's value to a variable of the whole group.
#include <berth/berth.hpp>
#include <berth/kernel/groups.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto g, auto x) {
  auto total = g.var(0.F);
#ifdef BERTH_TEST_CORRECTED
  total = g.reduce(berth::sum, [&](auto k) { return x[k.index()]; });
#else
  g.phase([&](auto k) { total += x[k.index()]; });
#endif
};
constexpr berth::kernel work{"work", berth::group<8>, body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
  ex.launch(work, berth::extent{1}, x);
}

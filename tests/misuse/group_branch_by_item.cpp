// expect: berth: g.when and g.loop need values that are the same for the whole group
// Makes the whole group branch on one item's value.
#include <berth/berth.hpp>
#include <berth/kernel/groups.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto g, auto x) {
#ifdef BERTH_TEST_CORRECTED
  g.phase([&](auto k) { k.when(k.index() < 4, [&] { x[k.index()] = 0; }); });
#else
  g.phase([&](auto k) { g.when(k.index() < 4, [&] { x[k.index()] = 0; }); });
#endif
};
constexpr berth::kernel work{"work", berth::group<8>, body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
  ex.launch(work, berth::extent{1}, x);
}

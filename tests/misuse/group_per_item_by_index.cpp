// expect: berth: a per-item value is reached through the item of a phase
// Asks for a neighbour's per-item value.
#include <berth/berth.hpp>
#include <berth/kernel/groups.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto g, auto x) {
  auto own = g.per_item(0.F);
#ifdef BERTH_TEST_CORRECTED
  g.phase([&](auto k) { x[k.index()] = own[k]; });
#else
  g.phase([&](auto k) { x[k.index()] = own[k.index() + 1]; });
#endif
};
constexpr berth::kernel work{"work", berth::group<8>, body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
  ex.launch(work, berth::extent{1}, x);
}

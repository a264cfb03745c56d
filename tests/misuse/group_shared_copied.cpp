// expect: berth: shared arrays and per-item values cannot be copied
// Passes a shared array to a helper by value.
#include <berth/berth.hpp>
#include <berth/kernel/groups.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto g, auto x) {
  auto tile = g.shared(berth::array_of<float, 8>);
#ifdef BERTH_TEST_CORRECTED
  const auto keep = [&](auto k, auto& to) { to[k.index()] = x[k.index()]; };
#else
  const auto keep = [&](auto k, auto to) { to[k.index()] = x[k.index()]; };
#endif
  g.phase([&](auto k) { keep(k, tile); });
};
constexpr berth::kernel work{"work", berth::group<8>, body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
  ex.launch(work, berth::extent{1}, x);
}

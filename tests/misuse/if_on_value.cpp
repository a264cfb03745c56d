// expect: berth: if, while and ?: cannot test a kernel's value
// Branches in C++ on a value.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto x) {
  auto i = k.index();
#ifdef BERTH_TEST_CORRECTED
  k.when(x[i] < 0, [&] { x[i] = 0; });
#else
  if (x[i] < 0) x[i] = 0;
#endif
};
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
  ex.launch(work, x.extent(), x);
}

// expect: berth: a kernel's values cannot be assigned to
// Accumulates into a value.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto x) {
  auto i = k.index();
#ifdef BERTH_TEST_CORRECTED
  auto sum = k.var(x[i] * 2);
#else
  auto sum = x[i] * 2;
#endif
  sum += 1;
  x[i] = sum;
};
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
  ex.launch(work, x.extent(), x);
}

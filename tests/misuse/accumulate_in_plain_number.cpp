// expect: berth: a kernel's value cannot become a C++ number
// Accumulates values in a C++ number.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto x) {
  auto i = k.index();
#ifdef BERTH_TEST_CORRECTED
  auto sum = k.var(0.F);
#else
  auto sum = 0.F;
#endif
  sum += x[i];
  x[i] = sum;
};
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
  ex.launch(work, x.extent(), x);
}

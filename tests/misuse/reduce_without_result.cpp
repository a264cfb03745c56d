// expect: berth: the kernel of a reduction returns a value
// Reduces with a kernel that returns nothing.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto x) {
#ifdef BERTH_TEST_CORRECTED
  return x[k.index()];
#else
  x[k.index()] = 1;
#endif
};
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
  return ex.reduce(berth::sum, work, x.extent(), x) == 0 ? 0 : 1;
}

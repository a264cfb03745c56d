// expect: berth: this kernel stores to a const buffer
// Stores to a const buffer.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto x) { x[k.index()] = 1; };
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
#ifdef BERTH_TEST_CORRECTED
  berth::buffer<float, host> x{ex, berth::extent{8}};
#else
  const berth::buffer<float, host> x{ex, berth::extent{8}};
#endif
  ex.launch(work, x.extent(), x);
}

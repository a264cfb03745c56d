// expect: berth: a kernel cannot capture
// Captures a number in place of passing it.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
  float scale = 2;
#ifdef BERTH_TEST_CORRECTED
  berth::kernel work{"work", [](auto k, auto a, auto y) { y[k.index()] *= a; }};
  ex.launch(work, x.extent(), scale, x);
#else
  berth::kernel work{"work", [scale](auto k, auto y) { y[k.index()] *= scale; }};
  ex.launch(work, x.extent(), x);
#endif
}

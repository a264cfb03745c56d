// expect: berth: a kernel's argument is a buffer, a view, a number
// Passes host memory to a kernel.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto x, auto y) { y[k.index()] = x[k.index()]; };
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
  std::vector<float> y(8);
#ifdef BERTH_TEST_CORRECTED
  ex.launch(work, x.extent(), berth::buffer<float, host>{ex, y}, x);
#else
  ex.launch(work, x.extent(), y, x);
#endif
}

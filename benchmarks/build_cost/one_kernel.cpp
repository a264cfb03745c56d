// The program whose compile time is measured: one kernel, launched once on the cpu.
#include <berth/berth.hpp>

#include <vector>

using host = berth::affinity<0, berth::cpu>;

// clang-format off
inline constexpr berth::kernel saxpy{"saxpy", [](auto k, auto a, auto x, auto y) {
  auto i = k.index();
  y[i] = a * x[i] + y[i];
}};
// clang-format on

int main() {
  const berth::executor<host> ex;
  const berth::buffer<float, host> x{ex, std::vector{1.F, 2.F, 3.F}};
  berth::buffer<float, host> y{ex, berth::extent{3}};
  ex.launch(saxpy, y.extent(), 2.F, x, y);
  return ex.read(y)[2] == 6.F ? 0 : 1;
}

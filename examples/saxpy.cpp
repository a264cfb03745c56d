// The smallest whole program: one kernel, on OpenCL if there is a device and else on the cpu.
#include <berth/backends/opencl.hpp>
#include <berth/berth.hpp>

#include <cstdio>
#include <vector>

using device = berth::affinity<0, berth::any_of<berth::opencl, berth::cpu>>;

// clang-format off
inline constexpr berth::kernel saxpy{"saxpy", [](auto k, auto a, auto x, auto y) {
  auto i = k.index();
  y[i] = a * x[i] + y[i];
}};
// clang-format on

int main() try {
  const berth::executor<device> ex;
  const berth::buffer<float, device> x{ex, std::vector{1.F, 2.F, 3.F}};
  berth::buffer<float, device> y{ex, std::vector{10.F, 20.F, 30.F}};

  ex.launch(saxpy, y.extent(), 2.F, x, y);
  const std::vector<float> result = ex.read(y);

  std::printf("%g %g %g on %s\n", result[0], result[1], result[2], y.queue().info().uri.c_str());
  return result == std::vector{12.F, 24.F, 36.F} ? 0 : 1;
} catch (const berth::error& error) {
  std::fprintf(stderr, "saxpy: %s\n", error.what());
  return 1;
}

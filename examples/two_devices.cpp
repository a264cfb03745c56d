// Shares one job between two devices, and shows that the split changes no bit.
#include <berth/backends/opencl.hpp>
#include <berth/berth.hpp>

#include <cstdint>
#include <cstdio>

using host = berth::affinity<0, berth::cpu>;
using accelerator = berth::affinity<1, berth::any_of<berth::opencl, berth::cpu>>;

// clang-format off
inline constexpr berth::kernel ramp{"ramp", [](auto k, auto spacing, auto x) {
  auto i = k.index();
  x[i] = berth::cast<float>(i) * spacing;
}};

inline constexpr berth::kernel damped_wave{"damped_wave", [](auto k, auto x) {
  auto i = k.index();
  x[i] = berth::exp(-x[i]) * berth::sin(8 * x[i]);
}};

inline constexpr berth::kernel differs{"differs", [](auto k, auto a, auto b) {
  auto i = k.index();
  return berth::cast<int>(a[i] != b[i]);
}};
// clang-format on

int main() try {
  constexpr std::int64_t size = 1'000'000;
  constexpr std::int64_t half = size / 2;

  const berth::executor<host, accelerator> ex;
  berth::buffer<float, host> x{ex, berth::extent{size}};
  ex.launch(ramp, x.extent(), 5e-6F, x);
  berth::buffer<float, host> expected{ex, x};

  // Each launch runs where its buffers are, so these two run at the same time.
  berth::buffer<float, accelerator> upper{ex, x.slice(half, size)};
  ex.launch(damped_wave, upper.extent(), upper);
  ex.launch(damped_wave, berth::extent{half}, x.slice(0, half));
  ex.copy(upper, x.slice(half, size));

  ex.launch(damped_wave, expected.extent(), expected);
  const int differences = ex.reduce(berth::sum, differs, x.extent(), x, expected);

  std::printf("split over %s and %s, %d results differ from those of one device\n",
              x.queue().info().uri.c_str(), upper.queue().info().uri.c_str(), differences);
  return differences == 0 ? 0 : 1;
} catch (const berth::error& error) {
  std::fprintf(stderr, "two_devices: %s\n", error.what());
  return 1;
}

// Solves A x = b by conjugate gradients. Scalars stay on the device, so no iteration waits.
#include <berth/backends/opencl.hpp>
#include <berth/berth.hpp>

#include <cstdio>

using device = berth::affinity<0, berth::any_of<berth::opencl, berth::cpu>>;
using vector = berth::buffer<float, device>;

/// Row i of A x, where A has 2.1 on its diagonal and -1 beside it.
auto row_times(auto x, auto i) {
  return 2.1F * x[i] - x.load_or(0.F, i - 1) - x.load_or(0.F, i + 1);
}

// clang-format off
inline constexpr berth::kernel multiply{"multiply", [](auto k, auto p, auto ap) {
  auto i = k.index();
  auto product = row_times(p, i);
  ap[i] = product;
  return p[i] * product;
}};

inline constexpr berth::kernel descend{"descend", [](auto k, auto rr, auto pap, auto p, auto ap,
                                                     auto x, auto r) {
  auto i = k.index();
  auto alpha = rr[0] / pap[0];
  x[i] += alpha * p[i];
  r[i] = r[i] - alpha * ap[i];
  return r[i] * r[i];
}};

inline constexpr berth::kernel turn{"turn", [](auto k, auto next_rr, auto rr, auto r, auto p) {
  auto i = k.index();
  p[i] = r[i] + next_rr[0] / rr[0] * p[i];
}};

inline constexpr berth::kernel residual{"residual", [](auto k, auto b, auto x) {
  return berth::abs(b - row_times(x, k.index()));
}};
// clang-format on

int main() try {
  constexpr int size = 10'000;
  constexpr float b = 1;
  const berth::extent all{size};
  const berth::executor<device> ex;

  vector x{ex, all};
  vector r{ex, all};
  ex.fill(r, b);
  vector p{ex, r};
  vector ap{ex, all};
  vector rr{ex, berth::extent{1}};
  vector next_rr{ex, berth::extent{1}};
  vector pap{ex, berth::extent{1}};
  ex.fill(rr, size * b * b);

  // To stop on convergence, read rr between batches of iterations. An rr of 0 would give NaN.
  for (int iteration = 0; iteration < 50; ++iteration) {
    ex.reduce_into(pap, berth::sum, multiply, all, p, ap);
    ex.reduce_into(next_rr, berth::sum, descend, all, rr, pap, p, ap, x, r);
    ex.launch(turn, all, next_rr, rr, r, p);
    swap(rr, next_rr);
  }

  const float worst = ex.reduce(berth::max, residual, all, b, x);
  std::printf("largest residual %.1e on %s\n", worst, x.queue().info().uri.c_str());
  return worst < 1e-4F ? 0 : 1;
} catch (const berth::error& error) {
  std::fprintf(stderr, "conjugate_gradient: %s\n", error.what());
  return 1;
}

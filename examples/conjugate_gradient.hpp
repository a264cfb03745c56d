// The kernels of conjugate gradients, which one device and a mesh share.
#pragma once

#include <berth/berth.hpp>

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

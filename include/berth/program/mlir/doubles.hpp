// The math functions of doubles, as berth computes them. IREE's CPU code has no library for these.
#pragma once

#include <berth/kernel/math.hpp>
#include <berth/kernel/trace.hpp>
#include <berth/ops/operation.hpp>

namespace berth::detail::mlir {

template <ops::operation Op>
struct math_body {
  void operator()(auto k, auto x, auto y, auto out) const {
    using enum ops::operation;
    const auto i = k.index();
    if constexpr (Op == exp) out[i] = berth::exp(x[i]);
    if constexpr (Op == log) out[i] = berth::log(x[i]);
    if constexpr (Op == sin) out[i] = berth::sin(x[i]);
    if constexpr (Op == cos) out[i] = berth::cos(x[i]);
    if constexpr (Op == tanh) out[i] = berth::tanh(x[i]);
    if constexpr (Op == erf) out[i] = berth::erf(x[i]);
    if constexpr (Op == pow) out[i] = berth::pow(x[i], y[i]);
  }
};

template <ops::operation... Ops>
ir::function trace_one_of(ops::operation op) {
  using view = view_parameter<double, 1, false>;
  ir::function kernel;
  ((op == Ops ? trace<signature<math_body<Ops>, true, 1, reductions<>, view, view, view>>(kernel)
              : void()),
   ...);
  return kernel;
}

inline ir::function function_of_doubles(ops::operation op) {
  using enum ops::operation;
  return trace_one_of<exp, log, sin, cos, tanh, erf, pow>(op);
}

}  // namespace berth::detail::mlir

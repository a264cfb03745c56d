// What each element-wise operation does to one element, in the kernel language.
#pragma once

#include <berth/kernel/cast.hpp>
#include <berth/kernel/math.hpp>
#include <berth/ops/element_rules.hpp>

namespace berth::detail {

/// Those that are one instruction of the IR, other than `cast` and `select`, have its number here.
constexpr bool is_unary_instruction(ops::operation op) {
  return op <= ops::operation::sqrt;
}

constexpr unary unary_of(ops::operation op) {
  return static_cast<unary>(op);
}

constexpr bool is_binary_instruction(ops::operation op) {
  return op >= ops::operation::add && op <= ops::operation::less_equal && op != ops::operation::pow;
}

constexpr binary binary_of(ops::operation op) {
  const auto counted = [op](ops::operation first, binary same) {
    return static_cast<binary>(static_cast<int>(same) + static_cast<int>(op) -
                               static_cast<int>(first));
  };
  if (is_comparison(op)) return counted(ops::operation::equal, binary::equal);
  if (op >= ops::operation::bit_and) return counted(ops::operation::bit_and, binary::bit_and);
  return counted(ops::operation::add, binary::add);
}

static_assert(unary_of(ops::operation::sqrt) == unary::sqrt);
static_assert(binary_of(ops::operation::maximum) == binary::maximum);
static_assert(binary_of(ops::operation::bit_xor) == binary::bit_xor);
static_assert(binary_of(ops::operation::less_equal) == binary::less_equal);

template <ops::operation Op, class Result, class X>
BERTH_DETAIL_INLINE auto formula(const X& x) {
  using ops::operation;
  if constexpr (is_unary_instruction(Op)) {
    return apply<unary_of(Op)>(x);
  } else if constexpr (Op == operation::exp) {
    return berth::exp(x);
  } else if constexpr (Op == operation::log) {
    return berth::log(x);
  } else if constexpr (Op == operation::sin) {
    return berth::sin(x);
  } else if constexpr (Op == operation::cos) {
    return berth::cos(x);
  } else if constexpr (Op == operation::tanh) {
    return berth::tanh(x);
  } else if constexpr (Op == operation::erf) {
    return berth::erf(x);
  } else if constexpr (Op == operation::relu) {
    return (berth::max)(x, 0);
  } else if constexpr (Op == operation::gelu) {
    return x * 0.5 * (berth::erf(x * 0.70710678118654752) + 1);
  } else if constexpr (Op == operation::gelu_tanh) {
    return x * 0.5 * (berth::tanh(x * (x * x * 0.035677408136300125 + 0.79788456080286536)) + 1);
  } else {
    static_assert(Op == operation::cast);
    return berth::cast<Result>(x);
  }
}

template <ops::operation Op, class Result, class A, class B>
BERTH_DETAIL_INLINE auto formula(const A& a, const B& b) {
  if constexpr (Op == ops::operation::pow) {
    return berth::pow(a, b);
  } else {
    return apply<binary_of(Op)>(a, b);
  }
}

template <ops::operation Op, class Result, class Condition, class A, class B>
BERTH_DETAIL_INLINE auto formula(const Condition& condition, const A& a, const B& b) {
  return berth::select(condition, a, b);
}

}  // namespace berth::detail

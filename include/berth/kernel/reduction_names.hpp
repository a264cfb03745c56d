// The objects by which a program names a reduction.
#pragma once

#include <berth/core/reduction.hpp>
#include <berth/kernel/primitives.hpp>

namespace berth {
namespace detail {

template <reduction Op>
struct reduction_tag {};

}  // namespace detail

// With `berth::min` and `berth::max`, these name the reductions.
inline constexpr detail::reduction_tag<detail::reduction::sum> sum{};
inline constexpr detail::reduction_tag<detail::reduction::argmin> argmin{};
inline constexpr detail::reduction_tag<detail::reduction::argmax> argmax{};

namespace detail {

template <reduction Op>
consteval reduction reduction_named(reduction_tag<Op>) {
  return Op;
}

template <binary Op>
consteval reduction reduction_named(extremum<Op>) {
  return Op == binary::minimum ? reduction::minimum : reduction::maximum;
}

template <class Op>
concept names_reduction = requires { reduction_named(Op{}); };

}  // namespace detail
}  // namespace berth

// The functions that every device computes directly. Each takes plain numbers too, in or outside a
// kernel, and then gives a plain number.
#pragma once

#include <berth/kernel/operators.hpp>

namespace berth {

/// Both `if_true` and `if_false` are evaluated, so this guards no load.
template <detail::operand_or_number C, detail::operand_or_number A, detail::operand_or_number B>
BERTH_DETAIL_INLINE auto select(const C& condition, const A& if_true, const B& if_false) {
  using set = detail::set_of<C, A, B>;
  using type = detail::common_t<A, B>;
  constexpr auto spread =
      detail::spread_of_all<detail::spread_of<C>, detail::spread_of<A>, detail::spread_of<B>>;
  const auto anchor = detail::anchor_among(condition, if_true, if_false);
  const auto c = detail::lift_condition<set>(anchor, condition);
  const auto a = detail::lift<type, set>(anchor, if_true);
  const auto b = detail::lift<type, set>(anchor, if_false);
  return detail::result_for<C, A, B>(
      detail::value<set, type, spread>{set::template select<type>(c.raw, a.raw, b.raw)});
}

template <Scalar To, detail::operand_or_number X>
BERTH_DETAIL_INLINE auto bit_cast(const X& x) {
  using set = detail::set_of<X>;
  using from = detail::type_of<X>;
  using to = detail::canonical_t<To>;
  const auto a = detail::lift<from, set>(detail::anchor_among(x), x);
  if constexpr (sizeof(to) != sizeof(from) || std::is_same_v<to, bool>) {
    enforce(detail::rules::same_size<detail::never<X>>{});
    return detail::result_for<X>(detail::lift<to, set>(a.anchor(), to{}));
  } else if constexpr (std::is_integral_v<from> && std::is_integral_v<to>) {
    return detail::result_for<X>(detail::converted<to>(a));
  } else {
    using result = detail::value<set, to, detail::spread_of_all<detail::spread_of<X>>>;
    return detail::result_for<X>(result{set::template reinterpret<to, from>(a.raw)});
  }
}

template <detail::operand_or_number X>
BERTH_DETAIL_INLINE auto abs(const X& x) {
  return detail::result_for<X>(detail::apply<detail::unary::absolute>(x));
}

template <detail::operand_or_number X>
BERTH_DETAIL_INLINE auto floor(const X& x) {
  return detail::result_for<X>(detail::apply<detail::unary::floor>(x));
}

template <detail::operand_or_number X>
BERTH_DETAIL_INLINE auto ceil(const X& x) {
  return detail::result_for<X>(detail::apply<detail::unary::ceil>(x));
}

/// The nearest whole number, and the even one of two.
template <detail::operand_or_number X>
BERTH_DETAIL_INLINE auto rint(const X& x) {
  return detail::result_for<X>(detail::apply<detail::unary::rint>(x));
}

template <detail::operand_or_number X>
BERTH_DETAIL_INLINE auto sqrt(const X& x) {
  return detail::result_for<X>(detail::apply<detail::unary::sqrt>(x));
}

/// a * b + c, rounded once. Slow on a CPU unless the compile flags give it hardware fma.
template <detail::operand_or_number A, detail::operand_or_number B, detail::operand_or_number C>
BERTH_DETAIL_INLINE auto fma(const A& a, const B& b, const C& c) {
  using set = detail::set_of<A, B, C>;
  using type = std::conditional_t<detail::number<A>, detail::common_t<B, C>, detail::type_of<A>>;
  constexpr auto spread =
      detail::spread_of_all<detail::spread_of<A>, detail::spread_of<B>, detail::spread_of<C>>;
  const auto anchor = detail::anchor_among(a, b, c);
  const auto x = detail::lift<type, set>(anchor, a);
  if constexpr (detail::real<type>) {
    const auto y = detail::lift<type, set>(anchor, b);
    const auto z = detail::lift<type, set>(anchor, c);
    return detail::result_for<A, B, C>(
        detail::value<set, type, spread>{set::template fma<type>(x.raw, y.raw, z.raw)});
  } else {
    enforce(detail::rules::has_operation<detail::never<A>, type>{});
    return x;
  }
}

namespace detail {

/// An object and not a function, so that it can also name a reduction.
template <binary Op>
struct extremum {
  template <operand_or_number A, operand_or_number B>
  BERTH_DETAIL_INLINE auto operator()(const A& a, const B& b) const {
    return result_for<A, B>(apply<Op>(a, b));
  }
};

/// `select(condition, function(inputs...), usual)` for a condition that is seldom true. Devices
/// skip the function when no item near by needs it, so it must have no effect.
template <class Set, spread Spread, class T, class Function, class... Inputs>
BERTH_DETAIL_INLINE auto seldom(const value<Set, bool, Spread>& condition,
                                const value<Set, T, Spread>& usual, Function function,
                                const Inputs&... inputs) {
  return value<Set, T, Spread>{
      Set::template seldom<T>(condition.raw, usual.raw, function, inputs...)};
}

}  // namespace detail

/// NaN if either side is. -0 is below +0.
inline constexpr detail::extremum<detail::binary::minimum> min{};
inline constexpr detail::extremum<detail::binary::maximum> max{};

}  // namespace berth

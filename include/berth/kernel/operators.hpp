// C++ operators on a kernel's values.
#pragma once

#include <berth/kernel/one_lane.hpp>
#include <berth/kernel/value.hpp>

#include <type_traits>
#include <utility>

namespace berth::detail {

template <class T>
consteval bool is_defined(unary op) {
  if (op == unary::invert) return integer<T> || std::is_same_v<T, bool>;
  return real<T> || (integer<T> && (op == unary::negate || op == unary::absolute));
}

template <class T>
consteval bool is_defined(binary op) {
  const bool is_shift = op == binary::shift_left || op == binary::shift_right;
  if (is_shift || op == binary::remainder) return integer<T>;
  if (op >= binary::bit_and && op <= binary::bit_xor) return std::is_integral_v<T>;
  return real<T> || integer<T> || (std::is_same_v<T, bool> && op >= binary::minimum);
}

consteval spread spread_after(binary op, spread a, spread b) {
  if (a == spread::uniform && b == spread::uniform) return spread::uniform;
  const bool moves = a == spread::contiguous && b == spread::uniform;
  const bool is_added = a == spread::uniform && b == spread::contiguous;
  if (op == binary::add && (moves || is_added)) return spread::contiguous;
  return op == binary::subtract && moves ? spread::contiguous : spread::varying;
}

template <unary Op, class X>
BERTH_DETAIL_INLINE auto apply(const X& x) {
  using set = set_of<X>;
  using type = type_of<X>;
  const auto a = lift<type, set>(anchor_among(x), x);
  if constexpr (is_defined<type>(Op)) {
    return value<set, type, spread_of_all<spread_of<X>>>{set::template apply<Op, type>(a.raw)};
  } else {
    enforce(rules::has_operation<never<X>, type>{});
    return a;
  }
}

template <binary Op, class Set, class T, spread A, spread B>
BERTH_DETAIL_INLINE auto combine(const value<Set, T, A>& a, const value<Set, T, B>& b) {
  if constexpr (is_defined<T>(Op)) {
    using result = value<Set, binary_result<Op, T>, spread_after(Op, A, B)>;
    return result{Set::template apply<Op, T>(a.raw, b.raw)};
  } else {
    enforce(rules::has_operation<never<Set>, T>{});
    return lift<binary_result<Op, T>, Set>(a.anchor(), binary_result<Op, T>{});
  }
}

/// Compares a signed with an unsigned integer. One is converted to the other's signedness. If that
/// changes its value, it lies beyond every value of the other, which settles the answer.
template <binary Op, class Set, class A, spread SpreadA, class B, spread SpreadB>
BERTH_DETAIL_INLINE auto compare_unlike(const value<Set, A, SpreadA>& a,
                                        const value<Set, B, SpreadB>& b) {
  using bits = unsigned_of_size<(sizeof(A) > sizeof(B) ? sizeof(A) : sizeof(B))>;
  using signed_bits = std::make_signed_t<bits>;
  constexpr bool converts_a = SpreadA == spread::uniform && SpreadB != spread::uniform;
  using common = std::conditional_t<std::is_signed_v<A> == converts_a, bits, signed_bits>;
  const auto in_range = combine<Op>(converted<common>(a), converted<common>(b));
  const auto zero = lift<signed_bits, Set>(a.anchor(), 0);
  const auto is_beyond = [&] {
    if constexpr (converts_a) {
      return combine<binary::less>(converted<signed_bits>(a), zero);
    } else {
      return combine<binary::less>(converted<signed_bits>(b), zero);
    }
  }();
  constexpr bool is_order = Op == binary::less || Op == binary::less_equal;
  if constexpr (Op == binary::not_equal || (is_order && std::is_signed_v<A>)) {
    return combine<binary::bit_or>(in_range, is_beyond);
  } else {
    return combine<binary::bit_and>(in_range, apply<unary::invert>(is_beyond));
  }
}

template <binary Op, class A, class B>
BERTH_DETAIL_INLINE auto apply(const A& a, const B& b) {
  using set = set_of<A, B>;
  using left = type_of<A>;
  using right = type_of<B>;
  const auto anchor = anchor_among(a, b);
  constexpr bool integers = integer<left> && integer<right>;
  if constexpr (integers && (Op == binary::shift_left || Op == binary::shift_right)) {
    // The count's type has no say in the result's.
    using type = std::conditional_t<operand<A>, left, common_t<A, B>>;
    return combine<Op>(lift<type, set>(anchor, a), converted<type>(lift<right, set>(anchor, b)));
  } else if constexpr (integers && is_comparison(Op) && widens_to<left, right>) {
    return combine<Op>(lift<right, set>(anchor, a), lift<right, set>(anchor, b));
  } else if constexpr (integers && is_comparison(Op) && widens_to<right, left>) {
    return combine<Op>(lift<left, set>(anchor, a), lift<left, set>(anchor, b));
  } else if constexpr (integers && is_comparison(Op)) {
    return compare_unlike<Op>(lift<left, set>(anchor, a), lift<right, set>(anchor, b));
  } else {
    using type = common_t<A, B>;
    return combine<Op>(lift<type, set>(anchor, a), lift<type, set>(anchor, b));
  }
}

template <class A, class B>
concept operands = (operand<A> && operand_or_number<B>) || (number<A> && operand<B>);

template <operand X>
BERTH_DETAIL_INLINE auto operator+(const X& x) {
  return x.get();
}

template <operand X>
BERTH_DETAIL_INLINE auto operator-(const X& x) {
  return apply<unary::negate>(x);
}

template <operand X>
BERTH_DETAIL_INLINE auto operator~(const X& x) {
  return apply<unary::invert>(x);
}

template <operand X>
BERTH_DETAIL_INLINE auto operator!(const X& x) {
  return apply<unary::invert>(lift_condition<set_of<X>>(x.anchor(), x));
}

template <class A, class B>
  requires operands<A, B>
BERTH_DETAIL_INLINE auto operator+(const A& a, const B& b) {
  return apply<binary::add>(a, b);
}

template <class A, class B>
  requires operands<A, B>
BERTH_DETAIL_INLINE auto operator-(const A& a, const B& b) {
  return apply<binary::subtract>(a, b);
}

template <class A, class B>
  requires operands<A, B>
BERTH_DETAIL_INLINE auto operator*(const A& a, const B& b) {
  return apply<binary::multiply>(a, b);
}

template <class A, class B>
  requires operands<A, B>
BERTH_DETAIL_INLINE auto operator/(const A& a, const B& b) {
  return apply<binary::divide>(a, b);
}

template <class A, class B>
  requires operands<A, B>
BERTH_DETAIL_INLINE auto operator%(const A& a, const B& b) {
  return apply<binary::remainder>(a, b);
}

template <class A, class B>
  requires operands<A, B>
BERTH_DETAIL_INLINE auto operator&(const A& a, const B& b) {
  return apply<binary::bit_and>(a, b);
}

template <class A, class B>
  requires operands<A, B>
BERTH_DETAIL_INLINE auto operator|(const A& a, const B& b) {
  return apply<binary::bit_or>(a, b);
}

template <class A, class B>
  requires operands<A, B>
BERTH_DETAIL_INLINE auto operator^(const A& a, const B& b) {
  return apply<binary::bit_xor>(a, b);
}

template <class A, class B>
  requires operands<A, B>
BERTH_DETAIL_INLINE auto operator<<(const A& a, const B& b) {
  return apply<binary::shift_left>(a, b);
}

template <class A, class B>
  requires operands<A, B>
BERTH_DETAIL_INLINE auto operator>>(const A& a, const B& b) {
  return apply<binary::shift_right>(a, b);
}

template <class A, class B>
  requires operands<A, B>
BERTH_DETAIL_INLINE auto operator==(const A& a, const B& b) {
  return apply<binary::equal>(a, b);
}

template <class A, class B>
  requires operands<A, B>
BERTH_DETAIL_INLINE auto operator!=(const A& a, const B& b) {
  return apply<binary::not_equal>(a, b);
}

template <class A, class B>
  requires operands<A, B>
BERTH_DETAIL_INLINE auto operator<(const A& a, const B& b) {
  return apply<binary::less>(a, b);
}

template <class A, class B>
  requires operands<A, B>
BERTH_DETAIL_INLINE auto operator<=(const A& a, const B& b) {
  return apply<binary::less_equal>(a, b);
}

template <class A, class B>
  requires operands<A, B>
BERTH_DETAIL_INLINE auto operator>(const A& a, const B& b) {
  return apply<binary::less>(b, a);
}

template <class A, class B>
  requires operands<A, B>
BERTH_DETAIL_INLINE auto operator>=(const A& a, const B& b) {
  return apply<binary::less_equal>(b, a);
}

template <class A, class B>
  requires operands<A, B>
auto operator&&(const A& a, const B& b) {
  enforce(rules::no_short_circuit<never<A>>{});
  return lift<bool, set_of<A, B>>(anchor_among(a, b), false);
}

template <class A, class B>
  requires operands<A, B>
auto operator||(const A& a, const B& b) {
  enforce(rules::no_short_circuit<never<A>>{});
  return lift<bool, set_of<A, B>>(anchor_among(a, b), false);
}

}  // namespace berth::detail

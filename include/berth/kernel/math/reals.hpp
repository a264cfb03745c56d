// What the math functions share: the layout of float and double, and polynomials.
#pragma once

#include <berth/kernel/primitives.hpp>

#include <limits>
#include <type_traits>

namespace berth::detail {

template <class T>
inline constexpr bool is_single = std::is_same_v<T, float>;

template <class T>
using bits_type = unsigned_of_size<sizeof(T)>;

template <class T>
inline constexpr int fraction_width = std::numeric_limits<T>::digits - 1;

template <class T>
inline constexpr int exponent_bias = std::numeric_limits<T>::max_exponent - 1;

template <class T>
inline constexpr bits_type<T> fraction_mask = ~bits_type<T>{} >> (bit_count<T> - fraction_width<T>);

template <class T>
inline constexpr T least_normal = (std::numeric_limits<T>::min)();

template <class T>
consteval T by_precision(float for_float, double for_double) {
  return static_cast<T>(is_single<T> ? static_cast<double>(for_float) : for_double);
}

template <class T>
consteval bits_type<T> bits_of_constant(T number) {
  return __builtin_bit_cast(bits_type<T>, number);
}

template <class T>
consteval T two_to(int exponent) {
  const auto biased = static_cast<bits_type<T>>(std::int64_t{exponent} + exponent_bias<T>);
  return from_bits<T>(biased << fraction_width<T>);
}

/// Adding this rounds a small number to a whole one, which then stands in the sum's low bits.
/// That is cheaper than a conversion, which has to saturate.
template <class T>
inline constexpr T rounder = T{1.5} * two_to<T>(fraction_width<T>);

/// So short that its product with any exponent is exact.
template <class T>
inline constexpr T ln2_head = by_precision<T>(0x1.62e4p-1F, 0x1.62e42fefa38p-1);

template <class T>
inline constexpr T ln2_tail = by_precision<T>(0x1.7f7d1cp-20F, 0x1.ef35793c7673p-45);

template <class T>
inline constexpr T ln2 = ln2_head<T> + ln2_tail<T>;

template <class Value>
BERTH_DETAIL_INLINE auto as_bits(const Value& x) {
  return bit_cast<bits_type<type_of<Value>>>(x);
}

/// Flips the sign of `x` if `other` has its sign bit set.
template <class Value, class Other>
BERTH_DETAIL_INLINE auto times_sign_of(const Value& x, const Other& other) {
  using type = type_of<Value>;
  return bit_cast<type>(as_bits(x) ^ (as_bits(other) & sign_bit<type>));
}

template <class Value>
BERTH_DETAIL_INLINE auto is_finite(const Value& x) {
  return abs(x) < infinity<type_of<Value>>();
}

/// Keeps a NaN, and costs less than `berth::min`.
template <operand Value>
BERTH_DETAIL_INLINE auto at_most(const Value& x, type_of<Value> limit) {
  return select(x > limit, limit, x);
}

template <operand Value>
BERTH_DETAIL_INLINE auto at_least(const Value& x, type_of<Value> limit) {
  return select(x < limit, limit, x);
}

/// Goes on with Horner's rule from `sum`, two powers at a time.
template <class Value, class Sum, class T, class... Lower>
BERTH_DETAIL_INLINE auto add_pairs(const Value& x, const Value& square, const Sum& sum, T odd,
                                   T even, Lower... lower) {
  if constexpr (sizeof...(Lower) == 0) {
    return sum * square + (x * odd + even);
  } else {
    return add_pairs(x, square, sum * square + (x * odd + even), lower...);
  }
}

/// The coefficients go from the highest power down. Taking them in pairs halves the chain of
/// operations that wait for each other.
template <class Value, class T, class... Lower>
BERTH_DETAIL_INLINE auto polynomial(const Value& x, T leading, T next, Lower... lower) {
  if constexpr (sizeof...(Lower) % 2 == 0) {
    return add_pairs(x, x * x, x * leading + next, lower...);
  } else {
    return add_pairs(x, x * x, leading, next, lower...);
  }
}

/// The argument of a math function as a value. Any type but float and double is reported here.
template <class X>
BERTH_DETAIL_INLINE auto lift_real(const X& x) {
  if constexpr (real<type_of<X>>) {
    return lift<type_of<X>, set_of<X>>(anchor_among(x), x);
  } else {
    enforce(rules::has_operation<never<X>, type_of<X>>{});
    return lift<float, set_of<X>>(anchor_among(x), 0);
  }
}

/// `result`, which was computed from `lift_real(x)`. After an error it is `x`, whose type is the
/// one that the caller's code expects, so that no second error follows.
template <class X, class Value>
BERTH_DETAIL_INLINE auto real_result(const X& x, const Value& result) {
  if constexpr (real<type_of<X>>) {
    return result_for<X>(result);
  } else {
    return result_for<X>(lift<type_of<X>, set_of<X>>(anchor_among(x), x));
  }
}

}  // namespace berth::detail

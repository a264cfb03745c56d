// Powers, as exp(y log x). That magnifies the error of the logarithm up to 750 times, so it is
// carried in two parts.
#pragma once

#include <berth/kernel/math/exp.hpp>
#include <berth/kernel/math/log.hpp>

namespace berth {
namespace detail {

/// The upper half of the digits. Its product with either half of another number is exact.
template <class Value>
BERTH_DETAIL_INLINE auto head_of(const Value& x) {
  using type = type_of<Value>;
  constexpr auto mask = ~bits_type<type>{} << (fraction_width<type> / 2 + 1);
  return bit_cast<type>(as_bits(x) & mask);
}

/// The number head + tail, where head has half the digits. `whole` is that sum, rounded.
template <class Value>
struct extended {
  Value whole;
  Value head;
  Value tail;
};

/// (2 atanh(s) - 2s - 2s^3 / 3) / s^5 as a function of s^2, for |s| < 0.1716.
template <class Value>
BERTH_DETAIL_INLINE auto atanh_from_fifth_power(const Value& square) {
  if constexpr (is_single<type_of<Value>>) {
    return polynomial(square, 0x1.dfa22p-3F, 0x1.24527cp-2F, 0x1.999ap-2F);
  } else {
    return polynomial(square, 0x1.0e451d6dd533p-3, 0x1.0f7fa781f06fap-3, 0x1.3b1eeed3e35p-3,
                      0x1.745ce9d42eb58p-3, 0x1.c71c722d91da4p-3, 0x1.2492492457b76p-2,
                      0x1.9999999999b31p-2);
  }
}

/// log(1 + f) is 2 atanh(s) + 2 atanh(d), where s is the head of f / (2 + f) and d makes up for the
/// rest. Products with s can be exact, and d is so small that it is its own atanh.
template <class Value>
BERTH_DETAIL_INLINE auto extended_log(const decomposed<Value>& parts) {
  using type = type_of<Value>;
  constexpr type two_thirds = type{2} / type{3};
  const auto& f = parts.fraction;
  const auto divisor = f + type{2};
  const auto s = head_of(f / divisor);
  const auto linear = s + s;

  const auto f_head = head_of(f);
  const auto remainder = f - linear - s * f_head - s * (f - f_head);
  const auto d = remainder / (divisor - s * f);

  const auto square = s * s;
  const auto factor_head = head_of(square * two_thirds);
  const auto factor_tail = (square - factor_head * type{1.5}) * two_thirds;
  const auto cubic = s * factor_head;
  const auto higher = s * (factor_tail + square * square * atanh_from_fifth_power(square));

  // These three terms are exact, and so is taking the head away from them in this order.
  const auto octaves = parts.exponent * ln2_head<type>;
  const auto inexact = higher + (d + d) + parts.exponent * ln2_tail<type>;
  const auto whole = octaves + (linear + (cubic + inexact));
  const auto head = head_of(whole);
  return extended<Value>{whole, head, octaves - head + linear + cubic + inexact};
}

/// |x|^y for finite x other than 0. If |x| is not 1, y may be infinite.
template <class Base, class Exponent>
BERTH_DETAIL_INLINE auto pow_of_magnitude(const Base& x, const Exponent& y) {
  using type = type_of<Base>;
  // Not const: g++ would keep a const struct of values in memory.
  auto logarithm = extended_log(decompose_any(abs(x)));
  const auto y_head = head_of(y);
  const auto head = y_head * logarithm.head;
  const auto tail = (y - y_head) * logarithm.head + y * logarithm.tail;
  // Unlike head + tail, this is no NaN when the parts overflow.
  const auto estimate = y * logarithm.whole;

  const auto shifted = estimate * log2_e<type> + rounder<type>;
  const auto n = shifted - rounder<type>;
  const auto r = (head - ln2_head<type> * n) + (tail - ln2_tail<type> * n);
  const auto power = times_two_to(expm1_near_zero(r) + type{1}, shifted);

  // The estimate cannot settle a result that only just overflows. Such a one has the bits of a NaN.
  const auto is_in_range = (estimate < exp_ceiling<type> + type{0.25}) & (power < infinity<type>());
  return select(estimate < exp_floor<type>, type{0}, select(is_in_range, power, infinity<type>()));
}

/// Applies the C standard's rules for bases that are not positive, and for infinities and NaN.
struct pow_of_unusual {
  template <class Base, class Exponent, class Value>
  BERTH_DETAIL_INLINE auto operator()(const Base& x, const Exponent& y, const Value& power) const {
    using type = type_of<Base>;
    const auto size = abs(x);
    const auto is_zero = size == type{0};
    const auto is_extreme = is_zero | (size == infinity<type>());
    const auto extreme = select(is_zero ^ (y < type{0}), type{0}, infinity<type>());
    const auto magnitude = select(is_extreme, extreme, select(size == type{1}, size, power));

    const auto is_whole = rint(y) == y;
    const auto halved = y * type{0.5};
    const auto is_odd = is_whole & (rint(halved) != halved);
    const auto with_sign = select(is_odd, times_sign_of(magnitude, x), magnitude);

    const auto is_complex = (x < type{0}) & !is_extreme & !is_whole;
    const auto is_undefined = is_complex | (x != x) | (y != y);
    const auto is_one = (x == type{1}) | (y == type{0});
    return select(is_one, type{1}, select(is_undefined, not_a_number<type>(), with_sign));
  }
};

template <class Base, class Exponent>
BERTH_DETAIL_INLINE auto pow_of(const Base& x, const Exponent& y) {
  using type = type_of<Base>;
  const auto power = pow_of_magnitude(x, y);
  const auto is_usual = is_finite(x) & is_finite(y) & (x > type{0});
  return seldom(!is_usual, power, pow_of_unusual{}, x, y, power);
}

}  // namespace detail

/// Either side may be a plain number. A result that the type could hold exactly may still be off
/// in its last digit, so write a square as a product.
template <detail::operand_or_number A, detail::operand_or_number B>
BERTH_DETAIL_INLINE auto pow(const A& base, const B& exponent) {
  using set = detail::set_of<A, B>;
  using type = detail::common_t<A, B>;
  const auto anchor = detail::anchor_among(base, exponent);
  if constexpr (detail::real<type>) {
    const auto x = detail::lift<type, set>(anchor, base);
    const auto y = detail::lift<type, set>(anchor, exponent);
    return detail::result_for<A, B>(detail::pow_of(x, y));
  } else {
    enforce(detail::rules::has_operation<detail::never<A>, type>{});
    return detail::result_for<A, B>(detail::lift<type, set>(anchor, type{}));
  }
}

}  // namespace berth

// The exponential function, and the parts of it that other functions use.
#pragma once

#include <berth/kernel/math/reals.hpp>

#include <type_traits>

namespace berth {
namespace detail {

template <class T>
inline constexpr T log2_e = static_cast<T>(0x1.71547652b82fep+0);

/// exp rounds to zero below this.
template <class T>
inline constexpr T exp_floor = by_precision<T>(-104.0F, -746.0);

/// The last number whose exp is finite.
template <class T>
inline constexpr T exp_ceiling = by_precision<T>(0x1.62e42ep+6F, 0x1.62e42fefa39efp+9);

/// exp(r) - 1 for |r| <= ln(2) / 2. For float, `Rough` saves a term, at the price of an error that
/// is small only next to exp(r).
template <bool Rough = false, class Value>
BERTH_DETAIL_INLINE auto expm1_near_zero(const Value& r) {
  if constexpr (is_single<type_of<Value>> && Rough) {
    return r + r * r * polynomial(r, 0x1.10614ep-7F, 0x1.572b12p-5F, 0x1.5557bp-3F, 0x1.fffdfap-2F);
  } else if constexpr (is_single<type_of<Value>>) {
    const auto rest = polynomial(r, 0x1.6b9cdp-10F, 0x1.12256p-7F, 0x1.5556f2p-5F, 0x1.5554b4p-3F,
                                 0x1.fffffep-2F);
    return r + r * r * rest;
  } else {
    const auto rest = polynomial(r, 0x1.ae914eb6e89a2p-26, 0x1.28a1d56215988p-22,
                                 0x1.71de6c17d80fep-19, 0x1.a019a7748a83fp-16,
                                 0x1.a01a01843295fp-13, 0x1.6c16c17ee2a6ep-10, 0x1.111111111579ap-7,
                                 0x1.5555555552223p-5, 0x1.555555555554cp-3, 0x1.0000000000005p-1);
    return r + r * r * rest;
  }
}

/// x * 2^n for x near 1, where `shifted` is n + rounder. Many CPUs take a hundred cycles over a
/// product that is subnormal, so those results are put together from bits.
template <class Value>
BERTH_DETAIL_INLINE auto times_two_to(const Value& x, const Value& shifted) {
  using type = type_of<Value>;
  using signed_bits = std::make_signed_t<bits_type<type>>;
  constexpr auto headroom = bits_type<type>{64} << fraction_width<type>;
  constexpr type threshold = least_normal<type> * two_to<type>(64);
  const auto normal = as_bits(x) + (as_bits(shifted) << fraction_width<type>);
  // Scaled up by 2^64, subnormals are as far apart as the numbers just above `threshold`.
  const auto aligned = bit_cast<type>(normal + headroom) + threshold;
  const auto subnormal = as_bits(aligned) - bits_of_constant(threshold);
  const auto is_normal = bit_cast<signed_bits>(normal) > signed_bits{fraction_mask<type>};
  return bit_cast<type>(select(is_normal, normal, subnormal));
}

/// exp(x) - 1 for |x| <= 40. The reduction's error is like that of one more rounding of x.
template <class Value>
BERTH_DETAIL_INLINE auto expm1_moderate(const Value& x) {
  using type = type_of<Value>;
  constexpr type biased_rounder = rounder<type> + exponent_bias<type>;
  const auto shifted = x * log2_e<type> + biased_rounder;
  const auto scale = bit_cast<type>(as_bits(shifted) << fraction_width<type>);
  const auto r = x - (shifted - biased_rounder) * ln2<type>;
  return scale * expm1_near_zero(r) + (scale - type{1});
}

template <class Value>
BERTH_DETAIL_INLINE auto exp_of(const Value& argument) {
  using type = type_of<Value>;
  const auto x = at_least(argument, exp_floor<type>);
  const auto shifted = x * log2_e<type> + rounder<type>;
  const auto n = shifted - rounder<type>;
  const auto r = x - n * ln2_head<type> - n * ln2_tail<type>;
  const auto finite = times_two_to(expm1_near_zero<true>(r) + type{1}, shifted);
  // The sum keeps a NaN.
  return select(argument <= exp_ceiling<type>, finite, argument + infinity<type>());
}

}  // namespace detail

template <detail::operand_or_number X>
BERTH_DETAIL_INLINE auto exp(const X& x) {
  return detail::real_result(x, detail::exp_of(detail::lift_real(x)));
}

}  // namespace berth

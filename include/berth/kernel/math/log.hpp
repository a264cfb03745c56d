// The natural logarithm.
#pragma once

#include <berth/kernel/math/reals.hpp>

#include <cstdint>

namespace berth {
namespace detail {

/// The number (1 + fraction) * 2^exponent, where 1 + fraction is within a factor sqrt(2) of 1.
template <class Value>
struct decomposed {
  Value fraction;
  Value exponent;
};

/// `x` is positive and normal.
template <class Value>
BERTH_DETAIL_INLINE auto decompose(const Value& x) {
  using type = type_of<Value>;
  constexpr auto root_of_half = bits_of_constant(static_cast<type>(0x1.6a09e667f3bcdp-1));
  const auto offset = as_bits(x) - root_of_half;
  const auto fraction = bit_cast<type>(root_of_half + (offset & fraction_mask<type>)) - type{1};
  if constexpr (is_single<type>) {
    const auto exponent = bit_cast<std::int32_t>(offset) >> fraction_width<type>;
    return decomposed<Value>{fraction, converted<type>(exponent)};
  } else {
    // Most SIMD units can neither convert a 64-bit integer nor shift it with its sign.
    const auto biased = (offset + bits_of_constant(type{1})) >> fraction_width<type>;
    const auto shifted = bit_cast<type>(biased | bits_of_constant(rounder<type>));
    return decomposed<Value>{fraction, shifted - (rounder<type> + exponent_bias<type>)};
  }
}

/// As `decompose`, but `x` may be subnormal.
template <class Value>
BERTH_DETAIL_INLINE auto decompose_any(const Value& x) {
  using type = type_of<Value>;
  const auto is_subnormal = x < least_normal<type>;
  // Not const: g++ would keep a const struct of values in memory.
  auto parts = decompose(x * select(is_subnormal, two_to<type>(64), type{1}));
  return decomposed<Value>{parts.fraction,
                           parts.exponent - select(is_subnormal, type{64}, type{0})};
}

/// (2 atanh(s) - 2s) / s^3 as a function of s^2, for |s| < 0.1716.
template <class Value>
BERTH_DETAIL_INLINE auto atanh_from_cube(const Value& square) {
  if constexpr (is_single<type_of<Value>>) {
    return polynomial(square, 0x1.31e132p-2F, 0x1.995ed2p-2F, 0x1.55557ap-1F);
  } else {
    return polynomial(square, 0x1.2f05af0c5d87ep-3, 0x1.39a1bbbcd1994p-3, 0x1.74663e786b6edp-3,
                      0x1.c71c520df22f5p-3, 0x1.24924941e76f9p-2, 0x1.999999997fed5p-2,
                      0x1.5555555555592p-1);
  }
}

/// log(1 + f) is 2 atanh(s) for s = f / (2 + f).
template <class Value>
BERTH_DETAIL_INLINE auto log_of_parts(const decomposed<Value>& parts) {
  using type = type_of<Value>;
  const auto& f = parts.fraction;
  const auto s = f / (f + type{2});
  const auto square = s * s;
  // 2s is f - sf. In that form the quotient's rounding error touches only the smaller term.
  const auto near_one = f - s * (f - square * atanh_from_cube(square));
  return parts.exponent * ln2<type> + near_one;
}

struct log_of_unusual {
  template <class Value>
  BERTH_DETAIL_INLINE auto operator()(const Value& x) const {
    using type = type_of<Value>;
    const auto positive = select(x < infinity<type>(), log_of_parts(decompose_any(x)), x);
    const auto other = select(x == type{0}, infinity<type>(true), not_a_number<type>());
    return select(x > type{0}, positive, other);
  }
};

template <class Value>
BERTH_DETAIL_INLINE auto log_of(const Value& x) {
  using type = type_of<Value>;
  const auto is_usual = (least_normal<type> <= x) & (x < infinity<type>());
  return seldom(!is_usual, log_of_parts(decompose(x)), log_of_unusual{}, x);
}

}  // namespace detail

/// The natural logarithm.
template <detail::operand_or_number X>
BERTH_DETAIL_INLINE auto log(const X& x) {
  return detail::real_result(x, detail::log_of(detail::lift_real(x)));
}

}  // namespace berth

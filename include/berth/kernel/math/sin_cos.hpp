// Sine and cosine.
#pragma once

#include <berth/kernel/math/quarter_turns.hpp>

namespace berth {
namespace detail {

/// (sin(r) - r) / r^3 as a function of r^2, for |r| <= pi / 4.
template <class Value>
BERTH_DETAIL_INLINE auto sin_from_cube(const Value& square) {
  if constexpr (is_single<type_of<Value>>) {
    return polynomial(square, -0x1.99537ap-13F, 0x1.110778p-7F, -0x1.555546p-3F);
  } else {
    return polynomial(square, 0x1.5d910b5e76f3p-33, -0x1.ae5e608ba5dcbp-26, 0x1.71de35723162bp-19,
                      -0x1.a01a019c0defp-13, 0x1.111111110f87dp-7, -0x1.5555555555549p-3);
  }
}

/// cos(r) as a function of r^2, for |r| <= pi / 4.
template <class Value>
BERTH_DETAIL_INLINE auto cos_near_zero(const Value& square) {
  if constexpr (is_single<type_of<Value>>) {
    return polynomial(square, 0x1.99e714p-16F, -0x1.6c0c26p-10F, 0x1.55554ap-5F, -0.5F, 1.0F);
  } else {
    return polynomial(square, -0x1.8f99cabd616b2p-37, 0x1.1ee9c334779ddp-29, -0x1.27e4f7cd30b61p-22,
                      0x1.a01a019c5c38bp-16, -0x1.6c16c16c14ep-10, 0x1.555555555554ap-5, -0.5, 1.0);
  }
}

/// The sine of `angle` and `phase` more quarter turns.
template <class Angle, class Phase>
BERTH_DETAIL_INLINE auto sin_of_turns(const Angle& angle, const Phase& phase) {
  const auto& r = angle.rest;
  using type = type_of<decltype(angle.rest)>;
  using word = bits_type<type>;
  const auto count = angle.count + phase;
  const auto square = r * r;
  const auto sine = r + r * square * sin_from_cube(square);
  const auto unsigned_result = select((count & word{1}) == word{0}, sine, cos_near_zero(square));
  return times_sign_of(unsigned_result, count << (bit_count<word> - 2));
}

/// The phase is an input, so that sin and cos share one copy of this long code.
struct sin_of_huge {
  template <class Value, class Phase>
  BERTH_DETAIL_INLINE auto operator()(const Value& x, const Phase& phase) const {
    using type = type_of<Value>;
    const auto finite = sin_of_turns(reduce_huge_angle(x), phase);
    return select(is_finite(x), finite, not_a_number<type>());
  }
};

/// sin(|argument| + quarters * pi / 2).
template <class Value>
BERTH_DETAIL_INLINE auto sin_of_magnitude(const Value& argument, unsigned quarters) {
  using type = type_of<Value>;
  const auto x = abs(argument);
  const auto phase = lift<bits_type<type>, set_of<Value>>(x.anchor(), quarters);
  const auto usual = sin_of_turns(reduce_moderate_angle(x), phase);
  return seldom(x > moderate_angle<type>, usual, sin_of_huge{}, x, phase);
}

}  // namespace detail

/// `x` is in radians, and may have any size.
template <detail::operand_or_number X>
BERTH_DETAIL_INLINE auto sin(const X& x) {
  const auto angle = detail::lift_real(x);
  return detail::real_result(x, detail::times_sign_of(detail::sin_of_magnitude(angle, 0), angle));
}

/// `x` is in radians, and may have any size.
template <detail::operand_or_number X>
BERTH_DETAIL_INLINE auto cos(const X& x) {
  return detail::real_result(x, detail::sin_of_magnitude(detail::lift_real(x), 1));
}

}  // namespace berth

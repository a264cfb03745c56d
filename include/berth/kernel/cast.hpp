// Conversion by value. The 16-bit floats are converted here, so no device needs to know them.
#pragma once

#include <berth/kernel/primitives.hpp>

#include <cstdint>

namespace berth {
namespace detail {

template <class Value>
BERTH_DETAIL_INLINE auto float_from_storage(const Value& stored) {
  const auto bits = converted<std::uint32_t>(bit_cast<std::uint16_t>(stored));
  if constexpr (std::is_same_v<type_of<Value>, bfloat16>) {
    return bit_cast<float>(bits << 16);
  } else {
    const auto magnitude = bits & 0x7fffU;
    const auto exponent_gap = select(magnitude >= 0x7c00U, 224U << 23, 112U << 23);
    const auto normal = (magnitude << 13) + exponent_gap;
    const auto subnormal = converted<float>(converted<std::int32_t>(magnitude)) * 0x1p-24F;
    const auto unsigned_bits =
        select(magnitude < 0x400U, bit_cast<std::uint32_t>(subnormal), normal);
    return bit_cast<float>(unsigned_bits | ((bits & 0x8000U) << 16));
  }
}

/// Adding just under half a unit, and the lowest bit that stays, rounds ties to even.
template <class Bits>
BERTH_DETAIL_INLINE auto shifted_to_nearest(const Bits& bits, int dropped) {
  return (bits + ((1U << (dropped - 1)) - 1) + ((bits >> dropped) & 1U)) >> dropped;
}

template <class To, class Value>
BERTH_DETAIL_INLINE auto float_to_storage(const Value& x) {
  const auto bits = bit_cast<std::uint32_t>(x);
  const auto magnitude = bits & 0x7fffffffU;
  const auto is_nan = magnitude > 0x7f800000U;
  const auto sign = (bits >> 16) & 0x8000U;
  if constexpr (std::is_same_v<To, bfloat16>) {
    const auto result = select(is_nan, 0x7fc0U, shifted_to_nearest(magnitude, 16));
    return bit_cast<To>(converted<std::uint16_t>(result | sign));
  } else {
    const auto normal = (min)(shifted_to_nearest(magnitude - (112U << 23), 13), 0x7c00U);
    // Floats next to 0.5 are as far apart as subnormal halves, so the addition rounds for us.
    const auto subnormal = bit_cast<std::uint32_t>(abs(x) + 0.5F) - 0x3f000000U;
    const auto result =
        select(is_nan, 0x7e00U, select(magnitude < (113U << 23), subnormal, normal));
    return bit_cast<To>(converted<std::uint16_t>(result | sign));
  }
}

}  // namespace detail

/// Integers wrap. A float saturates to an integer, and NaN gives 0. All else rounds to nearest.
template <Scalar To, detail::operand_or_number X>
BERTH_DETAIL_INLINE auto cast(const X& x) {
  using set = detail::set_of<X>;
  using from = detail::type_of<X>;
  using to = detail::canonical_t<To>;
  const auto a = detail::lift<from, set>(detail::anchor_among(x), x);
  if constexpr (std::is_same_v<to, from>) {
    return detail::result_for<X>(a);
  } else if constexpr (detail::storage_only<to> && std::is_same_v<from, float>) {
    return detail::result_for<X>(detail::float_to_storage<to>(a));
  } else if constexpr (detail::storage_only<to>) {
    // By way of float, the value would be rounded twice.
    enforce(detail::rules::storage_from_float<detail::never<X>>{});
    return detail::result_for<X>(detail::lift<to, set>(a.anchor(), to{}));
  } else if constexpr (detail::storage_only<from>) {
    return detail::result_for<X>(detail::converted<to>(detail::float_from_storage(a)));
  } else {
    return detail::result_for<X>(detail::converted<to>(a));
  }
}

}  // namespace berth

// The language's arithmetic on packs, with the same results as core/arithmetic.hpp.
#pragma once

#include <berth/core/arithmetic.hpp>
#include <berth/kernel/simd/pack.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace berth::detail {
inline namespace BERTH_DETAIL_ISA {

template <class T>
using register_of = vector<lane_of<T>>;

template <class T>
using bits_register = vector<bits_lane<lane_of<T>>>;

/// Brings the lanes of a narrow integer back into its range.
template <class T>
BERTH_DETAIL_INLINE register_of<T> wrapped(bits_register<T> bits) {
  if constexpr (integer<T> && sizeof(T) < 4) {
    constexpr int spare = 32 - bit_count<T>;
    return reinterpret_cast<register_of<T>>(bits << spare) >> spare;
  } else {
    return reinterpret_cast<register_of<T>>(bits);
  }
}

template <unary Op, class T>
BERTH_DETAIL_INLINE register_of<T> on_register(register_of<T> a) {
  [[maybe_unused]] const auto bits = reinterpret_cast<bits_register<T>>(a);
  if constexpr (Op == unary::invert) {
    return wrapped<T>(~bits);
  } else if constexpr (Op == unary::negate) {
    return wrapped<T>(real<T> ? bits ^ sign_bit<T> : 0 - bits);
  } else if constexpr (Op == unary::absolute && real<T>) {
    return wrapped<T>(bits & ~sign_bit<T>);
  } else if constexpr (Op == unary::absolute) {
    return a > 0 ? a : std::is_signed_v<T> ? wrapped<T>(0 - bits) : a;
  } else if constexpr (Op == unary::sqrt) {
    return square_root<T>(a);
  } else {
    return whole_number<Op, T>(a);
  }
}

template <binary Op, class T, bool Exact>
  requires real<T>
BERTH_DETAIL_INLINE register_of<T> on_registers(register_of<T> a, register_of<T> b) {
  if constexpr (Op == binary::add) {
    return settled(a + b);
  } else if constexpr (Op == binary::subtract) {
    return settled(a - b);
  } else if constexpr (Op == binary::multiply || Op == binary::divide) {
    const vector<T> result = Op == binary::multiply ? a * b : a / settled(b);
    return Exact ? rounded(result) : result;
  } else {
    // The two orders give one number, unless the operands are zeros or one is NaN. Joining their
    // bits with OR then gives -0, or a NaN. The greater is the lesser with all signs turned.
    using bits = bits_register<T>;
    const vector<T> x = Op == binary::minimum ? a : -a;
    const vector<T> y = Op == binary::minimum ? b : -b;
    const auto lesser = reinterpret_cast<vector<T>>(reinterpret_cast<bits>(x < y ? x : y) |
                                                    reinterpret_cast<bits>(y < x ? y : x));
    return Op == binary::minimum ? lesser : -lesser;
  }
}

template <binary Op, class T, bool Exact>
  requires std::is_integral_v<T>
BERTH_DETAIL_INLINE register_of<T> on_registers(register_of<T> a, register_of<T> b) {
  [[maybe_unused]] const auto x = reinterpret_cast<bits_register<T>>(a);
  [[maybe_unused]] const auto y = reinterpret_cast<bits_register<T>>(b);
  constexpr bool is_bool = std::is_same_v<T, bool>;
  if constexpr (Op == binary::add) {
    return wrapped<T>(x + y);
  } else if constexpr (Op == binary::subtract) {
    return wrapped<T>(x - y);
  } else if constexpr (Op == binary::multiply) {
    return wrapped<T>(x * y);
  } else if constexpr (Op == binary::bit_and || (is_bool && Op == binary::minimum)) {
    return a & b;
  } else if constexpr (Op == binary::bit_or || (is_bool && Op == binary::maximum)) {
    return a | b;
  } else if constexpr (Op == binary::bit_xor) {
    return a ^ b;
  } else if constexpr (Op == binary::minimum) {
    return a < b ? a : b;
  } else if constexpr (Op == binary::maximum) {
    return a < b ? b : a;
  } else if constexpr (Op == binary::shift_left) {
    return wrapped<T>(x << (y & (bit_count<T> - 1)));
  } else {
    return a >> (b & (bit_count<T> - 1));
  }
}

template <binary Op, class Lane>
BERTH_DETAIL_INLINE vector<truth_lane<Lane>> compare_registers(vector<Lane> a, vector<Lane> b) {
  using truth = vector<truth_lane<Lane>>;
  if constexpr (Op == binary::equal) {
    return reinterpret_cast<truth>(a == b);
  } else if constexpr (Op == binary::not_equal) {
    return reinterpret_cast<truth>(a != b);
  } else if constexpr (Op == binary::less) {
    return reinterpret_cast<truth>(a < b);
  } else {
    return reinterpret_cast<truth>(a <= b);
  }
}

/// No vector unit divides integers.
template <binary Op, class T>
[[gnu::noinline, gnu::pure]] pack<T> divide_each(const pack<T>& a, const pack<T>& b) {
  lane_array<T> result{a};
  const lane_array<T> divisors{b};
  for (int lane = 0; lane < lane_count; ++lane) {
    result.set(lane, compute<Op>(result[lane], divisors[lane]));
  }
  return result.packed();
}

/// A copy to hand to a function that is not inlined, so that the original can stay in registers.
template <class Pack>
BERTH_DETAIL_INLINE Pack spilled(const Pack& a) {
  return a;
}

template <unary Op, class T, class Lane, std::size_t... Parts>
BERTH_DETAIL_INLINE pack<T> on_pack(const pack_of<Lane, Parts...>& a) {
  return {{on_register<Op, T>(a.part[Parts])...}};
}

template <binary Op, class T, bool Exact = true, class Lane, std::size_t... Parts>
BERTH_DETAIL_INLINE pack<binary_result<Op, T>> on_packs(const pack_of<Lane, Parts...>& a,
                                                        const pack_of<Lane, Parts...>& b) {
  if constexpr (is_comparison(Op)) {
    // True is all ones, which is above false only without a sign.
    using compared = std::conditional_t<std::is_same_v<T, bool>, std::uint32_t, Lane>;
    const pack_of<truth_lane<Lane>, Parts...> truth{
        {compare_registers<Op, compared>(reinterpret_cast<vector<compared>>(a.part[Parts]),
                                         reinterpret_cast<vector<compared>>(b.part[Parts]))...}};
    return convert_lanes<std::int32_t>(truth);
  } else if constexpr (integer<T> && (Op == binary::divide || Op == binary::remainder)) {
    return divide_each<Op, T>(spilled(a), spilled(b));
  } else {
    return {{on_registers<Op, T, Exact>(a.part[Parts], b.part[Parts])...}};
  }
}

BERTH_DETAIL_INLINE lane_mask both(const lane_mask& a, const lane_mask& b) {
  return on_packs<binary::bit_and, bool>(a, b);
}

/// Shifting by one count is quicker than by a count for each lane, and exists everywhere.
template <binary Op, class T, class Lane, std::size_t... Parts>
BERTH_DETAIL_INLINE pack<T> shift_all(const pack_of<Lane, Parts...>& a, T count) {
  const int places = static_cast<int>(count & (bit_count<T> - 1));
  if constexpr (Op == binary::shift_left) {
    return {{wrapped<T>(reinterpret_cast<bits_register<T>>(a.part[Parts]) << places)...}};
  } else {
    return {{(a.part[Parts] >> places)...}};
  }
}

/// The compiler turns division by a constant into multiplications and shifts.
template <binary Op, class T, class Lane, std::size_t... Parts>
BERTH_DETAIL_INLINE pack<T> divide_all(const pack_of<Lane, Parts...>& a, T divisor) {
  const bool is_cheap = sizeof(Lane) == 4 || (divisor > 0 && (divisor & (divisor - 1)) == 0);
  if (__builtin_constant_p(divisor) && divisor > 0 && is_cheap) {
    const Lane by = divisor;
    return {{(Op == binary::divide ? a.part[Parts] / by : a.part[Parts] % by)...}};
  }
  return on_packs<Op, T>(a, expanded<T>(divisor));
}

template <class T, std::size_t... Parts>
BERTH_DETAIL_INLINE pack<T> multiply_add(const pack_of<T, Parts...>& a,
                                         const pack_of<T, Parts...>& b,
                                         const pack_of<T, Parts...>& c) {
  return {{multiply_add<T>(a.part[Parts], b.part[Parts], c.part[Parts])...}};
}

/// Compares each lane's number with `count`, from the left or, if `Mirrored`, from the right.
template <binary Op, bool Mirrored = false>
BERTH_DETAIL_INLINE lane_mask compare_lane_numbers(std::int32_t count) {
  const lane_mask numbers = counting(0, parts_of<std::int32_t>{});
  const lane_mask counts = expanded<std::int32_t>(count);
  return on_packs<Op, std::int32_t>(Mirrored ? counts : numbers, Mirrored ? numbers : counts);
}

template <binary Op, bool Mirrored>
[[gnu::noinline, gnu::const]] lane_mask compare_wrapping(ramp a, std::int64_t b) {
  const pack<std::int64_t> left = expanded<std::int64_t>(a);
  const pack<std::int64_t> right = expanded<std::int64_t>(b);
  return on_packs<Op, std::int64_t>(Mirrored ? right : left, Mirrored ? left : right);
}

/// `i < n` in 32-bit lanes: one scalar subtraction finds the lane where the answer changes.
template <binary Op, bool Mirrored>
BERTH_DETAIL_INLINE lane_mask compare_ramp(ramp a, std::int64_t b) {
  std::int64_t distance = 0;
  const bool overflows = __builtin_sub_overflow(b, a.first, &distance);
  if (__builtin_expect(overflows || a.first > highest<std::int64_t> - lane_count, false)) {
    return compare_wrapping<Op, Mirrored>(a, b);
  }
  const std::int64_t clamped = distance < -1 ? -1 : distance > lane_count ? lane_count : distance;
  return compare_lane_numbers<Op, Mirrored>(static_cast<std::int32_t>(clamped));
}

template <class T, class Lane, std::size_t... Parts>
BERTH_DETAIL_INLINE pack<T> wrapped(const pack_of<Lane, Parts...>& a) {
  return {{wrapped<T>(reinterpret_cast<bits_register<T>>(a.part[Parts]))...}};
}

template <class To, class From>
BERTH_DETAIL_INLINE pack<To> saturated(const pack<From>& a) {
  const pack<From> least = expanded<From>(static_cast<From>(lowest<To>));
  const lane_mask fits = on_packs<binary::less, From>(a, expanded<From>(past_highest<To, From>));
  const lane_mask is_high =
      on_packs<binary::less_equal, From>(expanded<From>(past_highest<To, From>), a);
  const pack<From> raised = blend(on_packs<binary::less, From>(a, least), least, a);
  // Narrow unsigned types go through int32, which more instruction sets convert to.
  using through = std::conditional_t<(sizeof(To) < 4), std::int32_t, To>;
  const auto whole = convert_lanes<through>(blend(fits, raised, expanded<From>(0)));
  return blend(is_high, expanded<To>(highest<To>), as_lanes<lane_of<To>>(whole));
}

template <class To, class From>
BERTH_DETAIL_INLINE pack<To> convert_pack(const pack<From>& a) {
  if constexpr (std::is_same_v<To, bool>) {
    return on_packs<binary::not_equal, From>(a, expanded<From>(0));
  } else if constexpr (std::is_same_v<From, bool>) {
    return blend(a, expanded<To>(1), expanded<To>(0));
  } else if constexpr (integer<To> && real<From>) {
    return saturated<To, From>(a);
  } else if constexpr (real<To> && sizeof(From) < 4) {
    return convert_lanes<To>(as_lanes<std::int32_t>(a));
  } else if constexpr (real<To>) {
    return convert_lanes<To>(a);
  } else {
    return wrapped<To>(convert_lanes<lane_of<To>>(a));
  }
}

}  // namespace BERTH_DETAIL_ISA
}  // namespace berth::detail

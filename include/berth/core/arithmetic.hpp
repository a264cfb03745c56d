// What each operation of the kernel language gives for one item. Every backend must agree with it.
#pragma once

#include <berth/core/compiler.hpp>
#include <berth/core/element.hpp>

#include <cstdint>
#include <limits>
#include <type_traits>

namespace berth::detail {

enum class unary : std::uint8_t { negate, invert, absolute, floor, ceil, rint, sqrt };

enum class binary : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  remainder,
  minimum,
  maximum,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  equal,
  not_equal,
  less,
  less_equal,
};

enum class atomic : std::uint8_t { add, minimum, maximum, exchange, compare_exchange };

constexpr bool is_comparison(binary op) {
  return op >= binary::equal;
}

template <binary Op, class T>
using binary_result = std::conditional_t<is_comparison(Op), bool, T>;

template <class T>
inline constexpr T lowest = std::numeric_limits<T>::lowest();

template <class T>
inline constexpr T highest = (std::numeric_limits<T>::max)();

template <class T>
inline constexpr int bit_count = 8 * static_cast<int>(sizeof(T));

template <class T>
inline constexpr auto sign_bit =
    static_cast<unsigned_of_size<sizeof(T)>>(std::uint64_t{1} << (bit_count<T> - 1));

/// The compiler would fuse this product into the next addition, and round once less than other
/// devices do. Quotients pass through here too, since it turns some of them into products.
template <class RealOrVector>
BERTH_DETAIL_INLINE RealOrVector rounded(RealOrVector product) {
#if defined(__AVX512F__)
  asm("" : "+v"(product));
#elif defined(__SSE2__)
  asm("" : "+x"(product));
#elif defined(__aarch64__)
  asm("" : "+w"(product));
#else
  asm("" : "+m"(product));
#endif
  return product;
}

/// -ffast-math would regroup sums, and so undo the math functions' rounding to whole numbers. It
/// would also turn a division by a constant into a product.
template <class RealOrVector>
BERTH_DETAIL_INLINE RealOrVector settled(RealOrVector sum) {
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__)
  return rounded(sum);
#else
  return sum;
#endif
}

/// An infinity, a NaN or -0. Under -ffast-math, a compiler that sees such a constant may put any
/// number in its place, and that would go into the code for other devices.
template <real T>
BERTH_DETAIL_INLINE T special_real(std::uint64_t bits) {
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
  asm("" : "+r"(bits));
#endif
  return from_bits<T>(bits);
}

template <real T>
inline constexpr std::uint64_t infinity_bits = sizeof(T) == 4 ? 0x7f80'0000 : 0x7ffULL << 52;

template <real T>
BERTH_DETAIL_INLINE T infinity(bool is_negative = false) {
  return special_real<T>(infinity_bits<T> | (is_negative ? sign_bit<T> : 0));
}

template <real T>
BERTH_DETAIL_INLINE T not_a_number() {
  return special_real<T>(infinity_bits<T> | infinity_bits<T> >> 1);
}

template <unary Op, real T>
BERTH_DETAIL_INLINE T compute(T a) {
  constexpr bool single = std::is_same_v<T, float>;
  if constexpr (Op == unary::negate) {
    return -a;
  } else if constexpr (Op == unary::absolute) {
    return from_bits<T>(to_bits(a) & (sign_bit<T> - 1));
  } else if constexpr (single) {
    if (Op == unary::floor) return __builtin_floorf(a);
    if (Op == unary::ceil) return __builtin_ceilf(a);
    return Op == unary::rint ? __builtin_rintf(a) : __builtin_sqrtf(a);
  } else {
    if (Op == unary::floor) return __builtin_floor(a);
    if (Op == unary::ceil) return __builtin_ceil(a);
    return Op == unary::rint ? __builtin_rint(a) : __builtin_sqrt(a);
  }
}

template <unary Op, integer T>
BERTH_DETAIL_INLINE constexpr T compute(T a) {
  const auto negated = static_cast<T>(0 - static_cast<std::uint64_t>(a));
  if constexpr (Op == unary::negate) {
    return negated;
  } else if constexpr (Op == unary::invert) {
    return static_cast<T>(~a);
  } else {
    return a > 0 || std::is_unsigned_v<T> ? a : negated;
  }
}

template <unary Op, std::same_as<bool> T>
BERTH_DETAIL_INLINE constexpr bool compute(T a) {
  return !a;
}

template <binary Op, class T>
BERTH_DETAIL_INLINE constexpr bool compare(T a, T b) {
  if (Op == binary::equal) return a == b;
  if (Op == binary::not_equal) return a != b;
  return Op == binary::less ? a < b : a <= b;
}

/// `Exact` is false in kernels marked fast_math, where products may be fused.
template <binary Op, bool Exact = true, real T>
BERTH_DETAIL_INLINE binary_result<Op, T> compute(T a, T b) {
  if constexpr (is_comparison(Op)) {
    return compare<Op>(a, b);
  } else if constexpr (Op == binary::add) {
    return settled(a + b);
  } else if constexpr (Op == binary::subtract) {
    return settled(a - b);
  } else if constexpr (Op == binary::multiply || Op == binary::divide) {
    const T result = Op == binary::multiply ? a * b : a / settled(b);
    return Exact ? rounded(result) : result;
  } else {
    constexpr bool lesser = Op == binary::minimum;
    if (a < b) return lesser ? a : b;
    if (b < a) return lesser ? b : a;
    if (a != b) return a + b;
    // Equal numbers differ at most in the sign of zero.
    return from_bits<T>(lesser ? to_bits(a) | to_bits(b) : to_bits(a) & to_bits(b));
  }
}

template <binary Op, bool Exact = true, integer T>
BERTH_DETAIL_INLINE constexpr binary_result<Op, T> compute(T a, T b) {
  // Unsigned arithmetic wraps, and is wide enough that nothing is promoted to int.
  using wide = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  [[maybe_unused]] const auto x = static_cast<wide>(a);
  [[maybe_unused]] const auto y = static_cast<wide>(b);
  if constexpr (is_comparison(Op)) {
    return compare<Op>(a, b);
  } else if constexpr (Op == binary::divide || Op == binary::remainder) {
    constexpr bool quotient = Op == binary::divide;
    if (b == 0) return quotient ? T{0} : a;
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return static_cast<T>(quotient ? 0 - x : 0);
    return static_cast<T>(quotient ? a / b : a % b);
  } else if constexpr (Op == binary::minimum || Op == binary::maximum) {
    return (a < b) == (Op == binary::minimum) ? a : b;
  } else if constexpr (Op == binary::shift_left) {
    return static_cast<T>(x << (y % bit_count<T>));
  } else if constexpr (Op == binary::shift_right) {
    return static_cast<T>(a >> (y % bit_count<T>));
  } else {
    if (Op == binary::add) return static_cast<T>(x + y);
    if (Op == binary::subtract) return static_cast<T>(x - y);
    if (Op == binary::multiply) return static_cast<T>(x * y);
    if (Op == binary::bit_and) return static_cast<T>(x & y);
    return static_cast<T>(Op == binary::bit_or ? x | y : x ^ y);
  }
}

template <binary Op, bool Exact = true, std::same_as<bool> T>
BERTH_DETAIL_INLINE constexpr bool compute(T a, T b) {
  return compute<Op>(static_cast<std::uint8_t>(a), static_cast<std::uint8_t>(b)) != 0;
}

template <real T>
BERTH_DETAIL_INLINE T fused_multiply_add(T a, T b, T c) {
  if constexpr (std::is_same_v<T, float>) {
    return __builtin_fmaf(a, b, c);
  } else {
    return __builtin_fma(a, b, c);
  }
}

/// The least power of two above every value of the integer type. Both real types hold it exactly.
template <integer To, real From>
inline constexpr From past_highest = From{2} * static_cast<From>((highest<To> >> 1) + 1);

template <class To, class From>
BERTH_DETAIL_INLINE constexpr To convert(From from) {
  if constexpr (std::is_same_v<To, bool>) {
    return from != From{};
  } else if constexpr (integer<To> && real<From>) {
    if (from != from) return 0;
    if (from >= past_highest<To, From>) return highest<To>;
    if (from <= static_cast<From>(lowest<To>)) return lowest<To>;
    return static_cast<To>(from);
  } else {
    return static_cast<To>(from);
  }
}

/// What an atomic operation leaves in memory. Comparison is by bits, so that a NaN can be replaced.
template <atomic Op, class T>
BERTH_DETAIL_INLINE T updated(T old, T operand, T expected) {
  if (Op == atomic::add) return compute<binary::add>(old, operand);
  if (Op == atomic::minimum) return compute<binary::minimum>(old, operand);
  if (Op == atomic::maximum) return compute<binary::maximum>(old, operand);
  return Op == atomic::exchange || to_bits(old) == to_bits(expected) ? operand : old;
}

}  // namespace berth::detail

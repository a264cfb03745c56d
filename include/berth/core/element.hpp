// The types that buffers hold and kernels compute with.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

namespace berth {

/// IEEE binary16, for storage. `berth::cast` converts it to and from float, in and outside kernels.
struct half {
  std::uint16_t bits;
};

/// The upper half of a float, for storage. Converts as `half` does.
struct bfloat16 {
  std::uint16_t bits;
};

enum class scalar_type : std::uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  half,
  bfloat16,
  float32,
  float64,
};

namespace detail {

template <class T>
concept integer = std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8;

template <class T>
concept real = std::is_same_v<T, float> || std::is_same_v<T, double>;

template <class T>
concept storage_only = std::is_same_v<T, half> || std::is_same_v<T, bfloat16>;

}  // namespace detail

/// A type that one kernel value can have.
template <class T>
concept Scalar =
    std::is_same_v<T, bool> || detail::integer<T> || detail::real<T> || detail::storage_only<T>;

/// What a buffer can hold: a scalar, or a plain struct of them.
template <class T>
concept Element = Scalar<std::remove_const_t<T>> ||
                  (std::is_class_v<T> && std::is_trivially_copyable_v<T> && !std::is_empty_v<T>);

namespace detail {

template <std::size_t Bytes>
using unsigned_of_size = std::conditional_t<
    Bytes == 1, std::uint8_t,
    std::conditional_t<Bytes == 2, std::uint16_t,
                       std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>>;

template <class T>
struct canonical {
  using type = T;
};

template <integer T>
struct canonical<T> {
  using bits = unsigned_of_size<sizeof(T)>;
  using type = std::conditional_t<std::is_signed_v<T>, std::make_signed_t<bits>, bits>;
};

/// `long` and `long long`, or `char` and `signed char`, are one type to a kernel.
template <class T>
using canonical_t = typename canonical<std::remove_cv_t<T>>::type;

template <Scalar T>
consteval scalar_type classify() {
  if (std::is_same_v<T, bool>) return scalar_type::boolean;
  if (std::is_same_v<T, half>) return scalar_type::half;
  if (std::is_same_v<T, bfloat16>) return scalar_type::bfloat16;
  if (std::is_same_v<T, float>) return scalar_type::float32;
  if (std::is_same_v<T, double>) return scalar_type::float64;
  const scalar_type narrowest = std::is_signed_v<T> ? scalar_type::int8 : scalar_type::uint8;
  return static_cast<scalar_type>(static_cast<int>(narrowest) + __builtin_ctz(sizeof(T)));
}

/// The value's bits in the low end of a word, and zeros above them.
template <Scalar T>
constexpr std::uint64_t to_bits(T value) {
  return __builtin_bit_cast(unsigned_of_size<sizeof(T)>, value);
}

template <Scalar T>
constexpr T from_bits(std::uint64_t bits) {
  const auto narrow = static_cast<unsigned_of_size<sizeof(T)>>(bits);
  if constexpr (std::is_same_v<T, bool>) {
    return narrow != 0;
  } else {
    return __builtin_bit_cast(T, narrow);
  }
}

template <Scalar T>
T read_scalar(const void* at) {
  unsigned_of_size<sizeof(T)> bits;
  std::memcpy(&bits, at, sizeof bits);
  return from_bits<T>(bits);
}

/// Calls `visitor(T{})` with the C++ type that `type` stands for.
template <class Visitor>
decltype(auto) visit_type(scalar_type type, Visitor&& visitor) {
  switch (type) {
    case scalar_type::boolean: return visitor(bool{});
    case scalar_type::int8: return visitor(std::int8_t{});
    case scalar_type::int16: return visitor(std::int16_t{});
    case scalar_type::int32: return visitor(std::int32_t{});
    case scalar_type::int64: return visitor(std::int64_t{});
    case scalar_type::uint8: return visitor(std::uint8_t{});
    case scalar_type::uint16: return visitor(std::uint16_t{});
    case scalar_type::uint32: return visitor(std::uint32_t{});
    case scalar_type::uint64: return visitor(std::uint64_t{});
    case scalar_type::half: return visitor(half{});
    case scalar_type::bfloat16: return visitor(bfloat16{});
    case scalar_type::float32: return visitor(float{});
    case scalar_type::float64: break;
  }
  return visitor(double{});
}

constexpr bool is_real(scalar_type type) {
  return type == scalar_type::float32 || type == scalar_type::float64;
}

constexpr bool is_integer(scalar_type type) {
  return type >= scalar_type::int8 && type <= scalar_type::uint64;
}

constexpr bool is_signed_integer(scalar_type type) {
  return type >= scalar_type::int8 && type <= scalar_type::int64;
}

}  // namespace detail

template <Scalar T>
inline constexpr scalar_type scalar_type_of = detail::classify<T>();

constexpr std::size_t size_of(scalar_type type) {
  constexpr std::uint8_t sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
  return sizes[static_cast<int>(type)];
}

constexpr std::string_view name_of(scalar_type type) {
  constexpr const char* names[] = {"bool",     "int8",   "int16",  "int32",  "int64",
                                   "uint8",    "uint16", "uint32", "uint64", "half",
                                   "bfloat16", "float",  "double"};
  return names[static_cast<int>(type)];
}

}  // namespace berth

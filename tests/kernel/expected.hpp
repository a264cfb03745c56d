// The kernel language's arithmetic in plain C++, written from its rules and without the library.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

namespace expected {

/// Holds every value of every integer type.
__extension__ using exact = __int128;

template <class T>
using limits = std::numeric_limits<T>;

template <class T>
inline constexpr bool is_real = std::is_floating_point_v<T>;

template <class T>
T add(T a, T b) {
  if constexpr (is_real<T>) {
    return a + b;
  } else {
    return static_cast<T>(exact{a} + b);
  }
}

template <class T>
T subtract(T a, T b) {
  if constexpr (is_real<T>) {
    return a - b;
  } else {
    return static_cast<T>(exact{a} - b);
  }
}

template <class T>
T multiply(T a, T b) {
  if constexpr (is_real<T>) {
    // The compiler may not fuse a volatile product into the caller's addition.
    const volatile T product = a * b;
    return product;
  } else {
    return static_cast<T>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
  }
}

template <class T>
T divide(T a, T b) {
  if constexpr (is_real<T>) {
    return a / b;
  } else {
    return b == 0 ? T{0} : static_cast<T>(exact{a} / b);
  }
}

template <class T>
T remainder(T a, T b) {
  return b == 0 ? a : static_cast<T>(exact{a} % b);
}

template <class T>
T shift_left(T a, exact count) {
  return static_cast<T>(exact{a} << (count & (8 * sizeof(T) - 1)));
}

template <class T>
T shift_right(T a, exact count) {
  return static_cast<T>(exact{a} >> (count & (8 * sizeof(T) - 1)));
}

template <class T>
T minimum(T a, T b) {
  if constexpr (is_real<T>) {
    if (std::isnan(a) || std::isnan(b)) return limits<T>::quiet_NaN();
    if (a == b) return std::signbit(a) ? a : b;
  }
  return a < b ? a : b;
}

template <class T>
T maximum(T a, T b) {
  if constexpr (is_real<T>) {
    return -minimum(-a, -b);
  } else {
    return a < b ? b : a;
  }
}

template <class To, class From>
To cast(From from) {
  if constexpr (std::is_same_v<To, bool>) {
    return from != From{};
  } else if constexpr (is_real<From> && !is_real<To>) {
    if (std::isnan(from)) return 0;
    const auto whole = static_cast<exact>(std::fmax(-0x1p100, std::fmin(from, 0x1p100)));
    return static_cast<To>(
        maximum<exact>(limits<To>::min(), minimum<exact>(whole, limits<To>::max())));
  } else {
    return static_cast<To>(from);
  }
}

/// Equal bits, or both NaN.
template <class T>
bool same(T a, T b) {
  if constexpr (is_real<T>) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  } else {
    return a == b;
  }
}

template <class T>
std::string shown(T number) {
  std::ostringstream out;
  out << std::hexfloat << +number;
  return out.str();
}

/// Says where two lists first differ, or is empty.
template <class T>
std::string difference(const std::vector<T>& found, const std::vector<T>& wanted) {
  if (found.size() != wanted.size()) return "the sizes differ";
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (same<T>(found[i], wanted[i])) continue;
    return "element " + shown(i) + " is " + shown<T>(found[i]) + ", not " + shown<T>(wanted[i]);
  }
  return "";
}

}  // namespace expected

// Holds an array against the one that was expected.
#pragma once

#include <berth/core/element.hpp>
#include <berth/io/array.hpp>
#include <berth/kernel/cast.hpp>

#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace berth::testing {

/// By default the bits must be equal. NaN always equals NaN, and integers are always exact. With
/// both kinds of tolerance, an element need meet only one.
struct tolerance {
  /// How many numbers of the type may lie between two, plus one. With 0, -0 equals +0.
  std::optional<std::uint64_t> ulps{};

  // |actual - expected| <= absolute + relative * |expected|
  double absolute = 0;
  double relative = 0;
};

struct array_difference {
  std::string message;  ///< Says all of it.

  // All are 0 if the shapes or the types differ. Indices count in row-major order.
  std::int64_t count = 0;
  std::int64_t first = 0;
  std::int64_t worst = 0;
};

}  // namespace berth::testing

namespace berth::detail {

template <Scalar T>
auto widened(T element) {
  if constexpr (storage_only<T>) {
    return berth::cast<float>(element);
  } else if constexpr (std::is_same_v<T, bool>) {
    return int{element};
  } else {
    return element;
  }
}

/// With the fewest digits that give the same number again.
inline std::string element_text(const io::array& values, std::int64_t index) {
  return visit_type(values.type(), [&]<class T>(T) {
    char digits[40];
    const auto number = widened(values.values<T>()[static_cast<std::size_t>(index)]);
    return std::string{digits, std::to_chars(digits, digits + sizeof digits, number).ptr};
  });
}

/// The steps from one real number to another of `bytes` bytes.
inline std::uint64_t ulps_between(std::uint64_t a, std::uint64_t b, std::size_t bytes) {
  const std::uint64_t sign = std::uint64_t{1} << (8 * bytes - 1);
  const std::uint64_t size_a = a & ~sign;
  const std::uint64_t size_b = b & ~sign;
  if (((a ^ b) & sign) != 0) return size_a + size_b;
  return size_a > size_b ? size_a - size_b : size_b - size_a;
}

/// How far apart they are, or nothing if they match.
template <Scalar T>
std::optional<double> mismatch(T actual, T expected, const testing::tolerance& allowed) {
  if (to_bits(actual) == to_bits(expected)) return std::nullopt;
  if constexpr (std::is_integral_v<T>) {
    const auto low = static_cast<std::uint64_t>(actual < expected ? actual : expected);
    const auto high = static_cast<std::uint64_t>(actual < expected ? expected : actual);
    return static_cast<double>(high - low);
  } else {
    const double got = widened(actual);
    const double wanted = widened(expected);
    if (std::isnan(got) && std::isnan(wanted)) return std::nullopt;
    if (!std::isfinite(got) || !std::isfinite(wanted))
      return std::numeric_limits<double>::infinity();
    const double distance = std::abs(got - wanted);
    const bool has_bound = allowed.absolute > 0 || allowed.relative > 0;
    if (has_bound && distance <= allowed.absolute + allowed.relative * std::abs(wanted))
      return std::nullopt;
    if (allowed.ulps &&
        ulps_between(to_bits(actual), to_bits(expected), sizeof(T)) <= *allowed.ulps)
      return std::nullopt;
    return distance;
  }
}

/// Such as "7" or "(2, 5)".
inline std::string place_text(const std::vector<std::int64_t>& shape, std::int64_t index) {
  if (shape.size() == 1) return text({index});
  std::vector<std::int64_t> indices(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    indices[axis] = index % shape[axis];
  }
  return shape_text(indices);
}

}  // namespace berth::detail

namespace berth::testing {

/// Checks the shape, then the type, then the values. Gives nothing if they match.
inline std::optional<array_difference> find_difference(const io::array& actual,
                                                       const io::array& expected,
                                                       const tolerance& allowed = {}) {
  using detail::text;
  if (actual.shape() != expected.shape()) {
    return array_difference{text({"the shape is ", detail::shape_text(actual.shape()), ", not ",
                                  detail::shape_text(expected.shape())})};
  }
  if (actual.type() != expected.type()) {
    return array_difference{
        text({"the type is ", name_of(actual.type()), ", not ", name_of(expected.type())})};
  }
  array_difference found;
  double greatest = -1;
  detail::visit_type(actual.type(), [&]<class T>(T) {
    const std::span<const T> got = actual.values<T>();
    const std::span<const T> wanted = expected.values<T>();
    for (std::size_t at = 0; at < got.size(); ++at) {
      const std::optional<double> distance = detail::mismatch(got[at], wanted[at], allowed);
      if (!distance) continue;
      if (found.count++ == 0) found.first = static_cast<std::int64_t>(at);
      if (*distance <= greatest) continue;
      greatest = *distance;
      found.worst = static_cast<std::int64_t>(at);
    }
  });
  if (found.count == 0) return std::nullopt;
  const auto at = [&](std::int64_t index) {
    return text({"at index ", detail::place_text(actual.shape(), index), " (",
                 detail::element_text(actual, index), ", not ",
                 detail::element_text(expected, index), ")"});
  };
  found.message = text({found.count, " of ", actual.size(), " elements differ: the first ",
                        at(found.first), ", the worst ", at(found.worst)});
  return found;
}

}  // namespace berth::testing

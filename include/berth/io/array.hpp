// A host array whose element type and shape are known at run time.
#pragma once

#include <berth/core/element.hpp>
#include <berth/core/error.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail {

/// As Python prints it: "()", "(3,)" or "(2, 3)".
inline std::string shape_text(std::span<const std::int64_t> shape) {
  std::string sizes;
  for (const std::int64_t size : shape) {
    append_listed(sizes, {size});
  }
  return text({"(", sizes, shape.size() == 1 ? ",)" : ")"});
}

/// Nothing if a size is negative, or if the sizes other than zero give more than 2^63 - 1 bytes.
inline std::optional<std::uint64_t> byte_count(scalar_type type,
                                               std::span<const std::int64_t> shape) {
  auto product = static_cast<std::int64_t>(size_of(type));
  bool is_empty = false;
  for (const std::int64_t size : shape) {
    if (size == 0) {
      is_empty = true;
    } else if (size < 0 || __builtin_mul_overflow(product, size, &product)) {
      return std::nullopt;
    }
  }
  return is_empty ? 0 : static_cast<std::uint64_t>(product);
}

inline std::uint64_t checked_byte_count(scalar_type type, std::span<const std::int64_t> shape) {
  const std::optional<std::uint64_t> bytes = byte_count(type, shape);
  if (!bytes) {
    fail(errc::invalid_argument, {"an array cannot have shape ", shape_text(shape),
                                  ": sizes are not negative, and give at most 2^63 - 1 bytes"});
  }
  return *bytes;
}

/// NumPy takes any byte but 0 as true. To C++, a bool that is neither 0 nor 1 is undefined.
inline void normalize_booleans(std::span<std::byte> bytes) {
  for (std::byte& byte : bytes) {
    byte = static_cast<std::byte>(byte != std::byte{0});
  }
}

inline void check_element_type(scalar_type held, std::span<const std::int64_t> shape,
                               scalar_type wanted) {
  if (wanted == held) return;
  fail(errc::invalid_argument,
       {"the array of shape ", shape_text(shape), " holds ", name_of(held), ", not ",
        name_of(wanted), ". Ask for its own type(), and convert the values"});
}

}  // namespace berth::detail

namespace berth::io {

/// Owns its elements, in row-major order and this machine's byte order.
class array {
public:
  /// No floats: shape (0,).
  array() = default;

  /// Zero-filled. An empty shape holds one element.
  array(scalar_type type, std::vector<std::int64_t> shape)
      : type_(type), shape_(std::move(shape)), bytes_(detail::checked_byte_count(type, shape_)) {}

  [[nodiscard]] scalar_type type() const { return type_; }
  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }

  /// The number of elements.
  [[nodiscard]] std::int64_t size() const {
    return static_cast<std::int64_t>(bytes_.size() / size_of(type_));
  }

  [[nodiscard]] std::span<std::byte> bytes() { return bytes_; }
  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

  /// The elements, with no copy. Throws unless `T` is their type: nothing is converted.
  template <Scalar T>
  [[nodiscard]] std::span<T> values() {
    detail::check_element_type(type_, shape_, scalar_type_of<T>);
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

  template <Scalar T>
  [[nodiscard]] std::span<const T> values() const {
    detail::check_element_type(type_, shape_, scalar_type_of<T>);
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

private:
  scalar_type type_ = scalar_type::float32;
  std::vector<std::int64_t> shape_{0};
  std::vector<std::byte> bytes_;
};

}  // namespace berth::io

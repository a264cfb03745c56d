// A host array that never changes, and that keeps alive whatever holds its elements.
#pragma once

#include <berth/core/element.hpp>
#include <berth/core/error.hpp>
#include <berth/io/array.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace berth::io {

/// Copies share the elements, which may be a part of a mapped file.
class shared_array {
public:
  /// No floats: shape (0,).
  shared_array() = default;

  /// Takes over an array's elements.
  shared_array(array values) : type_(values.type()), shape_(values.shape()) {
    const auto owner = std::make_shared<const array>(std::move(values));
    first_ = {owner, owner->bytes().data()};
    byte_count_ = owner->bytes().size();
  }

  /// `first` leads to row-major elements, and is aligned for their type.
  shared_array(scalar_type type, std::vector<std::int64_t> shape,
               std::shared_ptr<const std::byte> first)
      : type_(type),
        shape_(std::move(shape)),
        first_(std::move(first)),
        byte_count_(detail::checked_byte_count(type, shape_)) {
    const auto address = reinterpret_cast<std::uintptr_t>(first_.get());
    if (address % size_of(type) != 0 || (address == 0 && byte_count_ != 0)) {
      detail::fail(errc::invalid_argument,
                   {"the elements of an array of ", name_of(type), " must begin at a multiple of ",
                    size_of(type), " bytes, and not at null. Copy them into an io::array"});
    }
  }

  [[nodiscard]] scalar_type type() const { return type_; }
  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }

  /// The number of elements.
  [[nodiscard]] std::int64_t size() const {
    return static_cast<std::int64_t>(bytes().size() / size_of(type_));
  }

  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {first_.get(), first_ ? byte_count_ : 0};
  }

  /// The elements, with no copy. Throws unless `T` is their type: nothing is converted.
  template <Scalar T>
  [[nodiscard]] std::span<const T> values() const {
    detail::check_element_type(type_, shape_, scalar_type_of<T>);
    return {reinterpret_cast<const T*>(first_.get()), bytes().size() / sizeof(T)};
  }

private:
  scalar_type type_ = scalar_type::float32;
  std::vector<std::int64_t> shape_{0};
  std::shared_ptr<const std::byte> first_;
  std::size_t byte_count_ = 0;
};

}  // namespace berth::io

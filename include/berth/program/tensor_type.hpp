// What is known of a tensor before it exists.
#pragma once

#include <berth/core/element.hpp>
#include <berth/program/dimension.hpp>

#include <string>
#include <vector>

namespace berth {

struct tensor_type {
  scalar_type element = scalar_type::float32;

  /// Slowest axis first, and at most `max_rank`. An empty shape has one element.
  std::vector<dimension> shape;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }

  /// The number of elements.
  [[nodiscard]] dimension size() const {
    dimension count = 1;
    for (const dimension& axis : shape) {
      count = count * axis;
    }
    return count;
  }

  /// Such as "float[n, 4]".
  [[nodiscard]] std::string to_string() const {
    std::string sizes;
    for (const dimension& axis : shape) {
      detail::append_listed(sizes, {axis.to_string()});
    }
    return detail::text({name_of(element), "[", sizes, "]"});
  }

  friend bool operator==(const tensor_type&, const tensor_type&) = default;
};

/// A parameter or a result of a compiled function.
struct placed_type {
  tensor_type type;
  int ordinal = 0;
};

}  // namespace berth

// Which shapes each operation takes and gives. Eager calls and programs share these rules.
#pragma once

#include <berth/core/extent.hpp>
#include <berth/ops/element_rules.hpp>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail {

// A `Size` is an int64, or a dimension of a program.

template <class Size>
std::int64_t most_of(const Size& size) {
  if constexpr (integer<Size>) {
    return size;
  } else {
    return size.most();
  }
}

/// The greatest value of each, which for a fixed size is its value.
template <class Size>
std::vector<std::int64_t> most_of(const std::vector<Size>& shape) {
  std::vector<std::int64_t> all;
  all.reserve(shape.size());
  for (const Size& size : shape) {
    all.push_back(most_of(size));
  }
  return all;
}

/// Such as "[n, 4]".
template <class Size>
BERTH_DETAIL_COLD std::string sizes_text(const std::vector<Size>& shape) {
  std::string sizes;
  for (const Size& size : shape) {
    if constexpr (integer<Size>) {
      append_listed(sizes, {size});
    } else {
      append_listed(sizes, {size.to_string()});
    }
  }
  return text({"[", sizes, "]"});
}

template <class Size>
std::vector<Size> broadcast_together(ops::operation op, std::vector<Size> a, std::vector<Size> b) {
  std::vector<Size> made = a.size() >= b.size() ? a : b;
  const std::vector<Size>& shorter = a.size() >= b.size() ? b : a;
  auto size = made.end() - static_cast<std::ptrdiff_t>(shorter.size());
  for (const Size& other : shorter) {
    if (*size == Size{1}) *size = other;
    if (other != *size++ && other != Size{1}) {
      refuse_operands(op, {"cannot broadcast the shapes ", sizes_text(a), " and ", sizes_text(b),
                           ". From the last axis back, sizes must be equal or 1"});
    }
  }
  return made;
}

template <class Size>
std::size_t checked_axis_of(ops::operation op, const std::vector<Size>& shape, int axis) {
  if (axis < 0 || std::cmp_greater_equal(axis, shape.size())) {
    refuse_operands(op, {"is given axis ", axis, ", which the shape ", sizes_text(shape),
                         " lacks. Axes count from 0"});
  }
  return static_cast<std::size_t>(axis);
}

template <class Size>
std::vector<Size> concatenated_shape(std::span<const std::vector<Size>> parts, std::size_t axis) {
  std::vector<Size> made = parts[0];
  for (const std::vector<Size>& part : parts.subspan(1)) {
    std::vector<Size> fitting = made;
    if (part.size() == made.size()) fitting[axis] = part[axis];
    if (part != fitting) {
      refuse_operands(ops::operation::concatenate,
                      {"cannot join the shapes ", sizes_text(parts[0]), " and ", sizes_text(part),
                       " along axis ", axis, ". All their other sizes must be equal"});
    }
    made[axis] = made[axis] + part[axis];
  }
  return made;
}

template <class Size>
std::vector<Size> gathered_shape(const std::vector<Size>& table, const std::vector<Size>& indices,
                                 std::size_t axis) {
  std::vector<Size> made = table;
  const auto place = made.erase(made.begin() + static_cast<std::ptrdiff_t>(axis));
  made.insert(place, indices.begin(), indices.end());
  if (made.size() > max_rank) {
    refuse_operands(ops::operation::gather,
                    {"would give the shape ", sizes_text(made), ", but the most axes are ",
                     max_rank, ". Reshape the indices to fewer"});
  }
  bool takes_any = true;
  for (const Size& size : made) {
    takes_any = takes_any && most_of(size) > 0;
  }
  if (takes_any && most_of(table[axis]) == 0) {
    refuse_operands(ops::operation::gather, {"has nothing to take along axis ", axis, " of ",
                                             sizes_text(table), ". Give a table with elements"});
  }
  return made;
}

template <class Size>
void check_layer_norm(const ops::options& options, std::span<const std::vector<Size>> shapes) {
  constexpr ops::operation op = ops::operation::layer_norm;
  if (shapes[0].empty()) refuse_operands(op, {"needs an operand with at least one axis"});
  const std::vector<Size> row{shapes[0].back()};
  if (shapes[1] != row || shapes[2] != row) {
    refuse_operands(op,
                    {"of ", sizes_text(shapes[0]), " needs a scale and a bias of ", sizes_text(row),
                     ", but they are ", sizes_text(shapes[1]), " and ", sizes_text(shapes[2])});
  }
  if (!(options.epsilon >= 0 && options.epsilon <= (std::numeric_limits<double>::max)()))
    refuse_operands(op, {"needs an epsilon that is finite and not negative, such as 1e-5"});
}

/// Throws unless the shapes fit. There is one for each operand that `result_element` accepted.
/// Not for matmul, nor for broadcast, reshape and slice, which are told their shape.
template <class Size>
std::vector<Size> result_shape(ops::operation op, const ops::options& options,
                               std::span<const std::vector<Size>> shapes) {
  using ops::operation;
  std::vector<Size> made = shapes[0];
  if (is_elementwise(op)) {
    for (const std::vector<Size>& other : shapes.subspan(1)) {
      if (other != made) made = broadcast_together(op, std::move(made), other);
    }
    return made;
  }
  if (op == operation::layer_norm) {
    check_layer_norm(options, shapes);
    return made;
  }
  const std::size_t axis = checked_axis_of(op, made, options.axis);
  if (op == operation::concatenate) return concatenated_shape(shapes, axis);
  if (op == operation::gather) return gathered_shape(shapes[0], shapes[1], axis);
  if (op == operation::transpose)
    std::swap(made[axis], made[checked_axis_of(op, made, options.other_axis)]);
  if (is_reduction(op)) made.erase(made.begin() + options.axis);
  return made;
}

}  // namespace berth::detail

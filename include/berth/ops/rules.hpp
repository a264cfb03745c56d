// Which element types and shapes each operation takes, and what it gives. Eager calls and programs
// share these rules.
#pragma once

#include <berth/core/element.hpp>
#include <berth/core/error.hpp>
#include <berth/core/extent.hpp>
#include <berth/ops/operation.hpp>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail {

constexpr bool is_comparison(ops::operation op) {
  return op >= ops::operation::equal && op <= ops::operation::less_equal;
}

/// Its result lacks the axis.
constexpr bool is_reduction(ops::operation op) {
  return op >= ops::operation::reduce_sum && op <= ops::operation::argmax;
}

constexpr bool gives_index(ops::operation op) {
  return op == ops::operation::argmin || op == ops::operation::argmax;
}

/// `concatenate` takes this many or more.
constexpr std::size_t operand_count_of(ops::operation op) {
  using enum ops::operation;
  if (op == select || op == layer_norm) return 3;
  return (op >= add && op <= less_equal) || op == gather || op == matmul ? 2 : 1;
}

constexpr bool is_storage_only(scalar_type type) {
  return type == scalar_type::half || type == scalar_type::bfloat16;
}

enum class element_class : std::uint8_t { any, ordered, numbers, reals, integers, bits };

constexpr element_class element_class_of(ops::operation op) {
  using enum ops::operation;
  if (op == cast || (op >= select && op <= gather) || op == matmul) return element_class::any;
  if (op == invert || (op >= bit_and && op <= bit_xor)) return element_class::bits;
  if (op == remainder) return element_class::integers;
  if (op == negate || op == abs || op == relu || (op >= add && op <= divide) || op == reduce_sum ||
      op == scan) {
    return element_class::numbers;
  }
  if (op == minimum || op == maximum || is_comparison(op) || is_reduction(op))
    return element_class::ordered;
  return element_class::reals;
}

/// Whether the operation works on such elements. That leaves out a condition and indices.
constexpr bool accepts(ops::operation op, scalar_type type) {
  switch (element_class_of(op)) {
    case element_class::any: return true;
    case element_class::ordered: return !is_storage_only(type);
    case element_class::numbers: return is_real(type) || is_integer(type);
    case element_class::reals: return is_real(type);
    case element_class::integers: return is_integer(type);
    case element_class::bits: break;
  }
  return is_integer(type) || type == scalar_type::boolean;
}

/// By way of float, anything else would be rounded twice.
constexpr bool can_cast(scalar_type from, scalar_type to) {
  return !is_storage_only(to) || from == to || from == scalar_type::float32;
}

constexpr bool is_index_type(scalar_type type) {
  return type == scalar_type::int32 || type == scalar_type::int64;
}

[[noreturn]] BERTH_DETAIL_COLD inline void refuse_operands(ops::operation op, text_pieces reason) {
  fail(errc::invalid_argument, {ops::name_of(op), " ", text(reason)});
}

/// Throws unless the operands have a number and types that `op` takes. Matmul has rules of its own.
inline scalar_type result_element(ops::operation op, std::span<const scalar_type> operands,
                                  scalar_type cast_to = scalar_type::float32) {
  using ops::operation;
  const std::size_t wanted = operand_count_of(op);
  if (operands.size() < wanted || (operands.size() > wanted && op != operation::concatenate))
    refuse_operands(op, {"takes ", wanted, wanted == 1 ? " operand" : " operands", ", but has ",
                         operands.size()});
  if (op == operation::select) {
    if (operands[0] != scalar_type::boolean) {
      refuse_operands(op, {"needs a condition of bool, but it is of ", name_of(operands[0]),
                           ". Compare it with 0"});
    }
    operands = operands.subspan(1);
  }
  if (op == operation::gather) {
    if (!is_index_type(operands[1])) {
      refuse_operands(op, {"needs indices of int32 or int64, but they are of ",
                           name_of(operands[1]), ". Cast them first"});
    }
    operands = operands.first(1);
  }
  const scalar_type type = operands[0];
  for (const scalar_type other : operands) {
    if (other == type) continue;
    refuse_operands(op, {"needs operands of one type, but has ", name_of(type), " and ",
                         name_of(other), ". Cast one of them first"});
  }
  if (!accepts(op, type)) {
    constexpr const char* classes[] = {"",
                                       "bool, integers, float and double",
                                       "integers, float and double",
                                       "float and double",
                                       "integers",
                                       "bool and integers"};
    refuse_operands(op, {"takes ", classes[static_cast<int>(element_class_of(op))], ", but not ",
                         name_of(type), ". Cast it first"});
  }
  if (op == operation::cast && !can_cast(type, cast_to)) {
    refuse_operands(op, {"makes ", name_of(cast_to), " from float alone, and not from ",
                         name_of(type), ". Cast to float first"});
  }
  if (op == operation::cast) return cast_to;
  return is_comparison(op) ? scalar_type::boolean : gives_index(op) ? scalar_type::int64 : type;
}

// A `Size` is an int64, or a dimension of a program.

template <class Size>
std::int64_t most_of(const Size& size) {
  if constexpr (integer<Size>) {
    return size;
  } else {
    return size.most();
  }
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

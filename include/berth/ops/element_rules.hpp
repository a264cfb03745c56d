// Which element types each operation takes and gives. Eager calls and programs share these rules.
#pragma once

#include <berth/core/element.hpp>
#include <berth/core/error.hpp>
#include <berth/ops/operation.hpp>

#include <cstddef>
#include <cstdint>
#include <span>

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

}  // namespace berth::detail

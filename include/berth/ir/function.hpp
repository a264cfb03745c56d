// The kernel IR: a typed list of instructions that one item runs. docs/ir.md describes it.
#pragma once

#include <berth/core/arithmetic.hpp>
#include <berth/core/element.hpp>
#include <berth/core/list.hpp>
#include <berth/core/reduction.hpp>

#include <cstdint>
#include <span>
#include <string>

namespace berth::ir {

/// The position of the instruction that defines a value.
using value_id = std::int32_t;

/// A sequence with the usual members of std::vector.
template <class T>
using list = detail::list<T>;

using atomic_kind = detail::atomic;
using reduction_kind = detail::reduction;

enum class opcode : std::uint8_t {
  constant,  ///< `immediate` holds the bits.
  scalar,    ///< The scalar argument `parameter`.
  index,     ///< The item's index along axis `immediate`.
  extent,    ///< The size of the view `parameter` along axis `immediate`.

  negate,
  invert,
  absolute,
  floor,
  ceil,
  rint,
  sqrt,

  // Both operands have one type, shift counts too.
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

  fma,
  select,       ///< (condition, if true, if false). `variant` is 1 if it is seldom true.
  convert,      ///< By value. Neither type is half or bfloat16.
  reinterpret,  ///< The same bits as another type of the same size.

  // The first operands are one int64 index for each axis of the view `parameter`. `immediate` is
  // the byte offset of the field within the element, and `type` the field's type.
  load,
  load_or,  ///< (indices, fallback). Gives the fallback if an index is outside the view.
  get,      ///< (variable[, index]). Only an array takes an index.

  store,     ///< (indices, value)
  atomic,    ///< (indices, value[, expected]). `variant` is an atomic_kind. Gives the old value.
  variable,  ///< (initial value). `immediate` is an array's length, or 0 for a single value.
  set,       ///< (variable, value[, index])
  print,     ///< (values). `immediate` picks one of the function's formats.

  /// (value). The item's part in a reduction; `variant` is a reduction_kind. Each block of 4,096
  /// items leaves its result in one element of the rank-1 view `parameter`.
  yield,

  when,         ///< (condition). Its body runs up to `otherwise` or `end`.
  otherwise,    ///< The body for a false condition.
  loop,         ///< (begin, end). Gives the counter. With `variant` 1, rounds are independent.
  repeat,       ///< A loop that only `exit_unless` leaves.
  exit_unless,  ///< (condition). Stands directly in a `repeat`.
  end,

  // Only in group kernels. `get` and `set` reach `shared` and `per_item` as they do a variable.
  item_index,     ///< The item's index within its group, along axis `immediate`.
  shared,         ///< An array of `immediate` elements for the whole group, with no values yet.
  per_item,       ///< As `variable`, but each item has its own, which lasts across phases.
  phase,          ///< Its body runs once for each item, and all end before anything else starts.
  shared_atomic,  ///< (shared, value[, expected], index). Otherwise as `atomic`.
  reduce,         ///< (per_item). Combines the items' values; `variant` is a reduction_kind.
};

inline constexpr int max_operands = 8;

struct instruction {
  opcode code = opcode::constant;
  scalar_type type = scalar_type::boolean;  ///< Of its value, or of what it stores.
  std::uint8_t variant = 0;
  std::uint8_t operand_count = 0;
  std::int32_t parameter = -1;
  std::uint64_t immediate = 0;
  value_id operand[max_operands] = {};

  [[nodiscard]] std::span<const value_id> operands() const { return {operand, operand_count}; }
};

struct parameter {
  int rank = 0;  ///< 0 for a scalar.

  /// Of a scalar, or of a view's elements. A view of structs has uint8, and a larger element size.
  scalar_type type = scalar_type::uint8;
  std::int64_t element_size = 1;

  /// If not, its strides are those of row-major order and need not be passed.
  bool is_strided = false;

  /// Which of the launch's arguments it came from, counting from 1. A struct gives one uint64
  /// parameter for each 8 bytes. A reduction's destination has 0.
  int position = 0;
};

/// The items of one group, in row-major order. Rank 0 stands for a kernel without groups.
struct group_shape {
  int rank = 0;
  std::int64_t rows = 1;  ///< 1 unless the rank is 2.
  std::int64_t columns = 1;

  [[nodiscard]] constexpr std::int64_t size() const { return rows * columns; }
};

struct function {
  std::string name{};  ///< Any text. It is no identifier.
  int rank = 1;
  bool fast_math = false;
  list<ir::parameter> parameters{};
  list<instruction> body{};
  list<std::string> formats{};  ///< Any text, with "{}" for each value. A newline follows.

  /// In a group kernel, the launch's range and `index` count groups.
  group_shape group{};

  [[nodiscard]] bool has_groups() const { return group.rank != 0; }

  [[nodiscard]] const instruction& operator[](value_id id) const {
    return body[static_cast<std::size_t>(id)];
  }

  [[nodiscard]] const ir::parameter& parameter_of(const instruction& user) const {
    return parameters[static_cast<std::size_t>(user.parameter)];
  }
};

/// What a code generator is given.
struct module {
  list<function> functions;
};

constexpr bool is_unary(opcode code) {
  return code >= opcode::negate && code <= opcode::sqrt;
}

constexpr bool is_binary(opcode code) {
  return code >= opcode::add && code <= opcode::less_equal;
}

/// Its value depends on its operands alone.
constexpr bool is_pure(opcode code) {
  return code < opcode::load || code == opcode::item_index;
}

/// It must run, and in its place, even if nothing uses its value.
constexpr bool has_effect(opcode code) {
  return code >= opcode::store && code != opcode::item_index;
}

constexpr bool touches_view(opcode code) {
  return code == opcode::load || code == opcode::load_or || code == opcode::store ||
         code == opcode::atomic;
}

constexpr bool is_atomic(opcode code) {
  return code == opcode::atomic || code == opcode::shared_atomic;
}

constexpr bool opens_body(opcode code) {
  return (code >= opcode::when && code <= opcode::repeat) || code == opcode::phase;
}

constexpr bool closes_body(opcode code) {
  return code == opcode::otherwise || code == opcode::end;
}

/// It makes a place for `get` and `set`.
constexpr bool declares(opcode code) {
  return code == opcode::variable || code == opcode::shared || code == opcode::per_item;
}

constexpr bool has_value(opcode code) {
  return !has_effect(code) || declares(code) || is_atomic(code) || code == opcode::loop ||
         code == opcode::reduce;
}

}  // namespace berth::ir

namespace berth::detail {

inline constexpr ir::opcode last_opcode = ir::opcode::reduce;

constexpr std::size_t gaps_in(std::string_view format) {
  std::size_t gaps = 0;
  for (; !format.empty(); format.remove_prefix(1)) {
    if (format.starts_with("{}")) ++gaps;
  }
  return gaps;
}

constexpr ir::opcode opcode_of(unary op) {
  return static_cast<ir::opcode>(static_cast<int>(ir::opcode::negate) + static_cast<int>(op));
}

constexpr ir::opcode opcode_of(binary op) {
  return static_cast<ir::opcode>(static_cast<int>(ir::opcode::add) + static_cast<int>(op));
}

static_assert(opcode_of(unary::sqrt) == ir::opcode::sqrt);
static_assert(opcode_of(binary::less_equal) == ir::opcode::less_equal);

}  // namespace berth::detail

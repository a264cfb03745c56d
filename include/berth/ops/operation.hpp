// The library's operations, named at run time.
#pragma once

#include <cstdint>
#include <string_view>

namespace berth::ops {

/// Later releases may add operations anywhere, so keep their names and never their numbers.
enum class operation : std::uint8_t {
  // Element by element. The operands broadcast as NumPy's do.
  negate,
  invert,
  abs,
  floor,
  ceil,
  rint,
  sqrt,
  exp,
  log,
  sin,
  cos,
  tanh,
  erf,
  relu,
  gelu,       ///< By erf.
  gelu_tanh,  ///< The approximation that GPT-2 uses.
  cast,
  add,
  subtract,
  multiply,
  divide,
  remainder,
  minimum,
  maximum,
  pow,
  bit_and,
  bit_or,
  bit_xor,
  equal,
  not_equal,
  less,
  less_equal,
  select,  ///< (condition, if true, if false)

  // These only move elements.
  broadcast,
  reshape,
  transpose,
  slice,
  concatenate,
  gather,  ///< (table, indices), as numpy.take with mode="clip".

  // Along one axis.
  reduce_sum,
  reduce_min,
  reduce_max,
  argmin,
  argmax,
  scan,  ///< The running sum, each element included.
  softmax,
  layer_norm,  ///< (x, scale, bias), along the last axis.

  matmul,
};

}  // namespace berth::ops

namespace berth::detail {

inline constexpr ops::operation last_operation = ops::operation::matmul;

}  // namespace berth::detail

namespace berth::ops {

constexpr bool is_elementwise(operation op) {
  return op <= operation::select;
}

constexpr std::string_view name_of(operation op) {
  constexpr std::string_view names[] = {
      "negate",   "invert",      "abs",    "floor",      "ceil",       "rint",
      "sqrt",     "exp",         "log",    "sin",        "cos",        "tanh",
      "erf",      "relu",        "gelu",   "gelu_tanh",  "cast",       "add",
      "subtract", "multiply",    "divide", "remainder",  "minimum",    "maximum",
      "pow",      "bit_and",     "bit_or", "bit_xor",    "equal",      "not_equal",
      "less",     "less_equal",  "select", "broadcast",  "reshape",    "transpose",
      "slice",    "concatenate", "gather", "reduce_sum", "reduce_min", "reduce_max",
      "argmin",   "argmax",      "scan",   "softmax",    "layer_norm", "matmul"};
  static_assert(sizeof names / sizeof *names == static_cast<int>(detail::last_operation) + 1);
  return names[static_cast<int>(op)];
}

/// What an operation is given besides its operands. Each reads only what applies to it.
struct options {
  int axis = 0;  ///< From 0 up. transpose swaps it with `other_axis`.
  int other_axis = 0;
  double epsilon = 0;  ///< Of layer_norm.

  // Of matmul. The first two swap an operand's last two axes.
  bool transpose_left = false;
  bool transpose_right = false;
  bool exact = false;

  friend bool operator==(const options&, const options&) = default;
};

}  // namespace berth::ops

// Each element-wise operation as a formula.
#pragma once

#include <berth/ops/traced.hpp>
#include <berth/program/mlir/arithmetic.hpp>

#include <span>
#include <vector>

namespace berth::detail::mlir {

/// exp, log, sin, cos, tanh, erf or pow. Some get berth's own formula: IREE has no library for
/// doubles, its sine and cosine fail for large angles, and its power for 0^0 and infinities.
inline scalar_value transcendental(arithmetic& math, ops::operation op,
                                   std::span<const scalar_value> x) {
  using enum ops::operation;
  if (x[0].type == scalar_type::float64 || op == sin || op == cos || op == pow) {
    const std::vector<scalar_type> types(x.size(), x[0].type);
    return math.stored_by(elementwise_ir(op, types, x[0].type), x);
  }
  return math.call(text({"math.", ops::name_of(op)}).c_str(), x[0]);
}

inline scalar_value gelu(arithmetic& math, const scalar_value& x, bool by_tanh) {
  using enum ir::opcode;
  scalar_value inner = x;
  if (by_tanh) {
    const scalar_value cube = math.binary(multiply, math.binary(multiply, x, x), x);
    inner = math.binary(add, x, math.binary(multiply, cube, 0.044715));
  }
  inner = math.binary(multiply, inner, by_tanh ? 0.7978845608028654 : 0.7071067811865476);
  const scalar_value curve =
      transcendental(math, by_tanh ? ops::operation::tanh : ops::operation::erf, {&inner, 1});
  return math.binary(multiply, math.binary(multiply, x, 0.5), math.binary(add, curve, 1));
}

/// The caller converts the result to the operation's type.
inline scalar_value elementwise(arithmetic& math, ops::operation op,
                                std::span<const scalar_value> x) {
  using enum ops::operation;
  using ir::opcode;
  if (op == cast) return x[0];
  if (op == select) return math.select(x[0], x[1], x[2]);
  const auto shifted = [op](ops::operation first, opcode its_code) {
    return static_cast<opcode>(static_cast<int>(its_code) + static_cast<int>(op) -
                               static_cast<int>(first));
  };
  if (op <= sqrt) return math.unary(shifted(negate, opcode::negate), x[0]);
  if (op <= erf || op == pow) return transcendental(math, op, x);
  if (op == relu) return math.binary(opcode::maximum, x[0], 0);
  if (op <= gelu_tanh) return mlir::gelu(math, x[0], op == gelu_tanh);
  if (op <= maximum) return math.binary(shifted(add, opcode::add), x[0], x[1]);
  if (op <= bit_xor) return math.binary(shifted(bit_and, opcode::bit_and), x[0], x[1]);
  return math.binary(shifted(equal, opcode::equal), x[0], x[1]);
}

}  // namespace berth::detail::mlir

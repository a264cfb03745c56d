// The kernel language's arithmetic on one element, in the dialects `arith` and `math`. Those leave
// undefined what berth defines, such as x / 0 and a float too large for an integer.
#pragma once

#include <berth/ir/function.hpp>
#include <berth/program/mlir/syntax.hpp>

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace berth::detail::mlir {

struct scalar_value {
  std::string name;
  scalar_type type = scalar_type::float32;
};

/// The type in which values of this one are computed.
constexpr scalar_type widened(scalar_type type) {
  return is_floating(type) && !is_real(type) ? scalar_type::float32 : type;
}

/// The bits of the least or the greatest value, which for floats is infinite.
inline std::uint64_t extreme_bits(scalar_type type, bool is_greatest) {
  const double infinite = is_greatest ? HUGE_VAL : -HUGE_VAL;
  if (type == scalar_type::float64) return to_bits(infinite);
  if (type == scalar_type::float32) return to_bits(static_cast<float>(infinite));
  const std::uint64_t top = std::uint64_t{1} << (8 * size_of(type) - 1);
  if (is_signed_integer(type)) return is_greatest ? top - 1 : top;
  return is_greatest ? top - 1 + top : 0;
}

class arithmetic {
public:
  using opcode = ir::opcode;

  explicit arithmetic(lines& out) : out_(out) {}

  scalar_value from_bits(scalar_type type, std::uint64_t bits) {
    const std::string value = literal(type, bits);
    if (type == scalar_type::boolean) return {out_.define({"arith.constant ", value}), type};
    return {out_.define({"arith.constant ", value, " : ", spelling(type)}), type};
  }

  /// `type` is not half or bfloat16.
  scalar_value number(scalar_type type, double value) {
    if (type == scalar_type::float64) return from_bits(type, to_bits(value));
    if (type == scalar_type::float32) return from_bits(type, to_bits(static_cast<float>(value)));
    return from_bits(type, to_bits(static_cast<std::int64_t>(value)));
  }

  scalar_value call(const char* name, const scalar_value& a) {
    return {out_.define({name, " ", a.name, " : ", spelling(a.type)}), a.type};
  }

  scalar_value call(const char* name, const scalar_value& a, const scalar_value& b) {
    return {out_.define({name, " ", a.name, ", ", b.name, " : ", spelling(a.type)}), a.type};
  }

  scalar_value select(const scalar_value& condition, const scalar_value& a, const scalar_value& b) {
    return {out_.define({"arith.select ", condition.name, ", ", a.name, ", ", b.name, " : ",
                         spelling(a.type)}),
            a.type};
  }

  scalar_value unary(opcode code, const scalar_value& a) {
    if (is_floating(a.type)) {
      constexpr const char* names[] = {
          "arith.negf", "", "math.absf", "math.floor", "math.ceil", "math.roundeven", "math.sqrt"};
      return call(names[static_cast<int>(code) - static_cast<int>(opcode::negate)], a);
    }
    if (code == opcode::invert) return call("arith.xori", a, number(a.type, -1));
    if (code == opcode::negate) return call("arith.subi", number(a.type, 0), a);
    if (code != opcode::absolute || !is_signed_integer(a.type)) return a;
    return call("arith.maxsi", a, unary(opcode::negate, a));
  }

  scalar_value binary(opcode code, const scalar_value& a, const scalar_value& b) {
    const auto by_type = [&a](const char* floating, const char* with_sign, const char* without) {
      if (is_floating(a.type)) return floating;
      return is_signed_integer(a.type) ? with_sign : without;
    };
    switch (code) {
      case opcode::add: return call(by_type("arith.addf", "arith.addi", "arith.addi"), a, b);
      case opcode::subtract: return call(by_type("arith.subf", "arith.subi", "arith.subi"), a, b);
      case opcode::multiply: return call(by_type("arith.mulf", "arith.muli", "arith.muli"), a, b);
      case opcode::divide: return is_floating(a.type) ? call("arith.divf", a, b) : divide(a, b);
      case opcode::remainder:
        return binary(opcode::subtract, a, binary(opcode::multiply, divide(a, b), b));
      case opcode::minimum:
        return call(by_type("arith.minimumf", "arith.minsi", "arith.minui"), a, b);
      case opcode::maximum:
        return call(by_type("arith.maximumf", "arith.maxsi", "arith.maxui"), a, b);
      case opcode::bit_and: return call("arith.andi", a, b);
      case opcode::bit_or: return call("arith.ori", a, b);
      case opcode::bit_xor: return call("arith.xori", a, b);
      case opcode::shift_left: return call("arith.shli", a, shift_count(b));
      case opcode::shift_right:
        return call(by_type("", "arith.shrsi", "arith.shrui"), a, shift_count(b));
      case opcode::equal: return compare(by_type("oeq", "eq", "eq"), a, b);
      case opcode::not_equal: return compare(by_type("une", "ne", "ne"), a, b);
      case opcode::less: return compare(by_type("olt", "slt", "ult"), a, b);
      default: return compare(by_type("ole", "sle", "ule"), a, b);
    }
  }

  scalar_value binary(opcode code, const scalar_value& a, double b) {
    return binary(code, a, number(a.type, b));
  }

  scalar_value is_nan(const scalar_value& a) { return compare("uno", a, a); }

  scalar_value reinterpret(const scalar_value& a, scalar_type to) {
    if (is_floating(a.type) == is_floating(to)) return {a.name, to};
    return change("arith.bitcast", a, to);
  }

  /// As `berth::cast`.
  scalar_value convert(const scalar_value& a, scalar_type to) {
    if (a.type == to) return a;
    if (widened(a.type) != a.type) return convert(change("arith.extf", a, widened(a.type)), to);
    if (widened(to) != to) return change("arith.truncf", convert(a, widened(to)), to);
    if (to == scalar_type::boolean) return binary(opcode::not_equal, a, 0);
    const bool grows = size_of(to) > size_of(a.type) || a.type == scalar_type::boolean;
    if (is_floating(a.type)) {
      return is_floating(to) ? change(grows ? "arith.extf" : "arith.truncf", a, to)
                             : saturate(a, to);
    }
    const bool has_sign = is_signed_integer(a.type);
    if (is_floating(to)) return change(has_sign ? "arith.sitofp" : "arith.uitofp", a, to);
    if (grows) return change(has_sign ? "arith.extsi" : "arith.extui", a, to);
    return size_of(to) == size_of(a.type) ? scalar_value{a.name, to}
                                          : change("arith.trunci", a, to);
  }

  /// What a kernel stores, if it has no control flow and its nth parameter holds `inputs[n]`.
  scalar_value stored_by(const ir::function& kernel, std::span<const scalar_value> inputs) {
    std::vector<scalar_value> values;
    for (const ir::instruction& step : kernel.body) {
      const auto operand = [&](std::size_t n) -> const scalar_value& {
        return values[static_cast<std::size_t>(step.operand[n])];
      };
      scalar_value made;
      if (step.code == opcode::store) return operand(step.operand_count - 1U);
      if (step.code == opcode::load) made = inputs[static_cast<std::size_t>(step.parameter)];
      if (step.code == opcode::constant) made = from_bits(step.type, step.immediate);
      if (step.code == opcode::select) made = select(operand(0), operand(1), operand(2));
      if (step.code == opcode::convert) made = convert(operand(0), step.type);
      if (step.code == opcode::reinterpret) made = reinterpret(operand(0), step.type);
      if (ir::is_unary(step.code)) made = unary(step.code, operand(0));
      if (ir::is_binary(step.code)) made = binary(step.code, operand(0), operand(1));
      if (made.name.empty() && step.code != opcode::index) break;
      values.push_back(made);
    }
    fail(errc::unsupported, {"the kernel '", kernel.name, "' is no formula of its elements"});
  }

private:
  scalar_value compare(const char* predicate, const scalar_value& a, const scalar_value& b) {
    return {out_.define({is_floating(a.type) ? "arith.cmpf " : "arith.cmpi ", predicate, ", ",
                         a.name, ", ", b.name, " : ", spelling(a.type)}),
            scalar_type::boolean};
  }

  scalar_value change(const char* name, const scalar_value& a, scalar_type to) {
    return {out_.define({name, " ", a.name, " : ", spelling(a.type), " to ", spelling(to)}), to};
  }

  scalar_value shift_count(const scalar_value& count) {
    return binary(opcode::bit_and, count, static_cast<double>(8 * size_of(count.type) - 1));
  }

  /// x / 0 is 0, and MIN / -1 is MIN. Neither divisor reaches the instruction, which would trap.
  scalar_value divide(const scalar_value& a, const scalar_value& b) {
    const bool has_sign = is_signed_integer(a.type);
    const scalar_value is_zero = binary(opcode::equal, b, 0);
    const scalar_value is_special =
        has_sign ? call("arith.ori", is_zero, binary(opcode::equal, b, -1)) : is_zero;
    const scalar_value divisor = select(is_special, number(b.type, 1), b);
    const scalar_value quotient = call(has_sign ? "arith.divsi" : "arith.divui", a, divisor);
    return select(is_special, call("arith.muli", a, b), quotient);
  }

  /// Only numbers within the integer's range reach the instruction. NaN gives 0.
  scalar_value saturate(const scalar_value& a, scalar_type to) {
    const bool has_sign = is_signed_integer(to);
    const double past = std::ldexp(1.0, static_cast<int>(8 * size_of(to)) - (has_sign ? 1 : 0));
    const scalar_value is_high = compare("oge", a, number(a.type, past));
    const scalar_value is_low = compare("ole", a, number(a.type, has_sign ? -past : 0));
    const scalar_value is_outside =
        call("arith.ori", call("arith.ori", is_high, is_low), is_nan(a));
    const scalar_value inside = select(is_outside, number(a.type, 0), a);
    const scalar_value whole = change(has_sign ? "arith.fptosi" : "arith.fptoui", inside, to);
    const scalar_value raised = select(is_low, from_bits(to, extreme_bits(to, false)), whole);
    return select(is_high, from_bits(to, extreme_bits(to, true)), raised);
  }

  lines& out_;
};

}  // namespace berth::detail::mlir

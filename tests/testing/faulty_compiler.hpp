// The mistakes of a device's compiler, as changes to a kernel's IR.
#pragma once

#include <berth/ir/function.hpp>
#include <berth/target/kinds.hpp>

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string_view>
#include <vector>

namespace test {

inline constexpr std::string_view program_text = "a sound program";

/// Its artifacts have a source, which the suite can damage.
struct source_kind {
  static constexpr std::string_view name = "source";
  static constexpr bool takes_groups = true;
};

inline const berth::ir::instruction* find(const berth::ir::function& kernel,
                                          berth::ir::opcode code) {
  for (const berth::ir::instruction& step : kernel.body) {
    if (step.code == code) return &step;
  }
  return nullptr;
}

class faulty_compiler {
public:
  faulty_compiler(const berth::ir::function& kernel, std::string_view fault)
      : made_(kernel), fault_(fault) {
    made_.body = {};
    std::vector<id> renamed;
    for (instruction step : kernel.body) {
      for (int at = 0; at < step.operand_count; ++at) {
        step.operand[at] = renamed[static_cast<std::size_t>(step.operand[at])];
      }
      renamed.push_back(step.type == scalar_type::float32 ? of_float(step) : of_other(step));
    }
  }

  [[nodiscard]] const berth::ir::function& made() const { return made_; }

private:
  using id = berth::ir::value_id;
  using instruction = berth::ir::instruction;
  using opcode = berth::ir::opcode;
  using scalar_type = berth::scalar_type;

  id of_float(instruction step) {
    const id a = step.operand[0];
    const id b = step.operand[1];
    if (fault_ == "contraction" && step.code == opcode::add && made_[a].code == opcode::multiply) {
      return add(opcode::fma, step.type, {made_[a].operand[0], made_[a].operand[1], b});
    }
    if (fault_ == "reciprocal" && step.code == opcode::divide) {
      return add(opcode::multiply, step.type, {a, add(opcode::divide, step.type, {number(1), b})});
    }
    if (fault_ == "plain_min" && step.code == opcode::minimum) {
      return add(opcode::select, step.type,
                 {add(opcode::less, scalar_type::boolean, {a, b}), a, b});
    }
    if (fault_ == "flushed_subnormals" && step.code == opcode::multiply) {
      const id product = add(step);
      const id size = add(opcode::absolute, step.type, {product});
      const id is_tiny = add(opcode::less, scalar_type::boolean,
                             {size, number(std::numeric_limits<float>::min())});
      const id zero = add(opcode::multiply, step.type, {product, number(0)});
      return add(opcode::select, step.type, {is_tiny, zero, product});
    }
    if (fault_ == "short_constants" && step.code == opcode::constant) step.immediate &= ~0xfULL;
    if (fault_ == "rint_down" && step.code == opcode::rint) step.code = opcode::floor;
    return add(step);
  }

  id of_other(instruction step) {
    const id a = step.operand[0];
    const id b = step.operand[1];
    const bool is_int32 = step.type == scalar_type::int32;
    if (fault_ == "field_offsets" && berth::ir::touches_view(step.code)) step.immediate = 0;
    if (fault_ == "shift_for_division" && is_int32 && step.code == opcode::divide &&
        made_[b].code == opcode::constant && made_[b].immediate == 4) {
      return add(opcode::shift_right, step.type, {a, constant(step.type, 2)});
    }
    if (fault_ == "logical_shift" && is_int32 && step.code == opcode::shift_right) {
      const id bits = add(opcode::reinterpret, scalar_type::uint32, {a});
      const id count = add(opcode::reinterpret, scalar_type::uint32, {b});
      return add(opcode::reinterpret, step.type,
                 {add(step.code, scalar_type::uint32, {bits, count})});
    }
    if (fault_ == "wrapping_conversion" && is_int32 && step.code == opcode::convert) {
      return add(opcode::convert, step.type, {add(opcode::convert, scalar_type::int64, {a})});
    }
    if (fault_ == "local_axes" && step.code == opcode::item_index && made_.group.rank == 2) {
      return add(opcode::remainder, step.type, {add(step), constant(step.type, 6)});
    }
    return add(step);
  }

  id add(const instruction& step) {
    made_.body.push_back(step);
    return static_cast<id>(made_.body.size()) - 1;
  }

  id add(opcode code, scalar_type type, std::initializer_list<id> operands) {
    instruction step{code, type};
    for (const id operand : operands) {
      step.operand[step.operand_count++] = operand;
    }
    return add(step);
  }

  id constant(scalar_type type, std::uint64_t bits) {
    return add({.code = opcode::constant, .type = type, .immediate = bits});
  }

  id number(float value) {
    return constant(scalar_type::float32, std::bit_cast<std::uint32_t>(value));
  }

  berth::ir::function made_;
  std::string_view fault_;
};

inline berth::ir::function miscompiled(const berth::ir::function& kernel, std::string_view fault) {
  return berth::generate<berth::kinds::interpreter>(faulty_compiler{kernel, fault}.made()).kernel;
}

}  // namespace test

template <>
struct berth::kind_traits<test::source_kind> {
  static artifact compile(const ir::module&, const target&) {
    artifact made;
    made.source = test::program_text;
    return made;
  }
};

// Joins kernels that run over one range into one, whose item runs each of them in turn.
#pragma once

#include <berth/ir/builder.hpp>
#include <berth/ir/function.hpp>

#include <cstddef>
#include <cstdint>

namespace berth::detail {

struct element_use {
  /// Each item touches only the element at its own indices, and not atomically.
  bool is_own_element = true;

  /// Each item stores all of that element, unconditionally, before anything loads it.
  bool is_overwritten = false;
};

inline element_use element_use_of(const ir::function& kernel, std::size_t slot) {
  const ir::parameter& parameter = kernel.parameters[slot];
  element_use use;
  bool is_first = true;
  int depth = 0;
  for (const ir::instruction& step : kernel.body) {
    depth += (ir::opens_body(step.code) ? 1 : 0) - (ir::closes_body(step.code) ? 1 : 0);
    const bool is_access = ir::touches_view(step.code) || step.code == ir::opcode::yield;
    if (!is_access || static_cast<std::size_t>(step.parameter) != slot) continue;
    const bool stores = step.code == ir::opcode::store;
    if ((!stores && step.code != ir::opcode::load) || parameter.rank != kernel.rank)
      return {false, false};
    for (int axis = 0; axis < parameter.rank; ++axis) {
      const ir::instruction& index = kernel[step.operand[axis]];
      if (index.code != ir::opcode::index || index.immediate != to_bits(axis))
        return {false, false};
    }
    const bool is_whole = static_cast<std::int64_t>(size_of(step.type)) == parameter.element_size;
    if (is_first) use.is_overwritten = stores && is_whole && depth == 0;
    is_first = false;
  }
  return use;
}

inline bool has_instruction(const ir::function& kernel, ir::opcode code) {
  for (const ir::instruction& step : kernel.body) {
    if (step.code == code) return true;
  }
  return false;
}

struct fused_parameter {
  ir::parameter description;

  /// Its elements exist only while their item runs. It keeps its extents, and has no memory.
  bool is_private = false;
  std::uint64_t initial_bits = 0;
};

struct fused_member {
  const ir::function* kernel = nullptr;
  list<int> slots;  ///< For each of its parameters, the fused kernel's.
};

/// The caller has made sure that no item needs what another item of an earlier member wrote.
inline void fuse(const list<fused_member>& members, const list<fused_parameter>& parameters,
                 ir::function& fused) {
  fused.rank = members[0].kernel->rank;
  fused.fast_math = members[0].kernel->fast_math;
  builder out{fused};
  list<ir::value_id> variables;
  for (const fused_parameter& parameter : parameters) {
    out.add_parameter(parameter.description);
    ir::value_id id = -1;
    if (parameter.is_private) {
      const scalar_type type = parameter.description.type;
      id =
          out.add({.code = ir::opcode::constant, .type = type, .immediate = parameter.initial_bits},
                  nullptr, 0);
      id = out.add({ir::opcode::variable, type}, &id, 1);
    }
    variables.push_back(id);
  }
  for (const fused_member& member : members) {
    list<ir::value_id> renamed;
    for (const ir::instruction& original : member.kernel->body) {
      ir::instruction step = original;
      ir::value_id operands[ir::max_operands]{};
      std::size_t count = step.operand_count;
      for (std::size_t i = 0; i < count; ++i) {
        operands[i] = renamed.data()[step.operand[i]];
      }
      step.operand_count = 0;
      if (step.parameter >= 0) step.parameter = member.slots.data()[step.parameter];
      if (ir::touches_view(step.code) && variables.data()[step.parameter] >= 0) {
        const bool stores = step.code == ir::opcode::store;
        operands[1] = operands[count - 1];
        operands[0] = variables.data()[step.parameter];
        count = stores ? 2 : 1;
        step = {stores ? ir::opcode::set : ir::opcode::get, step.type};
      }
      renamed.push_back(out.add(step, operands, count));
    }
  }
  canonicalize(fused);
}

}  // namespace berth::detail

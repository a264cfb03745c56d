// What a kernel does with its arguments, read from its IR.
#pragma once

#include <berth/ir/function.hpp>

#include <cstdint>

namespace berth::detail {

struct parameter_usage {
  bool is_read = false;
  bool is_written = false;

  /// Stands for the index expression, if every access has the same one. Two views with equal
  /// patterns are touched element by element.
  std::uint64_t pattern = unused;

  static constexpr std::uint64_t unused = 0;
  static constexpr std::uint64_t several = 1;
};

constexpr std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return (hash ^ (hash >> 29)) + 0x632be59bd9b4e019;
}

/// Equal for instructions that give equal values wherever they stand.
inline std::uint64_t value_number(const ir::function& kernel, ir::value_id id,
                                  const std::uint64_t* numbers) {
  const ir::instruction& step = kernel[id];
  if (!ir::is_pure(step.code)) return mixed(~std::uint64_t{0}, static_cast<std::uint64_t>(id));
  std::uint64_t hash = mixed(static_cast<std::uint64_t>(step.code) << 8, to_bits(step.parameter));
  hash = mixed(mixed(hash, static_cast<std::uint64_t>(step.type)), step.immediate);
  for (int i = 0; i < step.operand_count; ++i) {
    hash = mixed(hash, numbers[step.operand[i]]);
  }
  return hash;
}

BERTH_DETAIL_COLD inline list<parameter_usage> usage_of(const ir::function& kernel) {
  list<parameter_usage> uses(kernel.parameters.size());
  list<std::uint64_t> numbers(kernel.body.size());
  for (std::size_t id = 0; id < kernel.body.size(); ++id) {
    const ir::instruction& step = kernel.body[id];
    numbers[id] = value_number(kernel, static_cast<ir::value_id>(id), numbers.data());
    const bool yields = step.code == ir::opcode::yield;
    if (!ir::touches_view(step.code) && !yields) continue;

    parameter_usage& use = uses[static_cast<std::size_t>(step.parameter)];
    use.is_read |= step.code != ir::opcode::store && !yields;
    use.is_written |= ir::has_effect(step.code);
    std::uint64_t pattern = parameter_usage::several;
    for (int axis = 0; !yields && axis < kernel.parameter_of(step).rank; ++axis) {
      pattern = mixed(pattern, numbers.data()[step.operand[axis]]);
    }
    const bool agrees = use.pattern == parameter_usage::unused || use.pattern == pattern;
    use.pattern = agrees ? pattern : parameter_usage::several;
  }
  return uses;
}

/// Whether an item's time has a limit that does not depend on the arguments.
BERTH_DETAIL_COLD inline bool has_fixed_cost(const ir::function& kernel) {
  for (const ir::instruction& step : kernel.body) {
    if (step.code == ir::opcode::repeat || step.code == ir::opcode::print) return false;
    if (step.code != ir::opcode::loop) continue;
    if (kernel[step.operand[0]].code != ir::opcode::constant) return false;
    if (kernel[step.operand[1]].code != ir::opcode::constant) return false;
  }
  return true;
}

}  // namespace berth::detail

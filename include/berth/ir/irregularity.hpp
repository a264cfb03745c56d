// Which kernels may run quicker one item at a time than in SIMD lanes.
#pragma once

#include <berth/core/list.hpp>
#include <berth/ir/function.hpp>

#include <cstddef>
#include <cstdint>

namespace berth::detail {

struct irregularity {
  bool is_worth_trying = false;

  /// A bit for each argument that is only added to, atomically, with no use of the old values.
  std::uint64_t tallies = 0;
};

/// Atomics that are not tallies of integers rule it out, since only the lanes have real ones.
BERTH_DETAIL_COLD inline irregularity irregularity_of(const ir::function& kernel) {
  std::uint64_t tallies = 0;
  std::uint64_t others = 0;
  bool has_loops = false;
  for (const ir::instruction& step : kernel.body) {
    has_loops |= step.code == ir::opcode::loop || step.code == ir::opcode::repeat;
    for (int i = 0; i < step.operand_count; ++i) {
      if (kernel[step.operand[i]].code == ir::opcode::atomic) return {};
    }
    if (!ir::touches_view(step.code)) continue;
    if (step.parameter >= 64) return {};
    const bool is_atomic = step.code == ir::opcode::atomic;
    const bool adds = static_cast<atomic>(step.variant) == atomic::add && is_integer(step.type);
    if (is_atomic && (!adds || kernel.parameter_of(step).type != step.type)) return {};
    (is_atomic ? tallies : others) |= std::uint64_t{1} << step.parameter;
  }
  if ((tallies & others) != 0) return {};
  return {has_loops || tallies != 0, tallies};
}

}  // namespace berth::detail

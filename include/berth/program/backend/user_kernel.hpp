// Lowers a node that launches the user's own kernel.
#pragma once

#include <berth/ir/fuse.hpp>
#include <berth/ir/usage.hpp>
#include <berth/program/backend/step_writer.hpp>

#include <cstddef>
#include <utility>
#include <vector>

namespace berth::detail::compiled {

/// For a scalar argument that an earlier step computes: the parameter becomes a view of it.
BERTH_DETAIL_COLD inline void read_scalar_from_memory(ir::function& kernel, int slot) {
  kernel.parameters.data()[slot].rank = 1;
  list<ir::instruction> body{{.code = ir::opcode::constant, .type = scalar_type::int64}};
  for (ir::instruction step : kernel.body) {
    for (int at = 0; at < step.operand_count; ++at) {
      ++step.operand[at];
    }
    if (step.code == ir::opcode::scalar && step.parameter == slot) {
      step.code = ir::opcode::load;
      step.operand[step.operand_count++] = 0;
    }
    body.push_back(step);
  }
  kernel.body.swap(body);
}

/// Gives what each operand holds afterwards. A written one is copied first, unless its elements do
/// not matter; `copy_remover` drops the copy where nothing needs the old value.
BERTH_DETAIL_COLD inline std::vector<operand> lower_kernel(step_writer& out,
                                                           const graph::node& node,
                                                           std::vector<operand> operands,
                                                           const std::vector<bool>& is_scratch,
                                                           const step_source& at) {
  ir::function code = *node.kernel;
  const list<parameter_usage> uses = usage_of(code);
  const shape range = node.sizes.empty() ? shape{1} : node.sizes;
  for (std::size_t slot = 0; slot < operands.size(); ++slot) {
    operand& given = operands[slot];
    const ir::parameter parameter = code.parameters[slot];
    if (parameter.rank == 0) {
      if (!is_scalar(given)) read_scalar_from_memory(code, static_cast<int>(slot));
    } else if (uses[slot].is_written) {
      const element_use use = element_use_of(code, slot);
      const bool is_replaced = use.is_own_element && use.is_overwritten && given.extents == range;
      given = is_replaced || is_scratch[slot]
                  ? out.body().add_storage({given.element, given.extents}, at.ordinal)
                  : out.copy_of(given, at);
    } else if (!parameter.is_strided || is_scalar(given)) {
      given = out.contiguous(given, at);
    }
  }
  out.launch(code, step_writer::each_item_of(range), operands, at);
  return operands;
}

}  // namespace berth::detail::compiled

// The IR as text that names a kernel's meaning for good, since artifact files hold it.
#pragma once

#include <berth/ir/function.hpp>
#include <berth/ir/print.hpp>

#include <string>

namespace berth::detail {

/// Equal for kernels that one piece of generated code can serve, whatever their names. It spells
/// opcodes and types out, so that adding some changes no text. docs/artifacts.md has its form.
BERTH_DETAIL_COLD inline std::string canonical_text(const ir::function& kernel) {
  std::string out = text({"rank ", kernel.rank, kernel.fast_math ? " fast_math\n" : "\n"});
  if (kernel.has_groups())
    append(out,
           {"group ", kernel.group.rank, " ", kernel.group.rows, " ", kernel.group.columns, "\n"});
  for (const ir::parameter& each : kernel.parameters) {
    append(out, {"parameter ", name_of(each.type), " ", each.element_size, " ", each.rank,
                 each.is_strided ? " strided\n" : "\n"});
  }
  for (const std::string& format : kernel.formats) {
    append(out, {"format ", format.size(), " ", format, "\n"});
  }
  for (const ir::instruction& step : kernel.body) {
    append(out, {ir::name_of(step.code), " ", name_of(step.type), " ", step.variant, " ",
                 step.parameter, " ", step.immediate});
    for (const ir::value_id operand : step.operands()) {
      append(out, {" %", operand});
    }
    append(out, {"\n"});
  }
  return out;
}

}  // namespace berth::detail

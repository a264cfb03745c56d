// A compiled program as text for people. Nothing reads it back.
#pragma once

#include <berth/ir/print.hpp>
#include <berth/ops/shape_rules.hpp>
#include <berth/program/schedule.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace berth::detail::compiled {

inline constexpr const char* role_names[] = {"argument", "result", "global", "constant",
                                             "temporary"};
inline constexpr const char* action_names[] = {"launch", "copy", "fill", "offer"};

/// Such as "@2+16 float[n, 4]:[8, 1]": the storage, the offset, the extents and the strides.
BERTH_DETAIL_COLD inline std::string operand_text(const operand& value) {
  if (value.storage < 0)
    return value.is_size ? value.size.to_string() : value_text(value.element, value.bits);
  return text({"@", value.storage, value.offset == 0 ? "" : "+" + value.offset.to_string(), " ",
               name_of(value.element), sizes_text(value.extents), ":", sizes_text(value.strides)});
}

BERTH_DETAIL_COLD inline std::string step_text(const step& each) {
  std::string out = action_names[static_cast<int>(each.action)];
  if (each.action == action::launch) {
    std::string range;
    for (const range_axis& axis : each.range) {
      append_listed(range, {axis.size.to_string()});
      if (axis.step != 1) append(range, {" by ", axis.step});
    }
    append(out, {" kernel ", each.kernel, " over [", range, "]"});
  } else if (each.action == action::offer) {
    append(out, {" ", name_of(each.op), each.toolchain.empty() ? "" : " to ", each.toolchain,
                 " in place of ", each.replaces});
  }
  std::string operands;
  for (const operand& value : each.operands) {
    append_listed(operands, {operand_text(value)});
  }
  return text({out, " on ", each.ordinal, " (", operands, ")  // ", each.origin});
}

BERTH_DETAIL_COLD inline std::string to_string(const program& code) {
  std::string out;
  for (const function& each : code.functions) {
    append(out, {"function '", each.name, "'\n"});
    for (const dimension& size : each.not_negative) {
      append(out, {"  needs ", size.to_string(), " >= 0\n"});
    }
    for (std::size_t at = 0; at < each.storage.size(); ++at) {
      const storage& block = each.storage[at];
      append(out, {"  @", at, " = ", role_names[static_cast<int>(block.role)]});
      if (block.role <= role::result) append(out, {" ", block.index});
      if (block.role == role::global)
        append(out, {" '", code.globals.data()[block.index].name, "'"});
      append(out, {" of ", block.bytes.to_string(), " bytes on ", block.ordinal, "\n"});
    }
    for (const step& command : each.steps) {
      append(out, {"  ", step_text(command), "\n"});
    }
  }
  for (std::size_t at = 0; at < code.kernels.size(); ++at) {
    append(out, {at, ": ", ir::to_string(code.kernels[at].code)});
    for (const entry& found : code.kernels[at].entries) {
      append(out, {"  is ", found.name, " in unit ", found.unit, ", for '",
                   code.units.data()[found.unit].target, "'\n"});
    }
  }
  return out;
}

}  // namespace berth::detail::compiled

// Which of a kernel's results must have the same bits on every device.
#pragma once

#include <berth/backends/reference/difference.hpp>
#include <berth/ir/function.hpp>
#include <berth/runtime/device_info.hpp>

#include <cstddef>

namespace berth::detail {

/// Whether the device may round this instruction otherwise than the reference does.
inline bool may_round_otherwise(const ir::function& kernel, const ir::instruction& step,
                                const device_info& info) {
  const bool multiplies = step.code == ir::opcode::multiply || step.code == ir::opcode::divide;
  if (is_real(step.type) && multiplies && kernel.fast_math) return true;
  const bool divides = step.code == ir::opcode::divide || step.code == ir::opcode::sqrt;
  if (step.type == scalar_type::float32 && divides && !info.has_exact_division) return true;
  const bool computes = (step.code >= ir::opcode::negate && step.code <= ir::opcode::convert) ||
                        step.code == ir::opcode::yield || step.code == ir::opcode::reduce ||
                        ir::is_atomic(step.code);
  return computes && !info.has_subnormals &&
         (step.type == scalar_type::float32 ||
          kernel[step.operand[0]].type == scalar_type::float32);
}

/// Follows each source of difference, through values, variables, conditions and memory, to the
/// views that it can reach.
class unpromised_flow {
public:
  unpromised_flow(const ir::function& kernel, const device_info& info)
      : kernel_(kernel), values_(kernel.body.size()), views_(kernel.parameters.size()) {
    // A loop carries values backwards, so go on until nothing changes.
    while (spread_once(info)) {
    }
  }

  [[nodiscard]] bool reaches(std::size_t slot) const { return views_[slot] != 0; }

private:
  /// Whether what the atomic leaves in memory depends on the order of items.
  [[nodiscard]] bool depends_on_order(const ir::instruction& step) const {
    const auto kind = static_cast<atomic>(step.variant);
    if (kind >= atomic::exchange || (kind == atomic::add && is_real(step.type))) return true;
    for (const ir::instruction& other : kernel_.body) {
      const bool shares_view =
          other.code == step.code && other.parameter == step.parameter &&
          (step.code == ir::opcode::atomic || other.operand[0] == step.operand[0]);
      if (shares_view && other.immediate == step.immediate && other.variant != step.variant)
        return true;
    }
    return false;
  }

  bool spread_once(const device_info& info) {
    bool changed = false;
    const auto taint = [&changed](char& flag) {
      changed |= flag == 0;
      flag = 1;
    };
    list<std::size_t> open;
    for (std::size_t at = 0; at < kernel_.body.size(); ++at) {
      const ir::instruction& step = kernel_.body[at];
      const auto slot = static_cast<std::size_t>(step.parameter);
      bool differs =
          may_round_otherwise(kernel_, step, info) || (!open.empty() && values_[open.back()] != 0);
      for (const ir::value_id operand : step.operands()) {
        differs |= values_[static_cast<std::size_t>(operand)] != 0;
      }
      const bool is_atomic = ir::is_atomic(step.code);
      const bool loads = ir::touches_view(step.code) && !ir::has_effect(step.code);
      if (differs || is_atomic || (loads && views_[slot] != 0)) taint(values_[at]);
      const bool leaves_difference = differs || (is_atomic && depends_on_order(step));
      if (leaves_difference &&
          (step.code == ir::opcode::set || step.code == ir::opcode::shared_atomic))
        taint(values_[static_cast<std::size_t>(step.operand[0])]);
      if (differs && step.code == ir::opcode::exit_unless) taint(values_[open.back()]);
      const bool writes = ir::has_effect(step.code) && step.parameter >= 0;
      if (writes && leaves_difference) taint(views_[slot]);
      if (ir::closes_body(step.code)) open.pop_back();
      if (ir::opens_body(step.code)) open.push_back(at);
    }
    return changed;
  }

  const ir::function& kernel_;
  list<char> values_;
  list<char> views_;
};

/// The parts of the view's elements that the device must compute exactly as the reference does.
inline list<element_part> promised_parts(const ir::function& kernel, std::size_t slot,
                                         const device_info& info) {
  if (unpromised_flow{kernel, info}.reaches(slot)) return {};
  return written_parts(kernel, slot);
}

}  // namespace berth::detail

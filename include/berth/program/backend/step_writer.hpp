// Appends the plainest steps to a draft: launches, fills and copies.
#pragma once

#include <berth/program/backend/fused_kernel.hpp>

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

namespace berth::detail::compiled {

/// What lowering must know of the device that an ordinal will have.
struct device_traits {
  bool has_kernels = true;
  bool is_gpu = false;
};

class step_writer {
public:
  step_writer(draft& body, kernel_list& kernels, std::function<device_traits(int)> traits_of)
      : body_(body), kernels_(kernels), traits_of_(std::move(traits_of)) {}

  [[nodiscard]] draft& body() const { return body_; }
  [[nodiscard]] device_traits traits_of(const step_source& at) const {
    return traits_of_(at.ordinal);
  }

  BERTH_DETAIL_COLD draft_step& launch(const ir::function& code, std::vector<range_axis> range,
                                       std::vector<operand> operands, const step_source& at) {
    if (!traits_of(at).has_kernels) {
      fail(errc::unsupported, {at.origin, " needs a kernel, but device ", at.ordinal,
                               " has no code generator. Place it on another device"});
    }
    draft_step& added = body_.add_step(action::launch, at, std::move(operands));
    added.step.kernel = kernels_.add(code, at.toolchain);
    added.step.range = std::move(range);
    return added;
  }

  BERTH_DETAIL_COLD void compute(const formula& whole, const step_source& at) {
    if (count_of(whole.outputs[0].extents) == 0) return;
    fused_launch made = fused_kernel_writer{whole}.write();
    const bool only_moves =
        whole.terms.empty() && !is_scalar(whole.inputs[0]) && !repeats(whole.inputs[0]);
    draft_step& added = launch(made.code, each_item_of(made.range), std::move(made.operands), at);
    added.shape = only_moves ? step_shape::move : step_shape::elementwise;
    added.outputs = whole.outputs.size();
  }

  /// Both have the same extents and element type. `at` is the place of `to`.
  BERTH_DETAIL_COLD void move(operand from, operand to, const step_source& at) {
    if (count_of(to.extents) == 0) return;
    const int source = is_scalar(from) ? at.ordinal : body_.storage_of(from).ordinal;
    if (source != at.ordinal && traits_of_(source).has_kernels)
      from = contiguous(from, {source, at.origin});
    const bool fills = is_scalar(from) && !from.is_size && is_contiguous(to);
    if (fills || (is_contiguous(from) && is_contiguous(to)))
      return transfer(flattened(from), flattened(to), at);
    if (source == at.ordinal && (traits_of(at).has_kernels || is_scalar(from) || repeats(from)))
      return compute({"copy", {std::move(from)}, {}, {0}, {std::move(to)}}, at);
    transfer(std::move(from), std::move(to), at);
  }

  /// A copy in a storage of its own.
  BERTH_DETAIL_COLD operand copy_of(const operand& value, const step_source& at) {
    operand made = body_.add_storage({value.element, value.extents}, at.ordinal);
    move(value, made, at);
    return made;
  }

  operand contiguous(const operand& value, const step_source& at) {
    return is_contiguous(value) ? laid_out(value, value.extents) : copy_of(value, at);
  }

  static std::vector<range_axis> each_item_of(const shape& extents) {
    std::vector<range_axis> range;
    for (const dimension& size : extents) {
      range.push_back({size, 1});
    }
    return range;
  }

private:
  static bool repeats(const operand& view) {
    for (std::size_t axis = 0; axis < view.extents.size(); ++axis) {
      if (view.strides[axis] == 0 && view.extents[axis] != 1) return true;
    }
    return false;
  }

  void transfer(operand from, operand to, const step_source& at) {
    const bool fills = is_scalar(from);
    if (fills) std::swap(from, to);
    draft_step& added =
        body_.add_step(fills ? action::fill : action::copy, at, {std::move(from), std::move(to)});
    added.shape = fills ? step_shape::any : step_shape::move;
    added.outputs = 1;
  }

  draft& body_;
  kernel_list& kernels_;
  std::function<device_traits(int)> traits_of_;
};

}  // namespace berth::detail::compiled

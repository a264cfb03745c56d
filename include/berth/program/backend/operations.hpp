// Lowers the library's operations to steps, by the plans that eager calls follow too.
#pragma once

#include <berth/ops/matmul/plan.hpp>
#include <berth/ops/plan.hpp>
#include <berth/program/backend/library_kernels.hpp>
#include <berth/program/backend/step_writer.hpp>

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace berth::detail::compiled {

class operation_lowering {
public:
  operation_lowering(step_writer& out, library_kernels& library, const graph::node& node,
                     std::vector<operand> inputs, step_source at)
      : out_(out), library_(library), node_(node), inputs_(std::move(inputs)), at_(std::move(at)) {}

  /// Those that only move elements give a view, where there is one.
  BERTH_DETAIL_COLD operand lower() && {
    using enum ops::operation;
    const shape& extents = node_.type.shape;
    const auto axis = static_cast<std::size_t>(node_.options.axis);
    const operand& first = inputs_[0];
    switch (node_.op) {
      case broadcast: return broadcast_to(first, extents);
      case transpose:
        return transposed(first, axis, static_cast<std::size_t>(node_.options.other_axis));
      case slice: return sliced(first, axis, node_.sizes[0], extents[axis]);
      case reshape:
        if (std::optional<operand> view = reshaped(first, extents)) return std::move(*view);
        return laid_out(out_.copy_of(first, at_), extents);
      default: break;
    }
    result_ = out_.body().add_storage(node_.type, at_.ordinal);
    if (node_.type.size() == 0) return result_;
    if (node_.op == concatenate) {
      lower_concatenate(axis);
    } else if (node_.op == matmul) {
      lower_matmul();
    } else if (is_only_offered()) {
      make_inputs_contiguous();
      offer(node_.options, 0);
    } else {
      lower_along_axis();
    }
    return result_;
  }

private:
  [[nodiscard]] bool is_only_offered() const {
    return !at_.library.empty() || !out_.traits_of(at_).has_kernels;
  }

  void make_inputs_contiguous() {
    for (operand& each : inputs_) {
      each = out_.contiguous(each, at_);
    }
  }

  void offer(const ops::options& options, int replaces) {
    std::vector<operand> operands = inputs_;
    operands.push_back(result_);
    step& added = out_.body().add_step(action::offer, at_, std::move(operands)).step;
    added.op = node_.op;
    added.options = options;
    added.toolchain = at_.library;
    added.replaces = replaces;
  }

  void lower_concatenate(std::size_t axis) {
    dimension begin;
    for (const operand& part : inputs_) {
      out_.move(part, sliced(result_, axis, begin, part.extents[axis]), at_);
      begin = begin + part.extents[axis];
    }
  }

  /// It takes any strides, so a weight is read where it lies, transposed or not.
  void lower_matmul() {
    const auto seen = [](const operand& view) {
      return matmul_view_of(view.extents, view.strides);
    };
    const auto with_form = [](operand view, const matmul_view<dimension>& form) {
      view.extents.assign(form.extents.begin(), form.extents.end());
      view.strides.assign(form.strides.begin(), form.strides.end());
      return view;
    };
    for (operand& each : inputs_) {
      if (is_scalar(each)) each = out_.copy_of(each, at_);
    }
    const matmul_plan<dimension> plan =
        plan_matmul(seen(inputs_[0]), seen(inputs_[1]), seen(result_), node_.options,
                    out_.traits_of(at_).is_gpu);
    inputs_ = {with_form(inputs_[0], plan.form.left), with_form(inputs_[1], plan.form.right)};
    const operand whole = std::exchange(result_, with_form(result_, plan.form.result));

    // A generator from outside was asked for its own code, which no library is to replace.
    if (at_.toolchain.empty()) offer({.exact = node_.options.exact}, is_only_offered() ? 0 : 1);
    if (!is_only_offered()) {
      std::vector<range_axis> range;
      for (std::size_t axis = 0; axis < plan.steps.size(); ++axis) {
        range.push_back({result_.extents[axis], plan.steps[axis]});
      }
      out_.launch(library_.matmul(inputs_[0].element, inputs_[1].element, plan.variant),
                  std::move(range), {inputs_[0], inputs_[1], result_}, at_);
    }
    result_ = whole;
  }

  void lower_along_axis() {
    make_inputs_contiguous();
    std::vector<shape> shapes;
    std::vector<scalar_type> types;
    for (const operand& each : inputs_) {
      shapes.push_back(each.extents);
      types.push_back(each.element);
    }
    const bool is_for_host = !out_.traits_of(at_).is_gpu;
    const auto plan =
        plan_along_axis<dimension>(node_.op, node_.options, types[0], shapes, is_for_host);
    for (const auto& [unknown, value] : plan.quotients) {
      out_.body().quotients[unknown.to_string()] = {unknown, {value.size, value.step}};
    }
    for (const dimension& count : plan.scratch) {
      scratch_.push_back(out_.body().add_storage({types[0], {count}}, at_.ordinal));
    }
    for (const planned_launch<dimension>& launch : plan.launches) {
      const ir::function& code = library_.along_axis(node_.op, launch.form, types, is_for_host);
      std::vector<range_axis> range;
      for (const planned_axis<dimension>& axis : launch.range) {
        range.push_back({axis.size, axis.step});
      }
      std::vector<operand> operands;
      for (const planned_argument<dimension>& argument : launch.arguments) {
        operands.push_back(operand_for(argument, code.parameters[operands.size()].type));
      }
      out_.launch(code, std::move(range), std::move(operands), at_);
    }
  }

  [[nodiscard]] operand operand_for(const planned_argument<dimension>& argument,
                                    scalar_type type) const {
    operand made;
    if (argument.role == planned_role::input) made = inputs_[argument.index];
    if (argument.role == planned_role::scratch) made = scratch_[argument.index];
    if (argument.role == planned_role::result) made = result_;
    made.element = type;
    made.extents = argument.extents;
    made.strides = argument.strides;
    made.is_size = argument.role == planned_role::size;
    made.bits = argument.bits;
    made.size = argument.size;
    return made;
  }

  step_writer& out_;
  library_kernels& library_;
  const graph::node& node_;
  std::vector<operand> inputs_;
  step_source at_;
  std::vector<operand> scratch_;
  operand result_;
};

}  // namespace berth::detail::compiled

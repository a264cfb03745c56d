// Makes one launch of some element-wise operations, whatever the layouts of their operands.
#pragma once

#include <berth/ir/builder.hpp>
#include <berth/program/backend/draft.hpp>

#include <cstddef>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::compiled {

/// Its values are numbered: first the inputs, and then what each term gives.
struct formula {
  struct term {
    const ir::function* code =
        nullptr;  ///< Of rank 1, with a view for each operand and the result.
    std::vector<std::size_t> operands;
  };

  std::string name;
  std::vector<operand> inputs;  ///< They broadcast to the outputs' extents.
  std::vector<term> terms;
  std::vector<std::size_t> stored;  ///< The value for each output.
  std::vector<operand> outputs;
};

struct fused_launch {
  ir::function code;
  shape range;
  std::vector<operand> operands;  ///< The outputs are the last.
};

class fused_kernel_writer {
public:
  explicit fused_kernel_writer(const formula& whole) : formula_(whole) {}

  BERTH_DETAIL_COLD fused_launch write() && {
    std::vector<operand> views;
    for (const operand& input : formula_.inputs) {
      views.push_back(broadcast_to(input, formula_.outputs[0].extents));
    }
    views.insert(views.end(), formula_.outputs.begin(), formula_.outputs.end());
    merge_axes(views);
    made_.range = views[0].extents.empty() ? shape{1} : views[0].extents;
    made_.code.name = formula_.name;
    made_.code.rank = static_cast<int>(made_.range.size());

    // Every load comes before the first store, so that an output may be one of the inputs.
    std::vector<ir::value_id> values;
    for (std::size_t at = 0; at < formula_.inputs.size(); ++at) {
      values.push_back(is_scalar(views[at]) ? scalar(views[at]) : access(views[at], none));
    }
    for (const formula::term& each : formula_.terms) {
      values.push_back(splice(each, values));
    }
    for (std::size_t at = 0; at < formula_.outputs.size(); ++at) {
      access(views[formula_.inputs.size() + at], values[formula_.stored[at]]);
    }
    canonicalize(made_.code);
    return std::move(made_);
  }

private:
  static constexpr ir::value_id none = -1;

  ir::value_id leaf(ir::opcode code, scalar_type type, std::uint64_t immediate, int slot = -1) {
    return out_.add({.code = code, .type = type, .parameter = slot, .immediate = immediate},
                    nullptr, 0);
  }

  int add_parameter(operand value) {
    const int slot = out_.add_parameter({static_cast<int>(value.extents.size()), value.element,
                                         static_cast<std::int64_t>(size_of(value.element)),
                                         !is_scalar(value) && !is_contiguous(value),
                                         static_cast<int>(made_.operands.size()) + 1});
    made_.operands.push_back(std::move(value));
    return slot;
  }

  /// A float is an argument, so that kernels that differ in those alone are one. An integer is
  /// worth more as a constant, above all as a divisor.
  ir::value_id scalar(const operand& value) {
    if (!value.is_size && !is_real(value.element))
      return leaf(ir::opcode::constant, value.element, value.bits);
    return leaf(ir::opcode::scalar, value.element, 0, add_parameter(laid_out(value, {})));
  }

  /// A load, or else a store. The view loses the axes along which it is broadcast, so that what is
  /// left of it is contiguous more often, and the kernel's lanes see that they share an element.
  ir::value_id access(const operand& view, ir::value_id stored) {
    operand kept = laid_out(view, {});
    std::vector<ir::value_id> operands;
    for (std::size_t axis = 0; axis < view.extents.size(); ++axis) {
      if (view.strides[axis] == 0) continue;
      kept.extents.push_back(view.extents[axis]);
      kept.strides.push_back(view.strides[axis]);
      operands.push_back(leaf(ir::opcode::index, scalar_type::int64, axis));
    }
    if (operands.empty()) {
      kept = laid_out(view, {1});
      const bool is_only_item = view.extents.empty();
      operands.push_back(
          leaf(is_only_item ? ir::opcode::index : ir::opcode::constant, scalar_type::int64, 0));
    }
    if (stored != none) operands.push_back(stored);
    return out_.add({.code = stored == none ? ir::opcode::load : ir::opcode::store,
                     .type = view.element,
                     .parameter = add_parameter(std::move(kept))},
                    operands.data(), operands.size());
  }

  ir::value_id splice(const formula::term& term, const std::vector<ir::value_id>& values) {
    std::vector<ir::value_id> renamed;
    for (const ir::instruction& original : term.code->body) {
      if (original.code == ir::opcode::store) return renamed.data()[original.operand[1]];
      if (original.code == ir::opcode::load) {
        renamed.push_back(values[term.operands.data()[original.parameter]]);
        continue;
      }
      ir::instruction step = original;
      ir::value_id operands[ir::max_operands]{};
      for (int at = 0; at < original.operand_count; ++at) {
        operands[at] = renamed.data()[original.operand[at]];
      }
      step.operand_count = 0;
      renamed.push_back(out_.add(step, operands, original.operand_count));
    }
    out_.refuse("has a part that stores nothing");
  }

  const formula& formula_;
  fused_launch made_;
  builder out_{made_.code};
};

}  // namespace berth::detail::compiled

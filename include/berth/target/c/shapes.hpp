// How each value of a kernel differs between neighbouring items that run in SIMD lanes.
#pragma once

#include <berth/core/list.hpp>
#include <berth/ir/function.hpp>

#include <cstddef>
#include <cstdint>

namespace berth::detail {

enum class lane_shape : std::uint8_t {
  uniform,     ///< The same in every lane.
  contiguous,  ///< An int64 that grows by 1 from each lane to the next.
  linear,      ///< The same with any step.
  varying,
};

/// The lanes lie along the last axis of the range. In what was a group kernel they are instead the
/// rounds of each loop that `spreads`, and all that stands outside those runs once.
class lane_shapes {
public:
  /// Each further pass carries a change round a loop once. A kernel that needs more is rare enough
  /// to have all its variables taken for varying.
  static constexpr int most_passes = 8;

  static constexpr std::uint64_t most_lanes = 32;

  BERTH_DETAIL_COLD explicit lane_shapes(const ir::function& kernel)
      : kernel_(kernel), notes_(kernel.body.size()) {
    find_spreading_loops();
    for (int pass = 0; pass < most_passes; ++pass) {
      if (!refine()) return;
    }
    for (ir::value_id id = 0; id < static_cast<ir::value_id>(notes_.size()); ++id) {
      if (kernel[id].code == ir::opcode::variable && is_in_lanes(id))
        notes_.data()[id].shape = lane_shape::varying;
    }
    while (refine()) {
    }
  }

  [[nodiscard]] lane_shape of(ir::value_id id) const { return notes_.data()[id].shape; }
  [[nodiscard]] bool is_uniform(ir::value_id id) const { return of(id) == lane_shape::uniform; }
  [[nodiscard]] bool is_varying(ir::value_id id) const { return of(id) == lane_shape::varying; }

  [[nodiscard]] bool is_contiguous(ir::value_id id) const {
    return of(id) == lane_shape::contiguous;
  }

  /// Whether the lanes are items of the launch.
  [[nodiscard]] bool spreads_items() const { return spreads_items_; }

  /// Whether it is a loop from 0 to a constant, whose independent rounds are worth giving lanes.
  [[nodiscard]] bool spreads(ir::value_id id) const { return notes_.data()[id].spreads; }

  /// If not, it runs once for all lanes, and a variable that it declares is shared by them.
  [[nodiscard]] bool is_in_lanes(ir::value_id id) const {
    return spreads_items_ || notes_.data()[id].is_in_lanes;
  }

  /// Whether lanes may part ways at this `when`, `otherwise`, `loop` or `repeat`.
  [[nodiscard]] bool diverges(ir::value_id id) const { return notes_.data()[id].diverges; }

  /// The innermost diverging body around an instruction, or -1.
  [[nodiscard]] ir::value_id region_of(ir::value_id id) const { return notes_.data()[id].region; }

  [[nodiscard]] bool has_uniform_operands(const ir::instruction& step) const {
    for (const ir::value_id operand : step.operands()) {
      if (!is_uniform(operand)) return false;
    }
    return true;
  }

  /// The one axis along which an access moves with the lanes, or -1 if there are several or none.
  [[nodiscard]] int moving_axis(const ir::instruction& access) const {
    int found = -1;
    for (int axis = 0; axis < kernel_.parameter_of(access).rank; ++axis) {
      if (is_uniform(access.operand[axis])) continue;
      if (found >= 0) return -1;
      found = axis;
    }
    return found;
  }

private:
  struct note {
    lane_shape shape = lane_shape::uniform;
    bool diverges = false;
    bool spreads = false;
    bool is_in_lanes = false;
    ir::value_id region = -1;
  };

  BERTH_DETAIL_COLD void find_spreading_loops() {
    int depth = 0;  // Within the latest such loop.
    for (std::size_t at = 0; at < notes_.size(); ++at) {
      const ir::instruction& step = kernel_.body[at];
      notes_[at].is_in_lanes = depth > 0;
      if (depth > 0) {
        depth += (ir::opens_body(step.code) ? 1 : 0) - (ir::closes_body(step.code) ? 1 : 0);
      } else if (step.code == ir::opcode::loop && step.variant != 0 && has_many_rounds(step)) {
        notes_[at].spreads = true;
        spreads_items_ = false;
        depth = 1;
      }
    }
  }

  [[nodiscard]] bool has_many_rounds(const ir::instruction& loop) const {
    const ir::instruction& begin = kernel_[loop.operand[0]];
    const ir::instruction& end = kernel_[loop.operand[1]];
    return begin.code == ir::opcode::constant && begin.immediate == 0 &&
           end.code == ir::opcode::constant && end.immediate >= 4 && end.immediate < 1U << 30;
  }

  /// Returns whether it learned something about an instruction that it had passed.
  BERTH_DETAIL_COLD bool refine() {
    using enum ir::opcode;
    note* const notes = notes_.data();
    bool changed = false;
    list<ir::value_id> open;
    for (ir::value_id id = 0; id < static_cast<ir::value_id>(notes_.size()); ++id) {
      const ir::instruction& step = kernel_[id];
      note& own = notes[id];
      if (step.code == otherwise) own.diverges = diverges(open.back());
      if (ir::closes_body(step.code)) open.pop_back();
      if (!open.empty()) own.region = diverges(open.back()) ? open.back() : region_of(open.back());
      if (ir::has_value(step.code) && shape_from(id) > own.shape) own.shape = shape_from(id);

      const bool differs = !has_uniform_operands(step);
      if (step.code == when || step.code == loop) own.diverges = differs;
      if (spreads(id)) own.diverges = kernel_[step.operand[1]].immediate % most_lanes != 0;
      if (step.code == exit_unless && differs && !diverges(open.back())) {
        changed = notes[open.back()].diverges = true;
      }
      if (step.code == set && is_uniform(step.operand[0]) && is_in_lanes(step.operand[0]) &&
          (differs || own.region != region_of(step.operand[0]))) {
        notes[step.operand[0]].shape = lane_shape::varying;
        changed = true;
      }
      if (ir::opens_body(step.code)) open.push_back(id);
    }
    return changed;
  }

  [[nodiscard]] lane_shape shape_from(ir::value_id id) const {
    using enum ir::opcode;
    using enum lane_shape;
    const ir::instruction& step = kernel_[id];
    if (spreads(id)) return contiguous;
    if (!is_in_lanes(id)) return uniform;
    if (step.code == atomic) return varying;
    if (step.code == index && spreads_items_)
      return to_bits(kernel_.rank - 1) == step.immediate ? contiguous : uniform;
    if (has_uniform_operands(step)) return uniform;

    const lane_shape a = of(step.operand[0]);
    const lane_shape b = of(step.operand[step.operand_count - 1]);
    const lane_shape stepped = a == varying || b == varying ? varying : linear;
    switch (step.code) {
      case loop: return a;
      case negate: return stepped;
      case add: return a == uniform ? b : b == uniform ? a : stepped;
      case subtract: return b == uniform ? a : stepped;
      case multiply: return a == uniform || b == uniform ? stepped : varying;
      case shift_left: return b == uniform ? stepped : varying;
      default: return varying;
    }
  }

  const ir::function& kernel_;
  list<note> notes_;
  bool spreads_items_ = true;
};

}  // namespace berth::detail

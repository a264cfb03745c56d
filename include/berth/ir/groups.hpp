// The limits of group kernels, and where each of their instructions may stand.
#pragma once

#include <berth/ir/function.hpp>

#include <cstdint>

namespace berth::detail {

inline constexpr std::int64_t most_group_items = 1024;

/// For the shared arrays and per-item values of one group together. A host keeps them on its stack.
inline constexpr std::int64_t most_group_bytes = 256 << 10;

inline constexpr std::uint64_t shared_alignment = 64;

/// Each array begins a cache line.
constexpr std::uint64_t room_for(std::uint64_t bytes) {
  return (bytes + shared_alignment - 1) / shared_alignment * shared_alignment;
}

constexpr bool is_valid(const ir::group_shape& group) {
  if (group.rank < 0 || group.rank > 2 || (group.rank < 2 && group.rows != 1)) return false;
  const std::int64_t most = group.rank == 0 ? 1 : most_group_items;
  return group.rows >= 1 && group.rows <= most && group.columns >= 1 && group.columns <= most &&
         group.size() <= most;
}

/// The first distance in the tree of `reduce`: half the power of two that holds the items.
constexpr std::int64_t first_fold(std::int64_t items) {
  std::int64_t whole = 1;
  while (whole < items) {
    whole *= 2;
  }
  return whole / 2;
}

/// How many values a declaration holds for a whole group.
constexpr std::uint64_t cells_of(const ir::instruction& declaration, const ir::group_shape& group) {
  const std::uint64_t length = declaration.immediate == 0 ? 1 : declaration.immediate;
  return declaration.code == ir::opcode::per_item ? length * to_bits(group.size()) : length;
}

/// Is shown a group kernel's instructions in order. Their operands and bodies are valid.
class phase_rules {
public:
  explicit phase_rules(const ir::function& kernel) : kernel_(kernel) {}

  /// Null, or the rest of a sentence about the kernel.
  [[nodiscard]] BERTH_DETAIL_COLD const char* mistake_at(ir::value_id id) {
    const ir::instruction& step = kernel_[id];
    const char* const mistake = depth_ > 0 ? mistake_inside(step) : mistake_outside(step);
    if (step.code == ir::opcode::phase) phase_ = id;
    if (depth_ > 0 || step.code == ir::opcode::phase) {
      depth_ += (ir::opens_body(step.code) ? 1 : 0) - (ir::closes_body(step.code) ? 1 : 0);
    }
    return mistake;
  }

  static constexpr const char* sets_group_variable =
      "assigns in a phase to a variable of the whole group. Hand an item's value over in a shared "
      "array, or with g.reduce";

private:
  [[nodiscard]] const char* mistake_inside(const ir::instruction& step) const {
    using enum ir::opcode;
    if (step.code == phase || step.code == reduce) {
      return "begins a phase or a reduction inside a phase. End the first before the second";
    }
    if (step.code == shared || step.code == per_item) {
      return "calls g.shared or g.per_item inside a phase. Call it before the phase";
    }
    const bool sets_outer =
        step.code == set && kernel_[step.operand[0]].code == variable && step.operand[0] < phase_;
    return sets_outer ? sets_group_variable : nullptr;
  }

  [[nodiscard]] const char* mistake_outside(const ir::instruction& step) {
    using enum ir::opcode;
    const ir::opcode place =
        step.code == get || step.code == set ? kernel_[step.operand[0]].code : end;
    if (step.code == store || (step.code == set && place == shared)) {
      return "stores outside a phase. Store in g.phase, or in g.once for the whole group";
    }
    if (step.code == item_index || ir::is_atomic(step.code) || step.code == print ||
        place == per_item) {
      return "uses an item outside its phase. Use k only in the body that receives it";
    }
    if (step.code != shared && step.code != per_item) return nullptr;
    const bool is_vast = step.immediate > most_group_bytes;
    bytes_ += room_for(cells_of(step, kernel_.group) * size_of(step.type));
    if (!is_vast && bytes_ <= most_group_bytes) return nullptr;
    return "has more than 262,144 bytes of shared arrays and per-item values. Use smaller tiles";
  }

  const ir::function& kernel_;
  ir::value_id phase_ = -1;
  int depth_ = 0;  ///< How many bodies are open, from the phase inwards.
  std::uint64_t bytes_ = 0;
};

}  // namespace berth::detail

// Finds the instructions that only the true side of a seldom true `select` needs.
#pragma once

#include <berth/core/compiler.hpp>
#include <berth/core/list.hpp>
#include <berth/ir/function.hpp>

namespace berth::detail {

constexpr bool is_seldom(const ir::instruction& step) {
  return step.code == ir::opcode::select && step.variant != 0;
}

/// Each seldom select has a branch, and each pure instruction stands in the innermost branch that
/// holds all of its uses.
class seldom_branches {
public:
  static constexpr ir::value_id none = -1;

  BERTH_DETAIL_COLD explicit seldom_branches(const ir::function& kernel)
      : notes_(kernel.body.size()) {
    note* const notes = notes_.data();
    for (auto id = static_cast<ir::value_id>(kernel.body.size()); id-- > 0;) {
      const ir::instruction& step = kernel[id];
      note& own = notes[id];
      if (!ir::is_pure(step.code)) own.branch = none;
      if (own.branch != none) {
        own.next = notes[own.branch].first;
        notes[own.branch].first = id;
      }
      for (int i = 0; i < step.operand_count; ++i) {
        add_use(notes[step.operand[i]], is_seldom(step) && i == 1 ? id : own.branch);
      }
    }
  }

  [[nodiscard]] bool is_in_branch(ir::value_id id) const {
    return notes_.data()[id].branch != none;
  }

  // The instructions of one branch, in order and up to `none`.
  [[nodiscard]] ir::value_id first(ir::value_id select) const {
    return notes_.data()[select].first;
  }
  [[nodiscard]] ir::value_id next(ir::value_id id) const { return notes_.data()[id].next; }

private:
  struct note {
    ir::value_id branch = none;
    ir::value_id first = none;
    ir::value_id next = none;
    bool is_used = false;
  };

  void add_use(note& used, ir::value_id branch) const {
    if (!used.is_used) used.branch = branch;
    used.is_used = true;
    // A select follows all that is in its branch, so the earlier of two cannot hold the later.
    while (used.branch != branch && used.branch != none && branch != none) {
      ir::value_id& earlier = used.branch < branch ? used.branch : branch;
      earlier = notes_.data()[earlier].branch;
    }
    if (branch == none) used.branch = none;
  }

  list<note> notes_;
};

}  // namespace berth::detail

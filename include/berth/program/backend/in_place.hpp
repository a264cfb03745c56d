// Removes the copies that only keep values apart, by letting both ends be one storage.
#pragma once

#include <berth/program/backend/draft.hpp>

#include <cstddef>
#include <numeric>
#include <vector>

namespace berth::detail::compiled {

/// Lowering copies what a kernel writes, and copies results and new state to their places in the
/// last steps, once each. No such last step reads state.
class copy_remover {
public:
  explicit copy_remover(draft& body)
      : body_(body),
        lives_(lifetimes_of(body)),
        homes_(body.storage.size()),
        users_(homes_.size()) {
    std::iota(homes_.begin(), homes_.end(), 0);
    for (int at = 0; at < std::ssize(body.steps); ++at) {
      for (const operand& view : step_at(at).step.operands) {
        if (is_scalar(view) || body.storage_of(view).role != role::global) continue;
        users_.data()[view.storage].push_back(at);
      }
    }
  }

  BERTH_DETAIL_COLD void run() && {
    for (int at = 0; at < std::ssize(body_.steps); ++at) {
      if (moves_all_of_a_temporary(step_at(at))) join_ends_of(at);
    }
    for (draft_step& each : body_.steps) {
      std::vector<operand>& operands = each.step.operands;
      for (operand& view : operands) {
        if (!is_scalar(view)) view.storage = home_of(view.storage);
      }
      each.is_dropped = each.shape == step_shape::move &&
                        operands[0].storage == operands[1].storage &&
                        has_same_layout(operands[0], operands[1]);
    }
  }

private:
  [[nodiscard]] const draft_step& step_at(int at) const { return body_.steps.data()[at]; }

  /// A storage has moved at most twice: into the first of its chain, and with that to its place.
  [[nodiscard]] int home_of(int storage) const { return homes_.data()[homes_.data()[storage]]; }

  [[nodiscard]] bool moves_all_of_a_temporary(const draft_step& each) const {
    if (each.shape != step_shape::move) return false;
    const operand& from = each.step.operands[0];
    const operand& to = each.step.operands[1];
    return body_.is_whole(from) && body_.is_whole(to) && has_same_layout(from, to) &&
           body_.storage.data()[home_of(from.storage)].role == role::temporary &&
           body_.storage_of(from).ordinal == body_.storage_of(to).ordinal;
  }

  void join_ends_of(int at) {
    const int from = home_of(step_at(at).step.operands[0].storage);
    const operand& to = step_at(at).step.operands[1];
    if (body_.storage_of(to).role != role::temporary) {
      if (can_be_made_in(from, to.storage, at)) homes_.data()[from] = to.storage;
    } else if (lives_.data()[from].last == at && lives_.data()[to.storage].first == at) {
      homes_.data()[to.storage] = from;
      lives_.data()[from].last = lives_.data()[to.storage].last;
    }
  }

  /// Once the new value is begun, the old one may be read only where it is being replaced.
  [[nodiscard]] bool can_be_made_in(int value, int place, int copied_at) const {
    for (const int at : users_.data()[place]) {
      if (at < lives_.data()[value].first || at == copied_at) continue;
      if (!replaces_what_it_reads(step_at(at), value, place)) return false;
    }
    return true;
  }

  static bool replaces_what_it_reads(const draft_step& each, int value, int place) {
    if (each.shape == step_shape::any) return false;
    const std::vector<operand>& operands = each.step.operands;
    const operand* written = nullptr;
    for (std::size_t at = operands.size() - each.outputs; at < operands.size(); ++at) {
      if (operands[at].storage == value) written = &operands[at];
    }
    for (const operand& read : operands) {
      if (read.storage == place && (!written || !has_same_layout(read, *written))) return false;
    }
    return true;
  }

  draft& body_;
  std::vector<lifetime> lives_;
  std::vector<int> homes_;
  std::vector<std::vector<int>> users_;  ///< The steps that touch each global.
};

}  // namespace berth::detail::compiled

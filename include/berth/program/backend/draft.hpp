// A function's steps before memory planning, where each value still has a storage of its own.
#pragma once

#include <berth/ir/canonical.hpp>
#include <berth/ir/usage.hpp>
#include <berth/program/backend/views.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::compiled {

/// Kernels that one piece of code can serve are one entry.
class kernel_list {
public:
  struct item {
    ir::function code;
    std::string toolchain;
  };

  BERTH_DETAIL_COLD int add(const ir::function& code, const std::string& toolchain) {
    const auto [place, is_new] =
        numbers_.try_emplace(canonical_text(code) + toolchain, static_cast<int>(items_.size()));
    if (is_new) items_.push_back({code, toolchain});
    return place->second;
  }

  [[nodiscard]] const std::vector<item>& items() const { return items_; }

private:
  std::vector<item> items_;
  std::map<std::string, int> numbers_;
};

/// What a step does with its operands, as far as sharing their memory goes.
enum class step_shape : std::uint8_t {
  any,
  elementwise,  ///< An item reads and writes only at its own index. It gives elements a first
                ///< value.
  move,         ///< The same, and operand 1 becomes what operand 0 is.
};

struct draft_step {
  compiled::step step;
  step_shape shape = step_shape::any;
  std::size_t outputs = 0;  ///< Unless its shape is `any`, it writes this many last operands.
  bool is_dropped = false;
};

/// Where steps come from: all that they take over from a node.
struct step_source {
  int ordinal = 0;
  std::string origin;
  std::string toolchain{};  ///< The outside generator of its kernels.
  std::string library{};    ///< What must take an offer of it.
};

struct draft {
  std::vector<compiled::storage> storage;
  std::vector<scalar_type> elements;  ///< For each storage.
  std::vector<draft_step> steps;
  std::map<std::string, quotient> quotients;  ///< By name.

  /// All of a new storage.
  BERTH_DETAIL_COLD operand add_storage(const tensor_type& type, int ordinal,
                                        role purpose = role::temporary, int index = 0) {
    operand whole;
    whole.storage = static_cast<int>(storage.size());
    whole.element = type.element;
    storage.push_back({purpose, index, ordinal, type.size() * size_of(type.element), nullptr});
    elements.push_back(type.element);
    return laid_out(std::move(whole), type.shape);
  }

  BERTH_DETAIL_COLD draft_step& add_step(action does, const step_source& source,
                                         std::vector<operand> operands) {
    for (operand& each : operands) {
      if (is_scalar(each)) {
        each = laid_out(std::move(each), {});
      } else if (is_contiguous(each)) {
        each = laid_out(each, each.extents.empty() ? shape{1} : each.extents);
      }
    }
    draft_step& added = steps.emplace_back();
    added.step.action = does;
    added.step.ordinal = source.ordinal;
    added.step.origin = source.origin;
    added.step.operands = std::move(operands);
    return added;
  }

  [[nodiscard]] const compiled::storage& storage_of(const operand& view) const {
    return storage[static_cast<std::size_t>(view.storage)];
  }

  [[nodiscard]] bool is_whole(const operand& view) const {
    return is_contiguous(view) && view.offset == 0 &&
           count_of(view.extents) * size_of(view.element) == storage_of(view).bytes;
  }
};

/// The first and the last step that touch a storage.
struct lifetime {
  int first = -1;
  int last = -1;
};

BERTH_DETAIL_COLD inline std::vector<lifetime> lifetimes_of(const draft& body) {
  std::vector<lifetime> lives(body.storage.size());
  for (int at = 0; at < std::ssize(body.steps); ++at) {
    const draft_step& each = body.steps.data()[at];
    if (each.is_dropped) continue;
    for (const operand& view : each.step.operands) {
      if (is_scalar(view)) continue;
      lifetime& life = lives.data()[view.storage];
      life = {life.first < 0 ? at : life.first, at};
    }
  }
  return lives;
}

}  // namespace berth::detail::compiled

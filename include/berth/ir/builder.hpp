// Collects a function's instructions, and puts them in an order that no host compiler affects.
#pragma once

#include <berth/core/error.hpp>
#include <berth/ir/function.hpp>

#include <initializer_list>
#include <utility>

namespace berth::detail {

/// Passing a variable to a helper copies it, in an order that depends on the host compiler. A copy
/// that is never set is only another name for its initial value.
BERTH_DETAIL_COLD inline void forward_unset_variables(ir::function& kernel) {
  constexpr ir::value_id is_set = -1;
  list<ir::value_id> storage(kernel.body.size());
  ir::value_id* const stands_for = storage.data();
  for (const ir::instruction& step : kernel.body) {
    if (step.code == ir::opcode::set) stands_for[step.operand[0]] = is_set;
  }
  ir::value_id id = 0;
  for (ir::instruction& step : kernel.body) {
    for (int i = 0; i < step.operand_count; ++i) {
      step.operand[i] = stands_for[step.operand[i]];
    }
    const bool is_unset =
        step.code == ir::opcode::variable && step.immediate == 0 && stands_for[id] != is_set;
    const bool reads_unset =
        step.code == ir::opcode::get && kernel[step.operand[0]].code == ir::opcode::reinterpret;
    // As a pure instruction that nothing uses, it is then dropped.
    if (is_unset) step.code = ir::opcode::reinterpret;
    stands_for[id] = reads_unset ? kernel[step.operand[0]].operand[0] : id;
    ++id;
  }
}

/// Drops what nothing uses, and orders the instructions between two effects by their first use.
/// g++ and clang evaluate operands in opposite orders, and would otherwise trace different IR.
BERTH_DETAIL_ROOT
BERTH_DETAIL_COLD void canonicalize(ir::function& kernel) {
  struct note {
    int slot;        // Its new position, or -1 while no use has been seen.
    int next_slot;   // For an effect: the next free position before it.
    int effect;      // The first effect at or after it.
    int user;        // The instruction that the walk came from.
    int visited;     // How many of its operands the walk has seen.
    int population;  // For an effect: how many live instructions it ends, itself included.
    bool is_live;
  };
  forward_unset_variables(kernel);
  const int count = static_cast<int>(kernel.body.size());
  list<note> storage(kernel.body.size());
  note* const notes = storage.data();

  for (int id = count - 1, effect = -1; id >= 0; --id) {
    if (ir::has_effect(kernel[id].code)) effect = id;
    if (effect != id && !notes[id].is_live) continue;
    notes[id].slot = -1;
    notes[id].effect = effect;
    ++notes[effect].population;
    for (int i = 0; i < kernel[id].operand_count; ++i) {
      notes[kernel[id].operand[i]].is_live = true;
    }
  }
  int live_count = 0;
  for (int id = 0; id < count; ++id) {
    notes[id].next_slot = live_count;
    live_count += notes[id].population;
  }

  list<ir::instruction> ordered(static_cast<std::size_t>(live_count));
  for (int root = 0; root < count; ++root) {
    if (notes[root].population == 0) continue;
    // A walk with links in place of recursion, since an unrolled chain may be very long.
    notes[root].user = -1;
    for (int id = root; id >= 0;) {
      note& current = notes[id];
      if (current.visited < kernel[id].operand_count) {
        const ir::value_id operand = kernel[id].operand[current.visited++];
        if (notes[operand].slot >= 0) continue;
        notes[operand].user = id;
        id = operand;
        continue;
      }
      note& effect = notes[current.effect];
      const bool is_effect = current.effect == id;
      // Values that only later effects use still come before this one, so it takes the last place.
      current.slot = is_effect ? effect.next_slot + effect.population - 1 : effect.next_slot++;
      --effect.population;
      ir::instruction& placed = ordered[static_cast<std::size_t>(current.slot)] = kernel[id];
      for (int i = 0; i < placed.operand_count; ++i) {
        placed.operand[i] = notes[placed.operand[i]].slot;
      }
      id = current.user;
    }
  }
  kernel.body.swap(ordered);
}

class builder {
public:
  /// Far above any kernel that a device's compiler finishes.
  static constexpr std::size_t most_instructions = 1'000'000;

  explicit builder(ir::function& kernel) : kernel_(kernel) {}

  [[nodiscard]] const ir::function& kernel() const { return kernel_; }

  void set_group(const ir::group_shape& group) { kernel_.group = group; }

  BERTH_DETAIL_COLD int add_parameter(const ir::parameter& parameter) {
    kernel_.parameters.push_back(parameter);
    return static_cast<int>(kernel_.parameters.size()) - 1;
  }

  std::uint64_t add_format(const char* format) {
    kernel_.formats.push_back(text({format}));
    return kernel_.formats.size() - 1;
  }

  /// `step` is taken without operands. Throws if one of these was made in a body that has ended.
  BERTH_DETAIL_ROOT
  BERTH_DETAIL_COLD ir::value_id add(ir::instruction step, const ir::value_id* operands,
                                     std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      const ir::value_id operand = operands[i];
      if (!is_visible(operand)) {
        refuse(kernel_.has_groups()
                   ? "uses a value outside the phase, branch or loop that made it. Keep it in a "
                     "g.per_item, a shared array or a variable that is declared before that"
                   : "uses a value outside the body of k.when or k.loop that made it. Declare a "
                     "k.var before that body, and assign to it there");
      }
      step.operand[step.operand_count++] = operand;
    }
    if (kernel_.body.size() == most_instructions) {
      refuse(
          "has more than 1,000,000 operations. A C++ loop is unrolled: use k.loop for long ones");
    }
    const auto id = static_cast<ir::value_id>(kernel_.body.size());
    if (ir::closes_body(step.code)) {
      scope& ended = scopes_[static_cast<std::size_t>(innermost_)];
      ended.has_ended = true;
      innermost_ = ended.outer;
    }
    scopes_.push_back({innermost_, innermost_, false});
    // A loop's counter belongs to its own body.
    if (ir::opens_body(step.code)) scopes_.back().body = innermost_ = id;
    kernel_.body.push_back(step);
    return id;
  }

  [[noreturn]] BERTH_DETAIL_COLD void refuse(const char* mistake) const {
    fail(errc::invalid_kernel, {"kernel '", kernel_.name, "' ", mistake});
  }

private:
  /// One for each instruction. Bodies go by the instruction that opens them; the outermost is -1.
  struct scope {
    ir::value_id body;
    ir::value_id outer;
    bool has_ended;
  };

  [[nodiscard]] bool is_visible(ir::value_id id) const {
    if (static_cast<std::size_t>(id) >= scopes_.size()) return false;
    const ir::value_id body = scopes_[static_cast<std::size_t>(id)].body;
    return body < 0 || !scopes_[static_cast<std::size_t>(body)].has_ended;
  }

  ir::function& kernel_;
  list<scope> scopes_;
  ir::value_id innermost_ = -1;
};

}  // namespace berth::detail

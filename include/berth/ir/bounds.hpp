// Finds, before a launch runs, an index that is sure to leave its view.
#pragma once

#include <berth/core/layout.hpp>
#include <berth/ir/evaluate.hpp>
#include <berth/ir/function.hpp>

#include <cstdint>

namespace berth::detail {

struct stray_index {
  const ir::instruction* access;  ///< Null if every index that can be worked out stays inside.
  int axis;
  std::int64_t index;
};

/// It follows indices that are affine in the indices of items and groups, and in the counters of
/// loops that every item goes round equally often. Whatever is guarded, depends on data or might
/// wrap is given the benefit of the doubt, so a correct launch is never refused. One thread uses it
/// at a time.
class bounds_check {
public:
  BERTH_DETAIL_COLD void prepare(const ir::function& kernel) {
    const std::size_t count = kernel.body.size();
    forms_.resize(count);
    for (std::size_t id = count; id-- > 0;) {
      const ir::instruction& step = kernel.body[id];
      const bool is_pure = ir::is_pure(step.code);
      if (is_pure && (!forms_[id].is_needed || step.type > scalar_type::uint64)) continue;
      uses_scalars_ |= step.code == ir::opcode::scalar;
      const bool has_bounds = is_pure || step.code == ir::opcode::loop;
      const int followed = has_bounds         ? step.operand_count
                           : is_checked(step) ? kernel.parameter_of(step).rank
                                              : 0;
      for (int i = 0; i < followed; ++i) {
        forms_.data()[step.operand[i]].is_needed = true;
      }
      const bool nests = ir::opens_body(step.code) || ir::closes_body(step.code);
      if (followed > 0 || is_pure || nests) order_.push_back(id);
    }
  }

  /// Whether the answer can depend on scalar arguments, and not only on extents.
  [[nodiscard]] bool uses_scalars() const { return uses_scalars_; }

  /// The range has items.
  template <class Argument>
  [[gnu::noinline]] stray_index find(const ir::function& kernel, const launch_range& range,
                                     const Argument* arguments) {
    for (std::size_t axis = 0; axis < static_cast<std::size_t>(range.rank); ++axis) {
      spans_[axis] = range.extents[axis] - 1;
    }
    counters_ = range.rank;
    // Every phase runs all items of the group, so their indices are counters throughout.
    if (kernel.group.rank == 2) spans_[counters_++] = kernel.group.rows - 1;
    if (kernel.has_groups()) spans_[counters_++] = kernel.group.columns - 1;
    int guards = 0;
    for (std::size_t at = order_.size(); at-- > 0;) {
      const ir::instruction& step = kernel.body[order_[at]];
      form& result = forms_[order_[at]];
      if (step.code == ir::opcode::end) {
        --(guards > 0 ? guards : counters_);
      } else if (ir::opens_body(step.code)) {
        const bool is_followed = guards == 0 && enter(step, result);
        if (!is_followed && step.code != ir::opcode::otherwise) ++guards;
      } else if (guards > 0) {
        continue;
      } else if (is_checked(step)) {
        const stray_index stray = check(step, arguments[step.parameter].view);
        if (stray.access != nullptr) return stray;
      } else if (step.code == ir::opcode::scalar) {
        set_uniform(result, step.type, arguments[step.parameter].bits);
      } else if (step.code == ir::opcode::extent) {
        set_uniform(result, step.type,
                    to_bits(arguments[step.parameter].view.extents[step.immediate]));
      } else if (step.code == ir::opcode::index) {
        set_counter(result, static_cast<int>(step.immediate), range.origin[step.immediate]);
      } else if (step.code == ir::opcode::item_index) {
        set_counter(result, range.rank + static_cast<int>(step.immediate), 0);
      } else {
        derive(kernel, step, result);
      }
    }
    return {};
  }

private:
  static constexpr int most_counters = 8;

  /// `base + steps[0] * c0 + steps[1] * c1 + ...`, where counter n goes from 0 to `spans_[n]`.
  struct form {
    std::int64_t base;
    std::int64_t steps[most_counters];
    std::int64_t least;
    std::int64_t most;
    bool is_known;
    bool is_needed;
    bool is_uniform;  ///< Then `base` has its bits, even if it is too large to be known.
  };

  static bool is_checked(const ir::instruction& step) {
    return ir::touches_view(step.code) && step.code != ir::opcode::load_or;
  }

  [[nodiscard]] const form& operand(const ir::instruction& step, int which) const {
    return forms_.data()[step.operand[which]];
  }

  [[gnu::noinline]] static void set_uniform(form& result, scalar_type type, std::uint64_t bits) {
    const std::int64_t number = widened(truncated(bits, type), type);
    result = {number, {}, number, number, is_signed_integer(type) || number >= 0, true, true};
  }

  void set_counter(form& result, int counter, std::int64_t first) const {
    set_uniform(result, scalar_type::int64, to_bits(first));
    result.steps[counter] = 1;
    result.most += spans_[counter];
    result.is_uniform = false;
  }

  /// Returns false for a body that some item may not go through.
  bool enter(const ir::instruction& loop, form& counter) {
    if (loop.code == ir::opcode::phase && counters_ < most_counters) {
      // It goes round once.
      spans_[counters_++] = 0;
      return true;
    }
    if (loop.code != ir::opcode::loop) return false;
    const form& begin = operand(loop, 0);
    if (!begin.is_known || !operand(loop, 1).is_known || counters_ == most_counters) return false;
    form rounds;
    set_sum(rounds, scalar_type::int64, operand(loop, 1), 1, begin, -1);
    if (!rounds.is_known || rounds.least != rounds.most || rounds.least <= 0) return false;
    spans_[counters_] = rounds.least - 1;
    set_counter(rounds, counters_++, 0);
    set_sum(counter, scalar_type::int64, begin, 1, rounds, 1);
    return true;
  }

  [[nodiscard]] stray_index check(const ir::instruction& access, const layout& view) const {
    for (int axis = 0; axis < view.rank; ++axis) {
      const form& index = operand(access, axis);
      if (index.is_known && index.least < 0) return {&access, axis, index.least};
      if (index.is_known && index.most >= view.extents.data()[axis])
        return {&access, axis, index.most};
    }
    return {};
  }

  /// `a * scale + b * sign`, unless that might not fit the type.
  [[gnu::noinline]] void set_sum(form& result, scalar_type type, const form& a, std::int64_t scale,
                                 const form& b, std::int64_t sign) const {
    bool wraps = false;
    const auto sum = [&wraps](std::int64_t x, std::int64_t times, std::int64_t y) {
      wraps |= __builtin_mul_overflow(x, times, &x);
      wraps |= __builtin_add_overflow(x, y, &x);
      return x;
    };
    result = {sum(a.base, scale, sum(b.base, sign, 0)), {}, 0, 0, false, true, false};
    result.least = result.most = result.base;
    for (int counter = 0; counter < counters_; ++counter) {
      const std::int64_t step = sum(a.steps[counter], scale, sum(b.steps[counter], sign, 0));
      std::int64_t& end = step < 0 ? result.least : result.most;
      end = sum(step, spans_[counter], end);
      result.steps[counter] = step;
    }
    const std::size_t bits = 8 * size_of(type) - (is_signed_integer(type) ? 1 : 0);
    const std::int64_t top = bits >= 63 ? highest<std::int64_t> : (std::int64_t{1} << bits) - 1;
    result.is_known =
        !wraps && result.most <= top && result.least >= (is_signed_integer(type) ? -top : 0);
  }

  void derive(const ir::function& kernel, const ir::instruction& step, form& result) const {
    using enum ir::opcode;
    if (step.code == constant) return set_uniform(result, step.type, step.immediate);
    result.is_known = result.is_uniform = false;
    const form& a = operand(step, 0);
    const form& b = operand(step, step.operand_count - 1);
    if (step.code == select) {
      if (a.is_uniform) result = operand(step, a.base != 0 ? 1 : 2);
      return;
    }
    if (a.is_uniform && b.is_uniform) {
      const scalar_type from = kernel[step.operand[0]].type;
      const std::uint64_t x = truncated(to_bits(a.base), from);
      const bool converts = step.code == convert || step.code == reinterpret;
      const std::uint64_t same = step.type == scalar_type::boolean ? x != 0 : to_bits(a.base);
      return set_uniform(
          result, step.type,
          converts ? same : evaluate_integer(step.code, from, x, truncated(to_bits(b.base), from)));
    }
    if (!a.is_known || !b.is_known || step.type == scalar_type::boolean) return;
    const std::uint64_t count = to_bits(b.base) % (8 * size_of(step.type));
    const form& varying = a.is_uniform ? b : a;
    std::int64_t scale = 1;
    if (step.code == negate) {
      scale = -1;
    } else if (step.code == multiply && (a.is_uniform || b.is_uniform)) {
      scale = a.is_uniform ? a.base : b.base;
    } else if (step.code == shift_left && b.is_uniform && count < 63) {
      scale <<= count;
    } else if (step.code == add || step.code == subtract) {
      return set_sum(result, step.type, a, 1, b, step.code == add ? 1 : -1);
    } else if (step.code != convert) {
      return;
    }
    set_sum(result, step.type, varying, scale, varying, 0);
  }

  list<form> forms_;
  list<std::size_t> order_;  ///< The instructions that matter, last first.
  std::int64_t spans_[most_counters]{};
  int counters_ = 0;
  bool uses_scalars_ = false;
};

}  // namespace berth::detail

// Finds, before a launch runs, an index that is sure to leave its view.
#pragma once

#include <berth/core/layout.hpp>
#include <berth/ir/function.hpp>

#include <cstdint>

namespace berth::detail {

struct stray_index {
  const ir::instruction* access;  ///< Null if every index that can be worked out stays inside.
  int axis;
  std::int64_t index;
};

/// It follows indices that are affine in the launch's indices and in the counters of loops with
/// uniform bounds. Whatever is guarded, depends on data or might wrap is given the benefit of the
/// doubt, so a correct launch is never refused. One thread uses it at a time.
class bounds_check {
public:
  BERTH_DETAIL_COLD void prepare(const ir::function& kernel) {
    const std::size_t count = kernel.body.size();
    forms_.resize(count);
    for (std::size_t id = count; id-- > 0;) {
      const ir::instruction& step = kernel.body[id];
      const bool is_pure = ir::is_pure(step.code);
      if (is_pure && (!forms_[id].is_needed || !is_integer(step.type))) continue;
      uses_scalars_ |= step.code == ir::opcode::scalar;
      const bool has_bounds = is_pure || step.code == ir::opcode::loop;
      const int followed = has_bounds         ? step.operand_count
                           : is_checked(step) ? kernel.parameter_of(step).rank
                                              : 0;
      for (int i = 0; i < followed; ++i) {
        forms_.data()[step.operand[i]].is_needed = true;
      }
      if (followed > 0 || is_pure || step.code >= ir::opcode::when) order_.push_back(id);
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
    int guards = 0;
    for (std::size_t at = order_.size(); at-- > 0;) {
      const ir::instruction& step = kernel.body[order_[at]];
      form& result = forms_[order_[at]];
      if (step.code == ir::opcode::end) {
        --(guards > 0 ? guards : counters_);
      } else if (step.code >= ir::opcode::when && step.code <= ir::opcode::repeat) {
        const bool is_followed =
            guards == 0 && step.code == ir::opcode::loop && enter(step, result);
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
      } else {
        derive(step, result);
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

    [[nodiscard]] bool is_uniform() const { return is_known && least == most; }
  };

  static bool is_checked(const ir::instruction& step) {
    return ir::touches_view(step.code) && step.code != ir::opcode::load_or;
  }

  [[nodiscard]] const form& operand(const ir::instruction& step, int which) const {
    return forms_.data()[step.operand[which]];
  }

  [[gnu::noinline]] static void set_uniform(form& result, scalar_type type, std::uint64_t bits) {
    const std::size_t spare = 64 - 8 * size_of(type);
    const auto extended = static_cast<std::int64_t>(bits << spare) >> spare;
    const auto number =
        is_signed_integer(type) ? extended : static_cast<std::int64_t>(bits << spare >> spare);
    result = {number, {}, number, number, is_signed_integer(type) || number >= 0, true};
  }

  void set_counter(form& result, int counter, std::int64_t first) const {
    set_uniform(result, scalar_type::int64, to_bits(first));
    result.steps[counter] = 1;
    result.most += spans_[counter];
  }

  /// Returns false for a loop that some item may not go through.
  bool enter(const ir::instruction& loop, form& counter) {
    const form& begin = operand(loop, 0);
    const form& end = operand(loop, 1);
    if (!begin.is_uniform() || !end.is_uniform() || begin.least >= end.least) return false;
    if (counters_ == most_counters ||
        __builtin_sub_overflow(end.least - 1, begin.least, &spans_[counters_])) {
      return false;
    }
    set_counter(counter, counters_++, begin.least);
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
    result = {sum(a.base, scale, sum(b.base, sign, 0)), {}, 0, 0, false, true};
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

  void derive(const ir::instruction& step, form& result) const {
    using enum ir::opcode;
    if (step.code == constant) return set_uniform(result, step.type, step.immediate);
    result.is_known = false;
    const form& a = operand(step, 0);
    const form& b = operand(step, step.operand_count - 1);
    if (!a.is_known || !b.is_known) return;
    const std::uint64_t count = to_bits(b.least) % (8 * size_of(step.type));
    if (step.code == convert && a.is_uniform())
      return set_uniform(result, step.type, to_bits(a.least));
    if (step.code == convert || step.code == negate)
      return set_sum(result, step.type, a, 0, a, step.code == negate ? -1 : 1);
    if (step.code == add || step.code == subtract)
      return set_sum(result, step.type, a, 1, b, step.code == add ? 1 : -1);
    if (step.code == multiply && a.is_uniform())
      return set_sum(result, step.type, b, a.least, b, 0);
    if (!b.is_uniform()) return;
    if (step.code == multiply) return set_sum(result, step.type, a, b.least, a, 0);
    if (step.code == shift_left && count < 63)
      return set_sum(result, step.type, a, std::int64_t{1} << count, a, 0);
    if (!a.is_uniform()) return;
    const std::int64_t lesser = a.least < b.least ? a.least : b.least;
    if (step.code == shift_right) set_uniform(result, step.type, to_bits(a.least >> count));
    if (step.code == divide && b.least > 0)
      set_uniform(result, step.type, to_bits(a.least / b.least));
    if (step.code == minimum) set_uniform(result, step.type, to_bits(lesser));
    if (step.code == maximum) set_uniform(result, step.type, to_bits(a.least ^ b.least ^ lesser));
  }

  list<form> forms_;
  list<std::size_t> order_;  ///< The instructions that matter, last first.
  std::int64_t spans_[most_counters]{};
  int counters_ = 0;
  bool uses_scalars_ = false;
};

}  // namespace berth::detail

// Shows that each item of a launch writes only its own row, and reads only within its halo.
#pragma once

#include <berth/ir/function.hpp>
#include <berth/mesh/row_forms.hpp>
#include <berth/mesh/shipment.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace berth::detail {

/// One argument of a launch on a mesh: a buffer, or a word of a number or struct.
struct mesh_argument {
  const distributed* buffer = nullptr;
  std::uint64_t bits = 0;
  bool is_partial = false;  ///< Each device's copy of a replicated buffer may get its own values.
};

/// An access that may go too far.
struct overreach {
  const ir::instruction* access = nullptr;
  std::int64_t row = 0;
  row_form index;
};

/// Unlike `bounds_check`, it gives no benefit of the doubt: a stray index would give a wrong result
/// on some meshes only. The answer does not depend on the cuts, so it is the same on every mesh.
///
/// It runs the kernel on `row_form`s for all rows at once. If that shows too little, it tries each
/// half. Clamps, guards and wrapping come out one way in all but a few rows, and in a single row
/// whatever does not depend on memory is exact.
class reach_finder {
public:
  reach_finder(const ir::function& kernel, const launch_range& range, int axis,
               std::span<const mesh_argument> arguments)
      : reaches(arguments.size()),
        kernel_(kernel),
        range_(range),
        axis_(axis),
        arguments_(arguments),
        forms_(kernel.body.size()),
        ends_(kernel.body.size()),
        spreads_(kernel.body.size()) {
    std::vector<std::size_t> open;
    for (std::size_t id = 0; id < kernel.body.size(); ++id) {
      const ir::instruction& step = kernel.body[id];
      if (ir::closes_body(step.code)) ends_[open.back()] = id;
      if (ir::closes_body(step.code)) open.pop_back();
      if (ir::opens_body(step.code)) open.push_back(id);
      spreads_[id] = spread_at(step);
    }
  }

  /// If it returns false, `stray` says why.
  bool stays_within(row_span rows) {
    math_ = {rows.begin, rows.end - 1};
    if (run(0, kernel_.body.size())) return true;
    if (rows.end - rows.begin == 1 || has_given_up()) return false;
    const std::int64_t middle = rows.begin + (rows.end - rows.begin) / 2;
    return stays_within({rows.begin, middle}) && stays_within({middle, rows.end});
  }

  [[nodiscard]] bool has_given_up() const {
    return steps_ > most_steps + most_passes * kernel_.body.size();
  }

  std::vector<reach> reaches;  ///< One for each argument.
  overreach stray;

private:
  using saved_forms = std::map<std::size_t, row_form>;

  static constexpr std::size_t most_steps = 1'000'000;
  static constexpr std::size_t most_passes = 1'000;
  static constexpr int most_unrolled = 64;

  row_form& operand(const ir::instruction& step, int which) {
    return forms_[to_bits(step.operand[which])];
  }

  /// As the kernel's own types have it.
  [[nodiscard]] spread spread_at(const ir::instruction& step) const {
    using enum ir::opcode;
    const auto of = [&](int which) { return spreads_[to_bits(step.operand[which])]; };
    if (step.code == index)
      return step.immediate == to_bits(kernel_.rank - 1) ? spread::contiguous : spread::uniform;
    if (step.code == loop) return of(0);
    if (step.code == get || step.code == atomic) return spread::varying;
    if ((step.code == add || step.code == subtract) && of(1) == spread::uniform) return of(0);
    if (step.code == add && of(0) == spread::uniform) return of(1);
    for (int which = 0; which < step.operand_count; ++which) {
      if (of(which) != spread::uniform) return spread::varying;
    }
    return spread::uniform;
  }

  bool run(std::size_t begin, std::size_t end) {
    steps_ += end - begin + 1;
    for (std::size_t id = begin; id < end; id = last_of(id) + 1) {
      const ir::instruction& step = kernel_.body[id];
      if (ir::touches_view(step.code) && !allows(step)) return false;
      if (!ir::opens_body(step.code)) {
        follow(step, forms_[id]);
      } else if (!(step.code == ir::opcode::when ? run_branches(id) : run_loop(id))) {
        return false;
      }
    }
    return true;
  }

  /// The instruction itself, or the `end` of all its bodies.
  [[nodiscard]] std::size_t last_of(std::size_t id) const {
    while (ir::opens_body(kernel_.body[id].code)) {
      id = ends_[id];
    }
    return id;
  }

  /// The integers and truths from outside that its bodies assign to, as they are now.
  [[nodiscard]] saved_forms assigned_in(std::size_t id) const {
    saved_forms found;
    for (std::size_t inner = id + 1, last = last_of(id); inner < last; ++inner) {
      const ir::instruction& step = kernel_.body[inner];
      if (step.code != ir::opcode::set) continue;
      const std::size_t variable = to_bits(step.operand[0]);
      if (variable < id && kernel_.body[variable].type <= scalar_type::uint64)
        found.emplace(variable, forms_[variable]);
    }
    return found;
  }

  bool run_branches(std::size_t id) {
    const std::size_t middle = ends_[id];
    const auto run_second = [&] { return middle == last_of(id) || run(middle + 1, last_of(id)); };
    const row_form condition = math_.values(operand(kernel_.body[id], 0));
    if (condition.least >= 1) return run(id + 1, middle);
    if (condition.most <= 0) return run_second();

    saved_forms other = assigned_in(id);
    if (!run(id + 1, middle)) return false;
    for (auto& [variable, form] : other) {
      std::swap(form, forms_[variable]);
    }
    if (!run_second()) return false;
    for (const auto& [variable, form] : other) {
      forms_[variable] = math_.either(form, forms_[variable]);
    }
    return true;
  }

  /// Over many rows it goes round by round only if that may help, and is quick.
  bool run_loop(std::size_t id) {
    const saved_forms assigned = assigned_in(id);
    bool is_worth_rounds = !assigned.empty();
    for (std::size_t inner = id + 1; inner < ends_[id]; ++inner) {
      const ir::opcode code = kernel_.body[inner].code;
      is_worth_rounds &= code != ir::opcode::loop && code != ir::opcode::repeat;
    }
    if (math_.first != math_.last && !is_worth_rounds) return run_any_round(id, assigned);
    return kernel_.body[id].code == ir::opcode::loop ? run_counted(id, assigned)
                                                     : run_repeated(id, assigned);
  }

  /// Stands for any number of rounds, so it knows nothing of what they assign.
  bool run_any_round(std::size_t id, const saved_forms& assigned) {
    const ir::instruction& step = kernel_.body[id];
    if (step.code == ir::opcode::loop) {
      if (math_.gap(operand(step, 1), operand(step, 0)).most <= 0) return true;
      forms_[id] = math_.between(operand(step, 0), operand(step, 1));
    }
    const auto forget = [&] {
      for (const auto& [variable, form] : assigned) {
        forms_[variable] = row_arithmetic::any(kernel_.body[variable].type);
      }
    };
    forget();
    if (!run(id + 1, ends_[id])) return false;
    forget();
    return true;
  }

  bool run_counted(std::size_t id, const saved_forms& assigned) {
    const row_form begin = operand(kernel_.body[id], 0);
    const row_form rounds = math_.gap(operand(kernel_.body[id], 1), begin);
    if (!rounds.is_exact() || rounds.most > most_unrolled || has_given_up())
      return run_any_round(id, assigned);
    for (int round = 0; round < rounds.most; ++round) {
      forms_[id] = {begin.least + round, begin.most + round, begin.slope};
      if (!run(id + 1, ends_[id])) return false;
    }
    return true;
  }

  bool run_repeated(std::size_t id, const saved_forms& assigned) {
    std::size_t exit = id + 1;
    while (kernel_.body[exit].code != ir::opcode::exit_unless) {
      exit = last_of(exit) + 1;
    }
    for (int round = 0; round <= most_unrolled && !has_given_up(); ++round) {
      if (!run(id + 1, exit)) return false;
      const row_form goes_on = math_.values(operand(kernel_.body[exit], 0));
      if (goes_on.most <= 0) return true;
      if (goes_on.least <= 0) break;
      if (!run(exit + 1, ends_[id])) return false;
    }
    return run_any_round(id, assigned);
  }

  /// `x / n * n` and `x >> n << n` stay close to `x`, which neither half shows alone.
  [[nodiscard]] std::optional<row_form> rounded_down(const ir::instruction& step) {
    using enum ir::opcode;
    if (!is_integer(step.type) || (step.code != multiply && step.code != shift_left)) return {};
    for (int side = 0; side < (step.code == multiply ? 2 : 1); ++side) {
      const ir::instruction& inner = kernel_[step.operand[side]];
      if (inner.code != (step.code == multiply ? divide : shift_right)) continue;
      const row_form by = operand(step, 1 - side);
      const row_form x = operand(inner, 0);
      if (x.is_exact() || math_.values(x).least < 0) continue;
      if (!by.is_exact() || !operand(inner, 1).is_exact()) continue;
      if (by.least != operand(inner, 1).least || by.least < 1) continue;
      if (step.code == shift_left && by.least >= 8 * size_of(step.type)) continue;
      const wide_integer block = step.code == multiply ? by.least : wide_integer{1} << by.least;
      return row_form{x.least - block + 1, x.most, x.slope};
    }
    return {};
  }

  void follow(const ir::instruction& step, row_form& result) {
    using enum ir::opcode;
    if (step.code == constant || step.code == scalar) {
      result = row_arithmetic::exactly(
          step.code == constant ? step.immediate : arguments_[to_bits(step.parameter)].bits,
          step.type);
    } else if (step.code == index) {
      const row_span all = rows_of(range_, static_cast<int>(step.immediate));
      result = step.immediate == to_bits(axis_) ? math_.row() : row_form{all.begin, all.end - 1};
    } else if (step.code == extent) {
      const std::int64_t size =
          arguments_[to_bits(step.parameter)].buffer->whole.extents[step.immediate];
      result = {size, size};
    } else if (step.code == select) {
      const row_form condition = math_.values(operand(step, 0));
      result = condition.least >= 1  ? operand(step, 1)
               : condition.most <= 0 ? operand(step, 2)
                                     : math_.either(operand(step, 1), operand(step, 2));
    } else if (step.code == variable || step.code == get) {
      result = operand(step, 0);
    } else if (step.code == set) {
      const bool replaces = step.operand_count == 2;
      row_form& held = operand(step, 0);
      held = replaces ? operand(step, 1) : math_.either(held, operand(step, 1));
    } else if (const std::optional<row_form> rounded = rounded_down(step)) {
      result = *rounded;
    } else if (ir::is_pure(step.code)) {
      result = math_.apply(step, kernel_[step.operand[0]].type, operand(step, 0),
                           operand(step, step.operand_count - 1));
    } else {
      result = row_arithmetic::any(step.type);
    }
  }

  bool allows(const ir::instruction& access) {
    const distributed& buffer = *arguments_[to_bits(access.parameter)].buffer;
    if (!buffer.is_sharded()) return true;
    const std::int64_t rows = buffer.row_count();
    row_form index = operand(access, axis_);
    const row_form all = math_.values(index);
    if (!buffer.is_periodic) {
      // Outside the buffer, `load_or` reads nothing, and any other access is a fault on one device
      // too.
      if (all.most < 0 || all.least >= rows) return true;
      if (math_.first == math_.last)
        index = {std::max<wide_integer>(all.least, 0), std::min<wide_integer>(all.most, rows - 1)};
    }
    // `global_view` does not wrap a contiguous index, which would make every access a gather.
    const bool may_wrap = buffer.is_periodic && !ir::has_effect(access.code) && all.least >= 0 &&
                          all.most < rows &&
                          spreads_[to_bits(access.operand[axis_])] != spread::contiguous;
    const std::int64_t halo = ir::has_effect(access.code) ? 0 : buffer.halo;
    const row_form offset = math_.with_slope(index, 1);
    for (const std::int64_t turn : {std::int64_t{0}, -rows, rows}) {
      if (offset.least + turn < -halo || offset.most + turn > halo) continue;
      if (turn != 0 && !may_wrap) continue;
      reaches[to_bits(access.parameter)].include({static_cast<std::int64_t>(-offset.least - turn),
                                                  static_cast<std::int64_t>(offset.most + turn)});
      return true;
    }
    stray = {&access, math_.first, math_.values(index)};
    return false;
  }

  const ir::function& kernel_;
  const launch_range& range_;
  int axis_;
  std::span<const mesh_argument> arguments_;

  row_arithmetic math_{};
  std::vector<row_form> forms_;
  std::vector<std::size_t> ends_;  ///< Of the body that each instruction opens.
  std::vector<spread> spreads_;
  std::size_t steps_ = 0;
};

}  // namespace berth::detail

// Kernels that count with atomics. Each group counts many items in shared memory first, and then
// adds its totals to the buffer, so that the groups seldom meet there.
#pragma once

#include <berth/ir/irregularity.hpp>
#include <berth/ir/usage.hpp>
#include <berth/target/emitter/grid.hpp>
#include <berth/target/emitter/item.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace berth::detail {

/// A bit for each view that groups count privately. Integer sums do not depend on their order.
BERTH_DETAIL_COLD inline std::uint64_t private_tallies_of(const ir::function& kernel) {
  constexpr int most_views = 8;
  const std::uint64_t tallies = irregularity_of(kernel).tallies;
  if (tallies == 0 || __builtin_popcountll(tallies) > most_views) return 0;
  if (kernel.has_groups() || kernel.rank == max_rank || reduces(kernel)) return 0;
  const list<parameter_usage> uses = usage_of(kernel);
  for (std::size_t slot = 0; slot < uses.size() && slot < 64; ++slot) {
    if ((tallies >> slot & 1) == 0) continue;
    if (kernel.parameters[slot].is_strided && kernel.parameters[slot].rank > 1) return 0;
    // The same view may be passed again where its indices are the same, and be read there.
    for (const parameter_usage& other : uses) {
      const bool may_alias =
          other.pattern == uses[slot].pattern && other.pattern != parameter_usage::several;
      if (may_alias && &other != &uses[slot]) return 0;
    }
  }
  return tallies;
}

/// How many items along each dimension a group takes: about `items` in all, in whole rounds.
constexpr per_dimension tally_spans(const launch_range& range, const per_dimension& group,
                                    std::int64_t items) {
  per_dimension spans = group;
  std::int64_t rounds = divide_up(items, group[0] * group[1] * group[2]);
  for (int axis = range.rank - 1; axis >= 0; --axis) {
    const std::size_t dimension = dimension_of(axis, range.rank);
    const std::int64_t extent = range.extents[static_cast<std::size_t>(axis)];
    const std::int64_t taken = capped(rounds, divide_up(extent, group[dimension]));
    spans[dimension] *= taken;
    rounds /= taken;
  }
  return spans;
}

/// The entry point takes span0, span1, ... after its other words, one for each dimension in use.
class tally_emitter {
public:
  tally_emitter(const ir::function& kernel, std::uint64_t tallies, const dialect& language,
                source_writer& out)
      : kernel_(kernel),
        tallies_(tallies),
        language_(language),
        spell_(language),
        memory_(kernel, language, out),
        out_(out) {}

  BERTH_DETAIL_COLD void write() const {
    std::string member = "0";
    std::string members = "1";
    for (auto dimension = static_cast<std::size_t>(kernel_.rank); dimension-- > 0;) {
      const std::string size = query(language_.group_size, dimension);
      member = text({"(", member, ") * ", size, " + ", query(language_.local_id, dimension)});
      append(members, {" * ", size});
    }
    define("member", {member});
    define("members", {members});
    for_each_view(&tally_emitter::write_start);
    out_.line({language_.barrier});
    write_items();
    out_.line({language_.barrier});
    for_each_view(&tally_emitter::write_finish);
  }

private:
  /// Little enough to leave a GPU room for other groups. Later bins are counted in the buffer.
  static constexpr std::size_t shared_bytes = 8 << 10;

  [[nodiscard]] const ir::parameter& view(int slot) const {
    return kernel_.parameters[static_cast<std::size_t>(slot)];
  }

  [[nodiscard]] std::size_t bins_of(int slot) const {
    const auto views = static_cast<std::size_t>(__builtin_popcountll(tallies_));
    return shared_bytes / views / size_of(view(slot).type);
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string query(const char* what, std::size_t dimension) const {
    return spell_.cast(scalar_type::int64, substitute(what, {dimension}));
  }

  BERTH_DETAIL_COLD void define(const std::string& name, text_pieces value) const {
    out_.line({"const ", language_.type(scalar_type::int64), " ", name, " = ", text(value), ";"});
  }

  void for_each_view(void (tally_emitter::*write_part)(int) const) const {
    for (std::uint64_t rest = tallies_; rest != 0; rest &= rest - 1) {
      (this->*write_part)(__builtin_ctzll(rest));
    }
  }

  BERTH_DETAIL_COLD void open_bins(int slot) const {
    out_.open({"for (", language_.type(scalar_type::int64), " bin = member; bin < ", bins_of(slot),
               "; bin += members)"});
  }

  BERTH_DETAIL_COLD void write_start(int slot) const {
    out_.line({language_.shared, language_.type(view(slot).type), " tally", slot, "[",
               bins_of(slot), "];"});
    open_bins(slot);
    out_.line({"tally", slot, "[bin] = 0;"});
    out_.close();
  }

  /// A bin that is not 0 has been counted in, and so is inside the view.
  BERTH_DETAIL_COLD void write_finish(int slot) const {
    const scalar_type type = view(slot).type;
    const std::string count = text({"tally", slot, "[bin]"});
    open_bins(slot);
    out_.open({"if (", count, " != 0)"});
    memory_.update({ir::opcode::atomic, type, static_cast<std::uint8_t>(atomic::add)}, "old",
                   language_.global, text({"&", memory_.field(slot, "bin", type, 0)}), count,
                   count);
    out_.close();
    out_.close();
  }

  BERTH_DETAIL_COLD void write_items() const {
    for (int axis = 0; axis < kernel_.rank; ++axis) {
      const std::size_t dimension = dimension_of(axis, kernel_.rank);
      define(text({"begin", axis}), {query(language_.group_id, dimension), " * span", dimension});
      define(
          text({"end", axis}),
          {substitute("size$0 - begin$0 < span$1 ? size$0 : begin$0 + span$1", {axis, dimension})});
      out_.open({substitute(
          "for ($1 at$0 = begin$0 + $2; at$0 < end$0; at$0 += $3)",
          {axis, language_.type(scalar_type::int64), query(language_.local_id, dimension),
           query(language_.group_size, dimension)})});
      define(text({"index", axis}), {"origin", axis, " + at", axis});
    }
    const item_emitter item{kernel_, language_, out_};
    for (ir::value_id id = 0; id < static_cast<ir::value_id>(kernel_.body.size()); ++id) {
      if (kernel_[id].code == ir::opcode::atomic) {
        write_count(kernel_[id]);
      } else {
        item.write_in_turn(id);
      }
    }
    for (int axis = 0; axis < kernel_.rank; ++axis) {
      out_.close();
    }
  }

  /// A CPU driver knows the group's size when it compiles, and a lone member needs no atomic.
  BERTH_DETAIL_COLD void write_count(const ir::instruction& step) const {
    const int rank = view(step.parameter).rank;
    std::string bin = value_name(step.operand[0]);
    for (int axis = 1; axis < rank; ++axis) {
      const entry_word extent{entry_word::role::extent, step.parameter, axis};
      bin = text({"(", bin, " * ", extent.name(), " + ", value_name(step.operand[axis]), ")"});
    }
    const std::string count = text({"tally", step.parameter, "[", bin, "]"});
    const std::string added = value_name(step.operand[rank]);
    out_.open(
        {"if (", spell_.cast(scalar_type::uint64, bin), " >= ", bins_of(step.parameter), ")"});
    memory_.update(step, "old");
    out_.reopen({"else if (members == 1)"});
    out_.line({count, " = ", spell_.operation(ir::opcode::add, step.type, count, added), ";"});
    out_.reopen({"else"});
    memory_.update(step, "old", shared_space(language_), text({"&", count}), added, added);
    out_.close();
  }

  const ir::function& kernel_;
  std::uint64_t tallies_;
  const dialect& language_;
  expressions spell_;
  memory_emitter memory_;
  source_writer& out_;
};

}  // namespace berth::detail

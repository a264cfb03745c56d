// Watches every access of a launch that runs in the checked lane.
#pragma once

#include <berth/core/layout.hpp>
#include <berth/ir/describe.hpp>
#include <berth/ir/function.hpp>

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <utility>

namespace berth::detail {

/// A scalar that a kernel has named: an element, or a field of one.
struct watched_place {
  int slot;
  per_axis indices;
  std::int64_t field_offset;
};

/// Items run one after another, so a race is found from what earlier items did, whatever the
/// order in which a device would have run them.
class monitor {
public:
  enum access : std::uint64_t { reads = 1, writes = 2, updates = 4 };

  /// How things stood at an access. A load is checked later, when its value is used.
  struct moment {
    bool was_initialized;
    bool was_in_phase;
  };

  /// For each view, `initialized` has one byte for each byte of its memory, zero where nothing has
  /// been written yet.
  monitor(const ir::function& kernel, std::span<const host_argument> arguments,
          std::byte* const* initialized, bool prints)
      : kernel_(kernel), arguments_(arguments), views_(arguments.size()), prints_(prints) {
    for (std::size_t slot = 0; slot < arguments.size(); ++slot) {
      const ir::parameter& parameter = kernel.parameters[slot];
      watched_view& view = views_[slot];
      view.argument = arguments[slot];
      view.initialized = initialized[slot];
      view.owner = first_with_same_elements(arguments.data(), slot);
      view.grains = parameter.element_size / static_cast<std::int64_t>(size_of(parameter.type));
      if (!view.argument.is_written) continue;
      watched_view& owner = views_[view.owner];
      owner.history.resize(static_cast<std::size_t>(view.argument.view.size() * owner.grains));
    }
  }

  /// Submission has refused every other overlap with a written view.
  static std::size_t first_with_same_elements(const host_argument* arguments, std::size_t slot) {
    const auto absolute = [](const host_argument& argument) {
      layout view = argument.view;
      view.offset += reinterpret_cast<std::intptr_t>(argument.memory);
      return view;
    };
    std::size_t first = 0;
    while (first < slot && !same_elements(absolute(arguments[first]), absolute(arguments[slot]))) {
      ++first;
    }
    return first;
  }

  [[nodiscard]] const ir::function& kernel() const { return kernel_; }
  [[nodiscard]] const host_argument* arguments() const { return arguments_.data(); }
  [[nodiscard]] bool prints() const { return prints_; }

  /// How often loops have gone round.
  [[nodiscard]] std::int64_t rounds() const { return rounds_; }
  void count_round(std::int64_t count = 1) { rounds_ += count; }

  void begin_item(std::int64_t item, const per_axis& indices) {
    item_ = item;
    indices_ = indices;
  }

  void set_range(const launch_range& range) { range_ = range; }

  // In a group kernel, each item of the launch is a group, and its own items take turns.

  void begin_group(const ir::group_shape& shape) {
    views_.resize(arguments_.size());
    members_ = shape.rank == 2 ? launch_range{2, {}, {shape.rows, shape.columns}}
                               : launch_range{1, {}, {shape.columns}};
  }

  void begin_turn(int member) {
    member_ = member;
    // As loops, a phase goes round once for each item and once for each row.
    count_round(2);
  }

  void end_phase() {
    first_turn_ += members_.size();
    member_ = -1;
  }

  /// Returns the slot of a new shared array.
  int add_shared(const layout& elements, const char* label) {
    const auto bytes = static_cast<std::size_t>(elements.size() * elements.element_size);
    watched_view view;
    view.storage.resize(2 * bytes);
    view.argument.memory = view.storage.data();
    view.argument.view = elements;
    view.argument.label = label;
    view.argument.is_written = true;
    view.initialized = view.storage.data() + bytes;
    view.owner = views_.size();
    view.number = ++shared_count_;
    views_.push_back(std::move(view));
    return static_cast<int>(views_.size()) - 1;
  }

  /// Its description stays, since a value that was loaded from it may not have been used yet.
  void remove_shared(int slot) {
    watched_view& view = views_[static_cast<std::size_t>(slot)];
    view.storage = {};
    view.phase_history = {};
    --shared_count_;
  }

  /// For an access to an element that is initialized, or need not be.
  [[nodiscard]] moment now() const { return {true, member_ >= 0}; }

  /// Null if the place is outside its view.
  [[nodiscard]] std::byte* find(const watched_place& place) const {
    const host_argument& argument = argument_at(place);
    return argument.view.contains(place.indices) ? argument.memory + offset_of(place) : nullptr;
  }

  /// The place is inside its view.
  [[nodiscard]] bool is_initialized(const watched_place& place) const {
    return view_at(place).initialized[offset_of(place)] != std::byte{0};
  }

  /// Throws if the access is out of bounds, reads what was never written, or races.
  void check(const watched_place& place, access kind, std::size_t bytes, moment when) {
    const host_argument& argument = argument_at(place);
    if (!argument.view.contains(place.indices)) {
      fail_outside(name_of(place), argument.view, item_text(), verb(kind), place.indices,
                   is_shared(place) ? "Guard the access with k.when" : bounds_advice);
    }
    if (kind != reads && !argument.is_written) {
      fail(errc::trace_mismatch, {"item ", item_text(), " writes ", name_of(place),
                                  ", which the kernel did not when it was traced. ", trace_advice});
    }
    if (kind != writes && !when.was_initialized) {
      fail(errc::uninitialized_read,
           {"item ", item_text(), " reads index ", index_text(place.indices, argument.view.rank),
            " of ", name_of(place), ", which nothing has written. ",
            is_shared(place) ? "Store to it in an earlier phase"
                             : "Fill the buffer first, or make it without berth::uninitialized"});
    }
    check_races(place, kind, bytes, when.was_in_phase);
    if (kind == writes) {
      std::memset(view_at(place).initialized + offset_of(place), 1, bytes);
    }
  }

  [[nodiscard]] std::string item_text() const {
    std::string own = index_text(indices_, kernel_.rank);
    if (members_.rank == 0) return own;
    // Between phases all items do the same, and the first stands for them.
    return text({member_text(member_ < 0 ? 0 : member_), " of group ", own});
  }

  static constexpr const char* trace_advice =
      "A body of k.when or k.loop must not change C++ state outside it, and a kernel must not read "
      "mutable globals: use k.var, or an argument";

private:
  static constexpr int kind_bits = 3;

  /// An argument, or after those a shared array.
  struct watched_view {
    host_argument argument{};
    std::byte* initialized = nullptr;

    /// Different items may write different fields of one struct, so those are watched byte by byte.
    std::int64_t grains = 1;

    /// The first view with the same elements, which keeps the histories.
    std::size_t owner = 0;

    // For each element that may be written: the first to touch it, and the kinds of access. One is
    // among the launch's items or groups, the other among the items of a phase.
    list<std::uint64_t> history;
    list<std::uint64_t> phase_history;

    // Of a shared array. They are numbered among those that exist at the time.
    list<std::byte> storage;
    int number = 0;
  };

  static const char* verb(std::uint64_t kinds) {
    if ((kinds & writes) != 0) return "writes";
    return (kinds & reads) != 0 ? "reads" : "atomically updates";
  }

  [[nodiscard]] const watched_view& view_at(const watched_place& place) const {
    return views_[static_cast<std::size_t>(place.slot)];
  }

  [[nodiscard]] const host_argument& argument_at(const watched_place& place) const {
    return view_at(place).argument;
  }

  [[nodiscard]] bool is_shared(const watched_place& place) const {
    return to_bits(place.slot) >= arguments_.size();
  }

  [[nodiscard]] std::string member_text(std::int64_t member) const {
    return index_text(members_.indices_of(member), members_.rank);
  }

  [[nodiscard]] std::int64_t offset_of(const watched_place& place) const {
    return argument_at(place).view.offset_of(place.indices) + place.field_offset;
  }

  [[nodiscard]] std::string name_of(const watched_place& place) const {
    const char* const label = argument_at(place).label;
    const auto slot = static_cast<std::size_t>(place.slot);
    if (!is_shared(place)) return argument_text(kernel_.parameters[slot].position, label);
    return labelled(text({"shared array ", views_[slot].number}), label);
  }

  void check_races(const watched_place& place, access kind, std::size_t bytes, bool in_phase) {
    watched_view& owner = views_[view_at(place).owner];
    if (owner.history.empty() && !is_shared(place)) return;
    const layout& view = argument_at(place).view;
    const std::int64_t element = packed(view).offset_of(place.indices) / view.element_size;
    const bool is_struct = owner.grains > 1;
    const auto first =
        static_cast<std::size_t>(element * owner.grains + (is_struct ? place.field_offset : 0));
    if (in_phase && owner.phase_history.empty()) {
      owner.phase_history.resize(static_cast<std::size_t>(view.size() * owner.grains));
    }
    for (std::size_t grain = first; grain < first + (is_struct ? bytes : 1); ++grain) {
      if (!is_shared(place)) note(owner.history[grain], place, kind, false);
      if (in_phase) note(owner.phase_history[grain], place, kind, true);
    }
  }

  /// Adds the access to one element's history. Turns of earlier phases do not count.
  void note(std::uint64_t& past, const watched_place& place, access kind, bool in_phase) const {
    const std::int64_t earliest = in_phase ? first_turn_ : 0;
    const std::int64_t own = in_phase ? member_ : item_;
    if (past == 0 || past < to_bits(earliest) << kind_bits)
      past = to_bits(earliest + own) << kind_bits;
    const std::int64_t other = static_cast<std::int64_t>(past >> kind_bits) - earliest;
    const std::uint64_t kinds = past % (1 << kind_bits);
    past |= kind;
    if (other == own || (kind != writes && kinds == kind)) return;

    const bool is_group = members_.rank != 0 && !in_phase;
    fail(errc::race,
         {"item ", item_text(), " ", verb(kind), " index ",
          index_text(place.indices, argument_at(place).view.rank), " of ", name_of(place),
          is_group ? ", which group " : ", which item ",
          in_phase ? member_text(other) : index_text(range_.indices_of(other), range_.rank), " ",
          verb(kind == writes ? kinds : kinds & ~kind),
          in_phase   ? " in the same phase. Items"
          : is_group ? ". Groups"
                     : ". Items",
          " run in any order: ",
          in_phase ? "end the phase between the two" : "write to another buffer",
          ", or use atomics on both sides"});
  }

  const ir::function& kernel_;
  std::span<const host_argument> arguments_;
  list<watched_view> views_;
  int shared_count_ = 0;

  launch_range members_{};       ///< Of rank 0 in a kernel without groups.
  std::int64_t member_ = -1;     ///< Negative between phases.
  std::int64_t first_turn_ = 0;  ///< Of the current phase. Turns count through the whole launch.

  launch_range range_{};
  per_axis indices_{};
  std::int64_t item_ = 0;
  std::int64_t rounds_ = 0;
  bool prints_;
};

}  // namespace berth::detail

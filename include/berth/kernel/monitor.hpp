// Watches every access of a launch that runs in the checked lane.
#pragma once

#include <berth/core/layout.hpp>
#include <berth/ir/describe.hpp>
#include <berth/ir/function.hpp>

#include <cstdint>
#include <cstring>
#include <span>
#include <string>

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

  /// For each view, `initialized` has one byte for each byte of its memory, zero where nothing has
  /// been written yet.
  monitor(const ir::function& kernel, std::span<const host_argument> arguments,
          std::byte* const* initialized, bool prints)
      : kernel_(kernel),
        arguments_(arguments),
        initialized_(initialized),
        histories_(arguments.size()),
        history_of_(arguments.size()),
        prints_(prints) {
    for (std::size_t slot = 0; slot < arguments.size(); ++slot) {
      const std::size_t owner = history_of_[slot] =
          first_with_same_elements(arguments.data(), slot);
      if (!arguments[slot].is_written) continue;
      histories_[owner].resize(
          static_cast<std::size_t>(arguments[slot].view.size() * grains(owner)));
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

  [[nodiscard]] const host_argument* arguments() const { return arguments_.data(); }
  [[nodiscard]] bool prints() const { return prints_; }

  /// How often loops have gone round.
  [[nodiscard]] std::int64_t rounds() const { return rounds_; }
  void count_round() { ++rounds_; }

  void begin_item(std::int64_t item, const per_axis& indices) {
    item_ = item;
    indices_ = indices;
  }

  void set_range(const launch_range& range) { range_ = range; }

  /// Null if the place is outside its view.
  [[nodiscard]] std::byte* find(const watched_place& place) const {
    const host_argument& argument = argument_at(place);
    return argument.view.contains(place.indices) ? argument.memory + offset_of(place) : nullptr;
  }

  /// The place is inside its view.
  [[nodiscard]] bool is_initialized(const watched_place& place) const {
    return initialized_[place.slot][offset_of(place)] != std::byte{0};
  }

  /// Throws if the access is out of bounds, reads what was never written, or races.
  void check(const watched_place& place, access kind, std::size_t bytes, bool was_initialized) {
    const host_argument& argument = argument_at(place);
    if (find(place) == nullptr) {
      fail_outside(name_of(place), argument.view, item_text(), verb(kind), place.indices);
    }
    if (kind != reads && !argument.is_written) {
      fail(errc::trace_mismatch, {"item ", item_text(), " writes ", name_of(place),
                                  ", which the kernel did not when it was traced. ", trace_advice});
    }
    if (kind != writes && !was_initialized) {
      fail(errc::uninitialized_read,
           {"item ", item_text(), " reads index ", index_text(place.indices, argument.view.rank),
            " of ", name_of(place),
            ", which nothing has written. Fill the buffer first, or make it without "
            "berth::uninitialized"});
    }
    check_races(place, kind, bytes);
    if (kind == writes) {
      std::memset(initialized_[place.slot] + offset_of(place), 1, bytes);
    }
  }

  [[nodiscard]] std::string item_text() const { return index_text(indices_, kernel_.rank); }

  static constexpr const char* trace_advice =
      "A body of k.when or k.loop must not change C++ state outside it, and a kernel must not read "
      "mutable globals: use k.var, or an argument";

private:
  static constexpr int kind_bits = 3;

  static const char* verb(std::uint64_t kinds) {
    if ((kinds & writes) != 0) return "writes";
    return (kinds & reads) != 0 ? "reads" : "atomically updates";
  }

  [[nodiscard]] const host_argument& argument_at(const watched_place& place) const {
    return arguments_[static_cast<std::size_t>(place.slot)];
  }

  [[nodiscard]] std::int64_t offset_of(const watched_place& place) const {
    return argument_at(place).view.offset_of(place.indices) + place.field_offset;
  }

  [[nodiscard]] std::string name_of(const watched_place& place) const {
    return argument_text(kernel_.parameters[static_cast<std::size_t>(place.slot)].position,
                         argument_at(place).label);
  }

  /// Different items may write different fields of one struct, so those are watched byte by byte.
  [[nodiscard]] std::int64_t grains(std::size_t slot) const {
    const ir::parameter& parameter = kernel_.parameters[slot];
    return parameter.element_size / static_cast<std::int64_t>(size_of(parameter.type));
  }

  void check_races(const watched_place& place, access kind, std::size_t bytes) {
    const std::size_t owner = history_of_[static_cast<std::size_t>(place.slot)];
    if (histories_[owner].empty()) return;
    const layout& view = argument_at(place).view;
    const std::int64_t element = packed(view).offset_of(place.indices) / view.element_size;
    const bool is_struct = grains(owner) > 1;
    std::uint64_t* const history =
        histories_[owner].data() + element * grains(owner) + (is_struct ? place.field_offset : 0);
    for (std::size_t grain = 0; grain < (is_struct ? bytes : 1); ++grain) {
      std::uint64_t& past = history[grain];
      if (past == 0) past = to_bits(item_) << kind_bits;
      const auto first_item = static_cast<std::int64_t>(past >> kind_bits);
      const std::uint64_t kinds = past % (1 << kind_bits);
      if (first_item != item_ && (kind == writes || kinds != kind)) {
        fail(errc::race,
             {"item ", item_text(), " ", verb(kind), " index ",
              index_text(place.indices, view.rank), " of ", name_of(place), ", which item ",
              index_text(range_.indices_of(first_item), range_.rank), " ",
              verb(kind == writes ? kinds : kinds & ~kind),
              ". Items run in any order: write to another buffer, or use atomics on both sides"});
      }
      past |= kind;
    }
  }

  const ir::function& kernel_;
  std::span<const host_argument> arguments_;
  std::byte* const* initialized_;

  /// For each element of a written view: the first item to touch it, and the kinds of access.
  list<list<std::uint64_t>> histories_;
  list<std::size_t> history_of_;

  launch_range range_{};
  per_axis indices_{};
  std::int64_t item_ = 0;
  std::int64_t rounds_ = 0;
  bool prints_;
};

}  // namespace berth::detail

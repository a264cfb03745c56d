// Rewrites recorded steps into fewer with the same results: dead fills go, and launches fuse.
#pragma once

#include <berth/runtime/recording/group.hpp>
#include <berth/runtime/recording/step.hpp>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace berth::detail {

/// Whether every byte of `inner` that holds an element is in `outer`, which has no holes.
inline bool covers(const any_argument& outer, const any_argument& inner) {
  if (outer.memory != inner.memory || !is_contiguous(outer.view)) return false;
  const byte_span whole = bounds_of(outer.view);
  const byte_span part = bounds_of(inner.view);
  const auto used = static_cast<std::int64_t>(inner.memory->used_bytes);
  return whole.begin <= part.begin && (whole.end >= part.end || whole.end >= used);
}

/// Whether the step writes all of `filled`, and reads none of it first.
inline bool overwrites(const step& later, const any_argument& filled) {
  if (later.call) return false;
  bool is_covered = false;
  for (std::size_t slot = 0; slot < later.arguments.size(); ++slot) {
    const any_argument& argument = later.arguments[slot];
    if (!later.uses(slot) || !overlap(argument, filled)) continue;
    const bool is_launch = later.what == step::sort::launch;
    const bool writes_all = is_launch ? element_use_of(later, slot).is_overwritten &&
                                            follows_range(argument.view, later.range) &&
                                            later.range.size() == argument.view.size()
                                      : later.writes(slot);
    if (!writes_all) return false;
    is_covered |= covers(argument, filled);
  }
  return is_covered;
}

inline void drop_dead_fills(list<step>& steps) {
  address_map<const step*> next_use;
  for (std::size_t at = steps.size(); at-- > 0;) {
    step& each = steps[at];
    if (each.what == step::sort::fill) {
      const any_argument& filled = each.arguments[0];
      const step* const later = next_use[filled.memory->space];
      each.is_dropped = later == nullptr ? filled.memory->is_unmade() : overwrites(*later, filled);
    }
    for (std::size_t slot = 0; !each.is_dropped && slot < each.arguments.size(); ++slot) {
      if (each.uses(slot)) next_use[each.arguments[slot].memory->space] = &each;
    }
  }
}

class fuser {
public:
  list<step> run(list<step> steps) {
    placed_.reserve(steps.size());
    for (const step& each : steps) {
      count_uses(each);
    }
    for (step& each : steps) {
      if (!each.is_dropped) place(std::move(each));
    }
    for (launch_group& group : groups_) {
      close(group);
    }
    return std::move(placed_);
  }

private:
  struct history {
    std::size_t users = 0;
    const step* last_user = nullptr;
    std::size_t fill = 0;  ///< One past where its latest fill was placed, or 0.
  };

  void count_uses(const step& each) {
    for (std::size_t slot = 0; !each.is_dropped && slot < each.arguments.size(); ++slot) {
      if (!each.uses(slot)) continue;
      history& past = histories_[each.arguments[slot].memory];
      if (std::exchange(past.last_user, &each) != &each) ++past.users;
    }
  }

  launch_group& group_of(const device_state* device) {
    std::size_t& number = group_numbers_[device];
    if (number == 0) {
      groups_.push_back({});
      number = groups_.size();
    }
    return groups_[number - 1];
  }

  void place(step each) {
    if (each.what == step::sort::copy) close(group_of(each.arguments[0].memory->device));
    launch_group& group = group_of(each.device);
    if (launch_group::can_fuse(each)) {
      if (!group.accepts(each)) close(group);
      group.add(std::move(each));
      return;
    }
    // A new buffer's zeros go ahead of the group, and so do not end it.
    if (each.what != step::sort::fill || group.meets(each)) close(group);
    if (each.what == step::sort::fill)
      histories_[each.arguments[0].memory].fill = placed_.size() + 1;
    placed_.push_back(std::move(each));
  }

  void close(launch_group& group) {
    const auto ask = [this](const any_argument& view, std::size_t users) {
      return lifetime_of(view, users);
    };
    const auto tell = [this](const any_argument& view) {
      if (const std::size_t fill = histories_[view.memory].fill)
        placed_[fill - 1].is_dropped = true;
    };
    const std::size_t count = group.members().size();
    if (count > 0) placed_.push_back(count == 1 ? group.members()[0] : group.fused(ask, tell));
    group.clear();
  }

  /// A temporary needs no memory if nothing but a group, and one fill before it, uses it.
  launch_group::lifetime lifetime_of(const any_argument& view, std::size_t users) {
    const history past = histories_[view.memory];
    if (!view.memory->is_unmade() || past.users != users + (past.fill != 0 ? 1 : 0)) return {};
    if (past.fill == 0) return {true, 0};
    const step& fill = placed_[past.fill - 1];
    const any_argument& filled = fill.arguments[0];
    const bool fits = filled.view.element_size == view.view.element_size || filled.bits == 0;
    return {fits && fill.patches.empty() && !fill.host && covers(filled, view), filled.bits};
  }

  list<step> placed_;
  list<launch_group> groups_;
  address_map<std::size_t> group_numbers_;
  address_map<history> histories_;
};

inline list<step> simplified(list<step> steps) {
  drop_dead_fills(steps);
  return fuser{}.run(std::move(steps));
}

}  // namespace berth::detail

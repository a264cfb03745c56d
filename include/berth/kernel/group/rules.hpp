// The mistakes that a group kernel can make at compile time, each with its sentence.
#pragma once

#include <berth/kernel/rules.hpp>

namespace berth::detail::rules {

template <bool Holds>
struct takes_item {
  static_assert(Holds, "berth: the body of a phase takes its item as auto: [&](auto k) { ... }.");
};

template <bool Holds>
struct group_has_axis {
  static_assert(
      Holds,
      "berth: in a phase, k.index() needs a group of one axis, and k.index(berth::axis<N>) "
      "one of more than N. k.indices() gives them all.");
};

template <bool Holds>
struct stays_in_phase {
  static_assert(Holds,
                "berth: an item's value cannot leave its phase like this. Keep it in a g.per_item "
                "or a shared array, or combine the items' values with g.reduce.");
};

template <bool Holds>
struct same_for_group {
  static_assert(Holds,
                "berth: g.when and g.loop need values that are the same for the whole group. In a "
                "phase, use k.when and k.loop.");
};

template <bool Holds>
struct group_reduction {
  static_assert(Holds,
                "berth: g.reduce takes berth::sum, berth::min or berth::max, and then a single "
                "g.per_item variable or a body [&](auto k) { return value; }.");
};

template <bool Holds>
struct named_by_item {
  static_assert(Holds,
                "berth: a per-item value is reached through the item of a phase: as values[k], or "
                "as values(k, j) if it is an array.");
};

template <bool Holds>
struct owned_by_group {
  static_assert(Holds,
                "berth: shared arrays and per-item values cannot be copied. Capture them with [&], "
                "and pass them as auto&.");
};

template <bool Holds>
struct group_returns_nothing {
  static_assert(Holds,
                "berth: a group kernel returns nothing. Store each group's result with g.once, and "
                "reduce those in another launch.");
};

}  // namespace berth::detail::rules

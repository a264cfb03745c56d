// The grid that the application chooses for a source kernel, and the limits that it must keep.
#pragma once

#include <berth/core/error.hpp>
#include <berth/core/extent.hpp>
#include <berth/target/emitter/grid.hpp>

#include <cstddef>
#include <cstdint>

namespace berth::detail {

/// Of one kernel on one device.
struct source_limits {
  group_limits group{};
  per_dimension groups{};
  std::uint64_t shared_bytes = 0;  ///< What the kernel's own shared arrays leave.
};

struct source_grid {
  /// Dimension 0 is the last axis, along which neighbouring items lie.
  per_dimension groups{1, 1, 1};
  per_dimension group{1, 1, 1};
  int rank = 1;

  [[nodiscard]] bool empty() const { return groups[0] == 0 || groups[1] == 0 || groups[2] == 0; }

  /// A driver would refuse these only later, and name no limit.
  void check(const source_limits& limits) const {
    std::int64_t items = 1;
    for (int axis = 0; axis < rank; ++axis) {
      const std::size_t dimension = dimension_of(axis, rank);
      if (group[dimension] == 0)
        fail(errc::invalid_argument, {"its group is empty. Give it at least 1 along each axis"});
      if (group[dimension] > limits.group.sizes[dimension]) {
        fail(errc::unsupported,
             {"its group has ", group[dimension], " items along axis ", axis,
              ", but the device allows ", limits.group.sizes[dimension], ". Use a smaller group"});
      }
      if (groups[dimension] > limits.groups[dimension]) {
        fail(errc::unsupported,
             {"it has ", groups[dimension], " groups along axis ", axis, ", but the device allows ",
              limits.groups[dimension], ". Launch it in parts"});
      }
      items *= group[dimension];
    }
    if (items <= limits.group.items) return;
    fail(errc::unsupported,
         {"its group has ", items, " items, but the device runs at most ", limits.group.items,
          " in a group of this kernel. Use a smaller group"});
  }
};

template <int Rank>
source_grid grid_of(const extent<Rank>& groups, const extent<Rank>& group) {
  static_assert(Rank <= 3, "berth: a source kernel's grid has one to three axes.");
  source_grid grid;
  grid.rank = Rank;
  for (int axis = 0; axis < Rank && axis < 3; ++axis) {
    grid.groups[static_cast<std::size_t>(axis)] = groups[Rank - 1 - axis];
    grid.group[static_cast<std::size_t>(axis)] = group[Rank - 1 - axis];
  }
  return grid;
}

}  // namespace berth::detail

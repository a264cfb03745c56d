// How a launch range is laid over grids of groups that any device accepts.
#pragma once

#include <berth/core/extent.hpp>
#include <berth/core/reduction.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace berth::detail {

/// One number for each dimension of a grid. Dimension 0 is the fastest.
using per_dimension = std::array<std::int64_t, 3>;

/// The last axis goes along dimension 0. With four axes, the first two share dimension 2.
constexpr std::size_t dimension_of(int axis, int rank) {
  return static_cast<std::size_t>(rank - 1 - axis < 2 ? rank - 1 - axis : 2);
}

constexpr std::int64_t capped(std::int64_t number, std::int64_t limit) {
  return number < limit ? number : limit;
}

struct group_limits {
  std::int64_t items;  ///< In the whole group.
  per_dimension sizes;
};

/// The largest power of four, or else the limit, that covers `extent` with few items to spare.
constexpr std::int64_t snug_size(std::int64_t extent, std::int64_t limit) {
  std::int64_t size = 1;
  while (size < limit) {
    const std::int64_t larger = capped(4 * size, limit);
    const std::int64_t spare = larger - 1 - (extent - 1) % larger;
    if (spare > extent / 8 + 1) break;
    size = larger;
  }
  return size;
}

/// Some drivers compile a kernel again for each shape of group. So there are few, and the extent of
/// the first axis has no say.
constexpr per_dimension group_for(const launch_range& range, const group_limits& limits) {
  per_dimension group{1, 1, 1};
  std::int64_t room = limits.items;
  const int slowest = range.rank == max_rank ? 2 : 0;
  for (int axis = range.rank - 1; axis >= slowest; --axis) {
    const std::size_t dimension = dimension_of(axis, range.rank);
    const std::int64_t most = capped(room, limits.sizes[dimension]);
    const std::int64_t extent = range.extents[static_cast<std::size_t>(axis)];
    group[dimension] = axis == 0 ? most : snug_size(extent, most);
    room /= group[dimension];
  }
  return group;
}

/// Cuts a range that has items into boxes, each of which fits one grid.
class grid_walker {
public:
  // Drivers count a grid's items in 32 bits, and GPUs its higher dimensions in 16.
  static constexpr std::int64_t most_items = highest<std::int32_t>;
  static constexpr std::int64_t most_side_groups = 65535;

  /// `group` is what one group covers, which is 1 in dimension 2 of a range with four axes.
  constexpr grid_walker(const launch_range& range, const per_dimension& group,
                        std::int64_t most_groups)
      : range_(range), group_(group), piece_(range) {
    per_dimension room{most_groups, most_side_groups, most_side_groups};
    for (int axis = range.rank - 1; axis >= 0; --axis) {
      const auto a = static_cast<std::size_t>(axis);
      const std::size_t dimension = dimension_of(axis, range.rank);
      const std::int64_t wanted = divide_up(range.extents[a], group[dimension]);
      const std::int64_t groups = capped(wanted, capped(room[dimension], most_groups));
      steps_[a] = capped(range.extents[a], groups * group[dimension]);
      room[dimension] /= groups;
      most_groups /= groups;
    }
    piece_.extents = steps_;
  }

  [[nodiscard]] constexpr bool done() const { return done_; }
  [[nodiscard]] constexpr const launch_range& piece() const { return piece_; }

  /// How many groups cover the piece.
  [[nodiscard]] constexpr per_dimension groups() const {
    per_dimension counts{1, 1, 1};
    for (int axis = 0; axis < piece_.rank; ++axis) {
      const std::size_t dimension = dimension_of(axis, piece_.rank);
      counts[dimension] *=
          divide_up(piece_.extents[static_cast<std::size_t>(axis)], group_[dimension]);
    }
    return counts;
  }

  constexpr void advance() {
    for (auto a = static_cast<std::size_t>(range_.rank); a-- > 0;) {
      const std::int64_t covered = piece_.origin[a] - range_.origin[a] + piece_.extents[a];
      const std::int64_t next = covered == range_.extents[a] ? 0 : covered;
      piece_.origin[a] = range_.origin[a] + next;
      piece_.extents[a] = capped(range_.extents[a] - next, steps_[a]);
      if (next != 0) return;
    }
    done_ = true;
  }

private:
  launch_range range_;
  per_dimension group_;
  launch_range piece_;
  per_axis steps_{};
  bool done_ = false;
};

}  // namespace berth::detail

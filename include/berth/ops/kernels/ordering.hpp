// The order in which the kernels along an axis combine elements. docs/ops.md states it.
//
// A row kernel has a group for each row of a contiguous matrix. A column kernel sees
// (outer, axis, inner) with any strides, and has an item for each column. Where the identity is an
// argument, one trace serves every element type.
#pragma once

#include <berth/kernel/cast.hpp>
#include <berth/kernel/groups.hpp>
#include <berth/ops/plan.hpp>

#include <bit>
#include <cstdint>

namespace berth::detail {

template <reduction Op>
inline constexpr auto combining = [] {
  if constexpr (Op == reduction::sum) {
    return berth::sum;
  } else {
    return extremum<operation_of(Op)>{};
  }
}();

template <reduction Op>
struct exactly {
  BERTH_DETAIL_INLINE auto operator()(const auto& a, const auto& b) const {
    return apply<operation_of(Op)>(a, b);
  }
};

/// Combines `term(j)` for each j from `begin` up to `end`, among a group's items.
///
/// In a group of fewer than 64, an item has several accumulators, which take turns by rotating. The
/// tree that folds them gives the same from wherever the rotation stops.
template <reduction Op, class Combine = exactly<Op>, class Group>
BERTH_DETAIL_THROUGH auto along_row(const Group& g, const auto& identity, const auto& begin,
                                    const auto& end, const auto& term) {
  constexpr int owned = strand_count / Group::size();
  return g.reduce(combining<Op>, [&](auto k) BERTH_DETAIL_THROUGH {
    auto own = k.array(constant<owned>, identity);
    k.loop_together(begin, end, [&](auto j) BERTH_DETAIL_THROUGH {
      const auto next = term(j);
      const auto combined = Combine{}(own[0].get(), next);
#pragma GCC unroll 8
      for (int place = 1; place < owned; ++place) {
        own[place - 1] = own[place];
      }
      own[owned - 1] = combined;
    });
#pragma GCC unroll 8
    for (int place = owned - 1; place > 0; --place) {
      // This visits each level of the tree in turn, from the leaves.
      const int half = static_cast<int>(std::bit_floor(static_cast<unsigned>(place)));
      own[place - half] = Combine{}(own[place - half].get(), own[place].get());
    }
    return own[0].get();
  });
}

/// One item combines `strand(j)` for j < `count` as a group would, and needs no array for it.
/// `first` and those a multiple of `Step` further on are one branch of that tree.
template <reduction Op, int Step = 1>
BERTH_DETAIL_THROUGH auto fold_strands(const auto& k, const auto& identity, const auto& count,
                                       const auto& strand, const auto& first) {
  if constexpr (Step == strand_count) {
    return strand(first);
  } else {
    auto both = k.var(identity);
    const auto branches =
        cast<std::int64_t>(first < count) + cast<std::int64_t>(first + Step < count);
    k.loop(0, branches, [&](auto side) BERTH_DETAIL_THROUGH {
      const auto branch =
          fold_strands<Op, 2 * Step>(k, identity, count, strand, first + side * Step);
      both = apply<operation_of(Op)>(both, branch);
    });
    return both.get();
  }
}

/// Combines `term(j)` for `first` and each j that is a multiple of 64 further on, below `end`.
template <reduction Op>
BERTH_DETAIL_THROUGH auto along_strand(const auto& k, const auto& identity, const auto& first,
                                       const auto& end, const auto& term) {
  auto own = k.var(identity);
  k.loop(0, (end - first + (strand_count - 1)) / strand_count,
         [&](auto round) BERTH_DETAIL_THROUGH {
           const auto next = term(first + round * strand_count);
           own = apply<operation_of(Op)>(own, next);
         });
  return own.get();
}

/// A level of a tree has one element for each `span` of the `length` that the axis has.
BERTH_DETAIL_INLINE auto end_of_block(const auto& block, std::int64_t block_size,
                                      const auto& length, const auto& span) {
  return (berth::min)((block + 1) * block_size, (length + span - 1) / span);
}

}  // namespace berth::detail

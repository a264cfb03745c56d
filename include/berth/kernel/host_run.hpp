// Runs a kernel over part of its range on the host, with any host set of values.
#pragma once

#include <berth/kernel/accumulate.hpp>
#include <berth/kernel/signature.hpp>
#include <berth/kernel/simd/lanes.hpp>

#include <cstdint>
#include <tuple>
#include <utility>

namespace berth::detail {

/// Visits the items from `begin` to `end` of one row. `state` has the indices of `begin`.
template <class Set, int Rank, bool Aligned, class Visit>
BERTH_DETAIL_THROUGH inline void walk_row(typename Set::context& state, std::int64_t begin,
                                          std::int64_t end, const Visit& visit) {
  std::int64_t& column = state.indices[Rank - 1];
  const std::int64_t gap = compute<binary::subtract>(column, begin);
  if constexpr (Set::width == 1) {
#pragma GCC unroll 2
    for (std::int64_t item = begin; item < end; ++item) {
      column = compute<binary::add>(item, gap);
      visit(item);
    }
  } else {
    constexpr std::int64_t width = Set::width;
    // In a reduction, an item's lane decides its accumulator, so a row may start in any lane.
    std::int64_t item = Aligned ? begin & -width : begin;
    do {
      if (!Aligned || item >= begin) {
        // With the column as the one counter, a short body has no second one to step.
        const std::int64_t whole = (end - item) & -width;
        column = compute<binary::add>(item, gap);
        const std::int64_t last_column = compute<binary::add>(column, whole);
        for (; column != last_column; column = compute<binary::add>(column, width)) {
          state.active = {expanded<bool>(true), true};
          visit(compute<binary::subtract>(column, gap));
        }
        item += whole;
        if (__builtin_expect(item == end, true)) return;
      }
      const auto left = static_cast<std::int32_t>(end - item < width ? end - item : width);
      state.active = {compare_lane_numbers<binary::less>(left), false};
      if (Aligned && item < begin) {
        const auto skipped = static_cast<std::int32_t>(begin - item);
        state.active.mask =
            both(state.active.mask, compare_lane_numbers<binary::less_equal, true>(skipped));
      }
      column = compute<binary::add>(item, gap);
      visit(item);
      item += left;
    } while (Aligned && item < end);
  }
}

template <class Set, int Rank, bool Aligned, class Visit>
BERTH_DETAIL_THROUGH inline void walk(typename Set::context& state, std::int64_t begin,
                                      std::int64_t end, const Visit& visit) {
  if constexpr (Rank == 1) {
    state.indices[0] = static_cast<std::int64_t>(state.words[0]) + begin;
    walk_row<Set, Rank, Aligned>(state, begin, end, visit);
  } else {
    launch_range range{Rank, {}, {}};
    std::memcpy(range.origin.data(), state.words, Rank * sizeof(std::int64_t));
    std::memcpy(range.extents.data(), state.words + Rank, Rank * sizeof(std::int64_t));
    per_axis next = begin == 0 ? range.origin : range.indices_of(begin);
    while (begin < end) {
      // Copied whole, they would be loaded as vectors, which waits for all of the last row's
      // stores.
#pragma GCC unroll 4
      for (std::size_t axis = 0; axis < Rank; ++axis) {
        state.indices[axis] = next[axis];
      }
      // A loop of its own lets the compiler work out what the outer indices give once a plane.
      const std::int64_t last_row = range.origin[Rank - 2] + range.extents[Rank - 2];
      std::int64_t in_row = range.origin[Rank - 1] + range.extents[Rank - 1] - next[Rank - 1];
      do {
        const std::int64_t row_end = in_row < end - begin ? begin + in_row : end;
        walk_row<Set, Rank, Aligned>(state, begin, row_end, visit);
        begin = row_end;
        in_row = range.extents[Rank - 1];
        state.indices[Rank - 1] = range.origin[Rank - 1];
      } while (begin < end && ++state.indices[Rank - 2] < last_row);
      next[Rank - 1] = range.origin[Rank - 1];
      next[Rank - 2] = range.origin[Rank - 2];
#pragma GCC unroll 2
      for (std::size_t outward = 3; outward <= Rank; ++outward) {
        const std::size_t axis = Rank - outward;
        if (++next[axis] < range.origin[axis] + range.extents[axis]) break;
        next[axis] = range.origin[axis];
      }
    }
  }
}

template <class Signature, class Set, std::size_t... I, class Before>
BERTH_DETAIL_THROUGH inline void reduce_blocks(typename Set::context& state, std::int64_t begin,
                                               std::int64_t end, std::index_sequence<I...>,
                                               const Before& before) {
  using ops = typename Signature::reduced_by;
  std::tuple<block_accumulator<Set, ops::ops[I], result_type<Signature, Set, I>>...> accumulators;
  const address destinations[] = {
      state.words[Signature::first_destination + I * words_for(Signature::destination)]...};
  while (begin < end) {
    const std::int64_t block_end = end - begin > block_items ? begin + block_items : end;
    (std::get<I>(accumulators).reset(state), ...);
    // With one lambda more around the body, g++ would leave the views and the mask in memory.
    Signature::template with_arguments<Set>(
        state, [&](const auto&... arguments) BERTH_DETAIL_THROUGH {
          const auto visit = [&](std::int64_t number) BERTH_DETAIL_THROUGH {
            before(number);
            // If it were const, g++ would pass an element through memory, ten times as slowly.
            auto returned =
                typename Signature::body{}(item<Set, Signature::rank>{state}, arguments...);
            (std::get<I>(accumulators).add(state, number, result_at<I>(returned)), ...);
          };
          walk<Set, Signature::rank, true>(state, begin, block_end, visit);
        });
    (std::get<I>(accumulators).fold_into(destinations[I], begin / block_items), ...);
    begin = block_end;
  }
}

/// `before` is called with the number of each item, or of the first of those that run together.
template <class Signature, class Set, class Before>
BERTH_DETAIL_THROUGH inline void run_items(typename Set::context& state, std::int64_t begin,
                                           std::int64_t end, const Before& before) {
  if constexpr (constexpr std::size_t results = Signature::reduced_by::count; results > 0) {
    reduce_blocks<Signature, Set>(state, begin, end, std::make_index_sequence<results>{}, before);
  } else {
    Signature::template with_arguments<Set>(
        state, [&](const auto&... arguments) BERTH_DETAIL_THROUGH {
          const auto visit = [&](std::int64_t number) BERTH_DETAIL_THROUGH {
            before(number);
            return typename Signature::body{}(item<Set, Signature::rank>{state}, arguments...);
          };
          walk<Set, Signature::rank, false>(state, begin, end, visit);
        });
  }
}

template <class Signature, class Set>
[[gnu::noinline]] BERTH_DETAIL_FLATTEN void run_packed(const std::uint64_t* words,
                                                       std::int64_t begin, std::int64_t end) {
  typename Set::context state{};
  state.words = words;
  run_items<Signature, Set>(state, begin, end, [](std::int64_t) {});
}

/// The `run` of native code.
template <class Signature, class Set>
void run_native(const host_argument* arguments, const launch_range& range, std::int64_t begin,
                std::int64_t end) {
  std::uint64_t words[Signature::words];
  Signature::pack(words, arguments, range);
  run_packed<Signature, Set>(words, begin, end);
}

}  // namespace berth::detail

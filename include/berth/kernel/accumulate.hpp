// Steps 1 and 2 of the reduction tree on the host: one block's accumulators, and their fold.
#pragma once

#include <berth/core/reduction.hpp>
#include <berth/kernel/one_lane.hpp>
#include <berth/kernel/primitives.hpp>

#include <cstdint>
#include <cstring>

namespace berth::detail {

/// Whether `other` should take the place of `held` in an argmin or argmax. Of equal values the
/// earlier wins, and the identity's index of -1 counts as the latest.
template <reduction Op, class Held, class HeldIndex, class Other, class OtherIndex>
BERTH_DETAIL_INLINE auto displaces(const Held& held, const HeldIndex& held_index,
                                   const Other& other, const OtherIndex& other_index) {
  using bits = unsigned_of_size<sizeof(type_of<Held>)>;
  const auto best = apply<operation_of(Op)>(held, other);
  const auto is_best = [&best](const auto& candidate) BERTH_DETAIL_THROUGH {
    return (bit_cast<bits>(candidate) == bit_cast<bits>(best)) | (candidate != candidate);
  };
  const auto is_earlier =
      bit_cast<std::uint64_t>(other_index) < bit_cast<std::uint64_t>(held_index);
  return is_best(other) & (is_earlier | !is_best(held));
}

template <class Set, reduction Op, class T>
class block_accumulator {
public:
  using context = typename Set::context;

  BERTH_DETAIL_INLINE void reset(const context& state) {
    values_ = Set::template declare<T, groups>(state, identity_of<T>(Op));
    if constexpr (keeps_index(Op)) {
      indices_ = Set::template declare<std::int64_t, groups>(state, std::int64_t{-1});
    }
  }

  /// `item` is that of lane 0, and a multiple of the set's width.
  template <class Result>
  BERTH_DETAIL_INLINE void add(const context& state, std::int64_t item, const Result& result) {
    const std::uint64_t group = to_bits(item) / Set::width % groups;
    const auto other = lift<T, Set>({}, result);
    const varying<T> held{Set::template load<T>(state, &values_.held[group])};
    if constexpr (keeps_index(Op)) {
      const varying<std::int64_t> held_index{
          Set::template load<std::int64_t>(state, &indices_.held[group])};
      const value<Set, std::int64_t, spread::contiguous> index{{item}};
      const auto winner = select(displaces<Op>(held, held_index, other, index), index, held_index);
      Set::template store<std::int64_t>(state, &indices_.held[group], winner.raw);
    }
    Set::template store<T>(state, &values_.held[group], combine<operation_of(Op)>(held, other).raw);
  }

  /// Writes the block's result into its element of an array.
  [[gnu::noinline]] void fold_into(address results, std::int64_t block) const {
    const address destination =
        results + scaled(block, keeps_index(Op) ? sizeof(located<T>) : sizeof(T));
    // A lane may be wider than its type, which is then its low end.
    constexpr std::size_t lane_size = sizeof values_ / block_accumulators;
    const auto* const lanes = reinterpret_cast<const std::byte*>(&values_);
    T values[block_accumulators];
    for (std::size_t j = 0; j < block_accumulators; ++j) {
      values[j] = read_scalar<T>(lanes + j * lane_size);
    }
    if constexpr (keeps_index(Op)) {
      fold_located(values, destination);
    } else {
#pragma GCC unroll 6
      for (int level = 5; level >= 0; --level) {
        for (int j = 0; j < 1 << level; ++j) {
          values[j] = compute<operation_of(Op)>(values[j], values[j + (1 << level)]);
        }
      }
      store_to(destination, values[0]);
    }
  }

private:
  static constexpr int groups = block_accumulators / Set::width;

  template <class U>
  using varying = value<Set, U, spread::varying>;

  // The winner does not depend on the order of comparisons.
  void fold_located(const T* values, address destination) const {
    using number = value<one_lane<true>, T, spread::uniform>;
    using position = value<one_lane<true>, std::int64_t, spread::uniform>;
    std::int64_t indices[block_accumulators];
    std::memcpy(indices, &indices_, sizeof indices);
    int best = 0;
    for (int j = 1; j < block_accumulators; ++j) {
      const auto wins = displaces<Op>(number{values[best]}, position{indices[best]},
                                      number{values[j]}, position{indices[j]});
      if (wins.raw) best = j;
    }
    store_to(destination, values[best]);
    store_to(destination + located_index_offset, indices[best]);
  }

  typename Set::template cells<T, groups> values_;
  typename Set::template cells<std::int64_t, keeps_index(Op) ? groups : 1> indices_;
};

}  // namespace berth::detail

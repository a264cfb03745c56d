// Runs an unchanged kernel on one shard, where it sees global indices and global extents.
#pragma once

#include <berth/kernel/signature.hpp>

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

namespace berth::detail {

/// Where a launch's shards lie, as scalars after the kernel's own arguments: the number of rows,
/// then each sharded argument's first stored row and its period, then in a reduction the origin.
template <int Words>
struct frame_parameter {
  static constexpr int slots = Words;
  static constexpr ir::parameter description = scalar_parameter<std::int64_t>::description;

  template <class Set>
  struct words {
    using word = value<Set, std::int64_t, spread::uniform>;

    BERTH_DETAIL_INLINE word operator[](int at) const { return word{held[at]}; }

    typename word::raw_type held[Words];
  };

  /// All are read here, before the first item. After any store they would have to be read again.
  template <class Set>
  BERTH_DETAIL_INLINE static words<Set> bind(typename Set::context& state, int slot) {
    return bind_each<Set>(state, slot, std::make_integer_sequence<int, Words>{});
  }

  template <class Set, int... At>
  BERTH_DETAIL_INLINE static words<Set> bind_each(typename Set::context& state, int slot,
                                                  std::integer_sequence<int, At...>) {
    return {{Set::template scalar<std::int64_t>(state, slot + At)...}};
  }
};

/// It has the members of the accessor `Local`, which it stands in front of.
template <class Local, int Axis>
class global_view {
public:
  using value_type = typename Local::value_type;
  using size_type = typename Local::size_type;
  static constexpr int rank = Local::rank;

  /// `period` is 0 unless the buffer is periodic.
  BERTH_DETAIL_INLINE global_view(const Local& local, const size_type& rows, const size_type& first,
                                  const size_type& period)
      : local_(local), rows_(rows), first_(first), period_(period) {}

  template <operand_or_number Index>
  BERTH_DETAIL_INLINE auto operator[](const Index& index) const {
    return (*this)(index);
  }

  template <operand_or_number... Indices>
  BERTH_DETAIL_INLINE auto operator()(const Indices&... indices) const {
    return at(std::index_sequence_for<Indices...>{}, indices...);
  }

  /// Past its halo, which no launch reaches, a shard ends only where the buffer does.
  template <operand_or_number Fallback, operand_or_number... Indices>
    requires Scalar<value_type>
  BERTH_DETAIL_INLINE auto load_or(const Fallback& fallback, const Indices&... indices) const {
    return at_or(fallback, std::index_sequence_for<Indices...>{}, indices...);
  }

  BERTH_DETAIL_INLINE size_type extent(int axis) const {
    return axis == Axis ? rows_ : local_.extent(axis);
  }

  BERTH_DETAIL_INLINE size_type size() const {
    return product(std::make_integer_sequence<int, rank>{});
  }

private:
  template <std::size_t At, class Index>
  BERTH_DETAIL_INLINE decltype(auto) stored(const Index& index) const {
    if constexpr (At != Axis) {
      return index;
    } else {
      const auto row = lift_index<typename size_type::value_set>(first_.anchor(), index) - first_;
      if constexpr (decltype(row)::spreading == spread::contiguous) {
        return row;
      } else {
        // With no branch, the compiler can take this out of the loop over a row's items.
        const auto is_before = row >> 63;
        const auto is_after = (local_.extent(Axis) - 1 - row) >> 63;
        return row + (period_ & is_before) - (period_ & is_after);
      }
    }
  }

  template <std::size_t... At, class... Indices>
  BERTH_DETAIL_INLINE auto at(std::index_sequence<At...>, const Indices&... indices) const {
    return local_(stored<At>(indices)...);
  }

  template <class Fallback, std::size_t... At, class... Indices>
  BERTH_DETAIL_INLINE auto at_or(const Fallback& fallback, std::index_sequence<At...>,
                                 const Indices&... indices) const {
    return local_.load_or(fallback, stored<At>(indices)...);
  }

  template <int... Axes>
  BERTH_DETAIL_INLINE size_type product(std::integer_sequence<int, Axes...>) const {
    return (... * extent(Axes));
  }

  Local local_;
  size_type rows_;
  size_type first_;
  size_type period_;
};

/// The body that a shard runs. After `Body`'s own arguments come the frame, and a view for each of
/// the `Results` that it returns, where each item leaves its value.
template <class Body, int Axis, std::size_t Results, bool... IsSharded>
struct on_shard {
  static constexpr std::size_t own_count = sizeof...(IsSharded);

  /// Where the words of the argument at `position` are, or past the last, those of the origin.
  static consteval int word_of(std::size_t position) {
    constexpr bool is_sharded[] = {IsSharded...};
    int word = 1;
    for (std::size_t before = 0; before < position; ++before) {
      word += is_sharded[before] ? 2 : 0;
    }
    return word;
  }

  template <class Item, class... Arguments>
  BERTH_DETAIL_THROUGH void operator()(Item k, const Arguments&... arguments) const {
    run(k, std::tuple<const Arguments&...>{arguments...}, std::make_index_sequence<own_count>{},
        std::make_index_sequence<Results>{});
  }

private:
  template <class Item, class All, std::size_t... Own, std::size_t... Result>
  BERTH_DETAIL_THROUGH static void run(Item k, const All& all, std::index_sequence<Own...>,
                                       std::index_sequence<Result...>) {
    const auto& frame = std::get<own_count>(all);
    if constexpr (Results == 0) {
      Body{}(k, global<IsSharded, word_of(Own)>(std::get<Own>(all), frame)...);
    } else {
      auto returned = Body{}(k, global<IsSharded, word_of(Own)>(std::get<Own>(all), frame)...);
      (keep(k, frame, std::get<own_count + 1 + Result>(all), result_at<Result>(returned),
            std::make_integer_sequence<int, Item::rank>{}),
       ...);
    }
  }

  template <bool Wraps, int Word, class Argument, class Frame>
  BERTH_DETAIL_INLINE static decltype(auto) global(const Argument& argument, const Frame& frame) {
    if constexpr (Wraps) {
      using wrapped = const global_view<Argument, Axis>;
      return wrapped{argument, frame[0], frame[Word], frame[Word + 1]};
    } else {
      return argument;
    }
  }

  template <class Item, class Frame, class Values, class Result, int... Axes>
  BERTH_DETAIL_INLINE static void keep(Item k, const Frame& frame, const Values& values,
                                       const Result& result, std::integer_sequence<int, Axes...>) {
    constexpr int origin = word_of(own_count);
    values((k.index(axis<Axes>) - frame[origin + Axes])...) = result;
  }
};

}  // namespace berth::detail

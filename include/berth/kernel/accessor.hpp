// A buffer or a view as a kernel sees it.
#pragma once

#include <berth/kernel/element.hpp>
#include <berth/kernel/fields.hpp>
#include <berth/kernel/operators.hpp>

#include <cstdint>
#include <type_traits>
#include <utility>

namespace berth::detail {

template <class Set, class T, int Rank, class View>
class accessor {
public:
  using value_type = canonical_t<T>;
  using context = typename Set::context;
  using size_type = value<Set, std::int64_t, spread::uniform>;
  static constexpr int rank = Rank;

  BERTH_DETAIL_INLINE accessor(context& state, const View& view) : state_(&state), view_(view) {}

  template <operand_or_number Index>
  BERTH_DETAIL_INLINE auto operator[](const Index& index) const {
    return (*this)(index);
  }

  template <operand_or_number... Indices>
  BERTH_DETAIL_INLINE auto operator()(const Indices&... indices) const {
    enforce(rules::index_per_axis<sizeof...(Indices) == Rank>{});
    constexpr spread spreading = spread_of_all<spread_of<Indices>...>;
    auto place = Set::locate(*state_, view_, lift_index<Set>(anchor(), indices).raw...);
    if constexpr (Scalar<value_type>) {
      return element<Set, T, spreading, decltype(place)>{*state_, place};
    } else {
      using source = element_source<Set, spreading, decltype(place), std::is_const_v<T>>;
      return aggregate<source, value_type>{source{state_, place}, 0};
    }
  }

  /// The element, or `fallback` where an index is outside the view.
  template <operand_or_number Fallback, operand_or_number... Indices>
    requires Scalar<value_type>
  BERTH_DETAIL_INLINE auto load_or(const Fallback& fallback, const Indices&... indices) const {
    enforce(rules::index_per_axis<sizeof...(Indices) == Rank>{});
    constexpr spread spreading = spread_of_all<spread_of<Fallback>, spread_of<Indices>...>;
    return value<Set, value_type, spreading>{Set::template load_or<value_type>(
        *state_, view_, lift<value_type, Set>(anchor(), fallback).raw,
        lift_index<Set>(anchor(), indices).raw...)};
  }

  BERTH_DETAIL_INLINE size_type extent(int axis) const {
    return size_type{Set::extent(*state_, view_, axis)};
  }

  BERTH_DETAIL_INLINE size_type size() const {
    return product(std::make_integer_sequence<int, Rank>{});
  }

private:
  BERTH_DETAIL_INLINE typename Set::anchor anchor() const { return Set::anchor_of(*state_); }

  template <int... Axes>
  BERTH_DETAIL_INLINE size_type product(std::integer_sequence<int, Axes...>) const {
    return (... * extent(Axes));
  }

  context* state_;
  View view_;
};

}  // namespace berth::detail

// A group kernel's first parameter, `g`: the group's indices, what it owns, and its phases.
#pragma once

#include <berth/kernel/group/member.hpp>
#include <berth/kernel/group/shape.hpp>
#include <berth/kernel/group/storage.hpp>
#include <berth/kernel/kernel.hpp>
#include <berth/kernel/reduction_names.hpp>

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

namespace berth::detail {

/// Outside a phase, every value is the same for the whole group. `Rank` is that of the launch.
template <class Set, class Shape, int Rank>
class group_context {
  using item_type = member<Set, Shape>;

  template <class T>
  using uniform = value<Set, T, spread::uniform>;

public:
  BERTH_DETAIL_INLINE explicit group_context(cooperation<Set, Shape>& team) : team_(&team) {}

  /// The number of its items.
  static constexpr std::int64_t size() { return Shape::size(); }
  static constexpr std::int64_t extent(int axis) { return Shape::extent(axis); }

  BERTH_DETAIL_INLINE auto index() const {
    enforce(rules::launch_has_axis<Rank == 1>{});
    return index(axis<0>);
  }

  /// The group's index in the launch's range.
  template <int Axis>
  BERTH_DETAIL_INLINE auto index(axis_t<Axis>) const {
    enforce(rules::launch_has_axis<(Axis >= 0 && Axis < Rank)>{});
    return uniform<std::int64_t>{Set::template index<Axis, false>(team_->state())};
  }

  BERTH_DETAIL_INLINE auto indices() const {
    return indices_along(std::make_integer_sequence<int, Rank>{});
  }

  /// `label` shows in the reference's errors. It is not copied: give a string literal.
  template <class T, int... Sizes>
  BERTH_DETAIL_INLINE auto shared(array_of_t<T, Sizes...>, const char* label = nullptr) const {
    return shared_array<Set, Shape, array_of_t<T, Sizes...>>{*team_, label};
  }

  /// A variable for each item, which a phase reaches as `values[k]`.
  template <operand_or_number X>
  BERTH_DETAIL_INLINE item_values<Set, Shape, type_of<X>, 0> per_item(const X& initial) const {
    return {*team_, common(initial).raw};
  }

  /// An array for each item, which a phase reaches as `values(k, j)`.
  template <integer Integer, Integer Length, operand_or_number X>
  BERTH_DETAIL_INLINE auto per_item(std::integral_constant<Integer, Length>,
                                    const X& initial) const {
    static_assert(Length >= 1 && Length <= 256,
                  "berth: a per-item array has 1 to 256 elements. Keep more in a buffer.");
    return item_values<Set, Shape, type_of<X>, static_cast<int>(Length)>{*team_,
                                                                         common(initial).raw};
  }

  template <operand_or_number X>
  BERTH_DETAIL_INLINE group_variable<Set, Shape, type_of<X>> var(const X& initial) const {
    return {*team_, common(initial).raw};
  }

  /// Calls `body(k)` for each item, in any order. What follows sees all that they stored.
  template <class Body>
  BERTH_DETAIL_THROUGH void phase(Body body) const {
    if constexpr (std::is_invocable_v<Body&, item_type>) {
      enforce(rules::stays_in_phase<std::is_void_v<std::invoke_result_t<Body&, item_type>>>{});
      team_->phase([&](const auto& row, const auto& column, int turn) BERTH_DETAIL_THROUGH {
        using column_type = typename item_type::column_type;
        body(item_type{team_->state(), uniform<std::int64_t>{row}, column_type{column}, turn});
      });
    } else {
      enforce(rules::takes_item<never<Body>>{});
    }
  }

  /// A phase in which only the first item takes part.
  template <class Body>
  BERTH_DETAIL_THROUGH void once(Body body) const {
    if constexpr (std::is_invocable_v<Body&, item_type>) {
      enforce(rules::stays_in_phase<std::is_void_v<std::invoke_result_t<Body&, item_type>>>{});
      phase([&](const item_type& k) BERTH_DETAIL_THROUGH {
        k.when(k.number() == 0, [&]() BERTH_DETAIL_THROUGH { body(k); });
      });
    } else {
      enforce(rules::takes_item<never<Body>>{});
    }
  }

  /// Combines the items' values by `berth::sum`, `berth::min` or `berth::max`, in a fixed order.
  template <class Op, class T, int Length>
  BERTH_DETAIL_INLINE uniform<T> reduce(const Op&,
                                        const item_values<Set, Shape, T, Length>& values) const {
    if constexpr (Length != 0 || !requires { requires !keeps_index(reduction_named(Op{})); }) {
      enforce(rules::group_reduction<never<Op>>{});
      return common(T{});
    } else if constexpr (!is_defined<T>(operation_of(reduction_named(Op{})))) {
      enforce(rules::has_operation<never<Op>, T>{});
      return common(T{});
    } else {
      return uniform<T>{team_->template reduce<reduction_named(Op{}), T>(values.cells_)};
    }
  }

  /// A phase whose body returns a value for each item, and the reduction of those.
  template <class Op, class Body>
  BERTH_DETAIL_THROUGH auto reduce(const Op& op, Body&& body) const
    requires(!requires { typename std::remove_cvref_t<Body>::value_type; })
  {
    if constexpr (requires(item_type k) {
                    requires operand_or_number<std::remove_cvref_t<decltype(body(k))>>;
                  }) {
      using type = type_of<std::remove_cvref_t<std::invoke_result_t<Body&, item_type>>>;
      const auto values = per_item(type{});
      phase([&](const item_type& k) BERTH_DETAIL_THROUGH { values[k] = body(k); });
      return reduce(op, values);
    } else {
      enforce(rules::group_reduction<never<Body>>{});
      return common(0);
    }
  }

  // As those of an item, but the whole group takes one way, so their bodies may hold phases.

  template <operand_or_number Condition, class Then, class Otherwise = no_body>
  BERTH_DETAIL_THROUGH void when(const Condition& condition, Then then,
                                 Otherwise otherwise = {}) const {
    enforce(rules::same_for_group<spread_of<Condition> == spread::uniform>{});
    whole().when(condition, then, otherwise);
  }

  template <operand_or_number Begin, operand_or_number End, class Body>
  BERTH_DETAIL_THROUGH void loop(const Begin& begin, const End& end, Body body) const {
    enforce(rules::same_for_group<spread_of_all<spread_of<Begin>, spread_of<End>> ==
                                  spread::uniform>{});
    whole().loop(begin, end, body);
  }

  template <class Condition, class Body>
  BERTH_DETAIL_THROUGH void loop_while(Condition condition, Body body) const {
    whole().loop_while(condition, body);
  }

private:
  BERTH_DETAIL_INLINE item<Set, Rank> whole() const { return item<Set, Rank>{team_->state()}; }

  template <class X>
  BERTH_DETAIL_INLINE uniform<type_of<X>> common(const X& x) const {
    const auto anchor = Set::anchor_of(team_->state());
    if constexpr (spread_of<X> == spread::uniform) {
      return lift<type_of<X>, Set>(anchor, x);
    } else {
      enforce(rules::stays_in_phase<never<X>>{});
      return lift<type_of<X>, Set>(anchor, type_of<X>{});
    }
  }

  template <int... Axes>
  BERTH_DETAIL_INLINE auto indices_along(std::integer_sequence<int, Axes...>) const {
    return std::tuple<decltype(index(axis<Axes>))...>{index(axis<Axes>)...};
  }

  cooperation<Set, Shape>* team_;
};

/// The body of a group kernel as the runtime sees it: each item of the launch is one group.
template <class Body, class Shape>
struct grouped {
  template <class Set, int Rank, class... Arguments>
    requires std::is_invocable_v<Body, group_context<Set, Shape, Rank>, const Arguments&...>
  BERTH_DETAIL_THROUGH void operator()(item<Set, Rank> whole, const Arguments&... arguments) {
    using context = group_context<Set, Shape, Rank>;
    enforce(rules::group_returns_nothing<
            std::is_void_v<std::invoke_result_t<Body, context, const Arguments&...>>>{});
    typename cooperation<Set, Shape>::room room;
    cooperation<Set, Shape> team{*whole.state_, room};
    body(context{team}, arguments...);
    team.finish();
  }

  [[no_unique_address]] Body body;
};

}  // namespace berth::detail

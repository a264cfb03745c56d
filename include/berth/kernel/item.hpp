// A kernel's first parameter, `k`: the item's indices, control flow, variables and atomics.
#pragma once

#include <berth/core/extent.hpp>
#include <berth/ir/function.hpp>
#include <berth/kernel/value.hpp>
#include <berth/kernel/variable.hpp>

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

namespace berth::detail {

template <class Set, int Rank>
class item {
public:
  using context = typename Set::context;
  static constexpr int rank = Rank;

  BERTH_DETAIL_INLINE explicit item(context& state) : state_(&state) {}

  BERTH_DETAIL_INLINE auto index() const {
    enforce(rules::launch_has_axis<Rank == 1>{});
    return index(axis<0>);
  }

  template <int Axis>
  BERTH_DETAIL_INLINE auto index(axis_t<Axis>) const {
    enforce(rules::launch_has_axis<(Axis >= 0 && Axis < Rank)>{});
    constexpr bool last = Axis == Rank - 1;
    using result = value<Set, std::int64_t, last ? spread::contiguous : spread::uniform>;
    return result{Set::template index<Axis, last>(*state_)};
  }

  /// For `auto [row, col] = k.indices();`.
  BERTH_DETAIL_INLINE auto indices() const {
    return indices_along(std::make_integer_sequence<int, Rank>{});
  }

  template <operand_or_number X>
  BERTH_DETAIL_INLINE variable<Set, type_of<X>> var(const X& initial) const {
    return {*state_, lift<type_of<X>, Set>(anchor(), initial).raw};
  }

  /// `k.array(berth::constant<4>, 0.f)` is four floats of this item's own.
  template <integer Integer, Integer Length, operand_or_number X>
  BERTH_DETAIL_INLINE auto array(std::integral_constant<Integer, Length>, const X& initial) const {
    static_assert(Length >= 1 && Length <= 256,
                  "berth: a private array has 1 to 256 elements. Keep more in a buffer.");
    using result = private_array<Set, type_of<X>, static_cast<int>(Length)>;
    return result{*state_, lift<type_of<X>, Set>(anchor(), initial).raw};
  }

  template <operand_or_number Condition, class Then, class Otherwise = no_body>
  BERTH_DETAIL_THROUGH void when(const Condition& condition, Then then,
                                 Otherwise otherwise = {}) const {
    Set::when(*state_, lift_condition<Set>(anchor(), condition).raw, then, otherwise);
  }

  /// Calls `body` with each int64 from `begin` up to, but not including, `end`.
  template <operand_or_number Begin, operand_or_number End, class Body>
  BERTH_DETAIL_THROUGH void loop(const Begin& begin, const End& end, Body body) const {
    auto first = lift_index<Set>(anchor(), begin);
    using counter = decltype(first);
    const auto round = [&](const typename counter::raw_type& raw) BERTH_DETAIL_THROUGH {
      if constexpr (std::is_invocable_v<Body&, counter>) {
        body(counter{raw});
      } else {
        enforce(rules::takes_counter<never<Body>>{});
      }
    };
    Set::loop(*state_, first.raw, lift_index<Set>(anchor(), end).raw, round);
  }

  template <class Condition, class Body>
  BERTH_DETAIL_THROUGH void loop_while(Condition condition, Body body) const {
    if constexpr (operand_or_number<Condition>) {
      enforce(rules::condition_is_lambda<never<Condition>>{});
    } else {
      const auto goes_on = [&]() BERTH_DETAIL_THROUGH {
        return lift_condition<Set>(anchor(), condition()).raw;
      };
      Set::loop_while(*state_, goes_on, body);
    }
  }

  // Each atomic returns the old value. They order nothing but themselves.

  template <operand Target, operand_or_number X>
  BERTH_DETAIL_INLINE auto atomic_add(const Target& target, const X& x) const {
    return update<atomic::add>(target, x, x);
  }

  template <operand Target, operand_or_number X>
  BERTH_DETAIL_INLINE auto atomic_min(const Target& target, const X& x) const {
    return update<atomic::minimum>(target, x, x);
  }

  template <operand Target, operand_or_number X>
  BERTH_DETAIL_INLINE auto atomic_max(const Target& target, const X& x) const {
    return update<atomic::maximum>(target, x, x);
  }

  template <operand Target, operand_or_number X>
  BERTH_DETAIL_INLINE auto atomic_exchange(const Target& target, const X& x) const {
    return update<atomic::exchange>(target, x, x);
  }

  /// Stores `desired` if the element has the bits of `expected`.
  template <operand Target, operand_or_number Expected, operand_or_number Desired>
  BERTH_DETAIL_INLINE auto atomic_compare_exchange(const Target& target, const Expected& expected,
                                                   const Desired& desired) const {
    return update<atomic::compare_exchange>(target, desired, expected);
  }

  /// Writes a line to standard output, with a value in place of each "{}".
  template <operand_or_number... X>
  BERTH_DETAIL_INLINE void print(const char* format, const X&... values) const {
    static_assert(sizeof...(X) <= ir::max_operands, "berth: k.print takes at most 8 values.");
    (enforce(rules::has_operation<!storage_only<type_of<X>>, type_of<X>>{}), ...);
    Set::template print<type_of<X>...>(*state_, format,
                                       lift<type_of<X>, Set>(anchor(), values).raw...);
  }

private:
  template <class, class>
  friend struct grouped;

  template <class, class, class, int>
  friend class item_values;

  BERTH_DETAIL_INLINE typename Set::anchor anchor() const { return Set::anchor_of(*state_); }

  template <int... Axes>
  BERTH_DETAIL_INLINE auto indices_along(std::integer_sequence<int, Axes...>) const {
    return std::tuple<decltype(index(axis<Axes>))...>{index(axis<Axes>)...};
  }

  template <atomic Op, class Target, class X, class Expected>
  BERTH_DETAIL_INLINE auto update(const Target& target, const X& x,
                                  const Expected& expected) const {
    using type = type_of<Target>;
    if constexpr (requires { requires Target::in_buffer && sizeof(type) >= 4; }) {
      const auto operand = lift<type, Set>(anchor(), x);
      const auto compared = lift<type, Set>(anchor(), expected);
      return value<Set, type, spread::varying>{Set::template update<Op, type>(
          *state_, target.place_to_write(), operand.raw, compared.raw)};
    } else {
      enforce(rules::atomic_target<never<Target>>{});
      return target.get();
    }
  }

  context* state_;
};

}  // namespace berth::detail

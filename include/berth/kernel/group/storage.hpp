// What a group owns: shared arrays, a value for each item, and variables of its own.
#pragma once

#include <berth/kernel/element.hpp>
#include <berth/kernel/group/member.hpp>
#include <berth/kernel/group/rules.hpp>

#include <cstdint>
#include <type_traits>

namespace berth::detail {

/// `Array` is an `array_of_t`. Its elements have no values until a phase stores them.
template <class Set, class Shape, class Array>
class shared_array {
public:
  using value_type = typename Array::value_type;
  static constexpr int rank = Array::rank;

  BERTH_DETAIL_INLINE shared_array(cooperation<Set, Shape>& team, const char* label)
      : state_(&team.state()), cells_(team, label) {}

  shared_array(const shared_array& other) : state_(other.state_), cells_(other.cells_) {
    enforce(rules::owned_by_group<never<Array>>{});
  }

  shared_array& operator=(const shared_array&) = delete;
  ~shared_array() = default;

  template <operand_or_number Index>
  BERTH_DETAIL_INLINE auto operator[](const Index& index) const {
    return (*this)(index);
  }

  template <operand_or_number... Indices>
  BERTH_DETAIL_INLINE auto operator()(const Indices&... indices) const {
    enforce(rules::index_per_axis<sizeof...(Indices) == rank>{});
    constexpr spread spreading = spread_of_all<spread_of<Indices>...>;
    auto place = cells_.locate(*state_, lift_index<Set>(Set::anchor_of(*state_), indices).raw...);
    return element<Set, value_type, spreading, decltype(place)>{*state_, place};
  }

  static constexpr std::int64_t size() { return Array::size(); }
  static constexpr std::int64_t extent(int axis) { return Array::extent(axis); }

private:
  typename Set::context* state_;
  typename cooperation<Set, Shape>::template shared_cells<Array> cells_;
};

/// A variable for each item, or an array if `Length` is not 0, that lasts from phase to phase.
template <class Set, class Shape, class T, int Length>
class item_values {
public:
  using value_type = T;

  template <class Raw>
  BERTH_DETAIL_INLINE item_values(cooperation<Set, Shape>& team, const Raw& initial)
      : cells_(team, initial) {}

  item_values(const item_values& other) : cells_(other.cells_) {
    enforce(rules::owned_by_group<never<T>>{});
  }

  item_values& operator=(const item_values&) = delete;
  ~item_values() = default;

  template <class Member>
  BERTH_DETAIL_INLINE auto operator[](const Member& k) const {
    return (*this)(k);
  }

  template <class Member, operand_or_number... Index>
  BERTH_DETAIL_INLINE auto operator()(const Member& k, const Index&... index) const {
    constexpr bool is_item = std::is_same_v<Member, member<Set, Shape>>;
    if constexpr (is_item && sizeof...(Index) == (Length == 0 ? 0 : 1)) {
      typename Set::context& state = *k.state_;
      auto place = Set::template cell<T, Length>(
          state, cells_.of(k.turn_), lift_index<Set>(Set::anchor_of(state), index).raw...);
      return element<Set, T, spread::varying, decltype(place), false>{state, place};
    } else {
      enforce(rules::named_by_item<never<Member>>{});
      return anything{};
    }
  }

private:
  template <class, class, int>
  friend class group_context;

  /// Takes an assignment, so that a mistake is reported once.
  struct anything : value<Set, T, spread::uniform> {
    anything() : value<Set, T, spread::uniform>(typename anything::raw_type{}) {}

    template <class X>
    void operator=(const X&) {}
  };

  // An array with a varying index stays in memory, and so would a pointer to the state beside it.
  mutable typename cooperation<Set, Shape>::template item_cells<T, Length> cells_;
};

/// One for the whole group. Phases may read it, and only the code between them may assign to it.
template <class Set, class Shape, class T>
class group_variable : public operand_base {
public:
  using value_set = Set;
  using value_type = T;
  static constexpr spread spreading = spread::uniform;

  template <class Raw>
  BERTH_DETAIL_INLINE group_variable(cooperation<Set, Shape>& team, const Raw& initial)
      : team_(&team), cells_(single::template declare<T, 0>(team.state(), initial)) {}

  /// Makes a new variable that starts with the other's value.
  BERTH_DETAIL_INLINE group_variable(const group_variable& other)
      : group_variable(*other.team_, other.get().raw) {}
  ~group_variable() = default;

  BERTH_DETAIL_INLINE void operator=(const group_variable& other) { *this = other.get(); }

  template <operand_or_number X>
  BERTH_DETAIL_INLINE void operator=(const X& x) {
    if constexpr (spread_of<X> == spread::uniform) {
      team_->before_assignment();
      single::template store<T>(team_->state(), place(), lift<T, Set>(anchor(), x).raw);
    } else {
      enforce(rules::stays_in_phase<never<X>>{});
    }
  }

  template <class X>
  void operator=(const X&) const {
    enforce(rules::mutable_variable<never<X>>{});
  }

  BERTH_DETAIL_INLINE value<Set, T, spreading> get() const {
    return value<Set, T, spreading>{single::template load<T>(team_->state(), place())};
  }

  BERTH_DETAIL_INLINE typename Set::anchor anchor() const { return Set::anchor_of(team_->state()); }

private:
  using single = typename cooperation<Set, Shape>::single;

  BERTH_DETAIL_INLINE auto place() const {
    return single::template cell<T, 0>(team_->state(), cells_);
  }

  cooperation<Set, Shape>* team_;
  mutable typename single::template cells<T, 0> cells_;
};

}  // namespace berth::detail

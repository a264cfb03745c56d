// The parameter of a phase, `k`: one item of a group.
#pragma once

#include <berth/kernel/group/rules.hpp>
#include <berth/kernel/item.hpp>
#include <berth/kernel/primitives.hpp>

#include <cstdint>
#include <tuple>

namespace berth::detail {

/// How one set of values runs one group. Each specialization has:
///   single                   the set that holds a value which is the same for all items
///   room                     what it is made from, besides the state
///   shared_cells<Array>      made from (cooperation, label), with locate(state, indices...)
///   item_cells<T, Length>    made from (cooperation, initial), with of(turn)
///   phase(visit)             calls visit(row, column, turn) for the items that run together
///   reduce<Op, T>(cells)     folds one value of each item
///   state(), before_assignment() and finish()
template <class Set, class Shape>
class cooperation;

/// All that an item of a plain kernel has, but its indices count within the group.
template <class Set, class Shape>
class member : public item<Set, Shape::rank> {
public:
  using row_type = value<Set, std::int64_t, spread::uniform>;
  using column_type = value<Set, std::int64_t, spread::contiguous>;

  BERTH_DETAIL_INLINE member(typename Set::context& state, const row_type& row,
                             const column_type& column, int turn)
      : item<Set, Shape::rank>(state), row_(row), column_(column), turn_(turn) {}

  BERTH_DETAIL_INLINE auto index() const {
    enforce(rules::group_has_axis<Shape::rank == 1>{});
    return column_;
  }

  template <int Axis>
  BERTH_DETAIL_INLINE auto index(axis_t<Axis>) const {
    enforce(rules::group_has_axis<(Axis >= 0 && Axis < Shape::rank)>{});
    if constexpr (Axis == Shape::rank - 1) {
      return column_;
    } else {
      return row_;
    }
  }

  BERTH_DETAIL_INLINE auto indices() const {
    if constexpr (Shape::rank == 1) {
      return std::tuple<column_type>{column_};
    } else {
      return std::tuple<row_type, column_type>{row_, column_};
    }
  }

  /// Its place among the group's items, in row-major order from 0.
  BERTH_DETAIL_INLINE column_type number() const {
    if constexpr (Shape::rank == 1) {
      return column_;
    } else {
      return row_ * Shape::columns + column_;
    }
  }

  /// The group's items go through the counters from `begin` up to `end` together. This one calls
  /// `body` with `begin + number()`, and with every counter a whole number of groups further on.
  template <operand_or_number Begin, operand_or_number End, class Body>
  BERTH_DETAIL_THROUGH void loop_together(const Begin& begin, const End& end, Body body) const {
    const auto first = lift_index<Set>(row_.anchor(), begin);
    const auto last = lift_index<Set>(row_.anchor(), end);
    const auto own = first + number();
    if constexpr (std::is_invocable_v<Body&, decltype(own)>) {
      // The whole rounds need no mask, so the body is there twice.
      const auto rounds = (max)(last - first, 0) / Shape::size();
      this->loop(0, rounds,
                 [&](auto round) BERTH_DETAIL_THROUGH { body(own + round * Shape::size()); });
      const auto rest = own + rounds * Shape::size();
      this->when(rest < last, [&]() BERTH_DETAIL_THROUGH { body(rest); });
    } else {
      enforce(rules::takes_counter<never<Body>>{});
    }
  }

private:
  template <class, class, class, int>
  friend class item_values;

  row_type row_;
  column_type column_;
  int turn_;  ///< Which of the per-item cells are its own.
};

}  // namespace berth::detail

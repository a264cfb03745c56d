// Runs a group one item at a time, and tells the monitor whose turn it is.
#pragma once

#include <berth/ir/groups.hpp>
#include <berth/kernel/checked_lane.hpp>
#include <berth/kernel/group/member.hpp>

#include <cstdint>

namespace berth::detail {

template <class Shape>
class cooperation<checked_lane, Shape> {
public:
  using single = checked_lane;

  struct room {};

  cooperation(checked_lane::context& state, room&) : state_(&state) {
    state.watching->begin_group({Shape::rank, Shape::rows, Shape::columns});
  }

  [[nodiscard]] checked_lane::context& state() const { return *state_; }

  // The trace has come first, and has refused what these would.
  void before_assignment() const {}
  void finish() const {}

  /// The monitor watches it as one more view.
  template <class Array>
  class shared_cells {
  public:
    shared_cells(const cooperation& team, const char* label)
        : watching_(team.state().watching), slot_(watching_->add_shared(elements, label)) {}

    shared_cells(const shared_cells&) = default;
    shared_cells& operator=(const shared_cells&) = delete;
    ~shared_cells() { watching_->remove_shared(slot_); }

    template <class... Indices>
    [[nodiscard]] watched_place locate(const checked_lane::context& state,
                                       Indices... indices) const {
      return checked_lane::locate(state, slot_, indices...);
    }

  private:
    static constexpr layout elements{Array::rank,
                                     sizeof(typename Array::value_type),
                                     0,
                                     {Array::extent(0), Array::columns},
                                     {Array::rank == 2 ? Array::columns : 1, 1}};

    monitor* watching_;
    int slot_;
  };

  template <class T, int Length>
  struct item_cells {
    item_cells(const cooperation& team, T initial) {
      for (checked_lane::cells<T, Length>& own : all) {
        own = checked_lane::declare<T, Length>(team.state(), initial);
      }
    }

    checked_lane::cells<T, Length>& of(int turn) { return all[turn]; }

    checked_lane::cells<T, Length> all[Shape::size()];
  };

  template <class Visit>
  void phase(const Visit& visit) const {
    monitor& watching = *state_->watching;
    for (int turn = 0; turn < items; ++turn) {
      watching.begin_turn(turn);
      visit(std::int64_t{turn / Shape::columns}, std::int64_t{turn % Shape::columns}, turn);
    }
    watching.end_phase();
  }

  template <reduction Op, class T>
  [[nodiscard]] T reduce(item_cells<T, 0> parts) const {
    for (auto distance = static_cast<int>(first_fold(items)); distance > 0; distance /= 2) {
      for (int j = 0; j < distance && j + distance < items; ++j) {
        T& part = parts.of(j).held[0];
        part = compute<operation_of(Op)>(part, parts.of(j + distance).held[0]);
      }
    }
    state_->watching->count_round(2 * items);
    return parts.of(0).held[0];
  }

private:
  static constexpr int items = Shape::size();

  checked_lane::context* state_;
};

}  // namespace berth::detail

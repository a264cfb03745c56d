// Runs a group on one core: each phase is a loop over its items, in SIMD lanes.
#pragma once

#include <berth/ir/groups.hpp>
#include <berth/kernel/group/member.hpp>
#include <berth/kernel/kernel.hpp>
#include <berth/kernel/simd/lanes.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

namespace berth::detail {
inline namespace BERTH_DETAIL_ISA {

/// Elements of a shared array, which no other thread touches.
template <class Place>
struct shared_place {
  Place place;
};

template <class T, std::size_t... N>
BERTH_DETAIL_INLINE register_of<T> load_column_part(const stepped_place& place, std::size_t part,
                                                    std::index_sequence<N...>) {
  return register_of<T>{
      to_lane(load_from<T>(address_of(place, static_cast<int>(part * sizeof...(N) + N))))...};
}

/// Reading down a tile is common and its step is a constant, so it is worth the code in place.
template <class T, std::size_t... Parts>
BERTH_DETAIL_INLINE pack<T> load_column(const stepped_place& place, std::index_sequence<Parts...>) {
  constexpr auto numbers = std::make_index_sequence<lanes_in_register<lane_of<T>>>{};
  return {{load_column_part<T>(place, Parts, numbers)...}};
}

template <bool Exact>
struct group_lanes : lanes<Exact> {
  using context = typename lanes<Exact>::context;

  /// The lanes are within a group, so the launch's range is walked one group at a time.
  static constexpr int width = 1;

  using lanes<Exact>::load;
  using lanes<Exact>::store;
  using lanes<Exact>::update;

  template <class T, class Place>
  BERTH_DETAIL_INLINE static auto load(const context& state, const shared_place<Place>& at) {
    if constexpr (std::is_same_v<Place, stepped_place>) {
      if (!is_run<T>(at.place) && state.active.is_full) {
        return load_column<T>(at.place, parts_of<lane_of<T>>{});
      }
    }
    return lanes<Exact>::template load<T>(state, at.place);
  }

  template <class T, class Place, class Raw>
  BERTH_DETAIL_INLINE static void store(const context& state, const shared_place<Place>& at,
                                        const Raw& a) {
    lanes<Exact>::template store<T>(state, at.place, a);
  }

  template <atomic Op, class T, class Place, class A, class B>
  BERTH_DETAIL_INLINE static pack<T> update(const context& state, const shared_place<Place>& at,
                                            const A& operand, const B& expected) {
    lane_array<T> results{expanded<T>(operand)};
    const lane_array<T> compared{expanded<T>(expected)};
    const Place place = spilled(at.place);
    for (lane_bits active = state.active.bits(); active != 0;) {
      const int lane = take_lane(active);
      const T old = load_from<T>(address_of(place, lane));
      store_to(address_of(place, lane), updated<Op>(old, results[lane], compared[lane]));
      results.set(lane, old);
    }
    return results.packed();
  }

  /// Most guards in a phase are for the edges of the data, and elsewhere need no masks.
  template <class Condition, class Then, class Otherwise>
  BERTH_DETAIL_THROUGH static void when(context& state, const Condition& condition, Then& then,
                                        Otherwise& otherwise) {
    if constexpr (all_uniform<Condition>) {
      lanes<Exact>::when(state, condition, then, otherwise);
    } else {
      const bool stays_full = state.active.is_full && bits_of(condition) == all_lanes;
      const auto guarded = [&]() BERTH_DETAIL_THROUGH {
        state.active.is_full = stays_full;
        then();
      };
      lanes<Exact>::when(state, condition, guarded, otherwise);
    }
  }
};

template <class Body, class Shape, bool Exact>
struct native_set_of<grouped<Body, Shape>, Exact> {
  using type = group_lanes<Exact>;
};

}  // namespace BERTH_DETAIL_ISA

template <bool Exact, class Shape>
class cooperation<group_lanes<Exact>, Shape> {
  using set = group_lanes<Exact>;
  using context = typename set::context;

  /// A turn is the items of one row that run together.
  static constexpr int whole_turns = Shape::columns / lane_count;
  static constexpr int left_over = Shape::columns % lane_count;
  static constexpr int turns_in_row = whole_turns + (left_over != 0 ? 1 : 0);

public:
  using single = one_lane<Exact>;

  /// For the shared arrays. Their addresses escape, so whatever lay in one object with them, such
  /// as a pointer to the lanes' mask, could not stay in registers.
  struct room {
    alignas(shared_alignment) std::byte bytes[most_group_bytes];
  };

  BERTH_DETAIL_INLINE cooperation(context& state, room& own) : state_(&state) {
    std::byte* first = own.bytes;
    // A store loads first, and g++ would warn of that load although nothing uses it.
    asm("" : "+r"(first));
    free_ = reinterpret_cast<address>(first);
    activate_all();
  }

  [[nodiscard]] BERTH_DETAIL_INLINE context& state() const { return *state_; }

  // The trace has come first, and has refused what these would.
  BERTH_DETAIL_INLINE void before_assignment() const {}
  BERTH_DETAIL_INLINE void finish() const {}

  /// The trace has made sure that there is room.
  template <class Array>
  class shared_cells {
  public:
    BERTH_DETAIL_INLINE shared_cells(cooperation& team, const char*)
        : team_(&team), first_(team.free_) {
      team.free_ += room_for(to_bits(Array::size()) * sizeof(type));
    }

    shared_cells(const shared_cells&) = default;
    shared_cells& operator=(const shared_cells&) = delete;
    BERTH_DETAIL_INLINE ~shared_cells() { team_->free_ = first_; }

    template <class... Indices>
    BERTH_DETAIL_INLINE auto locate(const context& state, const Indices&... indices) const {
      const std::uint64_t words[] = {first_, to_bits(Array::extent(0)), Array::columns};
      auto place = set::locate(state, host_view<type, Array::rank, false>{words}, indices...);
      return shared_place<decltype(place)>{place};
    }

  private:
    using type = typename Array::value_type;

    cooperation* team_;
    address first_;
  };

  template <class T, int Length>
  struct item_cells {
    using cells = typename set::template cells<T, Length>;

    BERTH_DETAIL_INLINE item_cells(const cooperation& team, T initial) {
      for (cells& own : all) {
        own = set::template declare<T, Length>(team.state(), initial);
      }
    }

    BERTH_DETAIL_INLINE cells& of(int turn) { return all[turn]; }

    cells all[Shape::rows * turns_in_row];
  };

  template <class Visit>
  BERTH_DETAIL_THROUGH void phase(const Visit& visit) const {
    for (int row = 0; row < Shape::rows; ++row) {
      // A phase's body is often long, and there is nothing to gain from copies of it.
#pragma GCC unroll 1
      for (int turn = 0; turn < whole_turns; ++turn) {
        activate_all();
        visit(std::int64_t{row}, ramp{std::int64_t{turn} * lane_count}, row * turns_in_row + turn);
      }
      if constexpr (left_over != 0) {
        state_->active = {compare_lane_numbers<binary::less>(left_over), false};
        visit(std::int64_t{row}, ramp{Shape::columns - left_over},
              row * turns_in_row + whole_turns);
      }
    }
    activate_all();
  }

  /// The identity changes no bit of a result, so it stands in for the items that a tree lacks.
  template <reduction Op, class T>
  [[nodiscard]] BERTH_DETAIL_INLINE T reduce(const item_cells<T, 0>& cells) const {
    constexpr binary combine = operation_of(Op);
    constexpr int packs = static_cast<int>(divide_up(first_fold(2 * Shape::size()), lane_count));
    constexpr std::size_t row_bytes = Shape::columns * sizeof(lane_of<T>);
    pack<T> parts[packs];
    for (pack<T>& part : parts) {
      part = expanded<T>(identity_of<T>(Op));
    }
    for (std::size_t row = 0; row < Shape::rows; ++row) {
      std::memcpy(reinterpret_cast<std::byte*>(parts) + row * row_bytes,
                  cells.all + row * turns_in_row, row_bytes);
    }
    for (int distance = packs / 2; distance > 0; distance /= 2) {
      for (int j = 0; j < distance; ++j) {
        parts[j] = on_packs<combine, T, Exact>(parts[j], parts[j + distance]);
      }
    }
    lane_array<T> last{parts[0]};
    for (int distance = lane_count / 2; distance > 0; distance /= 2) {
      for (int j = 0; j < distance; ++j) {
        last.set(j, compute<combine>(last[j], last[j + distance]));
      }
    }
    return last[0];
  }

private:
  BERTH_DETAIL_INLINE void activate_all() const { state_->active = {expanded<bool>(true), true}; }

  context* state_;
  address free_;
};

}  // namespace berth::detail

// Loads, stores and atomics of packs. A lane that is switched off touches no memory.
#pragma once

#include <berth/kernel/host_memory.hpp>
#include <berth/kernel/simd/arithmetic.hpp>
#include <berth/kernel/simd/pack.hpp>

#include <cstdint>
#include <cstring>

namespace berth::detail {
inline namespace BERTH_DETAIL_ISA {

/// The lanes that are switched on. After inlining, the compiler knows `is_full` at each use.
struct activity {
  lane_mask mask;
  bool is_full;

  [[nodiscard]] BERTH_DETAIL_INLINE lane_bits bits() const {
    return is_full ? all_lanes : bits_of(mask);
  }
};

// Where the lanes' elements are. If all lanes have one, it is a plain `address`.

/// Lane n is at `base + first + n * step`. The step is a constant to the compiler in most kernels.
struct stepped_place {
  std::byte* base;
  address first;
  std::int64_t step;
};

/// Lane n is at `base + offsets[n]`.
struct scattered_place {
  address base;
  pack<std::int64_t> offsets;
};

BERTH_DETAIL_INLINE address address_of(address uniform, int) {
  return uniform;
}

BERTH_DETAIL_INLINE address address_of(const stepped_place& place, int lane) {
  return reinterpret_cast<address>(place.base) + place.first + scaled(lane, place.step);
}

BERTH_DETAIL_INLINE address address_of(const scattered_place& place, int lane) {
  constexpr std::int64_t size = sizeof(std::int64_t);
  return place.base + read_scalar<std::uint64_t>(
                          reinterpret_cast<const std::byte*>(&place.offsets) + lane * size);
}

template <class Place>
BERTH_DETAIL_INLINE std::byte* start_of(const Place& run) {
  if constexpr (std::is_same_v<Place, stepped_place>) {
    return run.base + static_cast<std::ptrdiff_t>(run.first);
  } else {
    return static_cast<std::byte*>(pointer_to(address_of(run, 0)));
  }
}

// Moves a place by `index` steps of `step` bytes.

BERTH_DETAIL_INLINE void advance(address& place, std::int64_t index, std::int64_t step) {
  place += scaled(index, step);
}

BERTH_DETAIL_INLINE void advance(stepped_place& place, std::int64_t index, std::int64_t step) {
  advance(place.first, index, step);
}

BERTH_DETAIL_INLINE void advance(stepped_place& place, ramp index, std::int64_t step) {
  advance(place.first, index.first, step);
  place.step += step;
}

template <class Index>
BERTH_DETAIL_INLINE void advance(scattered_place& place, const Index& index, std::int64_t step) {
  using word = std::int64_t;
  if constexpr (std::is_same_v<Index, word>) {
    advance(place.base, index, step);
  } else {
    const auto bytes =
        on_packs<binary::multiply, word>(expanded<word>(index), expanded<word>(step));
    place.offsets = on_packs<binary::add, word>(place.offsets, bytes);
  }
}

BERTH_DETAIL_INLINE bool are_all_inside(std::int64_t index, std::int64_t extent) {
  return to_bits(index) < to_bits(extent);
}

BERTH_DETAIL_INLINE bool are_all_inside(ramp index, std::int64_t extent) {
  return index.first >= 0 && index.first <= extent - lane_count;
}

template <class Index>
BERTH_DETAIL_INLINE lane_mask lanes_inside(const Index& index, std::int64_t extent) {
  using word = std::uint64_t;
  if constexpr (std::is_same_v<Index, std::int64_t>) {
    return expanded<bool>(are_all_inside(index, extent));
  } else {
    return on_packs<binary::less, word>(as_lanes<word>(expanded<std::int64_t>(index)),
                                        expanded<word>(to_bits(extent)));
  }
}

template <class T>
using memory_lane = std::conditional_t<integer<T> || real<T>, T, unsigned_of_size<sizeof(T)>>;

/// The elements of one register, as they lie in memory.
template <class T>
using memory_register = vector<memory_lane<T>, sizeof(T) * lanes_in_register<lane_of<T>>>;

template <class T>
BERTH_DETAIL_INLINE register_of<T> load_register(const std::byte* at, std::size_t part) {
  memory_register<T> stored;
  std::memcpy(&stored, at + part * sizeof stored, sizeof stored);
  const auto loaded = __builtin_convertvector(stored, register_of<T>);
  if constexpr (std::is_same_v<T, bool>) {
    return loaded != 0;
  } else {
    return loaded;
  }
}

template <class T>
BERTH_DETAIL_INLINE void store_register(std::byte* at, std::size_t part, register_of<T> a) {
  if constexpr (std::is_same_v<T, bool>) a &= 1;
  const auto stored = __builtin_convertvector(a, memory_register<T>);
  std::memcpy(at + part * sizeof stored, &stored, sizeof stored);
}

template <class T, std::size_t... Parts>
BERTH_DETAIL_INLINE pack<T> load_run(const std::byte* at, std::index_sequence<Parts...>) {
  return {{load_register<T>(at, Parts)...}};
}

template <class T, std::size_t... Parts>
BERTH_DETAIL_INLINE pack<T> load_run(address at, const pack_of<truth_lane<T>, Parts...>& mask) {
  return {{load_masked<T>(at + Parts * register_bytes, mask.part[Parts])...}};
}

template <class T, std::size_t... Parts>
BERTH_DETAIL_INLINE void store_run(std::byte* at, const pack_of<lane_of<T>, Parts...>& a) {
  (store_register<T>(at, Parts, a.part[Parts]), ...);
}

template <class T, std::size_t... Parts>
BERTH_DETAIL_INLINE void store_run(address at, const pack_of<T, Parts...>& a,
                                   const pack_of<truth_lane<T>, Parts...>& mask) {
  (store_masked<T>(at + Parts * register_bytes, mask.part[Parts], a.part[Parts]), ...);
}

#if defined(BERTH_DETAIL_THREAD_SANITIZER)
inline constexpr bool loads_whole_registers = false;
#else
inline constexpr bool loads_whole_registers = true;
#endif

template <class T>
BERTH_DETAIL_INLINE bool is_run(const stepped_place& place) {
  return place.step == sizeof(T);
}

/// A clamped or wrapped index is a run everywhere but at the edges.
template <class T>
BERTH_DETAIL_INLINE bool is_run(const scattered_place& place) {
  using word = std::int64_t;
  const pack<word> steps =
      shift_all<binary::shift_left, word>(expanded<word>(ramp{0}), __builtin_ctz(sizeof(T)));
  const pack<word> run =
      on_packs<binary::add, word>(steps, expanded<word>(place.offsets.part[0][0]));
  return !is_any(on_packs<binary::not_equal, word>(run, place.offsets));
}

// The general cases go lane by lane, which on today's cores is as quick as a gather instruction.
// They are not inlined, so a kernel stays small; `pure` lets an unused load vanish all the same.

template <class T, class Place>
[[gnu::noinline, gnu::pure]] pack<T> gather(const Place& place, lane_bits active) {
  lane_array<T> loaded;
  if (active != all_lanes) {
    while (active != 0) {
      const int lane = take_lane(active);
      loaded.set(lane, load_from<T>(address_of(place, lane)));
    }
  } else if (loads_whole_registers && is_run<T>(place)) {
    return load_run<T>(start_of(place), parts_of<lane_of<T>>{});
  } else {
    for (int lane = 0; lane < lane_count; ++lane) {
      loaded.set(lane, load_from<T>(address_of(place, lane)));
    }
  }
  return loaded.packed();
}

template <class T, class Place>
[[gnu::noinline]] void scatter(const Place& place, lane_bits active, const pack<T>& a) {
  if constexpr (!std::is_same_v<Place, address>) {
    if (active == all_lanes && is_run<T>(place)) return store_run<T>(start_of(place), a);
  }
  const lane_array<T> stored{a};
  while (active != 0) {
    const int lane = take_lane(active);
    store_to(address_of(place, lane), stored[lane]);
  }
}

template <atomic Op, class T, class Place>
[[gnu::noinline]] pack<T> update_each(const Place& place, lane_bits active, const pack<T>& operands,
                                      const pack<T>& expected) {
  lane_array<T> results{operands};
  const lane_array<T> compared{expected};
  while (active != 0) {
    const int lane = take_lane(active);
    results.set(lane,
                update_atomically<Op>(address_of(place, lane), results[lane], compared[lane]));
  }
  return results.packed();
}

template <class T, class Place>
BERTH_DETAIL_INLINE pack<T> load_pack(const Place& place, const activity& active) {
  if constexpr (std::is_same_v<Place, stepped_place> && loads_whole_registers) {
    if (__builtin_expect(is_run<T>(place), true) && active.is_full)
      return load_run<T>(start_of(place), parts_of<lane_of<T>>{});
    // A view that broadcasts has one element for all lanes.
    if (place.step == 0 && active.is_full) return expanded<T>(load_from<T>(address_of(place, 0)));
    if constexpr (has_masked_access(sizeof(T))) {
      if (is_run<T>(place))
        return load_run<T>(address_of(place, 0), convert_lanes<truth_lane<T>>(active.mask));
    }
  }
  return gather<T>(spilled(place), active.bits());
}

template <class T, class Place>
BERTH_DETAIL_INLINE void store_pack(const Place& place, const activity& active, const pack<T>& a) {
  if constexpr (std::is_same_v<Place, stepped_place>) {
    if (__builtin_expect(is_run<T>(place), true) && active.is_full)
      return store_run<T>(start_of(place), a);
    if constexpr (has_masked_access(sizeof(T))) {
      if (is_run<T>(place))
        return store_run<T>(address_of(place, 0), a, convert_lanes<truth_lane<T>>(active.mask));
    }
  }
  scatter<T>(spilled(place), active.bits(), spilled(a));
}

}  // namespace BERTH_DETAIL_ISA
}  // namespace berth::detail

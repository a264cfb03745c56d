// One number for each of the items that run together, held in a few registers.
#pragma once

#include <berth/kernel/simd/registers.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace berth::detail {
inline namespace BERTH_DETAIL_ISA {

/// Two registers of floats keep a long chain of dependent operations from stalling the core.
inline constexpr int lane_count = 2 * lanes_in_register<float>;

/// Narrow types are held in 32 bits, so that there are only two widths. True is all ones.
template <class T>
using lane_of =
    std::conditional_t<sizeof(T) >= 4, T,
                       std::conditional_t<std::is_signed_v<T> || std::is_same_v<T, bool>,
                                          std::int32_t, std::uint32_t>>;

/// `Parts` counts its registers, so that an operation can expand over them with no loop.
template <class Lane, std::size_t... Parts>
struct pack_of {
  vector<Lane> part[sizeof...(Parts)];
};

template <class Lane, std::size_t... Parts>
pack_of<Lane, Parts...> pack_with(std::index_sequence<Parts...>);

template <class Lane>
using parts_of = std::make_index_sequence<lane_count / lanes_in_register<Lane>>;

template <class T>
using pack = decltype(pack_with<lane_of<T>>(parts_of<lane_of<T>>{}));

using lane_mask = pack<bool>;

/// One bit for each lane.
using lane_bits = std::uint64_t;

inline constexpr lane_bits all_lanes = ~lane_bits{0} >> (64 - lane_count);

/// An int64 that is `first + n` in lane n.
struct ramp {
  std::int64_t first;
};

template <class T>
BERTH_DETAIL_INLINE lane_of<T> to_lane(T number) {
  if constexpr (storage_only<T>) {
    return number.bits;
  } else if constexpr (std::is_same_v<T, bool>) {
    return -static_cast<std::int32_t>(number);
  } else {
    return number;
  }
}

template <class T>
BERTH_DETAIL_INLINE T from_lane(lane_of<T> lane) {
  if constexpr (storage_only<T>) {
    return T{static_cast<std::uint16_t>(lane)};
  } else {
    return static_cast<T>(lane);
  }
}

template <class Lane, std::size_t... Parts>
BERTH_DETAIL_INLINE pack_of<Lane, Parts...> repeated(Lane lane, std::index_sequence<Parts...>) {
  // Subtracting zero keeps every number, -0 included, and compiles to a broadcast.
  const vector<Lane> everywhere = lane - vector<Lane>{};
  return {{(void(Parts), everywhere)...}};
}

template <class Lane, std::size_t Part, std::size_t... N>
BERTH_DETAIL_INLINE vector<Lane> numbers_of_part(std::index_sequence<N...>) {
  return vector<Lane>{static_cast<Lane>(Part * sizeof...(N) + N)...};
}

/// `first + n` in lane n.
template <class Lane, std::size_t... Parts>
BERTH_DETAIL_INLINE pack_of<Lane, Parts...> counting(Lane first, std::index_sequence<Parts...>) {
  using bits = bits_lane<Lane>;
  constexpr auto lanes = std::make_index_sequence<lanes_in_register<Lane>>{};
  return {{reinterpret_cast<vector<Lane>>(numbers_of_part<bits, Parts>(lanes) +
                                          static_cast<bits>(first))...}};
}

/// Register by register. g++ copies a whole pack in halves of registers, and a load that follows
/// then waits for both.
template <class Lane, std::size_t... Parts>
BERTH_DETAIL_INLINE pack_of<Lane, Parts...> copied(const pack_of<Lane, Parts...>& a) {
  return {{a.part[Parts]...}};
}

template <class Lane, std::size_t... Parts>
BERTH_DETAIL_INLINE void copy_to(pack_of<Lane, Parts...>& place, const pack_of<Lane, Parts...>& a) {
  ((place.part[Parts] = a.part[Parts]), ...);
}

// Any raw value of type `T`, with a number in each lane.

template <class T>
BERTH_DETAIL_INLINE pack<T> expanded(std::type_identity_t<T> uniform) {
  return repeated(to_lane(uniform), parts_of<lane_of<T>>{});
}

template <class T>
BERTH_DETAIL_INLINE pack<T> expanded(ramp contiguous) {
  return counting(contiguous.first, parts_of<std::int64_t>{});
}

template <class T>
BERTH_DETAIL_INLINE const pack<T>& expanded(const pack<T>& varying) {
  return varying;
}

/// The same bits as lanes of another type of the same width.
template <class To, class From, std::size_t... Parts>
BERTH_DETAIL_INLINE pack_of<To, Parts...> as_lanes(const pack_of<From, Parts...>& a) {
  return {{reinterpret_cast<vector<To>>(a.part[Parts])...}};
}

template <class To, std::size_t Half, class From, std::size_t... N>
BERTH_DETAIL_INLINE vector<To> widen_half(vector<From> a, std::index_sequence<N...>) {
  return __builtin_convertvector(__builtin_shufflevector(a, a, (Half * sizeof...(N) + N)...),
                                 vector<To>);
}

template <class To, class From, std::size_t... N>
BERTH_DETAIL_INLINE vector<To> narrow_pair(vector<From> low, vector<From> high,
                                           std::index_sequence<N...>) {
  if constexpr (integer<To> && integer<From>) {
    return __builtin_shufflevector(reinterpret_cast<vector<To>>(low),
                                   reinterpret_cast<vector<To>>(high), (2 * N)...);
  } else {
    using half_register = vector<To, register_bytes / 2>;
    return __builtin_shufflevector(__builtin_convertvector(low, half_register),
                                   __builtin_convertvector(high, half_register), N...);
  }
}

template <class To, class From, std::size_t... FromParts, std::size_t... Parts>
BERTH_DETAIL_INLINE pack_of<To, Parts...> convert_parts(const pack_of<From, FromParts...>& a,
                                                        std::index_sequence<Parts...>) {
  constexpr auto lanes = std::make_index_sequence<lanes_in_register<To>>{};
  if constexpr (sizeof(To) == sizeof(From)) {
    return {{__builtin_convertvector(a.part[Parts], vector<To>)...}};
  } else if constexpr (sizeof(To) > sizeof(From)) {
    return {{widen_half<To, Parts % 2, From>(a.part[Parts / 2], lanes)...}};
  } else {
    return {{narrow_pair<To, From>(a.part[2 * Parts], a.part[2 * Parts + 1], lanes)...}};
  }
}

/// Converts each lane as C++ would.
template <class To, class From, std::size_t... Parts>
BERTH_DETAIL_INLINE pack<To> convert_lanes(const pack_of<From, Parts...>& a) {
  if constexpr (std::is_same_v<To, From>) {
    return a;
  } else {
    return convert_parts<To>(a, parts_of<To>{});
  }
}

template <class Lane, std::size_t... Parts>
BERTH_DETAIL_INLINE pack_of<Lane, Parts...> blend(const lane_mask& mask,
                                                  const pack_of<Lane, Parts...>& a,
                                                  const pack_of<Lane, Parts...>& b) {
  const auto wide = convert_lanes<truth_lane<Lane>>(mask);
#if BERTH_DETAIL_REGISTER_BYTES == 64 || !defined(__SSE4_1__)
  return {{(wide.part[Parts] != 0 ? a.part[Parts] : b.part[Parts])...}};
#else
  // These instruction sets blend by the sign bit.
  return {{(wide.part[Parts] < 0 ? a.part[Parts] : b.part[Parts])...}};
#endif
}

template <std::size_t... Parts>
BERTH_DETAIL_INLINE lane_bits bits_of(const pack_of<std::int32_t, Parts...>& mask) {
  return ((lane_bits{mask_bits(mask.part[Parts])} << (Parts * lanes_in_register<float>)) | ...);
}

template <std::size_t... Parts>
BERTH_DETAIL_INLINE bool is_any(const pack_of<std::int32_t, Parts...>& mask) {
  return mask_bits((mask.part[Parts] | ...)) != 0;
}

/// A pack in memory, for work that goes lane by lane.
template <class T>
struct lane_array {
  lane_array() = default;
  explicit lane_array(const pack<T>& a) { std::memcpy(lanes, &a, sizeof lanes); }

  [[nodiscard]] T operator[](int lane) const { return from_lane<T>(lanes[lane]); }
  void set(int lane, T number) { lanes[lane] = to_lane(number); }

  [[nodiscard]] pack<T> packed() const {
    pack<T> a;
    std::memcpy(&a, lanes, sizeof lanes);
    return a;
  }

  alignas(register_bytes) lane_of<T> lanes[lane_count]{};
};

/// Removes the lowest lane from `active`, and returns its number.
BERTH_DETAIL_INLINE int take_lane(lane_bits& active) {
  const int lane = __builtin_ctzll(active);
  active &= active - 1;
  return lane;
}

}  // namespace BERTH_DETAIL_ISA
}  // namespace berth::detail

// Logical devices: the part of a buffer's type that says where it lives.
#pragma once

#include <type_traits>

namespace berth {

/// An ordinal that stands for a number of devices chosen at run time.
inline constexpr int dynamic = -1;

template <int Ordinal, class BackendType>
struct affinity {
  static_assert(Ordinal >= 0 || Ordinal == dynamic,
                "berth: an ordinal is a number from 0 up, or berth::dynamic.");

  static constexpr int ordinal = Ordinal;
  using backend = BackendType;
};

namespace detail {

template <class T>
inline constexpr bool is_affinity = false;

template <int Ordinal, class BackendType>
inline constexpr bool is_affinity<affinity<Ordinal, BackendType>> = true;

/// Whether the two could be one device. With a dynamic ordinal, only submission can tell.
template <class A, class B>
inline constexpr bool may_coincide =
    std::is_same_v<typename A::backend, typename B::backend> &&
    (A::ordinal == B::ordinal || A::ordinal == dynamic || B::ordinal == dynamic);

}  // namespace detail

template <class T>
concept Affinity = detail::is_affinity<T>;

}  // namespace berth

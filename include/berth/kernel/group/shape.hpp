// The sizes of a group and of a shared array, which are known at compile time.
#pragma once

#include <berth/core/extent.hpp>
#include <berth/ir/groups.hpp>

#include <array>
#include <cstdint>

namespace berth {
namespace detail {

/// One or two sizes, slowest first.
template <int... Sizes>
struct fixed_shape {
  static constexpr int rank = sizeof...(Sizes);
  static constexpr int columns = (1, ..., Sizes);

  static constexpr std::int64_t size() { return (std::int64_t{1} * ... * Sizes); }

  /// Throws if there is no such axis.
  static constexpr std::int64_t extent(int axis) {
    if (axis < 0 || axis >= rank) {
      fail(errc::invalid_argument,
           {"a shape of rank ", rank, " has no axis ", axis, ". They count from 0"});
    }
    return std::array<int, sizeof...(Sizes)>{Sizes...}[static_cast<std::size_t>(axis)];
  }

  static constexpr int rows = rank == 2 ? static_cast<int>(extent(0)) : 1;

protected:
  static constexpr bool is_valid = rank >= 1 && rank <= 2 && ((Sizes >= 1) && ...);
};

}  // namespace detail

template <int... Sizes>
struct group_t : detail::fixed_shape<Sizes...> {
  static_assert(group_t::is_valid && group_t::size() <= detail::most_group_items,
                "berth: a group has one or two axes and 1 to 1,024 items, as in berth::group<256> "
                "or berth::group<16, 16>.");

  /// The fewest groups that give each element an item: a range for the launch.
  static constexpr berth::extent<group_t::rank> cover(
      const berth::extent<group_t::rank>& elements) {
    std::array<std::int64_t, sizeof...(Sizes)> groups = elements.sizes();
    std::size_t axis = 0;
    ((groups[axis] = detail::divide_up(groups[axis], Sizes), ++axis), ...);
    return berth::extent<group_t::rank>{groups};
  }
};

/// The shape of a group, as in `berth::kernel{"name", berth::group<16, 16>, body}`.
template <int... Sizes>
inline constexpr group_t<Sizes...> group{};

template <class T, int... Sizes>
struct array_of_t : detail::fixed_shape<Sizes...> {
  static_assert(Scalar<T> && array_of_t::is_valid,
                "berth: a shared array holds numbers along one or two axes, as in "
                "berth::array_of<float, 256> or berth::array_of<float, 16, 17>.");

  using value_type = detail::canonical_t<T>;
};

/// The type and shape of a shared array, as in `g.shared(berth::array_of<float, 16, 17>)`.
template <class T, int... Sizes>
inline constexpr array_of_t<T, Sizes...> array_of{};

}  // namespace berth

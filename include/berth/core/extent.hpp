// Sizes of buffers, and the index ranges that kernels are launched over.
#pragma once

#include <berth/core/element.hpp>
#include <berth/core/error.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <type_traits>

namespace berth {

inline constexpr int max_rank = 4;

template <int N>
struct axis_t : std::integral_constant<int, N> {};

/// Names an axis at compile time. Axis 0 is the slowest in memory.
template <int N>
inline constexpr axis_t<N> axis{};

namespace detail {

/// One number for each axis. Those past the rank mean nothing.
using per_axis = std::array<std::int64_t, max_rank>;

BERTH_DETAIL_COLD inline std::string joined(const std::int64_t* numbers, int count,
                                            const char* separator) {
  std::string out;
  for (int i = 0; i < count; ++i) {
    append_listed(out, {numbers[i]}, separator);
  }
  return out;
}

template <integer Integer>
constexpr std::int64_t checked_size(Integer size) {
  if (static_cast<std::int64_t>(size) < 0) {
    fail(errc::invalid_argument, {"an extent cannot be ", size,
                                  ": sizes are from 0 to 2^63 - 1. Check the subtraction or "
                                  "conversion that gave this number"});
  }
  return static_cast<std::int64_t>(size);
}

[[noreturn]] BERTH_DETAIL_COLD inline void fail_too_many(const std::int64_t* sizes, int rank) {
  fail(errc::invalid_argument, {"extent ", joined(sizes, rank, "x"),
                                " has more than 2^63 - 1 elements. Split the work into parts"});
}

}  // namespace detail

template <int Rank>
class extent;

namespace detail {

/// For sizes that have been checked already.
template <int Rank>
constexpr extent<Rank> unchecked_extent(const per_axis& sizes) {
  extent<Rank> made;
#pragma GCC unroll 4
  for (int a = 0; a < Rank; ++a) {
    made.sizes_[a] = sizes.data()[a];
  }
  return made;
}

}  // namespace detail

/// The size along each axis, slowest first.
template <int Rank>
class extent {
  static_assert(Rank >= 1 && Rank <= max_rank, "berth: an extent has one to four sizes.");

public:
  static constexpr int rank = Rank;

  constexpr extent() = default;

  /// Throws if a size is negative, or if the number of elements does not fit 63 bits.
  template <detail::integer... Sizes>
    requires(sizeof...(Sizes) == Rank)
  constexpr explicit(Rank == 1) extent(Sizes... sizes) : sizes_{detail::checked_size(sizes)...} {
    check_product();
  }

  constexpr explicit extent(const std::array<std::int64_t, Rank>& sizes) {
    for (int a = 0; a < Rank; ++a) {
      sizes_[a] = detail::checked_size(sizes[static_cast<std::size_t>(a)]);
    }
    check_product();
  }

  constexpr std::int64_t operator[](int axis) const { return sizes_[axis]; }

  /// The number of elements.
  [[nodiscard]] constexpr std::int64_t size() const {
    std::int64_t product = 1;
    for (const std::int64_t size : sizes_) {
      product *= size;
    }
    return product;
  }

  /// For `auto [rows, cols] = extent.sizes();`.
  [[nodiscard]] constexpr std::array<std::int64_t, Rank> sizes() const {
    return std::to_array(sizes_);
  }

  friend constexpr bool operator==(const extent&, const extent&) = default;

private:
  friend constexpr extent detail::unchecked_extent<Rank>(const detail::per_axis&);

  // Zeros are left out, so that the strides of an empty buffer cannot overflow either.
  constexpr void check_product() const {
    std::int64_t product = 1;
    for (const std::int64_t size : sizes_) {
      if (Rank > 1 && size != 0 && __builtin_mul_overflow(product, size, &product)) {
        detail::fail_too_many(sizes_, Rank);
      }
    }
  }

  std::int64_t sizes_[Rank]{};
};

template <detail::integer... Sizes>
extent(Sizes...) -> extent<static_cast<int>(sizeof...(Sizes))>;

/// The first index of a box. It may be negative.
template <int Rank>
class origin {
public:
  constexpr origin() = default;

  template <detail::integer... Indices>
    requires(sizeof...(Indices) == Rank)
  constexpr explicit(Rank == 1) origin(Indices... indices)
      : indices_{static_cast<std::int64_t>(indices)...} {}

  constexpr std::int64_t operator[](int axis) const { return indices_[axis]; }

private:
  std::int64_t indices_[Rank]{};
};

template <detail::integer... Indices>
origin(Indices...) -> origin<static_cast<int>(sizeof...(Indices))>;

/// The indices from `origin` up to, but not including, `origin + extent`.
template <int Rank>
class box {
public:
  static constexpr int rank = Rank;

  constexpr box(berth::extent<Rank> sizes) : extent_(sizes) {}

  constexpr box(berth::origin<Rank> first, berth::extent<Rank> sizes)
      : origin_(first), extent_(sizes) {
    for (int a = 0; a < Rank; ++a) {
      std::int64_t end = 0;
      if (__builtin_add_overflow(first[a], sizes[a], &end)) {
        detail::fail(errc::invalid_argument, {"a box of ", sizes[a], " indices from ", first[a],
                                              " ends past 2^63 - 1. Use a smaller origin"});
      }
    }
  }

  [[nodiscard]] constexpr const berth::origin<Rank>& origin() const { return origin_; }
  [[nodiscard]] constexpr const berth::extent<Rank>& extent() const { return extent_; }

private:
  berth::origin<Rank> origin_;
  berth::extent<Rank> extent_;
};

/// A box whose rank is known at run time, as backends see it. Items count in row-major order.
struct launch_range {
  int rank;
  detail::per_axis origin;
  detail::per_axis extents;

  [[nodiscard]] constexpr std::int64_t size() const {
    std::int64_t product = 1;
    for (int a = 0; a < rank; ++a) {
      product *= extents.data()[a];
    }
    return product;
  }

  /// The indices of an item, which is below `size()`.
  [[nodiscard]] constexpr detail::per_axis indices_of(std::int64_t item) const {
    detail::per_axis indices{};
    for (auto a = static_cast<std::size_t>(rank) - 1; a > 0; --a) {
      indices[a] = origin[a] + item % extents[a];
      item /= extents[a];
    }
    indices[0] = origin[0] + item;
    return indices;
  }
};

}  // namespace berth

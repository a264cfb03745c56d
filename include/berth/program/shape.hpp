// The sizes of a tensor whose rank is known at compile time.
#pragma once

#include <berth/core/extent.hpp>
#include <berth/program/dimension.hpp>

#include <concepts>
#include <cstddef>
#include <vector>

namespace berth {

/// What `extent` is to a buffer: `berth::shape{n, 4}`. Slowest axis first.
template <int Rank>
class shape {
  static_assert(Rank >= 0 && Rank <= max_rank, "berth: a shape has at most four sizes.");

public:
  static constexpr int rank = Rank;

  template <std::convertible_to<dimension>... Sizes>
    requires(sizeof...(Sizes) == Rank)
  shape(const Sizes&... sizes) : sizes_{dimension(sizes)...} {}

  /// Throws if there is no such axis.
  [[nodiscard]] const dimension& operator[](int along) const {
    if (along < 0 || along >= Rank) {
      detail::fail(errc::invalid_argument,
                   {"a shape of rank ", Rank, " has no axis ", along, ". Axes count from 0"});
    }
    return sizes_[static_cast<std::size_t>(along)];
  }

  [[nodiscard]] const std::vector<dimension>& sizes() const { return sizes_; }

  friend bool operator==(const shape&, const shape&) = default;

private:
  std::vector<dimension> sizes_;
};

template <std::convertible_to<dimension>... Sizes>
shape(const Sizes&...) -> shape<static_cast<int>(sizeof...(Sizes))>;

}  // namespace berth

// Where the elements of a view lie in a block of memory.
#pragma once

#include <berth/core/extent.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace berth {

/// Element (i, j, ...) lies `offset + (i * strides[0] + j * strides[1] + ...) * element_size` bytes
/// into its memory.
struct layout {
  int rank;
  std::int64_t element_size;
  std::int64_t offset;
  detail::per_axis extents;
  detail::per_axis strides;

  /// The number of elements.
  [[nodiscard]] constexpr std::int64_t size() const {
    std::int64_t product = 1;
    for (int a = 0; a < rank; ++a) {
      product *= extents.data()[a];
    }
    return product;
  }

  [[nodiscard]] constexpr bool contains(const detail::per_axis& indices) const {
    for (std::size_t a = 0; a < static_cast<std::size_t>(rank); ++a) {
      if (indices[a] < 0 || indices[a] >= extents[a]) return false;
    }
    return true;
  }

  [[nodiscard]] constexpr std::int64_t offset_of(const detail::per_axis& indices) const {
    std::int64_t elements = 0;
    for (std::size_t a = 0; a < static_cast<std::size_t>(rank); ++a) {
      elements += indices[a] * strides[a];
    }
    return offset + elements * element_size;
  }
};

/// One argument of a launch: a scalar, or a view of some `Memory`.
template <class Memory>
struct basic_argument {
  Memory* memory;      ///< Null for a scalar, and for a view with no elements.
  std::uint64_t bits;  ///< A scalar's bits, in the low end.
  berth::layout view;  ///< Its rank is 0 for a scalar.
  bool is_read;
  bool is_written;
  const char* label;  ///< The buffer's label, for messages. Null or empty if it has none.

  /// The same argument, with its memory as another layer knows it.
  template <class Other>
  [[nodiscard]] constexpr basic_argument<Other> with(Other* other) const {
    return {other, bits, view, is_read, is_written, label};
  }
};

/// An argument in this process's own memory.
using host_argument = basic_argument<std::byte>;

namespace detail {

struct byte_span {
  std::int64_t begin;
  std::int64_t end;
};

/// From the first byte of a view to past its last, holes included. The view has elements.
[[gnu::noinline]] inline byte_span bounds_of(const layout& view) {
  byte_span span{view.offset, view.offset + view.element_size};
  for (std::size_t a = 0; a < static_cast<std::size_t>(view.rank); ++a) {
    const std::int64_t reach = (view.extents[a] - 1) * view.strides[a] * view.element_size;
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return span;
}

/// The bounds, widened to multiples of a power of two.
inline byte_span aligned_bounds(const layout& view, std::int64_t alignment) {
  const byte_span span = bounds_of(view);
  return {span.begin & -alignment, (span.end + alignment - 1) & -alignment};
}

/// The same extents in row-major order with no holes, from offset 0.
[[gnu::noinline]] inline layout packed(layout view) {
  view.offset = 0;
  std::int64_t stride = 1;
  for (auto a = static_cast<std::size_t>(view.rank); a-- > 0;) {
    view.strides[a] = stride;
    stride *= view.extents[a];
  }
  return view;
}

[[gnu::noinline]] inline bool is_contiguous(const layout& view) {
  std::int64_t stride = 1;
  for (auto a = static_cast<std::size_t>(view.rank); a-- > 0; stride *= view.extents[a]) {
    if (view.extents[a] > 1 && view.strides[a] != stride) return false;
  }
  return true;
}

[[gnu::noinline]] inline bool same_extents(const layout& a, const layout& b) {
  if (a.rank != b.rank) return false;
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(a.rank); ++axis) {
    if (a.extents[axis] != b.extents[axis]) return false;
  }
  return true;
}

/// Whether equal indices name equal bytes.
[[gnu::noinline]] inline bool same_elements(const layout& a, const layout& b) {
  if (!same_extents(a, b) || a.offset != b.offset || a.element_size != b.element_size) return false;
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(a.rank); ++axis) {
    if (a.extents[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

BERTH_DETAIL_COLD inline std::string extent_text(const layout& view) {
  return joined(view.extents.data(), view.rank, "x");
}

/// Such as "7" or "(2, 5)".
BERTH_DETAIL_COLD inline std::string index_text(const per_axis& indices, int rank) {
  const std::string list = joined(indices.data(), rank, ", ");
  return rank == 1 ? list : text({"(", list, ")"});
}

/// Walks two views of equal extents in row-major order, by the longest runs of bytes that are
/// contiguous in both.
class run_walker {
public:
  [[gnu::noinline]] run_walker(const layout& a, const layout& b)
      : a_(a), b_(b), outer_rank_(static_cast<std::size_t>(a.rank)), done_(a.size() == 0) {
    std::int64_t elements = 1;
    for (; outer_rank_ > 0; --outer_rank_) {
      const std::size_t axis = outer_rank_ - 1;
      const bool follows = a.strides[axis] == elements && b.strides[axis] == elements;
      if (!follows && a.extents[axis] != 1) break;
      elements *= a.extents[axis];
    }
    run_bytes_ = elements * a.element_size;
    run_count_ = done_ ? 0 : a.size() / elements;
  }

  [[nodiscard]] std::int64_t run_bytes() const { return run_bytes_; }
  [[nodiscard]] std::int64_t run_count() const { return run_count_; }
  [[nodiscard]] bool done() const { return done_; }
  [[nodiscard]] std::int64_t first_offset() const { return a_.offset; }
  [[nodiscard]] std::int64_t second_offset() const { return b_.offset; }

  [[gnu::noinline]] void advance() {
    for (std::size_t axis = outer_rank_; axis-- > 0;) {
      const bool wraps = ++indices_[axis] == a_.extents[axis];
      const std::int64_t steps = wraps ? 1 - a_.extents[axis] : 1;
      a_.offset += steps * a_.strides[axis] * a_.element_size;
      b_.offset += steps * b_.strides[axis] * b_.element_size;
      if (!wraps) return;
      indices_[axis] = 0;
    }
    done_ = true;
  }

private:
  layout a_;
  layout b_;
  per_axis indices_{};
  std::size_t outer_rank_;
  std::int64_t run_bytes_ = 0;
  std::int64_t run_count_ = 0;
  bool done_;
};

/// Copies between views of equal extents that do not overlap.
[[gnu::noinline]] inline void copy_elements(const std::byte* source, const layout& from,
                                            std::byte* destination, const layout& to) {
  for (run_walker runs{from, to}; !runs.done(); runs.advance()) {
    std::memcpy(destination + runs.second_offset(), source + runs.first_offset(),
                static_cast<std::size_t>(runs.run_bytes()));
  }
}

}  // namespace detail
}  // namespace berth

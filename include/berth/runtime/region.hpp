// A view with no types: some memory, and where the elements lie in it.
#pragma once

#include <berth/core/layout.hpp>
#include <berth/core/overlap.hpp>
#include <berth/runtime/device_state.hpp>

#include <cstdint>
#include <utility>

namespace berth::detail {

struct region {
  shared<allocation> memory;  ///< Null in a default-constructed or moved-from buffer.
  layout view;

  [[nodiscard]] any_argument as_argument() const {
    const char* const label = memory ? memory->label.load(acquiring) : nullptr;
    return {memory.get(), 0, view, false, false, label};
  }

  /// `what` names this region in the error, if it has no device.
  [[nodiscard]] device_state& device(const char* what) const {
    if (!memory) fail_unplaced(what);
    return *memory->device;
  }

  [[noreturn]] BERTH_DETAIL_COLD static void fail_unplaced(std::string_view what) {
    fail(errc::invalid_argument,
         {what,
          " is on no device, since it was default-constructed or moved from. Make it with an "
          "executor or a queue"});
  }
};

template <int Rank>
layout packed_layout(const extent<Rank>& sizes, std::size_t element_size) {
  layout view{Rank, static_cast<std::int64_t>(element_size), 0, {}, {}};
  for (int axis = 0; axis < Rank; ++axis) {
    view.extents.data()[axis] = sizes[axis];
  }
  return packed(view);
}

/// The view with its offset counted from the start of its memory's space.
inline layout in_space(const any_argument& argument) {
  layout view = argument.view;
  view.offset += reinterpret_cast<std::intptr_t>(argument.memory->borrowed);
  return view;
}

[[gnu::noinline]] inline bool overlap(const any_argument& a, const any_argument& b) {
  return a.memory->space == b.memory->space && overlap(in_space(a), in_space(b));
}

// Each of these gives the layout of a part of a view, and throws if there is no such part.

[[gnu::noinline]] inline layout sliced(layout view, std::size_t axis, std::int64_t begin,
                                       std::int64_t end) {
  if (begin < 0 || begin > end || end > view.extents[axis]) {
    fail(errc::out_of_bounds,
         {"a view of extent ", extent_text(view), " has no slice from ", begin, " to ", end,
          " along axis ", axis, ". It needs 0 <= begin <= end <= ", view.extents[axis]});
  }
  if (begin < end) view.offset += begin * view.strides[axis] * view.element_size;
  view.extents[axis] = end - begin;
  return view;
}

inline layout without_axis(layout view, std::size_t axis, std::int64_t index) {
  view = sliced(view, axis, index, compute<binary::add>(index, std::int64_t{1}));
  for (--view.rank; axis < static_cast<std::size_t>(view.rank); ++axis) {
    view.extents[axis] = view.extents[axis + 1];
    view.strides[axis] = view.strides[axis + 1];
  }
  return view;
}

inline layout transposed(layout view, std::size_t a, std::size_t b) {
  std::swap(view.extents[a], view.extents[b]);
  std::swap(view.strides[a], view.strides[b]);
  return view;
}

inline layout reshaped(const layout& view, layout shape) {
  if (shape.size() != view.size()) {
    fail(errc::invalid_argument,
         {"a view of extent ", extent_text(view), " cannot be reshaped to ", extent_text(shape),
          ". Keep the number of elements, or slice first"});
  }
  shape.offset = view.offset;
  return shape;
}

inline layout with_pitch(const layout& view, layout image, std::int64_t pitch) {
  const auto [rows, cols] = std::pair{image.extents[0], image.extents[1]};
  const bool fits = image.size() == 0 || (pitch >= cols && cols <= view.size() &&
                                          rows - 1 <= (view.size() - cols) / pitch);
  if (pitch < cols || !fits) {
    fail(errc::invalid_argument, {"an image of extent ", extent_text(image), " with a pitch of ",
                                  pitch, " elements does not fit a view of ", view.size(),
                                  ". The pitch counts elements, not "
                                  "bytes, and is at least the width"});
  }
  image.offset = view.offset;
  if (image.size() != 0 && rows > 1) image.strides[0] = pitch;
  return image;
}

}  // namespace berth::detail

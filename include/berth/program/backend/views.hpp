// Arithmetic on views whose sizes are not known yet.
#pragma once

#include <berth/program/schedule.hpp>

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace berth::detail::compiled {

// While a function is being lowered, an operand may have rank 0, and a scalar has the extents of
// the tensor that it fills, with strides of 0.

using shape = std::vector<dimension>;

inline bool is_scalar(const operand& value) {
  return value.storage < 0;
}

inline dimension count_of(const shape& extents) {
  return tensor_type{{}, extents}.size();
}

inline shape row_major_strides(const shape& extents) {
  shape strides(extents.size());
  dimension next = 1;
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    strides[axis] = next;
    if (axis > 0) next = next * extents[axis];
  }
  return strides;
}

/// The same first element, followed by others in row-major order.
inline operand laid_out(operand value, shape extents) {
  value.strides = is_scalar(value) ? shape(extents.size()) : row_major_strides(extents);
  value.extents = std::move(extents);
  return value;
}

inline bool is_contiguous(const operand& value) {
  if (is_scalar(value)) return false;
  const shape wanted = row_major_strides(value.extents);
  for (std::size_t axis = 0; axis < wanted.size(); ++axis) {
    if (value.extents[axis] != 1 && value.strides[axis] != wanted[axis]) return false;
  }
  return true;
}

/// Of a contiguous view.
inline operand flattened(const operand& value) {
  return laid_out(value, {count_of(value.extents)});
}

inline bool has_same_layout(const operand& a, const operand& b) {
  return size_of(a.element) == size_of(b.element) && a.offset == b.offset &&
         a.extents == b.extents && a.strides == b.strides;
}

/// By NumPy's rule, which the verifier has checked.
inline operand broadcast_to(operand value, const shape& extents) {
  shape strides(extents.size());
  const std::size_t added = extents.size() - value.extents.size();
  for (std::size_t axis = 0; axis < value.extents.size(); ++axis) {
    if (value.extents[axis] != 1) strides[added + axis] = value.strides[axis];
  }
  value.extents = extents;
  value.strides = std::move(strides);
  return value;
}

inline operand transposed(operand value, std::size_t axis, std::size_t other) {
  std::swap(value.extents[axis], value.extents[other]);
  std::swap(value.strides[axis], value.strides[other]);
  return value;
}

inline operand sliced(operand value, std::size_t axis, const dimension& begin,
                      const dimension& length) {
  value.offset = value.offset + begin * value.strides[axis];
  value.extents[axis] = length;
  return value;
}

/// Gives views of equal extents as few axes as they can all have.
BERTH_DETAIL_COLD inline void merge_axes(std::vector<operand>& views) {
  const auto erase = [&views](std::size_t axis) {
    for (operand& each : views) {
      each.extents.erase(each.extents.begin() + static_cast<std::ptrdiff_t>(axis));
      each.strides.erase(each.strides.begin() + static_cast<std::ptrdiff_t>(axis));
    }
  };
  for (std::size_t axis = views[0].extents.size(); axis-- > 0;) {
    if (views[0].extents[axis] == 1) erase(axis);
  }
  for (std::size_t inner = views[0].extents.size(); inner-- > 1;) {
    bool follows = true;
    for (const operand& each : views) {
      follows = follows && each.strides[inner - 1] == each.strides[inner] * each.extents[inner];
    }
    if (!follows) continue;
    for (operand& each : views) {
      each.extents[inner] = each.extents[inner - 1] * each.extents[inner];
    }
    erase(inner - 1);
  }
}

/// Nothing if no strides give the elements in their order.
BERTH_DETAIL_COLD inline std::optional<operand> reshaped(const operand& value,
                                                         const shape& extents) {
  if (is_scalar(value) || is_contiguous(value)) return laid_out(value, extents);
  std::vector<operand> merged{value};
  merge_axes(merged);
  const operand& runs = merged[0];

  // Each run of evenly spaced elements must be the product of some neighbouring new axes.
  operand made = laid_out(value, extents);
  std::size_t run = runs.extents.size();
  dimension covered = 1;
  for (std::size_t axis = extents.size(); axis-- > 0 && run > 0;) {
    made.strides[axis] = runs.strides[run - 1] * covered;
    covered = covered * extents[axis];
    if (covered != runs.extents[run - 1]) continue;
    covered = 1;
    --run;
  }
  if (run > 0) return std::nullopt;
  return made;
}

}  // namespace berth::detail::compiled

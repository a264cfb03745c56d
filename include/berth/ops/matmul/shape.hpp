// The types and shapes that a matrix product takes and gives, for known and for symbolic sizes.
#pragma once

#include <berth/core/element.hpp>
#include <berth/core/error.hpp>
#include <berth/core/layout.hpp>
#include <berth/ops/operation.hpp>
#include <berth/ops/shape_rules.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace berth::detail {

constexpr bool widens_to_float(scalar_type type) {
  return type == scalar_type::float32 || type == scalar_type::half || type == scalar_type::bfloat16;
}

constexpr bool can_multiply(scalar_type left, scalar_type right) {
  if (widens_to_float(left)) return widens_to_float(right);
  return left == right && left != scalar_type::boolean;
}

/// The result's element type. Throws if there is none.
inline scalar_type matmul_element(scalar_type left, scalar_type right) {
  if (!can_multiply(left, right)) {
    fail(errc::invalid_argument,
         {"matmul cannot multiply ", name_of(left), " by ", name_of(right),
          ". It takes one type of number, or any two of float, half and bfloat16. Cast first"});
  }
  return widens_to_float(left) ? scalar_type::float32 : left;
}

/// `Size` is std::int64_t or berth::dimension. Strides count elements.
template <class Size>
struct matmul_view {
  std::size_t rank = 0;
  std::array<Size, max_rank> extents{};
  std::array<Size, max_rank> strides{};

  void append(const Size& extent, const Size& stride) {
    extents[rank] = extent;
    strides[rank++] = stride;
  }

  [[nodiscard]] std::string to_string() const {
    return sizes_text(std::vector<Size>(extents.data(), extents.data() + rank));
  }
};

/// With no strides, they are all 0.
template <class Size>
matmul_view<Size> matmul_view_of(const std::vector<Size>& extents,
                                 const std::vector<Size>& strides = {}) {
  if (extents.size() > max_rank) {
    fail(errc::invalid_argument,
         {"matmul takes at most ", max_rank, " axes, but not ", extents.size(), ". Reshape first"});
  }
  matmul_view<Size> made;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    made.append(extents[axis], strides.empty() ? Size{0} : strides[axis]);
  }
  return made;
}

inline matmul_view<std::int64_t> matmul_view_of(const layout& view) {
  matmul_view<std::int64_t> made;
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(view.rank); ++axis) {
    made.append(view.extents[axis], view.strides[axis]);
  }
  return made;
}

/// Four axes: two of the batch, rows and columns. Those that it lacks have one element.
template <class Size>
matmul_view<Size> as_matrices(const matmul_view<Size>& given, bool is_left, bool is_transposed) {
  matmul_view<Size> made{4, {1, 1, 1, 1}, {0, 0, 0, 0}};
  for (std::size_t axis = 0; axis < given.rank; ++axis) {
    made.extents[4 - given.rank + axis] = given.extents[axis];
    made.strides[4 - given.rank + axis] = given.strides[axis];
  }
  if (given.rank == 1 ? !is_left : is_transposed) {
    std::swap(made.extents[2], made.extents[3]);
    std::swap(made.strides[2], made.strides[3]);
  }
  return made;
}

/// The one form that kernels and `op_traits` see. All three have four axes and equal batch extents.
/// Transposes and broadcasts are in the strides.
template <class Size>
struct matmul_form {
  matmul_view<Size> left;
  matmul_view<Size> right;
  matmul_view<Size> result;

  /// Throws unless the operands fit each other. The result has no strides yet.
  matmul_form(const matmul_view<Size>& a, const matmul_view<Size>& b, const ops::options& options)
      : left(as_matrices(a, true, options.transpose_left)),
        right(as_matrices(b, false, options.transpose_right)) {
    const auto refuse = [&](const char* reason) {
      fail(errc::invalid_argument,
           {"matmul cannot multiply ", a.to_string(), options.transpose_left ? " transposed" : "",
            " by ", b.to_string(), options.transpose_right ? " transposed" : "", ": ", reason});
    };
    if (a.rank == 0 || b.rank == 0) refuse("a scalar has no rows. Use multiply");
    if (left.extents[3] != right.extents[2])
      refuse("the left needs as many columns as the right has rows. Is a transpose missing?");
    for (std::size_t axis = 0; axis < 2; ++axis) {
      if (left.extents[axis] == right.extents[axis]) continue;
      const bool stretches_left = left.extents[axis] == Size{1};
      matmul_view<Size>& single = stretches_left ? left : right;
      if (single.extents[axis] != Size{1})
        refuse("each batch axis must have one size in both, or the size 1 in either");
      single.extents[axis] = (stretches_left ? right : left).extents[axis];
      single.strides[axis] = 0;
    }
    result = {4, {left.extents[0], left.extents[1], left.extents[2], right.extents[3]}, {}};
    const std::size_t rank = a.rank > b.rank ? a.rank : b.rank;
    is_kept_ = {rank > 3, rank > 2, a.rank > 1, b.rank > 1};
  }

  /// The result as the caller sees it, as in NumPy. That of two vectors has no axis.
  [[nodiscard]] matmul_view<Size> shape() const {
    matmul_view<Size> made;
    for (std::size_t axis = 0; axis < 4; ++axis) {
      if (is_kept_[axis]) made.append(result.extents[axis], 0);
    }
    return made;
  }

  /// Takes the result's strides. One element of rank 1 may stand for a result with no axis.
  void write_into(const matmul_view<Size>& out) {
    matmul_view<Size> wanted = shape();
    if (wanted.rank == 0 && out.rank != 0) wanted.append(1, 0);
    if (out.rank != wanted.rank || out.extents != wanted.extents) {
      fail(errc::invalid_argument,
           {"matmul gives ", wanted.to_string(), ", but its destination is ", out.to_string(),
            ". Give one with the result's extent"});
    }
    for (std::size_t axis = 0, next = 0; axis < 4; ++axis) {
      if (is_kept_[axis]) result.strides[axis] = out.strides[next++];
    }
    fold_batch(1);
    if (result.extents[1] == Size{1}) fold_batch(0);
  }

private:
  /// A stack of matrices times one matrix is one taller product.
  void fold_batch(std::size_t axis) {
    const Size count = result.extents[axis];
    if (count == Size{1} || right.strides[axis] != Size{0}) return;
    const bool has_one_row = result.extents[2] == Size{1};
    for (const matmul_view<Size>* const each : {&left, &result}) {
      if (!has_one_row && each->strides[axis] != each->strides[2] * each->extents[2]) return;
    }
    for (matmul_view<Size>* const each : {&left, &result}) {
      if (has_one_row) each->strides[2] = each->strides[axis];
      each->extents[2] = each->extents[2] * count;
      each->extents[axis] = 1;
    }
    right.extents[axis] = 1;
  }

  std::array<bool, 4> is_kept_{};
};

/// The extents of the product. Throws if there is none.
template <class Size>
std::vector<Size> matmul_shape(const std::vector<Size>& left, const std::vector<Size>& right,
                               const ops::options& options) {
  const matmul_view<Size> made =
      matmul_form<Size>{matmul_view_of(left), matmul_view_of(right), options}.shape();
  return {made.extents.data(), made.extents.data() + made.rank};
}

/// `given` with the axes of `form`.
inline layout with_axes(layout given, const matmul_view<std::int64_t>& form) {
  given.rank = 4;
  for (std::size_t axis = 0; axis < 4; ++axis) {
    given.extents[axis] = form.extents[axis];
    given.strides[axis] = form.strides[axis];
  }
  return given;
}

}  // namespace berth::detail

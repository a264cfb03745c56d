// The kernels along an axis by name, and the parameters of each.
#pragma once

#include <berth/kernel/signature.hpp>
#include <berth/ops/kernels/gather.hpp>
#include <berth/ops/kernels/normalizing.hpp>
#include <berth/ops/kernels/reductions.hpp>
#include <berth/ops/kernels/scan.hpp>
#include <berth/ops/plan.hpp>

#include <cstdint>
#include <type_traits>

namespace berth::detail {

template <class Body, int Rank, class... Parameters>
using plain_signature = signature<Body, true, Rank, reductions<>, Parameters...>;

/// `T` is the element type, and `Index` that of a gather's indices. A row has `Items` items: 64
/// suit a GPU. A CPU wants as many as it has lanes, since it would go through the row once for each
/// turn.
template <ops::operation Op, axis_form Form, class T, class Index, int Items>
consteval auto pick_axis_signature() {
  using ops::operation;
  constexpr reduction how = reduction_for(Op);
  constexpr bool is_rows = Form == axis_form::rows;
  using team = group_t<Items>;
  using number = scalar_parameter<T>;
  using size = scalar_parameter<std::int64_t>;
  using row_in = view_parameter<const T, 1, false>;
  using rows_in = view_parameter<const T, 2, false>;
  using rows_out = view_parameter<T, 2, false>;
  using columns_in = view_parameter<const T, 3, true>;
  using columns_out = view_parameter<T, 3, true>;
  using indices = view_parameter<const Index, 1, false>;
  if constexpr (Op == operation::gather && is_rows) {
    return plain_signature<gather_along<true>, 2, number, rows_in, indices, rows_out>{};
  } else if constexpr (Op == operation::gather) {
    return plain_signature<gather_along<false>, 3, number, columns_in, indices, columns_out>{};
  } else if constexpr (Op == operation::scan && is_rows) {
    return plain_signature<scan_blocks<true>, 2, number, size, size, size, rows_in, rows_in,
                           rows_out>{};
  } else if constexpr (Op == operation::scan) {
    return plain_signature<scan_blocks<false>, 3, number, size, size, size, columns_in, columns_in,
                           columns_out>{};
  } else if constexpr (Op == operation::layer_norm) {
    return plain_signature<grouped<layer_norm_rows, team>, 1, number, rows_in, row_in, row_in,
                           rows_out>{};
  } else if constexpr (Op == operation::softmax && is_rows) {
    return plain_signature<grouped<softmax_rows, team>, 1, rows_in, rows_out>{};
  } else if constexpr (Op == operation::softmax) {
    return plain_signature<softmax_columns, 3, columns_in, columns_out>{};
  } else if constexpr (gives_index(Op) && is_rows) {
    return plain_signature<grouped<locate_in_rows<how>, team>, 1, number, rows_in,
                           view_parameter<std::int64_t, 1, false>>{};
  } else if constexpr (gives_index(Op)) {
    return plain_signature<locate_in_columns<how>, 3, number, columns_in,
                           view_parameter<std::int64_t, 3, true>>{};
  } else if constexpr (is_rows) {
    return plain_signature<grouped<reduce_rows<how>, team>, 2, number, size, size, rows_in,
                           rows_out>{};
  } else if constexpr (Form == axis_form::strands) {
    return plain_signature<reduce_strands<how>, 4, number, size, size, columns_in, columns_out>{};
  } else {
    return plain_signature<fold_columns<how>, 3, number, columns_in, columns_out>{};
  }
}

template <ops::operation Op, axis_form Form, class T, class Index, int Items>
using axis_signature = decltype(pick_axis_signature<Op, Form, T, Index, Items>());

}  // namespace berth::detail

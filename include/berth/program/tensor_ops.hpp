// The operations on tensors that are plain functions. <berth/ops/names.hpp> has the others.
#pragma once

#include <berth/program/tensor.hpp>

#include <algorithm>
#include <ranges>
#include <source_location>
#include <utility>
#include <vector>

namespace berth::ops {

/// Axes of size 1 are repeated, and new ones come first.
template <class T, class A, int Rank, int NewRank>
tensor<T, unplaced, NewRank> broadcast(const tensor<T, A, Rank>& x, const shape<NewRank>& to,
                                       graph::call_site where = {}) {
  const detail::capture_step step = detail::step_of(x, where);
  const graph::value_id id = detail::value_of_tensor(step, x);
  return detail::tensor_from<T, NewRank>(step, step.builder().broadcast(id, to.sizes(), where));
}

/// The number of elements must be the same in every call.
template <class T, class A, int Rank, int NewRank>
tensor<T, unplaced, NewRank> reshape(const tensor<T, A, Rank>& x, const shape<NewRank>& to,
                                     graph::call_site where = {}) {
  const detail::capture_step step = detail::step_of(x, where);
  const graph::value_id id = detail::value_of_tensor(step, x);
  return detail::tensor_from<T, NewRank>(step, step.builder().reshape(id, to.sizes(), where));
}

/// Swaps two axes, by default the last two.
template <class T, class A, int Rank, int First = Rank - 2, int Second = Rank - 1>
tensor<T, unplaced, Rank> transpose(const tensor<T, A, Rank>& x, axis_t<First> = {},
                                    axis_t<Second> = {},
                                    std::source_location where = std::source_location::current()) {
  static_cast<void>(detail::check_axis<First, tensor<T, A, Rank>>());
  static_cast<void>(detail::check_axis<Second, tensor<T, A, Rank>>());
  return detail::captured_operations::apply<operation::transpose, T, Rank>(
      {.axis = First, .other_axis = Second}, where, x);
}

/// From `begin` up to `end`. Bounds that hold only for some sizes are checked in each call.
template <class T, class A, int Rank, int Axis>
tensor<T, unplaced, Rank> slice(const tensor<T, A, Rank>& x, axis_t<Axis>, const dimension& begin,
                                const dimension& end, graph::call_site where = {}) {
  static_cast<void>(detail::check_axis<Axis, tensor<T, A, Rank>>());
  const detail::capture_step step = detail::step_of(x, where);
  const graph::value_id id = detail::value_of_tensor(step, x);
  return detail::tensor_from<T, Rank>(step, step.builder().slice(id, Axis, begin, end, where));
}

template <class T, class A, class B, int Rank, int Axis>
tensor<T, unplaced, Rank> concatenate(
    const tensor<T, A, Rank>& a, const tensor<T, B, Rank>& b, axis_t<Axis>,
    std::source_location where = std::source_location::current()) {
  static_cast<void>(detail::check_axis<Axis, tensor<T, A, Rank>>());
  return detail::captured_operations::apply<operation::concatenate, T, Rank>({.axis = Axis}, where,
                                                                             a, b);
}

/// Throws if there are no parts.
template <std::ranges::forward_range Parts, int Axis, Tensor X = std::ranges::range_value_t<Parts>>
tensor<typename X::value_type, unplaced, X::rank> concatenate(const Parts& parts, axis_t<Axis>,
                                                              graph::call_site where = {}) {
  static_cast<void>(detail::check_axis<Axis, X>());
  if (std::ranges::empty(parts)) {
    detail::fail(errc::invalid_argument,
                 {"concatenate at ", graph::to_string(where), ": needs at least one tensor"});
  }
  const detail::capture_step step = detail::step_of(*std::ranges::begin(parts), where);
  std::vector<graph::value_id> ids;
  for (const X& part : parts) {
    ids.push_back(detail::value_of_tensor(step, part));
  }
  return detail::tensor_from<typename X::value_type, X::rank>(
      step, step.builder().apply(operation::concatenate, std::move(ids), {.axis = Axis}, where));
}

template <Tensor Left, Tensor Right>
auto matmul(const Left& a, const Right& b, const options& given = {},
            std::source_location where = std::source_location::current()) {
  constexpr scalar_type left = scalar_type_of<typename Left::value_type>;
  static_assert(detail::can_multiply(left, scalar_type_of<typename Right::value_type>),
                "berth: matmul takes one type of number, or any two of float, half and bfloat16. "
                "Convert with berth::ops::cast<T>.");
  static_assert(Left::rank > 0 && Right::rank > 0,
                "berth: matmul does not take a tensor of rank 0. Use multiply.");
  using result =
      std::conditional_t<detail::widens_to_float(left), float, typename Left::value_type>;
  constexpr int dropped = Left::rank == 1 || Right::rank == 1 ? 1 : 0;
  constexpr int rank = (std::max)(Left::rank, Right::rank) - dropped;
  return detail::captured_operations::apply<operation::matmul, result, rank>(given, where, a, b);
}

}  // namespace berth::ops

// Saying where a tensor is computed, and moving it.
#pragma once

#include <berth/program/tensor.hpp>

namespace berth {

/// `x` is computed on that device. What uses it may run elsewhere, on a copy that planning adds.
/// As a function's result, it stays there.
template <class T, class A, int Rank>
[[nodiscard]] tensor<T, unplaced, Rank> on(const tensor<T, A, Rank>& x, int ordinal,
                                           graph::call_site where = {}) {
  const detail::capture_step step = detail::step_of(x, where);
  const graph::value_id id = detail::value_of_tensor(step, x);
  return detail::tensor_from<T, Rank>(step, step.builder().on(id, ordinal, where));
}

template <Affinity Device, class T, class A, int Rank>
[[nodiscard]] tensor<T, unplaced, Rank> on(const tensor<T, A, Rank>& x,
                                           graph::call_site where = {}) {
  tensor<T, unplaced, Rank> made = on(x, Device::ordinal, where);
  detail::note_device<Device>(x, where);
  return made;
}

/// `x` is computed on `from`, and what uses the copy runs on `to`. If they are equal, nothing
/// moves.
template <class T, class A, int Rank>
[[nodiscard]] tensor<T, unplaced, Rank> copy(const tensor<T, A, Rank>& x, int from, int to,
                                             graph::call_site where = {}) {
  const detail::capture_step step = detail::step_of(x, where);
  const graph::value_id id = detail::value_of_tensor(step, x);
  return detail::tensor_from<T, Rank>(step, step.builder().copy(id, from, to, where));
}

/// From wherever `x` is.
template <class T, class A, int Rank>
[[nodiscard]] tensor<T, unplaced, Rank> copy(const tensor<T, A, Rank>& x, int to,
                                             graph::call_site where = {}) {
  return copy(x, detail::ordinal_of<A>, to, where);
}

template <Affinity To, class T, class A, int Rank>
[[nodiscard]] tensor<T, To, Rank> copy(const tensor<T, A, Rank>& x, graph::call_site where = {}) {
  const tensor<T, unplaced, Rank> moved = copy(x, To::ordinal, where);
  detail::note_device<To>(x, where);
  return detail::tensor_access::make<tensor<T, To, Rank>>(detail::tensor_access::handle_of(moved));
}

}  // namespace berth

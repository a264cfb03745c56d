// Saying where a tensor is computed, and moving it.
#pragma once

#include <berth/program/tensor.hpp>
#include <berth/runtime/backend.hpp>

#include <string>
#include <vector>

namespace berth {
namespace detail {

template <class... Backends>
void add_backend_names(std::vector<std::string>& names, backend_list<Backends...>) {
  const auto add = [&names]<class B>(backend_list<B>) {
    if constexpr (is_choice<B>) {
      add_backend_names(names, typename traits<B>::alternatives{});
    } else {
      names.emplace_back(traits<B>::name);
    }
  };
  (add(backend_list<Backends>{}), ...);
}

/// What a tensor's type says of its device.
struct typed_device {
  int ordinal = graph::open;
  std::vector<std::string> backends;  ///< Several for `any_of`.
};

template <Placement A>
typed_device device_of_type() {
  typed_device found{ordinal_of<A>, {}};
  if constexpr (Affinity<A>) add_backend_names(found.backends, backend_list<typename A::backend>{});
  return found;
}

/// Notes the backends of an ordinal. Throws if another type gave it different ones.
inline void add_device_hints(std::vector<graph::device_hint>& hints, int ordinal,
                             const typed_device& typed, graph::call_site where) {
  if (ordinal == graph::open || typed.backends.empty()) return;
  std::string before;
  for (const graph::device_hint& hint : hints) {
    if (hint.ordinal == ordinal) append_listed(before, {hint.backend}, " or ");
  }
  std::string now;
  for (const std::string& name : typed.backends) {
    append_listed(now, {name}, " or ");
    if (before.empty()) hints.push_back({ordinal, name});
  }
  if (before.empty() || before == now) return;
  fail(errc::invalid_argument,
       {"at ", graph::to_string(where), ": device ", ordinal, " is ", now, " here, but ", before,
        " elsewhere in the module. Give each its own ordinal"});
}

template <Affinity A, Tensor X>
void note_device(const X& x, graph::call_site where) {
  static_assert(A::ordinal != dynamic,
                "berth: this affinity has no fixed ordinal. Give the ordinal as a number.");
  add_device_hints(tensor_access::handle_of(x).owner->made.devices, A::ordinal, device_of_type<A>(),
                   where);
}

}  // namespace detail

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

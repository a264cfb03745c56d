// Notes which backends the types of a module's tensors give to its ordinals.
#pragma once

#include <berth/program/capture/tensor_traits.hpp>
#include <berth/runtime/backend.hpp>

#include <string>
#include <vector>

namespace berth::detail {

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

}  // namespace berth::detail

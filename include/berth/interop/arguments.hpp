// Finds the device of a task or a source kernel, from its executor and its arguments.
#pragma once

#include <berth/interop/native.hpp>
#include <berth/ir/describe.hpp>
#include <berth/runtime/executor.hpp>

#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>

namespace berth::detail {

/// What an argument is once its slot, if it is one, has a value.
template <class X>
struct given_as {
  using type = X;
};

template <class X>
  requires is_slot<std::remove_cvref_t<X>>
struct given_as<X> {
  using type = typename std::remove_cvref_t<X>::value_type;
};

template <bool IsQueue, class... Affinities>
const scope& scope_of(const verbs<IsQueue, Affinities...>& ex) {
  return insider::scope_of(ex);
}

template <class Wanted, bool IsQueue, class... Affinities>
consteval bool offers(const verbs<IsQueue, Affinities...>*) {
  return require_affinity<Wanted, Affinities...>();
}

/// The backend that a call runs on. After reporting a mistake, it is void.
template <class Ex, class... Arguments>
consteval auto find_backend() {
  using placed = placement_of<typename given_as<Arguments>::type...>;
  using found = typename placed::affinity;
  if constexpr (!placed::agrees) {
    rules::enforce(found{});
    return std::type_identity<void>{};
  } else if constexpr (!std::is_void_v<found>) {
    constexpr bool is_offered = offers<found>(static_cast<const Ex*>(nullptr));
    return std::type_identity<std::conditional_t<is_offered, typename found::backend, void>>{};
  } else if constexpr (Device<Ex>) {
    return std::type_identity<typename Ex::affinity_type::backend>{};
  } else {
    static_assert(never<Ex>,
                  "berth: with no buffer, nothing says where this runs. Pass a queue in "
                  "place of the executor.");
    return std::type_identity<void>{};
  }
}

template <class Ex, class... Arguments>
using backend_for = typename decltype(find_backend<Ex, Arguments...>())::type;

/// A view counts as read, and as written unless it is const. Anything else has rank 0.
template <class X>
any_argument erased_argument(X& x) {
  any_argument made{};
  if constexpr (Buffer<X>) {
    made = insider::region_of(x).as_argument();
    made.is_read = true;
    made.is_written = !std::is_const_v<typename view_for<X>::element_type>;
  }
  return made;
}

/// The one device that all the views are on, or else that of the queue.
inline device_state& common_device(const scope& within, std::span<const any_argument> arguments,
                                   const char* sort, std::string_view name) {
  const auto describe = [&](std::size_t slot) {
    return argument_text(static_cast<int>(slot) + 1, arguments[slot].label);
  };
  device_state* found = const_cast<device_state*>(within.only);
  for (std::size_t slot = 0; slot < arguments.size(); ++slot) {
    const allocation* const memory = arguments[slot].memory;
    if (arguments[slot].view.rank == 0) continue;
    if (memory == nullptr || !within.includes(*memory->device))
      within.check(memory, text({sort, " '", name, "': ", describe(slot)}));
    if (found != nullptr && found != memory->device) {
      fail(errc::invalid_argument,
           {sort, " '", name, "': it runs on one device, but ", describe(slot), " is on ",
            memory->device->name, " and an earlier one on ", found->name,
            ". Copy one of them first"});
    }
    found = memory->device;
  }
  return *found;
}

}  // namespace berth::detail

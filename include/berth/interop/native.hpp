// What lies under a backend's devices and memory, for the code that steps outside berth.
#pragma once

#include <berth/backends/checked.hpp>
#include <berth/backends/reference.hpp>
#include <berth/runtime/queue.hpp>

#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

namespace berth::detail {

/// Its memory is a host address, a device address or a driver's handle.
using native_argument = basic_argument<void>;

/// Stands where `opencl` or `cuda` would, for every backend whose memory the host can touch.
struct host_way {};

/// A specialization has:
///   way              the tag of the backends that hand out the same sort of memory
///   handle(memory&)  that memory, as `native_argument` holds it
///   visit            made from the device, and alive while outside code runs. If that code feeds
///                    a native queue, `finish()` gives a fence for its work
template <class B>
struct native {
  using way = void;
};

struct host_visit {
  template <class Device>
  explicit host_visit(Device&) {}
};

template <has_host_address B>
struct native<B> {
  using way = host_way;
  using visit = host_visit;

  static void* handle(typename traits<B>::memory& block) { return traits<B>::host_address(block); }
};

template <>
struct native<reference> {
  using way = host_way;
  using visit = host_visit;

  static void* handle(reference_memory& block) { return block.data(); }
};

/// A `checked` backend is reached through the one inside it.
template <class B>
struct unchecked {
  using type = B;

  template <class Part>
  static Part& own(Part& part) {
    return part;
  }
};

template <class B>
struct unchecked<checked<B>> {
  using type = B;

  template <class Pair>
  static auto& own(Pair& both) {
    return both.own;
  }
};

template <class B>
using way_of = typename native<typename unchecked<B>::type>::way;

template <class B>
inline constexpr bool is_checked = !std::is_same_v<B, typename unchecked<B>::type>;

template <class Way, class Choices>
inline constexpr bool any_goes = false;

template <class Way, class... Backends>
inline constexpr bool any_goes<Way, backend_list<Backends...>> =
    (std::is_same_v<way_of<Backends>, Way> || ...);

/// Whether a device of the backend `B`, which may be an `any_of`, can be of this way.
template <class B, class Way>
concept may_go = any_goes<Way, typename choices<B>::type>;

/// A backend that is found at run time may have host addresses on some devices only.
template <class B>
bool is_open_to_outside([[maybe_unused]] driver_for<B>& typed) {
  using own = typename unchecked<B>::type;
  if constexpr (has_host_address<own> && has_abilities<own>) {
    return traits<own>::abilities_of(unchecked<B>::own(typed.opened())).has_host_address;
  } else {
    return true;
  }
}

template <class Visit, class... Backends>
bool visit_driver(device_state& device, backend_list<Backends...>, const Visit& visit) {
  const auto tried = [&]<class B>(std::type_identity<B> backend) {
    auto* const typed = driver_for<B>::cast(device.backend.get());
    return typed != nullptr && visit(backend, *typed);
  };
  return (tried(std::type_identity<Backends>{}) || ...);
}

/// Calls `visit(type_identity<Chosen>, driver_for<Chosen>&)` for the alternative of `B` that the
/// device is of, and returns what that does.
template <class B, class Visit>
bool visit_driver(device_state& device, const Visit& visit) {
  return visit_driver(device, typename choices<B>::type{}, visit);
}

/// `doing` names the request.
template <class Way>
[[noreturn]] void fail_wrong_way(const device_state& device, std::string_view doing) {
  if constexpr (std::is_same_v<Way, host_way>) {
    fail(errc::unsupported, {doing,
                             " needs a device whose memory the host can touch, such as cpu, "
                             "but this is ",
                             device.name, ". Copy the buffers to such a device first"});
  } else {
    fail(errc::unsupported,
         {doing, " needs a device of the backend ", traits<Way>::name, ", but this is ",
          device.name, ". Ask berth::has_backend first, or bind the affinity to such a device"});
  }
}

/// The opened device of the backend `Way` that is under `device`. Throws if it is of another.
template <class Way, class B>
typename traits<Way>::device& opened_as(device_state& device, std::string_view doing) {
  static_assert(may_go<B, Way>,
                "berth: this affinity's backend is not the one that the call is for. Use a queue "
                "or buffers of that backend, or of an any_of that has it.");
  typename traits<Way>::device* found = nullptr;
  visit_driver<B>(device, [&found]<class Chosen>(std::type_identity<Chosen>, auto& typed) {
    if constexpr (std::is_same_v<way_of<Chosen>, Way>)
      found = &unchecked<Chosen>::own(typed.opened());
    return true;
  });
  if (found == nullptr) fail_wrong_way<Way>(device, doing);
  return *found;
}

/// Nothing tells `checked` of a change that is made outside a task.
template <class B>
void refuse_checked(device_state& device, std::string_view doing) {
  const auto is_it = []<class Chosen>(std::type_identity<Chosen>, auto&) {
    return is_checked<Chosen>;
  };
  if (!visit_driver<B>(device, is_it)) return;
  fail(errc::unsupported, {doing, ": ", device.name,
                           " is checked, and its reference cannot follow memory that others "
                           "change. Use the backend without berth::checked, or copy the elements"});
}

/// The reference's record of a block, if the backend keeps one.
template <class B>
reference_memory* tracked([[maybe_unused]] allocation* block) {
  if constexpr (std::is_same_v<B, reference>) {
    return driver_for<B>::memory_of(block);
  } else if constexpr (is_checked<B>) {
    return &driver_for<B>::memory_of(block)->mirror;
  } else {
    return nullptr;
  }
}

inline void mark_initialized(reference_memory& block, const layout& view) {
  const std::byte set{1};
  for (run_walker runs{view, view}; !runs.done(); runs.advance()) {
    fill_bytes(block.initialized() + runs.first_offset(),
               static_cast<std::size_t>(runs.run_bytes()), {&set, 1});
  }
}

/// In row-major order, the first element of which no byte was ever written, or -1. A kernel that
/// writes a struct leaves its padding alone.
inline std::int64_t first_uninitialized(reference_memory& block, const layout& view) {
  const auto size = static_cast<std::size_t>(view.element_size);
  std::int64_t index = 0;
  for (run_walker runs{view, view}; !runs.done(); runs.advance()) {
    const std::byte* const marks = block.initialized() + runs.first_offset();
    for (std::int64_t at = 0; at < runs.run_bytes(); at += view.element_size, ++index) {
      if (std::memchr(marks + at, 1, size) == nullptr) return index;
    }
  }
  return -1;
}

}  // namespace berth::detail

namespace berth {

/// Whether the queue's device is of the backend `B`, or of `checked<B>`. Under `any_of`, only the
/// binding says so.
template <Backend B, Affinity A>
[[nodiscard]] bool has_backend(const queue<A>& device) {
  const auto is_it = []<class Chosen>(std::type_identity<Chosen>, auto&) {
    return std::is_same_v<Chosen, B> || std::is_same_v<Chosen, checked<B>>;
  };
  return detail::visit_driver<typename A::backend>(detail::insider::device_for<A>(device), is_it);
}

}  // namespace berth

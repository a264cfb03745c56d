// The trait through which hardware joins berth. docs/new-backend.md states the contract.
#pragma once

#include <berth/core/device_uri.hpp>
#include <berth/runtime/command.hpp>
#include <berth/runtime/device_info.hpp>
#include <berth/target/artifact.hpp>
#include <berth/target/kinds.hpp>

#include <concepts>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace berth {

/// In a trait, `using alternatives = backend_list<...>` makes a backend that is only a choice
/// among others. It needs no other member.
template <class... Backends>
struct backend_list {};

/// What `abilities_of(const device&)` returns, for a backend that learns only from the opened
/// device which of its optional members apply.
struct abilities {
  bool has_native_queue = true;
  bool has_host_address = true;
  bool reuses_memory = true;
};

namespace detail {

template <class B>
using traits = backend_traits<B>;

template <class B>
concept is_choice = requires { typename traits<B>::alternatives; };

template <class B>
concept has_name = requires { std::string_view{traits<B>::name}; };

template <class B>
concept has_kind = requires { typename traits<B>::kind; };

template <class B>
concept has_device = requires { typename traits<B>::device; };

template <class B>
concept has_memory = requires { typename traits<B>::memory; };

template <class B>
concept has_executable = requires { typename traits<B>::executable; };

template <class B>
concept has_enumerate = requires {
  { traits<B>::enumerate() } -> std::same_as<std::vector<device_info>>;
};

template <class B>
concept has_open = requires(const device_uri& uri) {
  { traits<B>::open(uri) } -> std::same_as<typename traits<B>::device>;
};

template <class B>
concept has_allocate = requires(typename traits<B>::device& device, std::size_t bytes) {
  { traits<B>::allocate(device, bytes) } -> std::same_as<typename traits<B>::memory>;
};

template <class B>
concept has_load = requires(typename traits<B>::device& device, const artifact& code) {
  { traits<B>::load(device, code) } -> std::same_as<typename traits<B>::executable>;
};

template <class B>
concept has_dispatch =
    requires(typename traits<B>::device& device, std::span<const command<B>> commands) {
      traits<B>::dispatch(device, commands);
    };

// Optional members

/// The driver has an in-order queue of its own. `enqueue` returns once the commands are in it, with
/// a `fence` for their end. `wait` and `is_reached` throw if one of those commands failed. They may
/// be called on any thread, also while `enqueue` runs.
template <class B>
concept has_native_queue =
    requires(typename traits<B>::device& device, std::span<const command<B>> commands,
             typename traits<B>::fence& fence) {
      { traits<B>::enqueue(device, commands) } -> std::same_as<typename traits<B>::fence>;
      { traits<B>::is_reached(device, fence) } -> std::same_as<bool>;
      traits<B>::wait(device, fence);
    };

/// The host may read and write the memory itself between commands.
template <class B>
concept has_host_address = requires(typename traits<B>::memory& memory) {
  { traits<B>::host_address(memory) } -> std::same_as<std::byte*>;
};

/// Code in this process that the library may call in place of `dispatch`, or null. It takes the
/// words of the `c` kind's entry point, with addresses from `host_address`.
template <class B>
concept has_direct_entry = requires(typename traits<B>::executable& loaded) {
  { traits<B>::direct_entry(loaded) } -> std::same_as<decltype(native_code::run_packed)>;
};

/// The device can work on the application's memory where it lies.
template <class B>
concept has_borrow = requires(typename traits<B>::device& device, std::span<std::byte> bytes) {
  { traits<B>::borrow(device, bytes) } -> std::same_as<typename traits<B>::memory>;
};

/// The device keeps a replay's commands in a form of its own. `update` is told of each command
/// whose scalars or fill pattern have changed since.
template <class B>
concept has_prepare = has_native_queue<B> && requires(typename traits<B>::device& device,
                                                      std::span<const command<B>> commands,
                                                      typename traits<B>::prepared& ready) {
  { traits<B>::prepare(device, commands) } -> std::same_as<typename traits<B>::prepared>;
  traits<B>::update(device, ready, std::size_t{0}, commands[0]);
  { traits<B>::replay(device, ready) } -> std::same_as<typename traits<B>::fence>;
};

/// Two devices copy between them and order that in their own queues, with no wait on the host.
template <class B>
concept has_peer_copy =
    has_native_queue<B> && requires(typename traits<B>::device& device, const command<B>& order) {
      { traits<B>::can_copy(device, device) } -> std::same_as<bool>;
      { traits<B>::enqueue_copy(device, device, order) } -> std::same_as<typename traits<B>::fence>;
    };

/// Options in the URI change what is true of the device.
template <class B>
concept has_describe = requires(const typename traits<B>::device& device, device_info& info) {
  traits<B>::describe(device, info);
};

template <class B>
concept has_abilities = requires(const typename traits<B>::device& device) {
  { traits<B>::abilities_of(device) } -> std::same_as<abilities>;
};

/// A device has other paths than that of its `uri`.
template <class B>
concept has_other_names = requires(const device_uri& uri, const device_info& info) {
  { traits<B>::answers_to(uri, info) } -> std::same_as<bool>;
};

/// Its devices have names that are known only at run time.
template <class B>
concept has_find = requires(const device_uri& uri) {
  { traits<B>::find(uri) } -> std::same_as<std::vector<device_info>>;
};

template <class B>
std::vector<device_info> candidates_for([[maybe_unused]] const device_uri& uri) {
  if constexpr (has_find<B>) {
    return traits<B>::find(uri);
  } else {
    return traits<B>::enumerate();
  }
}

template <class B>
bool is_named_by(const device_uri& uri, const device_info& info) {
  if constexpr (has_other_names<B>) {
    if (traits<B>::answers_to(uri, info)) return true;
  }
  return has_path_of(uri, info);
}

/// `static constexpr bool reuses_memory = false` keeps freed memory from being handed out again.
template <class B>
concept refuses_reuse = !traits<B>::reuses_memory;

template <class B>
concept has_types = has_device<B> && has_memory<B> && has_executable<B>;

template <class B>
concept is_specialized = requires { sizeof(traits<B>); };

/// Names the first thing that a specialization lacks, or says that there is none.
template <class B>
consteval bool check_backend() {
  constexpr bool exists = is_specialized<B>;
  static_assert(exists,
                "berth: this type is no backend. Include the backend's header, or specialize "
                "berth::backend_traits for it.");
  if constexpr (exists && !is_choice<B>) {
    static_assert(has_name<B>,
                  "berth: this backend_traits lacks: static constexpr std::string_view name");
    static_assert(has_kind<B>, "berth: this backend_traits lacks: using kind");
    static_assert(has_device<B>, "berth: this backend_traits lacks: using device");
    static_assert(has_memory<B>, "berth: this backend_traits lacks: using memory");
    static_assert(has_executable<B>, "berth: this backend_traits lacks: using executable");
    static_assert(
        has_enumerate<B>,
        "berth: this backend_traits lacks: static std::vector<berth::device_info> enumerate()");
    static_assert(!has_types<B> || has_open<B>,
                  "berth: this backend_traits lacks: static device open(const berth::device_uri&)");
    static_assert(!has_types<B> || has_allocate<B>,
                  "berth: this backend_traits lacks: static memory allocate(device&, std::size_t)");
    static_assert(!has_types<B> || has_load<B>,
                  "berth: this backend_traits lacks: static executable load(device&, const "
                  "berth::artifact&)");
    static_assert(!has_types<B> || has_dispatch<B>,
                  "berth: this backend_traits lacks: static void dispatch(device&, "
                  "std::span<const berth::command<Backend>>)");
  }
  return true;
}

}  // namespace detail

template <class B>
concept Backend = detail::is_choice<B> ||
                  (detail::has_name<B> && detail::has_kind<B> && detail::has_types<B> &&
                   detail::has_enumerate<B> && detail::has_open<B> && detail::has_allocate<B> &&
                   detail::has_load<B> && detail::has_dispatch<B>);

}  // namespace berth

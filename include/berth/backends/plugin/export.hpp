// Makes a plug-in of a backend. The shared library needs one line:
//
//   extern "C" const berth_plugin_table* berth_plugin() { return berth::export_plugin<acme>(); }
#pragma once

#include <berth/backends/plugin/commands.hpp>
#include <berth/backends/plugin/device_info.hpp>
#include <berth/backends/plugin/fence_pool.hpp>
#include <berth/backends/plugin/kernel.hpp>
#include <berth/runtime/backend.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

namespace berth {
namespace detail::abi {

/// The functions of the table. It is hidden, or g++ would give all plug-ins whose backends have
/// one C++ name the table of the first.
template <class B>
class __attribute__((visibility("hidden"))) exported {
  using trait = backend_traits<B>;
  using kind = typename trait::kind;
  using memory = typename trait::memory;

  struct loaded {
    loaded(typename trait::device& on, artifact made)
        : code(std::move(made)), object(trait::load(on, code)) {}

    artifact code;
    typename trait::executable object;
  };

  struct opened {
    explicit opened(const device_uri& uri) : object(trait::open(uri)) {}

    typename trait::device object;
    target wanted;
    command_decoder<B, loaded> commands;
    fence_pool<B> fences;
  };

  static opened& device_of(void* handle) { return *static_cast<opened*>(handle); }

  static void complete_target(device_info& info) {
    if constexpr (std::is_void_v<kind>) {
      info.target = {};
    } else if (!takes_native_code<kind> || info.target.kind().empty()) {
      info.target = as_target_of<kind>(info.target);
    }
  }

  /// A kind need have no name, but to the program that would mean a device without kernels.
  static void announce(berth_plugin_device_sink sink, device_info info) {
    if (!std::is_void_v<kind> && info.target.kind().empty()) {
      info.target = target::undeclared("unnamed");
    }
    send(sink, info);
  }

  static device_info named_device(const device_uri& uri) {
    for (const device_info& info : trait::enumerate()) {
      if (is_named_by<B>(uri, info)) return info;
    }
    fail(errc::no_device, {trait::name, " has no such device"});
  }

  static std::uint32_t abilities_of([[maybe_unused]] const typename trait::device& device) {
    abilities able;
    if constexpr (has_abilities<B>) able = trait::abilities_of(device);
    std::uint32_t flags = 0;
    if (has_native_queue<B> && able.has_native_queue) flags |= berth_plugin_has_native_queue;
    if (has_host_address<B> && able.has_host_address) flags |= berth_plugin_has_host_address;
    if (!refuses_reuse<B> && able.reuses_memory) flags |= berth_plugin_reuses_memory;
    return flags;
  }

  static void enumerate(berth_plugin_device_sink found, berth_plugin_report report) {
    reporting(report, [&] {
      for (device_info& info : trait::enumerate()) {
        complete_target(info);
        announce(found, info);
      }
    });
  }

  static std::uint32_t answers_to(berth_plugin_text uri, berth_plugin_text listed_uri,
                                  berth_plugin_report report) {
    return reporting(report, [&] {
      for (const device_info& info : trait::enumerate()) {
        if (info.uri == decoded(listed_uri))
          return trait::answers_to(device_uri{decoded(uri)}, info);
      }
      return false;
    });
  }

  static void* open(berth_plugin_text name, berth_plugin_device_sink sink, std::uint32_t* able,
                    berth_plugin_report report) {
    return reporting(report, [&]() -> void* {
      const device_uri uri{decoded(name)};
      device_info info = named_device(uri);
      owner<opened> device{new opened{uri}};
      if constexpr (has_describe<B>) trait::describe(device->object, info);
      complete_target(info);
      apply_options(uri, info.target);
      device->wanted = info.target;
      announce(sink, info);
      *able = abilities_of(device->object);
      return device.release();
    });
  }

  template <class T>
  static void destroy(void* handle) noexcept {
    delete static_cast<T*>(handle);
  }

  static void* allocate(void* device, std::uint64_t bytes, berth_plugin_report report) {
    return reporting(report, [&]() -> void* {
      return new memory(trait::allocate(device_of(device).object, static_cast<std::size_t>(bytes)));
    });
  }

  static void* borrow(void* device, void* first, std::uint64_t bytes, berth_plugin_report report) {
    const std::span lent{static_cast<std::byte*>(first), static_cast<std::size_t>(bytes)};
    return reporting(report, [&]() -> void* {
      return new memory(trait::borrow(device_of(device).object, lent));
    });
  }

  static void* host_address(void* block, berth_plugin_report report) {
    return reporting(report,
                     [&]() -> void* { return trait::host_address(*static_cast<memory*>(block)); });
  }

  static void* load(void* device, const berth_plugin_kernel* kernel,
                    const berth_plugin_native_code* native, berth_plugin_report report) {
    return reporting(report, [&]() -> void* {
      if constexpr (std::is_void_v<kind>) {
        fail(errc::unsupported, {"this device runs no kernels. Copy the buffers to one that does"});
      } else {
        opened& on = device_of(device);
        artifact code = generate<kind>(decoded(*kernel), on.wanted);
        if constexpr (takes_native_code<kind>) {
          code.native = decoded(*native);
          code.target = on.wanted;
        }
        return new loaded{on.object, std::move(code)};
      }
    });
  }

  static berth_plugin_run_packed direct_entry(void* executable, berth_plugin_report report) {
    loaded& kernel = *static_cast<loaded*>(executable);
    return reporting(report, [&]() -> berth_plugin_run_packed {
      if constexpr (has_direct_entry<B>) {
        return trait::direct_entry(kernel.object);
      } else {
        return kernel.code.target.kind() == kinds::native::name ? kernel.code.native.run_packed
                                                                : nullptr;
      }
    });
  }

  static void dispatch(void* device, const berth_plugin_command* commands, std::uint64_t count,
                       berth_plugin_report report) {
    opened& on = device_of(device);
    reporting(report, [&] { trait::dispatch(on.object, on.commands.decode(commands, count)); });
  }

  static void* enqueue(void* device, const berth_plugin_command* commands, std::uint64_t count,
                       berth_plugin_report report) {
    opened& on = device_of(device);
    return reporting(report, [&] {
      return on.fences.add(
          [&] { return trait::enqueue(on.object, on.commands.decode(commands, count)); });
    });
  }

  static std::uint32_t is_reached(void* device, void* fence, berth_plugin_report report) {
    opened& on = device_of(device);
    return reporting(report, [&] { return trait::is_reached(on.object, on.fences.at(fence)); });
  }

  static void wait(void* device, void* fence, berth_plugin_report report) {
    opened& on = device_of(device);
    reporting(report, [&] { trait::wait(on.object, on.fences.at(fence)); });
  }

  static void drop_fence(void* device, void* fence) noexcept {
    device_of(device).fences.drop(fence);
  }

public:
  static constexpr berth_plugin_table table() {
    constexpr std::string_view name = trait::name;
    berth_plugin_table made{};
    made.version = berth_plugin_version;
    made.name = {name.data(), name.size()};
    made.enumerate = &enumerate;
    made.open = &open;
    made.close = &destroy<opened>;
    made.allocate = &allocate;
    made.release = &destroy<memory>;
    made.load = &load;
    made.unload = &destroy<loaded>;
    made.dispatch = &dispatch;
    made.direct_entry = &direct_entry;
    if constexpr (has_other_names<B>) made.answers_to = &answers_to;
    if constexpr (has_borrow<B>) made.borrow = &borrow;
    if constexpr (has_host_address<B>) made.host_address = &host_address;
    if constexpr (has_native_queue<B>) {
      made.enqueue = &enqueue;
      made.is_reached = &is_reached;
      made.wait = &wait;
      made.drop_fence = &drop_fence;
    }
    return made;
  }
};

}  // namespace detail::abi

/// What a plug-in's function `berth_plugin` returns. Its file is libberth-NAME.so, with the name
/// in the backend's traits.
template <class B>
[[gnu::visibility("hidden")]] const berth_plugin_table* export_plugin() noexcept {
  static_assert(
      !detail::is_choice<B>,
      "berth: a plug-in holds one backend. Export each of these from a library of its own.");
  if constexpr (detail::check_backend<B>() && Backend<B> && !detail::is_choice<B>) {
    static_assert(!detail::takes_checked_code<typename backend_traits<B>::kind>,
                  "berth: code for the reference cannot be passed to a plug-in. Export the plain "
                  "backend, and use berth::checked<berth::plugin> in the program.");
    static constexpr berth_plugin_table table = detail::abi::exported<B>::table();
    return &table;
  }
  return nullptr;
}

}  // namespace berth

// Backends that are loaded from shared libraries, by name. docs/plugins.md describes them.
#pragma once

#include <berth/backends/plugin/device.hpp>
#include <berth/backends/plugin/kernel.hpp>
#include <berth/backends/plugin/lookup.hpp>
#include <berth/runtime/backend.hpp>
#include <berth/runtime/binding.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

/// Answers to the names that no other backend of its affinity has. "acme" is libberth-acme.so in a
/// folder of BERTH_PLUGIN_PATH, and "acme://0?plugin=FILE" is that file.
struct plugin {};

struct listed_plugin {
  std::string name;
  std::string file;
  device_list found;
};

/// Loads each plug-in in BERTH_PLUGIN_PATH, and opens no device. A broken one has only a reason.
BERTH_DETAIL_COLD inline std::vector<listed_plugin> list_plugins() {
  std::vector<listed_plugin> plugins;
  for (const detail::plugin_file& file : detail::plugin_files()) {
    device_list found;
    try {
      found.devices = detail::devices_of(detail::open_plugin(file));
    } catch (const error& cause) {
      found.reason = cause.what();
    }
    plugins.push_back({file.name, file.path, found});
  }
  return plugins;
}

/// `uri` with an option that names the plug-in's file, whatever characters that has. With no `uri`,
/// the plug-in's first device. Loads the file, and throws if it is no plug-in.
BERTH_DETAIL_COLD inline std::string plugin_uri(std::string_view file, std::string_view uri = {}) {
  const std::string path{file};
  const berth_plugin_table& table = detail::open_plugin_file(path);
  const device_uri device{uri.empty() ? detail::devices_of(table).front().uri : std::string{uri}};
  const std::string rest = detail::without_plugin_option(device);
  return detail::text({rest, rest.find('?') == std::string::npos ? "?" : "&",
                       "plugin=", detail::percent_encoded(detail::checked_library_path(path))});
}

template <>
struct backend_traits<plugin> {
  static constexpr std::string_view name = "plugin";

  /// Any plug-in may want the program's native code. Each generates other code itself.
  using kind = kinds::native;
  using device = detail::plugin_device;
  using memory = detail::plugin_handle<&berth_plugin_table::release>;
  using executable = detail::plugin_handle<&berth_plugin_table::unload>;
  using fence = detail::plugin_fence;

  BERTH_DETAIL_COLD static std::vector<device_info> enumerate() {
    std::vector<device_info> devices;
    std::string reasons;
    for (const listed_plugin& each : list_plugins()) {
      devices.insert(devices.end(), each.found.devices.begin(), each.found.devices.end());
      if (each.found.devices.empty()) detail::append_listed(reasons, {each.found.reason}, "; ");
    }
    if (!devices.empty()) return devices;
    detail::fail(errc::no_device, {reasons.empty() ? detail::plugin_path_text() : reasons});
  }

  static std::vector<device_info> find(const device_uri& uri) {
    return detail::devices_of(detail::open_plugin(uri));
  }

  BERTH_DETAIL_COLD static bool answers_to(const device_uri& uri, const device_info& info) {
    const berth_plugin_table& table = detail::open_plugin(uri);
    const std::string seen = detail::without_plugin_option(uri);
    return table.answers_to != nullptr &&
           detail::call_plugin(table.answers_to, detail::abi::encoded(seen),
                               detail::abi::encoded(info.uri)) != 0;
  }

  static device open(const device_uri& uri) { return device{uri}; }
  static void describe(const device& on, device_info& info) { info = on.info(); }
  static abilities abilities_of(const device& on) { return on.able(); }

  static memory allocate(device& on, std::size_t bytes) {
    return {on.table(), detail::call_plugin(on.table().allocate, on.get(), bytes)};
  }

  static memory borrow(device& on, std::span<std::byte> bytes) {
    const berth_plugin_table& table = on.table();
    if (table.borrow == nullptr) {
      detail::fail(errc::unsupported, {"it cannot work on the application's memory. Leave out "
                                       "berth::borrow, and the elements are copied"});
    }
    return {table, detail::call_plugin(table.borrow, on.get(), bytes.data(), bytes.size())};
  }

  static std::byte* host_address(memory& block) {
    return static_cast<std::byte*>(detail::call_plugin(block.table().host_address, block.get()));
  }

  BERTH_DETAIL_COLD static executable load(device& on, const artifact& code) {
    // The ABI has no groups. What the interpreter is given is ordinary IR.
    const ir::function plain = generate<kinds::interpreter>(code.kernel).kernel;
    const detail::abi::encoded_kernel encoding{plain};
    const berth_plugin_kernel kernel = encoding.get();
    const berth_plugin_native_code native = detail::abi::encoded(code.native);
    return {on.table(), detail::call_plugin(on.table().load, on.get(), &kernel, &native)};
  }

  static berth_plugin_run_packed direct_entry(executable& loaded) {
    const auto ask = loaded.table().direct_entry;
    return ask != nullptr ? detail::call_plugin(ask, loaded.get()) : nullptr;
  }

  static void dispatch(device& on, std::span<const command<plugin>> commands) {
    detail::abi::outcome result;
    on.table().dispatch(on.get(), on.commands.encode(commands), commands.size(), result.report());
    result.check(commands.size());
  }

  static fence enqueue(device& on, std::span<const command<plugin>> commands) {
    detail::abi::outcome result;
    void* const end = on.table().enqueue(on.get(), on.commands.encode(commands), commands.size(),
                                         result.report());
    result.check(commands.size());
    return {on, end};
  }

  static bool is_reached(device& on, const fence& end) {
    return detail::call_plugin(on.table().is_reached, on.get(), end.get()) != 0;
  }

  static void wait(device& on, const fence& end) {
    detail::abi::outcome result;
    on.table().wait(on.get(), end.get(), result.report());
    result.check();
  }
};

}  // namespace berth

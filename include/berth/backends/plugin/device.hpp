// The program's end of a plug-in's device, and of what that device owns.
#pragma once

#include <berth/backends/plugin/commands.hpp>
#include <berth/backends/plugin/device_info.hpp>
#include <berth/backends/plugin/lookup.hpp>
#include <berth/runtime/backend.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::detail {

/// Calls a function of a plug-in, whose last parameter is the report, and throws what it reports.
template <class Function, class... Arguments>
auto call_plugin(Function* function, Arguments... arguments) {
  abi::outcome result;
  const auto returned = function(arguments..., result.report());
  result.check();
  return returned;
}

/// Refuses what the library could not bind by, or would divide by.
BERTH_DETAIL_COLD inline void check_told(std::string_view name, const device_info& info) {
  if (info.uri != name && !info.uri.starts_with(text({name, "://"}))) {
    fail(errc::no_device, {"the plug-in '", name, "' gives a device the URI '", info.uri,
                           "'. Its device_info::uri must be like ", name, "://0"});
  }
  if (info.copy_alignment == 0 || (info.copy_alignment & (info.copy_alignment - 1)) != 0) {
    fail(errc::no_device, {"the plug-in gives ", info.uri, " the copy_alignment ",
                           info.copy_alignment, ". That must be a power of two, such as 1"});
  }
}

BERTH_DETAIL_COLD inline std::vector<device_info> devices_of(const berth_plugin_table& table) {
  abi::device_collector found;
  abi::outcome result;
  table.enumerate(found.sink(), result.report());
  result.check();
  std::vector<device_info> devices = found.take();
  if (devices.empty()) fail(errc::no_device, {abi::decoded(table.name), " found no device"});
  for (const device_info& info : devices) {
    check_told(abi::decoded(table.name), info);
  }
  return devices;
}

/// Owns a handle, which the table's function `End` gives back.
template <auto End>
class plugin_handle {
public:
  plugin_handle(const berth_plugin_table& table, void* handle) : table_(table), handle_(handle) {}
  plugin_handle(const plugin_handle&) = delete;
  plugin_handle& operator=(const plugin_handle&) = delete;
  ~plugin_handle() { (table_.*End)(handle_); }

  [[nodiscard]] const berth_plugin_table& table() const { return table_; }
  [[nodiscard]] void* get() const { return handle_; }

private:
  const berth_plugin_table& table_;
  void* handle_;
};

class plugin_device {
public:
  BERTH_DETAIL_COLD explicit plugin_device(const device_uri& uri)
      : plugin_device(open_plugin(uri), without_plugin_option(uri), {}) {}

  [[nodiscard]] const berth_plugin_table& table() const { return handle_.table(); }
  [[nodiscard]] void* get() const { return handle_.get(); }
  [[nodiscard]] const device_info& info() const { return told_.front(); }

  [[nodiscard]] abilities able() const {
    return {
        .has_native_queue = table().enqueue && (able_ & berth_plugin_has_native_queue) != 0,
        .has_host_address = table().host_address && (able_ & berth_plugin_has_host_address) != 0,
        .reuses_memory = (able_ & berth_plugin_reuses_memory) != 0};
  }

  abi::command_encoder commands;

private:
  plugin_device(const berth_plugin_table& table, const std::string& uri,
                abi::device_collector found)
      : handle_(table, call_plugin(table.open, abi::encoded(uri), found.sink(), &able_)),
        told_(found.take()) {
    if (told_.empty()) fail(errc::no_device, {"the plug-in did not describe what it opened"});
    check_told(abi::decoded(table.name), info());
  }

  std::uint32_t able_ = 0;
  plugin_handle<&berth_plugin_table::close> handle_;
  std::vector<device_info> told_;
};

class plugin_fence {
public:
  plugin_fence(const plugin_device& device, void* handle) : device_(&device), handle_(handle) {}
  plugin_fence(plugin_fence&& other) noexcept
      : device_(std::exchange(other.device_, nullptr)), handle_(other.handle_) {}

  plugin_fence& operator=(plugin_fence&& given) noexcept {
    plugin_fence other{std::move(given)};
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    return *this;
  }

  ~plugin_fence() {
    if (device_ != nullptr) device_->table().drop_fence(device_->get(), handle_);
  }

  [[nodiscard]] void* get() const { return handle_; }

private:
  const plugin_device* device_;
  void* handle_;
};

}  // namespace berth::detail

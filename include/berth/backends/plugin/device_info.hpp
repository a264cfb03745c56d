// What a plug-in says of its devices, on its way through the plug-in ABI.
#pragma once

#include <berth/backends/plugin/report.hpp>
#include <berth/core/list.hpp>
#include <berth/runtime/device_info.hpp>

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::detail::abi {

struct device_flag {
  bool device_info::*member;
  std::uint32_t bit;
};

inline constexpr device_flag device_flags[] = {
    {&device_info::is_host, berth_plugin_is_host},
    {&device_info::has_float64, berth_plugin_has_float64},
    {&device_info::has_int64_atomics, berth_plugin_has_int64_atomics},
    {&device_info::has_subnormals, berth_plugin_has_subnormals},
    {&device_info::has_exact_division, berth_plugin_has_exact_division}};

/// The program may not know the kind, so it is told the attributes' names and default values too.
BERTH_DETAIL_COLD inline void send(berth_plugin_device_sink sink, const device_info& info) {
  std::string options = info.options;
  list<berth_plugin_attribute> values;
  const auto add_value = [&](std::string_view key) {
    if (const auto value = info.target.get(key)) values.push_back({encoded(key), encoded(*value)});
  };
  for (const attribute& declared : info.target.attributes()) {
    append_listed(options, {declared.name}, ",");
    add_value(declared.name);
  }
  if (!info.target.kind().empty()) add_value("device_type");

  berth_plugin_device_info out{};
  out.uri = encoded(info.uri);
  out.name = encoded(info.name);
  out.options = encoded(options);
  out.kind = encoded(info.target.kind());
  out.attributes = values.data();
  out.attribute_count = values.size();
  out.memory_bytes = info.memory_bytes;
  out.largest_allocation = info.largest_allocation;
  out.shared_memory_bytes = info.shared_memory_bytes;
  out.copy_alignment = info.copy_alignment;
  out.address_bits = info.address_bits;
  for (const device_flag& flag : device_flags) {
    if (info.*flag.member) out.flags |= flag.bit;
  }
  sink.add(sink.context, &out);
}

BERTH_DETAIL_COLD inline device_info decoded(const berth_plugin_device_info& given) {
  device_info info;
  info.uri = decoded(given.uri);
  info.name = decoded(given.name);
  info.options = decoded(given.options);
  append_listed(info.options, {"plugin"}, ",");
  // A target of no kind would stand for `native`, and the library would run such code itself.
  info.target = target::undeclared(given.kind.size != 0 ? decoded(given.kind) : "none");
  for (std::uint64_t at = 0; at < given.attribute_count; ++at) {
    info.target.set(decoded(given.attributes[at].name), decoded(given.attributes[at].value));
  }
  info.memory_bytes = given.memory_bytes;
  info.largest_allocation = given.largest_allocation;
  info.shared_memory_bytes = given.shared_memory_bytes;
  info.copy_alignment = given.copy_alignment;
  info.address_bits = given.address_bits;
  for (const device_flag& flag : device_flags) {
    info.*flag.member = (given.flags & flag.bit) != 0;
  }
  return info;
}

/// On the program's side: takes the devices that one call tells of.
class device_collector {
public:
  [[nodiscard]] berth_plugin_device_sink sink() { return {this, &add}; }

  /// Throws what went wrong while the plug-in was on the stack.
  std::vector<device_info> take() {
    if (failure_) std::rethrow_exception(failure_);
    return std::move(devices_);
  }

private:
  static void add(void* context, const berth_plugin_device_info* info) noexcept {
    device_collector& self = *static_cast<device_collector*>(context);
    try {
      self.devices_.push_back(decoded(*info));
    } catch (...) {
      self.failure_ = std::current_exception();
    }
  }

  std::vector<device_info> devices_;
  std::exception_ptr failure_;
};

}  // namespace berth::detail::abi

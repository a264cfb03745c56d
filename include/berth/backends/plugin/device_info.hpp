// What a plug-in says of its devices, on its way through the plug-in ABI.
#pragma once

#include <berth/backends/plugin/report.hpp>
#include <berth/core/list.hpp>
#include <berth/runtime/device_info.hpp>
#include <berth/target/kinds.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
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

/// The result refers to the target.
BERTH_DETAIL_COLD inline berth_plugin_attribute attribute_of(const target& code,
                                                             std::string_view key) {
  const std::optional<std::string_view> value = code.get(key);
  berth_plugin_attribute out{encoded(key), encoded(value.value_or("")),
                             value ? berth_plugin_is_default : berth_plugin_has_no_value};
  code.for_each_given([&](std::string_view given, std::string_view) {
    if (given == key) out.state = berth_plugin_is_given;
  });
  return out;
}

BERTH_DETAIL_COLD inline void send(berth_plugin_device_sink sink, const device_info& info) {
  list<berth_plugin_attribute> values;
  for (const attribute& declared : info.target.attributes()) {
    values.push_back(attribute_of(info.target, declared.name));
  }
  if (!info.target.kind().empty()) values.push_back(attribute_of(info.target, "device_type"));

  berth_plugin_device_info out{};
  out.uri = encoded(info.uri);
  out.name = encoded(info.name);
  out.options = encoded(info.options);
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

/// A built-in kind keeps its declaration, unless the plug-in's has other attributes.
BERTH_DETAIL_COLD inline target blank_target(std::string_view kind,
                                             std::span<const berth_plugin_attribute> attributes) {
  for (const target& known :
       {target::of<kinds::native>(), target::of<kinds::interpreter>(), target::of<kinds::c>(),
        target::of<kinds::opencl>(), target::of<kinds::cuda>()}) {
    bool fits = known.kind() == kind && attributes.size() == known.attributes().size() + 1;
    for (const berth_plugin_attribute& each : attributes) {
      fits &= decoded(each.name) == "device_type" || has_attribute(known, decoded(each.name));
    }
    if (fits) return known;
  }
  // A target of no kind would stand for `native`, and the library would run such code itself.
  return target::undeclared(kind.empty() ? "void" : kind);
}

/// Of a kind that the program does not know, the defaults become values, and the names options.
BERTH_DETAIL_COLD inline void decode_target(const berth_plugin_device_info& given,
                                            device_info& info) {
  const std::span attributes{given.attributes, static_cast<std::size_t>(given.attribute_count)};
  info.target = blank_target(decoded(given.kind), attributes);
  for (const berth_plugin_attribute& each : attributes) {
    const std::string_view key = decoded(each.name);
    const std::string_view value = decoded(each.value);
    const bool is_news = each.state == berth_plugin_is_default && info.target.get(key) != value;
    if (each.state == berth_plugin_is_given || is_news) info.target.set(key, value);
    if (key != "device_type" && !has_attribute(info.target, key))
      append_listed(info.options, {key}, ",");
  }
}

BERTH_DETAIL_COLD inline device_info decoded(const berth_plugin_device_info& given) {
  device_info info;
  info.uri = decoded(given.uri);
  info.name = decoded(given.name);
  info.options = decoded(given.options);
  decode_target(given, info);
  append_listed(info.options, {"plugin"}, ",");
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

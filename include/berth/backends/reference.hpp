// The oracle: one item at a time on the host, with every access checked.
#pragma once

#include <berth/backends/host_block.hpp>
#include <berth/backends/reference/launch.hpp>
#include <berth/ir/lower_groups.hpp>
#include <berth/ir/verify.hpp>
#include <berth/runtime/backend.hpp>

#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace berth {

/// `reference://?print=false` silences `k.print`.
struct reference {};

template <>
struct backend_traits<reference> {
  static constexpr std::string_view name = "reference";
  using kind = kinds::checked_lane;
  using memory = detail::reference_memory;
  using executable = artifact;

  struct device {
    bool prints;
  };

  /// A block that is used again would seem to be initialized.
  static constexpr bool reuses_memory = false;

  static std::vector<device_info> enumerate() {
    return detail::host_devices(name, target::of<kind>(), "checked reference on the host", "print");
  }

  static device open(const device_uri& uri) { return {uri.flag("print").value_or(true)}; }
  static memory allocate(device&, std::size_t bytes) { return memory{bytes}; }
  static memory borrow(device&, std::span<std::byte> bytes) { return memory{bytes}; }

  static executable load(device&, const artifact& code) {
    ir::verify(code.kernel);
    // The checked lane runs the groups themselves, and the interpreter their loops.
    artifact loaded = code;
    if (code.kernel.has_groups()) loaded.kernel = ir::lower_groups(code.kernel);
    return loaded;
  }

  static void dispatch(device& oracle, std::span<const command<reference>> commands) {
    for_each_command(commands, [&](const command<reference>& order) {
      if (order.type == command_type::launch) {
        detail::reference_launch{*order.executable, order.arguments}.run(order.range,
                                                                         oracle.prints);
        return;
      }
      detail::move_bytes(order, 0, order.bytes);
      if (order.type == command_type::download) return;
      std::byte* const written = order.destination->initialized() + order.destination_offset;
      if (order.type == command_type::copy) {
        std::memcpy(written, order.source->initialized() + order.source_offset, order.bytes);
      } else {
        std::memset(written, 1, order.bytes);
      }
    });
  }
};

}  // namespace berth

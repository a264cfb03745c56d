// Commands on their way through the plug-in ABI. Each side keeps its room from call to call, so
// steady work allocates nothing.
#pragma once

#include <berth/backends/plugin/abi.hpp>
#include <berth/backends/plugin/numbers.hpp>
#include <berth/core/list.hpp>
#include <berth/runtime/command.hpp>

#include <cstddef>
#include <cstdint>
#include <span>

namespace berth::detail::abi {

/// On the program's side. The backend's memory and executables have `get()` for their handles.
class command_encoder {
public:
  /// The result lasts until the next call.
  template <class B>
  const berth_plugin_command* encode(std::span<const command<B>> orders) {
    std::size_t argument_count = 0;
    for (const command<B>& order : orders) {
      argument_count += order.arguments.size();
    }
    berth_plugin_argument* next_argument = arguments_.scratch(argument_count);
    berth_plugin_command* next = commands_.scratch(orders.size());
    for (const command<B>& order : orders) {
      berth_plugin_command& out = *next++;
      out.type = number_in(command_types, order.type, "a command");
      out.executable = handle_of(order.executable);
      out.range = __builtin_bit_cast(berth_plugin_range, order.range);
      out.arguments = next_argument;
      out.argument_count = order.arguments.size();
      out.source = handle_of(order.source);
      out.source_offset = order.source_offset;
      out.destination = handle_of(order.destination);
      out.destination_offset = order.destination_offset;
      out.bytes = order.bytes;
      out.host_source = order.host_source.data();
      out.host_source_bytes = order.host_source.size();
      out.host_destination = order.host_destination.data();
      for (const argument<B>& each : order.arguments) {
        *next_argument++ = {handle_of(each.memory),
                            each.bits,
                            __builtin_bit_cast(berth_plugin_view, each.view),
                            each.is_read,
                            each.is_written,
                            each.label};
      }
    }
    return commands_.data();
  }

private:
  template <class Owner>
  static void* handle_of(const Owner* owner) {
    return owner != nullptr ? owner->get() : nullptr;
  }

  list<berth_plugin_command> commands_;
  list<berth_plugin_argument> arguments_;
};

/// On the plug-in's side. An executable's handle points to a `Loaded`, which has it as `object`.
template <class B, class Loaded>
class command_decoder {
public:
  /// The result lasts until the next call.
  std::span<const command<B>> decode(const berth_plugin_command* first, std::uint64_t count) {
    const std::span<const berth_plugin_command> given{first, static_cast<std::size_t>(count)};
    std::size_t argument_count = 0;
    for (const berth_plugin_command& order : given) {
      argument_count += static_cast<std::size_t>(order.argument_count);
    }
    argument<B>* next_argument = arguments_.scratch(argument_count);
    command<B>* next = commands_.scratch(given.size());
    for (const berth_plugin_command& order : given) {
      command<B>& out = *next++;
      out.type = numbered(command_types, order.type, "a command");
      out.executable = order.executable ? &static_cast<Loaded*>(order.executable)->object : nullptr;
      out.range = __builtin_bit_cast(launch_range, order.range);
      out.arguments = {next_argument, static_cast<std::size_t>(order.argument_count)};
      out.source = static_cast<memory*>(order.source);
      out.source_offset = static_cast<std::size_t>(order.source_offset);
      out.destination = static_cast<memory*>(order.destination);
      out.destination_offset = static_cast<std::size_t>(order.destination_offset);
      out.bytes = static_cast<std::size_t>(order.bytes);
      out.host_source = {static_cast<const std::byte*>(order.host_source),
                         static_cast<std::size_t>(order.host_source_bytes)};
      out.host_destination = {static_cast<std::byte*>(order.host_destination),
                              order.host_destination != nullptr ? out.bytes : 0};
      for (std::size_t slot = 0; slot < out.arguments.size(); ++slot) {
        const berth_plugin_argument& each = order.arguments[slot];
        *next_argument++ = {static_cast<memory*>(each.memory),
                            each.bits,
                            __builtin_bit_cast(layout, each.view),
                            each.is_read != 0,
                            each.is_written != 0,
                            each.label};
      }
    }
    return {commands_.data(), given.size()};
  }

private:
  using memory = typename backend_traits<B>::memory;

  list<command<B>> commands_;
  list<argument<B>> arguments_;
};

}  // namespace berth::detail::abi

// What a backend's author uses, and the built-in backends.
#pragma once

#include <berth/backends/cpu_c.hpp>
#include <berth/backends/cuda.hpp>
#include <berth/backends/opencl.hpp>
#include <berth/backends/plugin.hpp>
#include <berth/backends/plugin/export.hpp>
#include <berth/runtime/backend.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/pins.hpp"

namespace pins::backends {

struct card {};
struct choice {};

}  // namespace pins::backends

template <>
struct berth::backend_traits<pins::backends::card> {
  static constexpr std::string_view name = "card";
  using kind = berth::kinds::native;
  using device = int;
  using memory = std::vector<std::byte>;
  using executable = berth::native_code;

  static std::vector<berth::device_info> enumerate();
  static device open(const berth::device_uri&);
  static memory allocate(device&, std::size_t bytes);
  static executable load(device&, const berth::artifact&);
  static void dispatch(device&, std::span<const berth::command<pins::backends::card>>);
};

template <>
struct berth::backend_traits<pins::backends::choice> {
  using alternatives = berth::backend_list<pins::backends::card, berth::cpu>;
};

namespace pins::backends {

using command = berth::command<card>;
using per_axis = std::array<std::int64_t, 4>;

static_assert(berth::Backend<card> && berth::Backend<choice> && !berth::Backend<int>);
static_assert(berth::Backend<berth::cpu> && berth::Backend<berth::reference>);
static_assert(berth::Backend<berth::opencl> && berth::Backend<berth::cuda>);
static_assert(berth::Backend<berth::plugin> && berth::backend_traits<berth::cpu>::name == "cpu");
static_assert(std::is_class_v<berth::backend_list<card>>);

inline void descriptions() {
  returns<berth::device_info>(berth::device_info{.uri = "card://0",
                                                 .name = "A card",
                                                 .target = berth::target{},
                                                 .options = "pin,speed",
                                                 .memory_bytes = 1ULL << 40,
                                                 .largest_allocation = 1ULL << 36,
                                                 .shared_memory_bytes = 1 << 16,
                                                 .copy_alignment = 4,
                                                 .address_bits = 32,
                                                 .is_host = false,
                                                 .has_float64 = false,
                                                 .has_int64_atomics = false,
                                                 .has_subnormals = false,
                                                 .has_exact_division = false});
  returns<berth::abilities>(berth::abilities{
      .has_native_queue = false, .has_host_address = false, .reuses_memory = false});
}

inline void transfers(const command& next) {
  using enum berth::command_type;
  for (const berth::command_type type : {launch, fill, upload, download, copy}) {
    returns<bool>(next.type == type);
  }
  returns<command::memory_type*>(next.source);
  returns<std::vector<std::byte>*>(next.destination);
  returns<std::size_t>(next.source_offset + next.destination_offset + next.bytes);
  returns<std::span<const std::byte>>(next.host_source);
  returns<std::span<std::byte>>(next.host_destination);
  returns<berth::command<berth::cpu>>(next.as<berth::cpu>());
}

inline void launches(const command& next, const berth::artifact& code, std::byte* address) {
  returns<command::executable_type*>(next.executable);
  returns<std::span<const berth::argument<card>>>(next.arguments);

  const berth::launch_range range = next.range;
  returns<int>(range.rank);
  returns<per_axis>(range.origin);
  returns<per_axis>(range.extents);
  returns<per_axis>(range.indices_of(range.size() - 1));

  const berth::basic_argument<std::vector<std::byte>>& given = next.arguments[0];
  returns<std::vector<std::byte>*>(given.memory);
  returns<std::uint64_t>(given.bits);
  returns<bool>(given.is_read && given.is_written);
  returns<const char*>(given.label);

  const berth::layout view = given.view;
  returns<int>(view.rank);
  returns<std::int64_t>(view.offset + view.size() * view.element_size);
  returns<bool>(view.contains(view.extents));
  returns<std::int64_t>(view.offset_of(view.strides));

  const berth::host_argument on_host = given.with(address);
  const berth::native_code native = code.native;
  native.run(&on_host, range, 0, native.grain);
  native.run_singly(&on_host, range, 0, 1);
  native.run_packed(&given.bits, 0, 1);
}

inline void failures(std::span<const command> commands, const berth::error& cause) {
  berth::for_each_command(commands, [](const command&) {});
  const berth::command_error placed{cause, 3};
  returns<std::size_t>(placed.index());
  static_assert(std::derived_from<berth::command_error, berth::error>);
}

inline void plugins() {
  returns<const berth_plugin_table*>(berth::export_plugin<card>());
  returns<const berth_plugin_table*>(berth_plugin());
  returns<std::string>(berth::plugin_uri("libberth-card.so"));
  returns<std::string>(berth::plugin_uri("libberth-card.so", "card://1"));
  for (const berth::listed_plugin& each : berth::list_plugins()) {
    returns<std::string>(each.name);
    returns<std::string>(each.file);
    returns<berth::device_list>(each.found);
  }
}

}  // namespace pins::backends

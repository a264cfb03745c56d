// A device that runs nothing, so that a program can show its kernels on any machine.
#pragma once

#include <berth/runtime/backend.hpp>

#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace berth {

/// Launches are checked, traced and fused as on a device that generates code. Buffers of any size
/// take no memory, and every read gives zeros.
struct dry_run {};

namespace detail {

struct no_code_kind {
  static constexpr std::string_view name = "none";
  static constexpr bool takes_groups = true;
};

}  // namespace detail

template <>
struct kind_traits<detail::no_code_kind> : kind_traits<kinds::native> {};

template <>
struct backend_traits<dry_run> {
  static constexpr std::string_view name = "dry-run";
  using kind = detail::no_code_kind;

  struct device {};
  struct memory {};
  struct executable {};

  static std::vector<device_info> enumerate() {
    std::vector<device_info> devices(1);
    devices[0].uri = "dry-run://0";
    devices[0].name = "a device that runs nothing";
    devices[0].shared_memory_bytes = std::uint64_t{1} << 30;
    devices[0].is_host = true;
    return devices;
  }

  static device open(const device_uri&) { return {}; }
  static memory allocate(device&, std::size_t) { return {}; }
  static executable load(device&, const artifact&) { return {}; }

  static void dispatch(device&, std::span<const command<dry_run>> commands) {
    for (const command<dry_run>& order : commands) {
      if (order.type == command_type::download)
        std::memset(order.host_destination.data(), 0, order.bytes);
    }
  }
};

}  // namespace berth

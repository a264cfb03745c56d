// A device that interprets kernels, and shows each of them to the program first.
#pragma once

#include <berth/berth.hpp>
#include <berth/ir/interpret.hpp>

#include <cstddef>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

/// Running the suite is the one sure way to meet all its kernels, since the library makes the fused
/// ones and those that finish a reduction. A rung stops at a wrong result, so `berth::dry_run`,
/// which computes nothing, would miss most of them.
struct observed {
  /// The device exists only while this is set.
  static inline const std::function<void(const berth::ir::function&)>* observer = nullptr;
};

struct observed_kind {
  static constexpr std::string_view name = "observed";
  static constexpr bool takes_groups = true;
};

template <>
struct berth::kind_traits<observed_kind> {
  static artifact compile(const ir::module& code, const target&) {
    (*observed::observer)(code.functions.front());
    return {};
  }
};

template <>
struct berth::backend_traits<observed> {
  static constexpr std::string_view name = "observed";
  using kind = observed_kind;
  struct device {};
  using memory = std::vector<std::byte>;
  using executable = ir::function;

  static std::vector<device_info> enumerate() {
    if (observed::observer == nullptr)
      throw error{errc::no_device, "it serves only --compile-only"};
    device_info info;
    info.uri = "observed://0";
    info.name = "the interpreter";
    info.memory_bytes = 1 << 30;
    return {info};
  }

  static device open(const device_uri&) { return {}; }
  static memory allocate(device&, std::size_t bytes) { return memory(bytes); }

  /// The interpreter takes a group kernel only as plain loops.
  static executable load(device&, const artifact& code) {
    return generate<kinds::interpreter>(code.kernel).kernel;
  }

  static void dispatch(device&, std::span<const command<observed>> commands) {
    for_each_command(commands, [](const command<observed>& next) {
      if (next.type != command_type::launch) return detail::move_bytes(next, 0, next.bytes);
      std::vector<host_argument> arguments;
      for (const argument<observed>& given : next.arguments) {
        arguments.push_back(given.with(given.memory != nullptr ? given.memory->data() : nullptr));
      }
      ir::interpret(*next.executable, next.range, arguments);
    });
  }
};

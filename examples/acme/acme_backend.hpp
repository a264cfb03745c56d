// A whole backend: an accelerator with memory of its own, whose kernels a C compiler builds.
#pragma once

#include <berth/runtime/backend.hpp>
#include <berth/target/c_library.hpp>

#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

struct acme {};

template <>
struct berth::backend_traits<acme> {
  static constexpr std::string_view name = "acme";
  using kind = berth::kinds::c;
  using executable = berth::c_library;

  /// What one queue holds. A real one has the driver's handles.
  struct device {};

  /// It stands in for the card's memory: berth reaches it only through commands.
  using memory = std::vector<std::byte>;

  static std::vector<berth::device_info> enumerate() {
    berth::device_info info;
    info.uri = "acme://0";
    info.name = "Acme accelerator";
    info.memory_bytes = 2ULL << 30;
    info.target = berth::target::of<kind>();
    info.target.set("device_type", "acme");
    return {info};
  }

  static device open(const berth::device_uri&) { return {}; }
  static memory allocate(device&, std::size_t bytes) { return memory(bytes); }
  static executable load(device&, const berth::artifact& code) { return executable{code}; }

  static void dispatch(device&, std::span<const berth::command<acme>> commands) {
    berth::for_each_command(commands, run);
  }

private:
  static void run(const berth::command<acme>& next) {
    std::byte* to = next.destination ? next.destination->data() + next.destination_offset : nullptr;
    const std::byte* from = next.source ? next.source->data() + next.source_offset : nullptr;
    switch (next.type) {
      case berth::command_type::launch: launch(next); break;
      case berth::command_type::fill: fill({to, next.bytes}, next.host_source); break;
      case berth::command_type::upload: std::memcpy(to, next.host_source.data(), next.bytes); break;
      case berth::command_type::download:
        std::memcpy(next.host_destination.data(), from, next.bytes);
        break;
      case berth::command_type::copy: std::memcpy(to, from, next.bytes); break;
    }
  }

  static void fill(std::span<std::byte> bytes, std::span<const std::byte> pattern) {
    for (std::size_t at = 0; at < bytes.size(); at += pattern.size()) {
      std::memcpy(&bytes[at], pattern.data(), pattern.size());
    }
  }

  static void launch(const berth::command<acme>& next) {
    next.executable->run(next.range, next.arguments, [](memory& block) { return block.data(); });
  }
};

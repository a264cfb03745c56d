// A RISC-V computer under qemu as a berth device. docs/riscv.md describes it.
#pragma once

#include <berth/runtime/backend.hpp>
#include <berth/target/c_kind.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "board.hpp"
#include "memory_map.hpp"
#include "toolchain.hpp"

namespace riscv {

struct backend {};

inline constexpr std::uint64_t memory_bytes = std::uint64_t{2} << 30;

/// Each queue has a computer of its own.
struct device {
  riscv::board board{memory_bytes};
  memory_map memory{board.memory_start(), memory_bytes};
  std::vector<std::uint64_t> words{};  ///< A launch's arguments. It is kept for its capacity.
};

/// It stays loaded until the device ends.
struct loaded_kernel {
  std::uint64_t address;
  const berth::ir::function* kernel;
};

}  // namespace riscv

template <>
struct berth::backend_traits<riscv::backend> {
  static constexpr std::string_view name = "riscv";
  using kind = berth::kinds::c;
  using device = riscv::device;
  using memory = riscv::block;
  using executable = riscv::loaded_kernel;

  static std::vector<berth::device_info> enumerate() {
    riscv::require_tools();
    berth::device_info info;
    info.uri = "riscv://0";
    info.name = "RV64GC under qemu";
    info.target = berth::target::of<kind>();
    info.target.set("device_type", name).set("compiler", riscv::compiler);
    info.memory_bytes = riscv::memory_bytes;
    return {info};
  }

  static device open(const berth::device_uri&) { return {}; }

  static void describe(const device& opened, berth::device_info& info) {
    info.name += ", process " + std::to_string(opened.board.process_id());
  }

  static memory allocate(device& opened, std::size_t bytes) { return {opened.memory, bytes}; }

  static executable load(device& opened, const berth::artifact& code) {
    riscv::check_shared_object(code.binary);
    const std::string payload = code.binary + code.entry;
    const riscv::request asked{.action = riscv::verb::load, .count = code.binary.size()};
    return {opened.board.call(asked, std::as_bytes(std::span{payload})), &code.kernel};
  }

  static void dispatch(device& opened, std::span<const berth::command<riscv::backend>> commands) {
    berth::for_each_command(commands, [&](const auto& order) { run(opened, order); });
  }

private:
  static void run(device& opened, const berth::command<riscv::backend>& order) {
    using riscv::verb;
    const auto to = [&] { return order.destination->address() + order.destination_offset; };
    const auto from = [&] { return order.source->address() + order.source_offset; };
    switch (order.type) {
      case berth::command_type::launch: launch(opened, order); break;
      case berth::command_type::fill:
        opened.board.call({verb::fill, to(), 0, order.bytes}, order.host_source);
        break;
      case berth::command_type::upload:
        opened.board.call({verb::upload, to(), 0, order.bytes}, order.host_source);
        break;
      case berth::command_type::download:
        opened.board.call({verb::download, 0, from(), order.bytes}, {}, order.host_destination);
        break;
      case berth::command_type::copy:
        opened.board.call({verb::copy, to(), from(), order.bytes});
        break;
    }
  }

  static void launch(device& opened, const berth::command<riscv::backend>& order) {
    berth::pack_words(opened.words, *order.executable->kernel, order.range, order.arguments,
                      [](const memory& owned) { return owned.address(); });
    const auto items = static_cast<std::uint64_t>(order.range.size());
    opened.board.call({riscv::verb::launch, order.executable->address, 0, items},
                      std::as_bytes(std::span{opened.words}));
  }
};

// The emulated computer: a process that runs the firmware, and the pipes to it.
#pragma once

#include <berth/os/tool.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <mutex>
#include <span>
#include <string>

#include "firmware.hpp"
#include "toolchain.hpp"

namespace riscv {

/// Once its process has ended, `berth::child_process` makes every call throw `errc::device_lost`.
class board {
public:
  /// The firmware's file is needed only until the first answer, so none is left if we are killed.
  explicit board(std::uint64_t memory_bytes,
                 const berth::temporary_folder& files = berth::temporary_folder{})
      : process_(boot(files)),
        memory_start_(call({.action = verb::start, .count = memory_bytes})) {}

  [[nodiscard]] int process_id() const { return process_.id(); }
  [[nodiscard]] std::uint64_t memory_start() const { return memory_start_; }

  /// Blocks until the request is served, and returns the reply's address. Any thread may call it.
  std::uint64_t call(request asked, std::span<const std::byte> payload = {},
                     std::span<std::byte> download = {}) {
    const std::scoped_lock one_at_a_time{turn_};
    asked.payload_bytes = payload.size();
    process_.write(std::as_bytes(std::span{&asked, 1}));
    process_.write(payload);
    for (;;) {
      reply answer{};
      process_.read(std::as_writable_bytes(std::span{&answer, 1}));
      if (answer.result == outcome::done && answer.payload_bytes == download.size()) {
        process_.read(download);
        return answer.address;
      }
      const std::string text = read_text(answer);
      if (answer.result == outcome::refused) throw berth::error{berth::errc::device_failed, text};
      std::fwrite(text.data(), 1, text.size(), stdout);
    }
  }

private:
  static berth::child_process boot(const berth::temporary_folder& files) {
    const firmware& built = built_firmware();
    const std::string program = files.write("firmware", built.program);
    std::filesystem::permissions(program, std::filesystem::perms::owner_all);
    // The device's loader would look for the host's libraries there.
    return berth::child_process{
        {emulator, "-L", built.system_root, "-U", "LD_LIBRARY_PATH", program},
        {.environment = {"LD_PRELOAD"}}};
  }

  /// A kernel that writes outside its buffers can damage the firmware, so no reply is trusted.
  std::string read_text(const reply& answer) {
    constexpr std::uint64_t longest = 1 << 20;
    const bool has_text = answer.result == outcome::refused || answer.result == outcome::printed;
    if (!has_text || answer.payload_bytes > longest) {
      process_.kill();
      throw berth::error{berth::errc::device_lost, "the firmware's reply makes no sense"};
    }
    std::string text(answer.payload_bytes, ' ');
    process_.read(std::as_writable_bytes(std::span{text}));
    return text;
  }

  std::mutex turn_;
  berth::child_process process_;
  std::uint64_t memory_start_;
};

}  // namespace riscv

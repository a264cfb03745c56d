// The cross compiler and the emulator.
#pragma once

#include <berth/os/tool.hpp>

#include <filesystem>
#include <string>
#include <string_view>

#include "firmware.hpp"

namespace riscv {

inline constexpr const char* compiler = "riscv64-linux-gnu-gcc";
inline constexpr const char* emulator = "qemu-riscv64";

/// Throws the reason why there is no device, if there is one.
inline void require_tools() {
  const auto require = [](const std::string& tool, const std::string& package) {
    if (berth::find_tool(tool)) return;
    throw berth::error{berth::errc::no_device,
                       tool + " was not found in PATH. Debian has it in " + package};
  };
  require(compiler, "gcc-riscv64-linux-gnu");
  require(emulator, "qemu-user");
}

struct firmware {
  std::string program;
  std::string system_root;  ///< Where the emulator finds the C library.
};

inline firmware build_firmware() {
  const berth::tool_options options{.failure = berth::errc::no_device};
  // The compiler repeats the name of a file that it does not find.
  const auto find_file = [&](const std::string& name) {
    const std::string line =
        berth::run_tool({compiler, "-print-file-name=" + name}, options).output;
    if (line.starts_with('/')) return std::filesystem::path{line.substr(0, line.find('\n'))};
    throw berth::error{berth::errc::no_device,
                       std::string{compiler} + " lacks " + name +
                           " of its C library. Debian has it in libc6-dev-riscv64-cross"};
  };
  find_file("crt1.o");
  const std::filesystem::path loader = find_file("ld-linux-riscv64-lp64d.so.1");

  const berth::temporary_folder files;
  files.write("firmware.c", firmware_source);
  berth::run_tool({compiler, "-D_GNU_SOURCE", "firmware.c", "-o", "firmware", "-ldl"}, files,
                  options);
  return {files.read("firmware"), loader.parent_path().parent_path()};
}

/// Built once, and never destroyed, since a device may be opened while the program ends.
inline const firmware& built_firmware() {
  static const firmware* const built = new firmware{build_firmware()};
  return *built;
}

/// Throws unless this is a whole shared object for riscv64. The device's loader would crash on one
/// that is cut short, and call one for another processor missing.
inline void check_shared_object(std::string_view code) {
  const auto field = [&](std::size_t offset, std::size_t bytes) {
    std::uint64_t value = 0;
    code.copy(reinterpret_cast<char*>(&value), bytes, offset);
    return value;
  };
  const auto refuse = [](const std::string& reason) {
    throw berth::error{berth::errc::compile_failed, "the compiled kernel " + reason};
  };
  constexpr std::size_t header_bytes = 64;
  constexpr std::uint64_t shared_object = 3;
  constexpr std::uint64_t risc_v = 243;
  if (code.size() < header_bytes || !code.starts_with("\177ELF") || field(16, 2) != shared_object) {
    refuse("is no shared object. The target's output must be 'shared'");
  }
  if (field(18, 2) != risc_v) {
    refuse("is for another processor. The target's compiler must make code for riscv64");
  }
  // The table of sections comes last.
  const std::uint64_t table = field(40, 8);
  const std::uint64_t table_bytes = field(58, 2) * field(60, 2);
  if (table > code.size() || table_bytes > code.size() - table) refuse("is cut short");
}

}  // namespace riscv

// What the library asks a backend to do.
#pragma once

#include <berth/core/error.hpp>
#include <berth/core/layout.hpp>

#include <cstddef>
#include <cstdint>
#include <span>

namespace berth {

template <class Backend>
struct backend_traits;

template <class Backend>
using argument = basic_argument<typename backend_traits<Backend>::memory>;

enum class command_type : std::uint8_t { launch, fill, upload, download, copy };

/// Only the members that its type names mean anything. No command is empty: it has at least one
/// item or byte. All that it points to is valid until `dispatch` or `enqueue` returns.
template <class Backend>
struct command {
  using memory_type = typename backend_traits<Backend>::memory;
  using executable_type = typename backend_traits<Backend>::executable;

  command_type type = command_type::launch;

  // launch: one argument for each parameter of the kernel's IR.
  executable_type* executable = nullptr;
  launch_range range{};
  std::span<const argument<Backend>> arguments;

  // download, copy. The two ranges of a copy never overlap.
  memory_type* source = nullptr;
  std::size_t source_offset = 0;

  // fill, upload, copy
  memory_type* destination = nullptr;
  std::size_t destination_offset = 0;

  // All but launch
  std::size_t bytes = 0;

  /// upload: the bytes. fill: 1, 2, 4 or 8 bytes to repeat, which divide the offset and the size.
  std::span<const std::byte> host_source;

  /// download
  std::span<std::byte> host_destination;

  /// The same command for another backend, with no memory, executable or arguments yet.
  template <class Other>
  [[nodiscard]] command<Other> as() const {
    return {type,    nullptr,       range,           {},
            nullptr, source_offset, nullptr,         destination_offset,
            bytes,   host_source,   host_destination};
  }
};

/// An error that says which of the commands given to `dispatch` or `enqueue` failed.
class __attribute__((visibility("default"))) command_error : public error {
public:
  command_error(const error& cause, std::size_t position) : error(cause), index_(position) {}

  [[nodiscard]] std::size_t index() const noexcept { return index_; }

private:
  std::size_t index_;
};

/// Calls `run` with each command, and turns an error from it into a `command_error`.
template <class Backend, class Run>
void for_each_command(std::span<const command<Backend>> commands, Run run) {
  for (std::size_t index = 0; index < commands.size(); ++index) {
    try {
      run(commands[index]);
    } catch (const error& cause) {
      throw command_error{cause, index};
    }
  }
}

}  // namespace berth

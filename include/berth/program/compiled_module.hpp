// What `compile` gives and `load` takes.
#pragma once

#include <berth/program/file.hpp>
#include <berth/program/schedule.hpp>

#include <memory>
#include <string>
#include <utility>

namespace berth {

/// Opaque, and never changes. Copies share what it holds.
class compiled_module {
public:
  /// Reads and checks all of a file. Throws `errc::io_failed` or `errc::bad_file`. It holds native
  /// code, so trust it as you would a library: the checksums find damage, and no forgery.
  static compiled_module load(const std::string& path) {
    return compiled_module{detail::compiled::load_program(path)};
  }

  /// The file appears whole or not at all. Equal modules give equal bytes.
  void save(const std::string& path) const { detail::compiled::save_program(*program_, path); }

  /// For the library's own use.
  explicit compiled_module(detail::compiled::program made)
      : program_(std::make_shared<const detail::compiled::program>(std::move(made))) {}

  /// For the library's own use.
  friend const std::shared_ptr<const detail::compiled::program>& program_of(
      const compiled_module& code) {
    return code.program_;
  }

private:
  std::shared_ptr<const detail::compiled::program> program_;
};

}  // namespace berth

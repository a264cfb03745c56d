// What `compile` gives and `load` takes.
#pragma once

#include <berth/program/file.hpp>
#include <berth/program/schedule.hpp>

#include <memory>
#include <string>
#include <utility>

namespace berth {

class compiled_module;

namespace detail::compiled {

inline compiled_module module_of(program made);
inline const std::shared_ptr<const program>& program_of(const compiled_module& code);

}  // namespace detail::compiled

/// Opaque, and never changes. Copies share what it holds.
class compiled_module {
public:
  // A move copies, so that no module is ever empty.
  compiled_module(const compiled_module&) = default;
  compiled_module& operator=(const compiled_module&) = default;
  ~compiled_module() = default;

  /// Reads and checks all of a file. Throws `errc::io_failed` or `errc::bad_file`. It holds native
  /// code, so trust it as you would a library: the checksums find damage, and no forgery.
  static compiled_module load(const std::string& path) {
    return compiled_module{detail::compiled::load_program(path)};
  }

  /// The file appears whole or not at all. Equal modules give equal bytes.
  void save(const std::string& path) const { detail::compiled::save_program(*program_, path); }

private:
  using program = detail::compiled::program;

  friend compiled_module detail::compiled::module_of(program);
  friend const std::shared_ptr<const program>& detail::compiled::program_of(const compiled_module&);

  explicit compiled_module(program made)
      : program_(std::make_shared<const program>(std::move(made))) {}

  std::shared_ptr<const program> program_;
};

namespace detail::compiled {

inline compiled_module module_of(program made) {
  return compiled_module{std::move(made)};
}

inline const std::shared_ptr<const program>& program_of(const compiled_module& code) {
  return code.program_;
}

}  // namespace detail::compiled
}  // namespace berth

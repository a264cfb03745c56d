// What `compile` gives and `load` takes.
#pragma once

#include <berth/program/schedule.hpp>

#include <memory>
#include <string>
#include <utility>

namespace berth {

/// Opaque, and never changes. Copies share what it holds.
class compiled_module {
public:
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

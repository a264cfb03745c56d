// The one exception type that berth throws.
#pragma once

#include <berth/core/text.hpp>
#include <berth/version.hpp>

#include <stdexcept>
#include <string>

namespace berth {

enum class errc {
  invalid_argument = 1,  ///< A call's arguments are wrong, or do not fit each other.
  no_device,             ///< A URI or an affinity names no device of this machine.
  unsupported,           ///< The device cannot do this.
  out_of_memory,
  invalid_kernel,      ///< A kernel breaks a rule that shows only when it is traced.
  compile_failed,      ///< The device's compiler refused generated code.
  out_of_bounds,       ///< An index leaves its view or private array.
  uninitialized_read,  ///< A kernel read an element that nothing had written.
  race,                ///< One item touched an element that another item wrote.
  trace_mismatch,      ///< A kernel ran differently than it traced.
  wrong_result,        ///< A checked device disagreed with the reference.
  device_failed,       ///< A command failed. The queue works again once this is reported.
  device_lost,         ///< The device cannot be used any more.
  bad_file,            ///< A file's contents are cut short, damaged, unknown or past a limit.
  io_failed,           ///< A file could not be opened, read or written.
};

/// Visible, since libc++ would take a library's hidden copy for another type.
class __attribute__((visibility("default"))) error : public std::runtime_error {
public:
  error(errc code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] errc code() const noexcept { return code_; }

private:
  errc code_;
};

namespace detail {

[[noreturn]] BERTH_DETAIL_COLD inline void fail(errc code, text_pieces message) {
  throw error(code, text(message));
}

}  // namespace detail
}  // namespace berth

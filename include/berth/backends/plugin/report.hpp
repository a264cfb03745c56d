// Text and errors on their way through the plug-in ABI, which no exception may cross.
#pragma once

#include <berth/backends/plugin/abi.hpp>
#include <berth/backends/plugin/numbers.hpp>
#include <berth/runtime/command.hpp>
#include <berth/runtime/failures.hpp>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <new>
#include <string>
#include <string_view>

namespace berth::detail::abi {

inline berth_plugin_text encoded(std::string_view words) {
  return {words.data(), words.size()};
}

inline std::string_view decoded(berth_plugin_text words) {
  if (words.data == nullptr) return {};
  return {words.data, static_cast<std::size_t>(words.size)};
}

/// A code that the ABI lacks travels as `device_failed`.
inline void send(berth_plugin_report report, errc code, std::int64_t command,
                 std::string_view message) noexcept {
  std::uint32_t number = 0;
  for (std::uint32_t at = 0; at < std::size(error_codes); ++at) {
    if (error_codes[at] == code) number = at;
  }
  report.fail(report.context, number, command, encoded(message));
}

BERTH_DETAIL_COLD inline void send_current_error(berth_plugin_report report) noexcept {
  try {
    throw;
  } catch (const command_error& thrown) {
    send(report, thrown.code(), static_cast<std::int64_t>(thrown.index()), thrown.what());
  } catch (...) {
    try {
      const error thrown = current_error({});
      send(report, thrown.code(), -1, thrown.what());
    } catch (const std::bad_alloc&) {
      send(report, errc::out_of_memory, -1, "out of memory");
    }
  }
}

/// On the plug-in's side: gives the result of `work`, or reports its exception and gives zero.
template <class Work>
auto reporting(berth_plugin_report report, const Work& work) noexcept -> decltype(work()) {
  try {
    return work();
  } catch (...) {
    send_current_error(report);
    return decltype(work())();
  }
}

/// On the program's side: takes what one call reports.
class outcome {
public:
  [[nodiscard]] berth_plugin_report report() { return {this, &take}; }

  /// Throws what was reported, if anything. An index counts only if it is below `commands`.
  void check(std::uint64_t commands = 0) const {
    if (has_failed_) raise(commands);
  }

private:
  static void take(void* context, std::uint32_t code, std::int64_t command,
                   berth_plugin_text message) noexcept {
    outcome& self = *static_cast<outcome*>(context);
    if (self.has_failed_) return;
    self.has_failed_ = true;
    self.command_ = command;
    if (code < std::size(error_codes)) self.code_ = error_codes[code];
    try {
      self.message_ = decoded(message);
    } catch (...) {
      self.message_.clear();
    }
  }

  [[noreturn]] BERTH_DETAIL_COLD void raise(std::uint64_t commands) const {
    const error cause{code_, message_.empty() ? "the plug-in gave no reason" : message_};
    if (to_bits(command_) < commands)
      throw command_error{cause, static_cast<std::size_t>(command_)};
    throw error{cause};
  }

  bool has_failed_ = false;
  errc code_ = errc::device_failed;
  std::int64_t command_ = -1;
  std::string message_;
};

}  // namespace berth::detail::abi

// This process: its environment, and what happens when it forks.
#pragma once

#include <berth/os/posix/process.hpp>
#include <berth/os/windows/process.hpp>

#include <string_view>

namespace berth::detail {

/// Empty if the variable is not set.
inline std::string_view environment_value(const char* name) {
  const char* const found = os::variable(name);
  return found == nullptr ? std::string_view{} : found;
}

/// `handler` may do only what a signal handler may.
inline void call_in_forked_child(void (*handler)()) {
  os::call_in_forked_child(handler);
}

}  // namespace berth::detail

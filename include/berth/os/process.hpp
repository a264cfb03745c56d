// This process: its environment, and what happens when it forks.
#pragma once

#include <pthread.h>

#include <cstdlib>
#include <string_view>

namespace berth::detail {

/// Empty if the variable is not set.
inline std::string_view environment_value(const char* name) {
  const char* const found = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return found == nullptr ? std::string_view{} : found;
}

/// `handler` may do only what a signal handler may.
inline void call_in_forked_child(void (*handler)()) {
  ::pthread_atfork(nullptr, nullptr, handler);
}

}  // namespace berth::detail

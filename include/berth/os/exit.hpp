// Learning that the process ends, before its libraries take themselves apart.
#pragma once

#include <cstdlib>

#if defined(__linux__)
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace berth::detail {

/// Calls `Handler` at exit, once or twice, before the destructors of the statics that exist by now.
/// If the main thread has asked and is the one that exits, it comes before all of them.
template <void (*Handler)()>
void call_early_at_exit() {
  [[maybe_unused]] static const int is_registered = std::atexit(Handler);
#if defined(__linux__)
  struct caller {
    ~caller() { Handler(); }
  };
  if (::syscall(SYS_gettid) == ::getpid()) {
    [[maybe_unused]] static thread_local const caller of_main_thread;
  }
#endif
}

}  // namespace berth::detail

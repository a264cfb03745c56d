// A memory barrier that one thread imposes on all the others, so that they need none of their own.
#pragma once

#include <berth/core/compiler.hpp>

#if defined(__linux__)
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace berth::detail {

#if defined(__linux__) && defined(SYS_membarrier) && (defined(__x86_64__) || defined(__aarch64__))

/// Differs between threads that are alive together, and costs one load.
BERTH_DETAIL_INLINE const void* thread_token() {
  return __builtin_thread_pointer();
}

/// Takes some 15 ms in a process that has threads. Returns whether `impose_barrier` works.
inline bool allow_imposed_barriers() {
  constexpr int register_private_expedited = 16;
  return ::syscall(SYS_membarrier, register_private_expedited, 0, 0) == 0;
}

inline void impose_barrier() {
  constexpr int private_expedited = 8;
  // If a sandbox has forbidden the call since, every core still takes an interrupt in this time.
  if (::syscall(SYS_membarrier, private_expedited, 0, 0) != 0) ::usleep(100'000);
}

#else

inline const void* thread_token() {
  return "no thread is favoured";
}

inline bool allow_imposed_barriers() {
  return false;
}

inline void impose_barrier() {}

#endif

}  // namespace berth::detail

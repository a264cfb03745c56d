// Clocks, and waiting for another thread without sleeping.
#pragma once

#include <berth/os/process.hpp>

#include <cstdint>

namespace berth::detail {

[[gnu::noinline]] inline std::int64_t now_in_nanoseconds() {
  return os::steady_nanoseconds();
}

/// Paces a loop that polls. A sleeping thread takes some 16 µs to answer, so polling for about that
/// long costs no more than sleeping would.
class brief_spin {
public:
  /// Returns false once it is time to sleep instead.
  [[gnu::noinline]] bool pause() {
#if defined(__SSE2__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
    if (++rounds_ % rounds_between_yields != 0) return true;
    // With more threads than cores, the one that we wait for may need this core.
    os::yield();
    const std::int64_t now = now_in_nanoseconds();
    if (rounds_ == rounds_between_yields) deadline_ = now + nanoseconds;
    return now < deadline_;
  }

private:
  static constexpr std::uint32_t rounds_between_yields = 128;
  static constexpr std::int64_t nanoseconds = 50'000;

  std::uint32_t rounds_ = 0;
  std::int64_t deadline_ = 0;
};

}  // namespace berth::detail

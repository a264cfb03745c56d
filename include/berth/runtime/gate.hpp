// Lets one thread at a time run a device's work.
#pragma once

#include <berth/os/barrier.hpp>
#include <berth/os/thread.hpp>
#include <berth/os/waiting.hpp>

#include <cstdint>

namespace berth::detail {

/// An atomic exchange waits for all earlier stores, and costs as much as a short kernel. So a
/// thread that has had the gate to itself for long enters with plain stores, until another thread
/// comes and pays for a barrier that stands in for all those left out.
class gate {
public:
  /// Whoever enters clears this flag to leave.
  using pass = atomic_cell<bool>;

  /// Null if another thread is inside.
  BERTH_DETAIL_INLINE pass* try_enter() {
    const void* const self = thread_token();
    if (__builtin_expect(favoured_.load(relaxed) == self, true)) {
      has_favoured_inside_.store(true, relaxed);
      __atomic_signal_fence(__ATOMIC_SEQ_CST);
      if (__builtin_expect(favoured_.load(acquiring) == self, true)) return &has_favoured_inside_;
      leave(&has_favoured_inside_);
    }
    return try_lock(true);
  }

  pass* enter() {
    pass* taken = nullptr;
    for (brief_spin spin; (taken = try_lock(false)) == nullptr;) {
      spin.pause();
    }
    return taken;
  }

  BERTH_DETAIL_INLINE static void leave(pass* taken) { taken->store(false, releasing); }

  /// Once no thread can come.
  void reset() {
    registering_.join();
    favoured_.store(nullptr);
    candidate_ = nullptr;
    streak_ = 0;
  }

private:
  /// Their exchanges cost a few times what taking the favour back does.
  static constexpr std::uint32_t entries_to_earn_favour = 16'384;

  [[gnu::noinline]] pass* try_lock(bool counts) {
    if (is_locked_.exchange(true, acquiring)) return nullptr;
    const void* const self = thread_token();
    if (candidate_ != nullptr && candidate_ != self) {
      streak_ = 0;
      if (favoured_.load(relaxed) != nullptr) withdraw_favour();
    } else if (counts && ++streak_ == entries_to_earn_favour) {
      offer_favour(self);
    }
    return &is_locked_;
  }

  /// Only one thread is ever favoured: an earlier one might still be about to write the flag.
  BERTH_DETAIL_COLD void offer_favour(const void* self) {
    streak_ = 0;
    candidate_ = self;
    if (has_barriers_.load()) return favoured_.store(self);
    const auto ask_system = [](void* flag) -> void* {
      static_cast<atomic_cell<bool>*>(flag)->store(allow_imposed_barriers());
      return nullptr;
    };
    if (!registering_.is_started()) registering_.start(ask_system, &has_barriers_);
  }

  BERTH_DETAIL_COLD void withdraw_favour() {
    favoured_.store(nullptr);
    impose_barrier();
    for (brief_spin spin; has_favoured_inside_.load();) {
      spin.pause();
    }
  }

  atomic_cell<const void*> favoured_{nullptr};
  pass has_favoured_inside_{false};
  pass is_locked_{false};

  // Under the lock
  std::uint32_t streak_ = 0;
  const void* candidate_ = nullptr;
  thread registering_;
  atomic_cell<bool> has_barriers_{false};
};

}  // namespace berth::detail

// Decides whether new work wakes a queue's thread.
#pragma once

#include <berth/os/waiting.hpp>
#include <berth/runtime/failures.hpp>

#include <cstdint>

namespace berth::detail {

/// A submitter that always waits at once runs its work itself, and waking the worker each time
/// would only take a core from that work. The worker then looks in now and then instead.
/// Its user holds the timeline's mutex.
class wake_policy {
public:
  /// Work was queued, with nothing before it if `is_first`. Returns whether to wake the worker.
  bool note_queued(bool is_first) {
    if (is_first) first_queued_at_ = now_in_nanoseconds();
    return !is_watching_ || prompt_waits_ < prompt_waits_to_trust;
  }

  void note_waiter_runs() {
    if (first_queued_at_ == 0) return;
    const bool is_prompt = now_in_nanoseconds() - first_queued_at_ < prompt_nanoseconds;
    prompt_waits_ = is_prompt ? prompt_waits_ + 1 : 0;
    first_queued_at_ = 0;
  }

  void note_worker_runs() {
    prompt_waits_ = 0;
    first_queued_at_ = 0;
  }

  /// The worker has nothing to do. Returns how many nanoseconds it sleeps, or 0 for until woken.
  long note_worker_idle(ticket submitted) {
    is_watching_ = prompt_waits_ >= prompt_waits_to_trust && submitted != last_seen_;
    last_seen_ = submitted;
    return is_watching_ ? watching_nanoseconds : 0;
  }

private:
  static constexpr std::uint64_t prompt_waits_to_trust = 3;
  static constexpr std::int64_t prompt_nanoseconds = 20'000;
  static constexpr long watching_nanoseconds = 1'000'000;

  std::int64_t first_queued_at_ = 0;
  std::uint64_t prompt_waits_ = 0;
  ticket last_seen_ = 0;
  bool is_watching_ = false;
};

}  // namespace berth::detail

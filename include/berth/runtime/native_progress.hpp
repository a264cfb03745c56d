// How far a backend's own queue is known to have come.
#pragma once

#include <berth/os/thread.hpp>
#include <berth/runtime/failures.hpp>
#include <berth/runtime/task.hpp>

namespace berth::detail {

/// Any thread may use it, and one at a time asks the driver.
class native_progress {
public:
  [[nodiscard]] BERTH_DETAIL_INLINE bool has_queue() const { return queue_.load() != nullptr; }

  /// Null for none. Once it returns, no thread is still asking the queue before.
  void follow(native_queue* queue) {
    const locked lock{mutex_};
    queue_.store(queue);
  }

  /// Whether the queue has finished what it has of the work up to `target`. For each failure it
  /// calls `note(position)` in the handler, before any thread can see that work as done.
  template <class Note>
  bool settle(ticket target, bool blocks, const Note& note) noexcept {
    if (!has_queue() || settled_.load(acquiring) >= target) return true;
    if (!blocks && !mutex_.try_lock()) return false;
    if (blocks) mutex_.lock();
    bool is_settled = true;
    for (ticket failed = 0; has_queue();) {
      try {
        is_settled = queue_.load()->settle(target, blocks, failed);
        break;
      } catch (...) {
        note(failed);
      }
    }
    if (is_settled && settled_.load() < target) settled_.store(target);
    mutex_.unlock();
    return is_settled;
  }

private:
  mutex mutex_;
  atomic_cell<native_queue*> queue_{nullptr};
  atomic_cell<ticket> settled_{0};
};

}  // namespace berth::detail

// The recordings that are being made on one queue.
#pragma once

#include <berth/os/thread.hpp>
#include <berth/runtime/interceptor.hpp>

namespace berth::detail {

/// The latest recording comes first. Any thread may use it.
class interception_list {
public:
  [[nodiscard]] bool empty() const { return first_.load(acquiring) == nullptr; }

  void add(interception& link) {
    const locked lock{mutex_};
    link.next = first_.load();
    first_.store(&link);
  }

  void remove(const interception& link) {
    const locked lock{mutex_};
    if (first_.load() == &link) first_.store(link.next);
    for (interception* at = first_.load(); at != nullptr; at = at->next) {
      if (at->next == &link) at->next = link.next;
    }
  }

  /// The recording that takes the calling thread's work, if any. Those of other threads are
  /// shown `offered`, in case it uses a buffer that only they may use.
  BERTH_DETAIL_VIRTUAL_CALL interceptor* find(const family* kin, const submission* offered) {
    const locked lock{mutex_};
    const interception* const first = first_.load();
    for (const interception* at = first; at != nullptr; at = at->next) {
      if (at->taker->is_current(kin)) return at->taker;
    }
    if (offered != nullptr && first != nullptr) first->taker->refuse_unmade(*offered);
    return nullptr;
  }

private:
  mutex mutex_;
  atomic_cell<interception*> first_{nullptr};
};

}  // namespace berth::detail

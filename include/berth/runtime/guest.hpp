// Marks a thread while it runs the application's own code as a task of a queue.
#pragma once

#include <berth/core/error.hpp>

namespace berth::detail {

struct family;

/// Such a thread holds up its queue, and through copies any other of the executor. So it must not
/// wait for one of them.
struct guest {
  const family* kin;
  const guest* outer;  ///< A task may wait for another executor, and so run that one's tasks.

  /// Has another thread call `release(object)`, which waits.
  void (*hand_over)(void (*release)(void*), void* object) noexcept;

  /// The calling thread's mark for these devices, or null.
  static const guest* of(const family* devices) {
    const guest* found = innermost;
    while (found != nullptr && found->kin != devices) {
      found = found->outer;
    }
    return found;
  }

  static void refuse_wait(const family* devices) {
    if (of(devices) == nullptr) return;
    fail(errc::invalid_argument,
         {"a task cannot wait for its own executor, whose work may be waiting for the task. Pass "
          "the buffers as the task's arguments, and wait, read or replay outside it"});
  }

  /// Visible, so that shared libraries in one process see one mark.
  [[gnu::visibility("default")]] static inline constinit thread_local const guest* innermost{};
};

}  // namespace berth::detail

// Marks a thread while it runs the application's own code as a task of a queue.
#pragma once

#include <berth/core/error.hpp>

namespace berth::detail {

struct family;

/// Such a thread holds up its queue, and through copies any other of the executor. So it must not
/// wait for one of them.
struct guest {
  /// Gives the calling thread's innermost mark. Each shared library may have marks of its own, so
  /// a timeline says whose are used for it.
  using marks = const guest*& (*)();

  const family* kin;
  const guest* outer;  ///< A task may wait for another executor, and so run that one's tasks.

  /// Has another thread call `release(object)`, which waits.
  void (*hand_over)(void (*release)(void*), void* object) noexcept;

  static const guest*& own_marks() {
    static constinit thread_local const guest* innermost = nullptr;
    return innermost;
  }

  /// The calling thread's mark for these devices, or null.
  static const guest* of(const family* devices, marks innermost) {
    const guest* found = innermost();
    while (found != nullptr && found->kin != devices) {
      found = found->outer;
    }
    return found;
  }

  static void refuse_wait(const family* devices, marks innermost) {
    if (of(devices, innermost) == nullptr) return;
    fail(errc::invalid_argument,
         {"a task cannot wait for its own executor, whose work may be waiting for the task. Pass "
          "the buffers as the task's arguments, and wait, read or replay outside it"});
  }
};

}  // namespace berth::detail

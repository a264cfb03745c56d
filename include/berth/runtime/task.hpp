// One submission, as it waits in a queue.
#pragma once

#include <berth/core/layout.hpp>
#include <berth/core/pointers.hpp>
#include <berth/runtime/failures.hpp>

#include <cstddef>
#include <new>
#include <span>

namespace berth::detail {

class device_state;
class timeline;
struct allocation;
struct loaded_kernel;

using any_argument = basic_argument<allocation>;

/// A position on some timeline. One with no timeline is in the past.
struct milestone {
  timeline* line = nullptr;
  ticket at = 0;
};

/// Uninitialized host memory that a transfer passes through.
class staging final : public counted {
public:
  [[gnu::noinline]] static shared<staging> make(std::int64_t count) {
    shared<staging> made{new staging};
    made->bytes =
        static_cast<std::byte*>(::operator new(static_cast<std::size_t>(count), std::nothrow));
    if (made->bytes == nullptr) {
      fail(errc::out_of_memory, {"out of memory: the host has no ", count,
                                 " bytes to pass a copy through. Copy in smaller parts"});
    }
    return made;
  }

  ~staging() override { ::operator delete(bytes); }

  std::byte* bytes = nullptr;
};

/// What a task does if the work that it waits for has failed.
enum class on_failure {
  run,
  skip,
  tell,  ///< Its event fails too, but its queue goes on.
  fail,
};

/// It owns no device memory: the pool keeps that until the queue has passed it.
struct task {
  /// Throws on failure. Null for a task that only marks a position or waits.
  void (*run)(const task&, ticket) = nullptr;
  device_state* device = nullptr;

  /// It blocks until the device is done, so a native queue's failures are known before it runs.
  bool is_blocking = false;

  milestone after;
  on_failure if_failed = on_failure::run;

  /// The devices keep the order themselves, so `after` need only be in its native queue.
  bool follows_on_device = false;

  /// A launch's arguments, or the views of a transfer.
  std::span<const any_argument> arguments;
  loaded_kernel* kernel = nullptr;
  launch_range range{};

  /// The host's end of a transfer, and its owner if the caller does not wait.
  std::byte* host = nullptr;
  layout host_view{};
  shared<staging> staged;

  /// Part of a replay. Like `staged`, it owns nothing but host memory.
  shared<counted> batch;
};

/// Work that a driver has taken into a queue of its own.
class native_queue {
public:
  /// Returns whether all work up to `target` is done. If some of it failed, sets `failed` and
  /// throws; the next call goes on after it.
  virtual bool settle(ticket target, bool blocks, ticket& failed) = 0;

protected:
  ~native_queue() = default;
};

}  // namespace berth::detail

// Keeps a native queue's fences on the plug-in's side, where the program holds only handles.
#pragma once

#include <berth/core/list.hpp>
#include <berth/core/pointers.hpp>
#include <berth/os/thread.hpp>
#include <berth/runtime/backend.hpp>

#include <optional>

namespace berth::detail::abi {

template <class B>
class fence_pool {};

/// Slots are used again, so steady work allocates nothing. Any thread may drop a fence.
template <has_native_queue B>
class fence_pool<B> {
public:
  using fence = typename traits<B>::fence;

  /// Finds room first, since work that is enqueued must not lose its fence.
  template <class Enqueue>
  void* add(const Enqueue& enqueue) {
    slot& room = take_slot();
    try {
      room.held.emplace(enqueue());
    } catch (...) {
      drop(&room);
      throw;
    }
    return &room;
  }

  static fence& at(void* handle) { return *static_cast<slot*>(handle)->held; }

  void drop(void* handle) noexcept {
    slot& room = *static_cast<slot*>(handle);
    room.held.reset();
    const locked lock{mutex_};
    room.next_free = free_;
    free_ = &room;
  }

private:
  struct slot {
    std::optional<fence> held;
    slot* next_free = nullptr;
  };

  slot& take_slot() {
    const locked lock{mutex_};
    if (free_ == nullptr) {
      slots_.push_back(owner<slot>{new slot});
      return *slots_.back();
    }
    slot& room = *free_;
    free_ = room.next_free;
    return room;
  }

  mutex mutex_;
  list<owner<slot>> slots_;
  slot* free_ = nullptr;
};

}  // namespace berth::detail::abi

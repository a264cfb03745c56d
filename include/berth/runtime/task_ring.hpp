// Where a queue's tasks lie until they have run.
#pragma once

#include <berth/core/list.hpp>
#include <berth/core/pointers.hpp>
#include <berth/runtime/task.hpp>

#include <cstring>
#include <span>

namespace berth::detail {

/// Slots are used again, so steady work allocates nothing. Its user holds the timeline's mutex.
class task_ring {
public:
  static constexpr ticket capacity = 1024;

  /// Without `copies_arguments`, the caller's own must last until the task has run. If it throws,
  /// it has kept nothing of the task.
  void put(ticket at, const task& work, bool copies_arguments) {
    owner<slot>& kept = slot_of(at);
    if (!kept) kept.reset(new slot);
    std::span<const any_argument> arguments = work.arguments;
    if (copies_arguments && !arguments.empty()) {
      any_argument* const copies = kept->arguments.scratch(arguments.size());
      std::memcpy(copies, arguments.data(), arguments.size_bytes());
      arguments = {copies, arguments.size()};
    }
    kept->work = work;
    kept->work.arguments = arguments;
  }

  task& operator[](ticket at) { return slot_of(at)->work; }

  /// For an empty ring. Starting from the first slot again keeps a mostly idle queue in the cache.
  void restart_at(ticket at) { first_ = at; }

private:
  struct slot {
    task work;
    list<any_argument> arguments;
  };

  owner<slot>& slot_of(ticket at) { return slots_[(at - first_) % capacity]; }

  ticket first_ = 1;
  owner<slot> slots_[capacity];
};

}  // namespace berth::detail

// What the library remembers of the work in a backend's own queue.
#pragma once

#include <berth/runtime/backend.hpp>
#include <berth/runtime/task.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

namespace berth::detail {

/// The fences of work that a backend's own queue has not been seen to finish. One thread at a time
/// adds to them, and one at a time settles them.
template <class B>
class fence_ring final : public native_queue {
public:
  static constexpr std::size_t capacity = 2048;

  explicit fence_ring(typename traits<B>::device& opened) : device_(opened) {}

  void add(typename traits<B>::fence fence, ticket at, const std::string& doing) {
    const std::size_t end = end_.load(relaxed);
    entries_[end % capacity].emplace(entry{std::move(fence), at, &doing});
    end_.store(end + 1, releasing);
  }

  bool settle(ticket target, bool blocks, ticket& failed) override {
    const std::size_t added = end_.load(acquiring);
    std::size_t end = begin_;
    while (end != added && entries_[end % capacity]->at <= target) {
      ++end;
    }
    if (blocks && end - begin_ > 1) sleep_until(*entries_[(end - 1) % capacity]);
    for (; begin_ != end; entries_[begin_++ % capacity].reset()) {
      entry& oldest = *entries_[begin_ % capacity];
      try {
        if (traits<B>::is_reached(device_, oldest.fence)) continue;
        if (!blocks) return false;
        traits<B>::wait(device_, oldest.fence);
      } catch (...) {
        failed = oldest.at;
        const std::string& doing = *oldest.doing;
        entries_[begin_++ % capacity].reset();
        rethrow_at({doing});
      }
    }
    return true;
  }

private:
  struct entry {
    typename traits<B>::fence fence;
    ticket at;
    const std::string* doing;
  };

  /// One sleep for many fences. A failure is met again, in its order, when the fences are read.
  void sleep_until(entry& last) noexcept {
    try {
      traits<B>::wait(device_, last.fence);
    } catch (...) {
      return;
    }
  }

  typename traits<B>::device& device_;
  std::optional<entry> entries_[capacity];
  std::size_t begin_ = 0;
  atomic_cell<std::size_t> end_{0};
};

struct no_fences {
  template <class Device>
  explicit no_fences(Device&) {}
};

template <class B>
struct fences_of {
  using type = no_fences;
};

template <has_native_queue B>
struct fences_of<B> {
  using type = fence_ring<B>;
};

}  // namespace berth::detail

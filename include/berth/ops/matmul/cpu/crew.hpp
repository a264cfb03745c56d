// The threads and the scratch memory that one product on the cpu may use.
#pragma once

#include <berth/backends/cpu/thread_pool.hpp>
#include <berth/core/reduction.hpp>

#include <cstddef>
#include <cstdint>

namespace berth::detail {

constexpr std::int64_t lesser_of(std::int64_t a, std::int64_t b) {
  return a < b ? a : b;
}

/// The size that cuts `size` into the fewest, nearly equal parts. `most` is a multiple of `grain`.
constexpr std::int64_t even_part(std::int64_t size, std::int64_t most, std::int64_t grain) {
  return divide_up(divide_up(size, divide_up(size, most)), grain) * grain;
}

class crew {
public:
  /// Each thread has this much to itself, and as much again for when it works alone.
  static constexpr std::int64_t own_bytes = 256 << 10;
  static constexpr std::int64_t pooled_bytes = 4608 << 10;

  static std::size_t scratch_bytes(int threads) {
    return static_cast<std::size_t>(pooled_bytes + 2 * own_bytes * threads);
  }

  crew(thread_pool& pool, std::byte* scratch)
      : pool_(pool.threads() > 1 ? &pool : nullptr),
        common_(scratch),
        common_bytes_(pooled_bytes),
        own_(scratch + pooled_bytes) {}

  /// One thread, within a task that was given `own`.
  explicit crew(std::byte* own) : common_(own + own_bytes), common_bytes_(own_bytes), own_(own) {}

  /// The calling thread, for work that is not worth sharing.
  [[nodiscard]] crew alone() const {
    crew made = *this;
    made.pool_ = nullptr;
    return made;
  }

  [[nodiscard]] std::int64_t threads() const { return pool_ != nullptr ? pool_->threads() : 1; }

  /// Memory that all tasks see.
  template <class T>
  [[nodiscard]] T* common() const {
    return reinterpret_cast<T*>(common_);
  }

  template <class T>
  [[nodiscard]] std::int64_t common_size() const {
    return common_bytes_ / std::int64_t{sizeof(T)};
  }

  /// Calls `work(task, own)` for each task, with memory that no other running task has.
  template <class Work>
  void share(std::int64_t tasks, const Work& work) const {
    run(tasks, &work, [](const void* erased, std::int64_t task, std::byte* own) {
      (*static_cast<const Work*>(erased))(task, own);
    });
  }

private:
  using call = void (*)(const void* work, std::int64_t task, std::byte* own);

  struct job {
    const void* work;
    call perform;
    std::int64_t tasks;
    std::byte* own;
    mutable atomic_cell<std::int64_t> taken{0};

    /// Tasks go to whichever thread is free, so one that is held up delays the rest little.
    static void serve(const void* data, std::int64_t seat, std::int64_t) {
      const job& self = *static_cast<const job*>(data);
      for (std::int64_t next = self.taken.add(1); next <= self.tasks; next = self.taken.add(1)) {
        self.perform(self.work, next - 1, self.own + seat * 2 * own_bytes);
      }
    }
  };

  void run(std::int64_t tasks, const void* work, call perform) const {
    if (pool_ != nullptr && tasks > 1) {
      const job all{work, perform, tasks, own_};
      return pool_->run(&job::serve, &all, pool_->threads(), 1, 1);
    }
    for (std::int64_t task = 0; task < tasks; ++task) {
      perform(work, task, own_);
    }
  }

  thread_pool* pool_ = nullptr;
  std::byte* common_;
  std::int64_t common_bytes_;
  std::byte* own_;
};

}  // namespace berth::detail

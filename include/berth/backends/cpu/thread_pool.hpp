// Runs the chunks of one job on several threads.
#pragma once

#include <berth/core/compiler.hpp>
#include <berth/os/thread.hpp>
#include <berth/os/waiting.hpp>

#include <cstdint>
#include <exception>

namespace berth::detail {

/// The items from 0 to `count`, cut at multiples of `grain` into `chunks` nearly equal parts.
struct chunking {
  std::int64_t count;
  std::int64_t grain;
  std::int64_t chunks;

  /// Where a chunk begins, and so where the one before it ends.
  [[nodiscard]] constexpr std::int64_t boundary(std::int64_t chunk) const {
    const std::int64_t grains = count / grain + (count % grain != 0 ? 1 : 0);
    const std::int64_t longer = grains % chunks;
    const std::int64_t before = grains / chunks * chunk + (chunk < longer ? chunk : longer);
    return before == grains ? count : before * grain;
  }
};

/// Each thread starts on a share of its own, so that it meets the same memory in every launch, and
/// then takes from the others. The caller can finish alone, so a thread that sleeps delays nothing.
class thread_pool {
public:
  using job = void (*)(const void* data, std::int64_t begin, std::int64_t end);

  /// `threads` counts the caller. The others start with the first job.
  explicit thread_pool(int threads)
      : threads_(threads), shares_(new share[static_cast<std::size_t>(threads)]) {}

  thread_pool(const thread_pool&) = delete;
  thread_pool& operator=(const thread_pool&) = delete;

  BERTH_DETAIL_COLD ~thread_pool() {
    is_stopping_.store(true);
    announce();
    for (int index = 1; index < threads_; ++index) {
      share_of(index).worker.join();
    }
    delete[] shares_;
  }

  [[nodiscard]] int threads() const { return threads_; }

  /// One call at a time. If chunks throw, the first exception is thrown here once all have ended.
  [[gnu::noinline]] void run(job work, const void* data, std::int64_t count, std::int64_t grain,
                             std::int32_t chunks_per_thread) {
    if (!is_started_) start();
    current_ = {
        work, data, {count, grain, std::int64_t{chunks_per_thread} * threads_}, chunks_per_thread};
    unfinished_.store(current_.parts.chunks, relaxed);
    for (int index = 0; index < threads_; ++index) {
      share_of(index).left.store(chunks_per_thread, releasing);
    }
    announce();
    help(0);
    for (brief_spin spin; unfinished_.load() != 0;) {
      if (!spin.pause()) sleep_until([this] { return unfinished_.load() == 0; });
    }
    if (has_failed_.load(relaxed)) throw_failure();
  }

private:
  struct alignas(64) share {
    atomic_cell<std::int32_t> left{0};
    thread worker;
    thread_pool* pool = nullptr;
  };

  struct assignment {
    job work;
    const void* data;
    chunking parts;
    std::int32_t chunks_per_thread;
  };

  share& share_of(int index) { return shares_[index]; }

  /// If a thread cannot be started, the others take its share.
  BERTH_DETAIL_COLD void start() {
    is_started_ = true;
    const auto body = [](void* started) -> void* {
      const share* const own = static_cast<share*>(started);
      own->pool->serve(static_cast<int>(own - own->pool->shares_));
      return nullptr;
    };
    for (int index = 1; index < threads_; ++index) {
      share_of(index).pool = this;
      share_of(index).worker.start(body, &share_of(index));
    }
  }

  void serve(int index) {
    for (std::uint64_t seen = 0; !is_stopping_.load();) {
      const auto has_news = [&] { return jobs_.load() != seen; };
      for (brief_spin spin; !has_news();) {
        if (!spin.pause()) sleep_until(has_news);
      }
      seen = jobs_.load();
      help(index);
    }
  }

  /// The job is read only after a chunk is claimed: until that chunk is done, it cannot change.
  [[gnu::noinline]] void help(int own) {
    std::int64_t finished = 0;
    for (int step = 0; step < threads_; ++step) {
      const int index = own + step < threads_ ? own + step : own + step - threads_;
      atomic_cell<std::int32_t>& left = share_of(index).left;
      for (std::int32_t seen = left.load(relaxed); seen > 0;) {
        if (!left.compare_exchange(seen, seen - 1)) continue;
        const std::int64_t chunk = std::int64_t{index + 1} * current_.chunks_per_thread - seen;
        const std::int64_t begin = current_.parts.boundary(chunk);
        const std::int64_t end = current_.parts.boundary(chunk + 1);
        try {
          if (begin < end) current_.work(current_.data, begin, end);
        } catch (...) {
          if (!has_failed_.exchange(true)) failure_ = std::current_exception();
        }
        ++finished;
        --seen;
      }
    }
    if (finished > 0 && unfinished_.add(-finished) == 0 && own != 0) wake_sleepers();
  }

  [[noreturn]] BERTH_DETAIL_COLD void throw_failure() {
    const std::exception_ptr thrown = failure_;
    failure_ = nullptr;
    has_failed_.store(false);
    std::rethrow_exception(thrown);
  }

  template <class Test>
  void sleep_until(const Test& holds) {
    const locked lock{mutex_};
    sleepers_.add(1);
    while (!holds()) {
      changed_.wait(mutex_);
    }
    sleepers_.add(-1);
  }

  void announce() {
    jobs_.add(1);
    wake_sleepers();
  }

  void wake_sleepers() {
    if (sleepers_.load() == 0) return;
    { const locked lock{mutex_}; }
    changed_.notify_all();
  }

  const int threads_;
  bool is_started_ = false;
  share* shares_;
  atomic_cell<bool> is_stopping_{false};
  atomic_cell<bool> has_failed_{false};
  std::exception_ptr failure_;
  mutex mutex_;
  condition changed_;

  alignas(64) assignment current_{};
  atomic_cell<std::uint64_t> jobs_{0};
  alignas(64) atomic_cell<std::int64_t> unfinished_{0};
  atomic_cell<int> sleepers_{0};
};

}  // namespace berth::detail

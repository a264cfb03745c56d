// Runs the chunks of one job on several threads.
#pragma once

#include <berth/core/compiler.hpp>
#include <berth/os/waiting.hpp>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>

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
      : threads_(threads), shares_(std::make_unique<share[]>(static_cast<std::size_t>(threads))) {}

  thread_pool(const thread_pool&) = delete;
  thread_pool& operator=(const thread_pool&) = delete;

  BERTH_DETAIL_COLD ~thread_pool() {
    is_stopping_ = true;
    announce();
    for (int index = 1; index < started_; ++index) {
      share_of(index).thread.join();
    }
  }

  [[nodiscard]] int threads() const { return threads_; }

  /// One call at a time. `work` must not throw.
  [[gnu::noinline]] void run(job work, const void* data, std::int64_t count, std::int64_t grain,
                             std::int32_t chunks_per_thread) {
    if (started_ == 0) start();
    current_ = {
        work, data, {count, grain, std::int64_t{chunks_per_thread} * threads_}, chunks_per_thread};
    unfinished_.store(current_.parts.chunks, std::memory_order_relaxed);
    for (int index = 0; index < threads_; ++index) {
      share_of(index).left.store(chunks_per_thread, std::memory_order_release);
    }
    announce();
    help(0);
    for (brief_spin spin; unfinished_.load() != 0;) {
      if (!spin.pause()) sleep_until([this] { return unfinished_.load() == 0; });
    }
  }

private:
  struct alignas(64) share {
    std::atomic<std::int32_t> left{0};
    std::thread thread;
  };

  struct assignment {
    job work;
    const void* data;
    chunking parts;
    std::int32_t chunks_per_thread;
  };

  share& share_of(int index) { return shares_[static_cast<std::size_t>(index)]; }

  BERTH_DETAIL_COLD void start() {
    try {
      for (started_ = 1; started_ < threads_; ++started_) {
        share_of(started_).thread = std::thread{[this, index = started_] { serve(index); }};
      }
    } catch (const std::system_error&) {
      // The threads that did start take the other shares.
      return;
    }
  }

  void serve(int index) {
    for (std::uint64_t seen = 0; !is_stopping_;) {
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
      std::atomic<std::int32_t>& left = share_of(index).left;
      for (std::int32_t seen = left.load(std::memory_order_relaxed); seen > 0;) {
        if (!left.compare_exchange_weak(seen, seen - 1, std::memory_order_acquire)) continue;
        const std::int64_t chunk = std::int64_t{index + 1} * current_.chunks_per_thread - seen;
        const std::int64_t begin = current_.parts.boundary(chunk);
        const std::int64_t end = current_.parts.boundary(chunk + 1);
        if (begin < end) current_.work(current_.data, begin, end);
        ++finished;
        --seen;
      }
    }
    if (finished > 0 && unfinished_.fetch_sub(finished) == finished && own != 0) wake_sleepers();
  }

  template <class Condition>
  void sleep_until(const Condition& condition) {
    std::unique_lock lock{mutex_};
    ++sleepers_;
    while (!condition()) {
      changed_.wait(lock);
    }
    --sleepers_;
  }

  void announce() {
    ++jobs_;
    wake_sleepers();
  }

  void wake_sleepers() {
    if (sleepers_.load() == 0) return;
    { const std::lock_guard lock{mutex_}; }
    changed_.notify_all();
  }

  const int threads_;
  int started_ = 0;
  std::unique_ptr<share[]> shares_;
  std::atomic<bool> is_stopping_{false};
  std::mutex mutex_;
  std::condition_variable changed_;

  alignas(64) assignment current_{};
  std::atomic<std::uint64_t> jobs_{0};
  alignas(64) std::atomic<std::int64_t> unfinished_{0};
  std::atomic<int> sleepers_{0};
};

}  // namespace berth::detail

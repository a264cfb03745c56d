// The system's threads, mutexes and conditions.
#pragma once
#if !defined(_WIN32)

#include <pthread.h>

#include <ctime>

namespace berth::detail {

class mutex {
public:
  mutex() = default;
  mutex(const mutex&) = delete;
  mutex& operator=(const mutex&) = delete;
  ~mutex() = default;

  void lock() noexcept { ::pthread_mutex_lock(&native_); }
  bool try_lock() noexcept { return ::pthread_mutex_trylock(&native_) == 0; }
  void unlock() noexcept { ::pthread_mutex_unlock(&native_); }

private:
  friend class condition;

  pthread_mutex_t native_ = PTHREAD_MUTEX_INITIALIZER;
};

class condition {
public:
  condition() = default;
  condition(const condition&) = delete;
  condition& operator=(const condition&) = delete;
  ~condition() { ::pthread_cond_destroy(&native_); }

  /// The caller holds the mutex. It may return for no reason.
  /// A `limit` below one second, in nanoseconds, ends the wait if it is not 0.
  void wait(mutex& guard, long limit = 0) noexcept {
    if (limit == 0) {
      ::pthread_cond_wait(&native_, &guard.native_);
      return;
    }
    constexpr long second = 1'000'000'000;
#if defined(__GLIBC__)
    constexpr clockid_t steady = CLOCK_MONOTONIC;
#else
    constexpr clockid_t steady = CLOCK_REALTIME;
#endif
    std::timespec end{};
    ::clock_gettime(steady, &end);
    end.tv_sec += (end.tv_nsec + limit) / second;
    end.tv_nsec = (end.tv_nsec + limit) % second;
#if defined(__GLIBC__)
    ::pthread_cond_clockwait(&native_, &guard.native_, steady, &end);
#else
    ::pthread_cond_timedwait(&native_, &guard.native_, &end);
#endif
  }
  void notify_all() noexcept { ::pthread_cond_broadcast(&native_); }

private:
  pthread_cond_t native_ = PTHREAD_COND_INITIALIZER;
};

/// Names the thread that made it.
class thread_identity {
public:
  [[nodiscard]] bool is_current() const { return ::pthread_equal(native_, ::pthread_self()) != 0; }

private:
  pthread_t native_ = ::pthread_self();
};

/// Its user joins it, and does not move it until then.
class thread {
public:
  /// Returns false if the system has no thread to give.
  bool start(void* (*body)(void*), void* argument) noexcept {
#if defined(__GLIBC__)
    is_started_ = ::pthread_create(&native_, nullptr, body, argument) == 0;
#else
    // macOS gives a thread 512 KiB and musl 128, and a group kernel may own 256.
    pthread_attr_t large_stack;
    if (::pthread_attr_init(&large_stack) != 0) return false;
    ::pthread_attr_setstacksize(&large_stack, 8 << 20);
    is_started_ = ::pthread_create(&native_, &large_stack, body, argument) == 0;
    ::pthread_attr_destroy(&large_stack);
#endif
    return is_started_;
  }

  [[nodiscard]] bool is_started() const { return is_started_; }

  /// Does nothing if it was not started.
  void join() noexcept {
    if (is_started_) ::pthread_join(native_, nullptr);
    is_started_ = false;
  }

private:
  pthread_t native_{};
  bool is_started_ = false;
};

}  // namespace berth::detail

#endif

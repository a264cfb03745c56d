// Threads, locks and atomics. The standard headers for these would take longer to compile than
// all of berth's own.
#pragma once

#include <berth/core/compiler.hpp>

#include <pthread.h>

#include <ctime>

namespace berth::detail {

enum ordering : int {
  relaxed = __ATOMIC_RELAXED,
  acquiring = __ATOMIC_ACQUIRE,
  releasing = __ATOMIC_RELEASE,
  sequential = __ATOMIC_SEQ_CST,
};

/// As std::atomic, for a number or a pointer.
template <class T>
class atomic_cell {
public:
  constexpr atomic_cell() = default;
  constexpr explicit atomic_cell(T initial) : held_(initial) {}
  atomic_cell(const atomic_cell&) = delete;
  atomic_cell& operator=(const atomic_cell&) = delete;
  ~atomic_cell() = default;

  [[nodiscard]] BERTH_DETAIL_INLINE T load(ordering order = sequential) const {
    return __atomic_load_n(&held_, order);
  }

  BERTH_DETAIL_INLINE void store(T stored, ordering order = sequential) {
    __atomic_store_n(&held_, stored, order);
  }

  BERTH_DETAIL_INLINE T exchange(T stored, ordering order = sequential) {
    return __atomic_exchange_n(&held_, stored, order);
  }

  /// On failure, `expected` becomes what was found.
  BERTH_DETAIL_INLINE bool compare_exchange(T& expected, T stored) {
    return __atomic_compare_exchange_n(&held_, &expected, stored, false, sequential, sequential);
  }

  /// Returns the new value.
  BERTH_DETAIL_INLINE T add(T addend) { return __atomic_add_fetch(&held_, addend, sequential); }

private:
  T held_{};
};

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

/// Holds a mutex for a scope.
class locked {
public:
  explicit locked(mutex& guarded) : mutex_(guarded) { mutex_.lock(); }
  locked(const locked&) = delete;
  locked& operator=(const locked&) = delete;
  ~locked() { mutex_.unlock(); }

private:
  mutex& mutex_;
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

/// Its user joins it.
class thread {
public:
  /// Returns false if the system has no thread to give.
  bool start(void* (*body)(void*), void* argument) noexcept {
    is_started_ = ::pthread_create(&native_, nullptr, body, argument) == 0;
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

// Threads, locks and atomics. The standard headers for these would take longer to compile than
// all of berth's own.
#pragma once

#include <berth/core/compiler.hpp>
#include <berth/os/posix/threads.hpp>
#include <berth/os/windows/threads.hpp>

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

}  // namespace berth::detail

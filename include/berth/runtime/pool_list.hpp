// All memory pools, so that a queue that runs short can have the others give up what they keep.
#pragma once

#include <berth/os/thread.hpp>
#include <berth/runtime/timeline.hpp>

namespace berth::detail {

/// The place of a timeline's pool. Like the timeline it is never freed, so the list needs no lock,
/// which a forked child could find held. Shared libraries may each have their own list.
class pool_listing {
public:
  /// `trim(pool)` frees what no work uses, and does not wait.
  BERTH_DETAIL_COLD static pool_listing& join(const timeline& line, void* pool,
                                              void (*trim)(void*)) {
    pool_listing* place = newest.load();
    while (place != nullptr && &place->line_ != &line) {
      place = place->older_;
    }
    if (place == nullptr) {
      place = new pool_listing{line};
      while (!newest.compare_exchange(place->older_, place)) {
      }
    }
    const locked lock{place->mutex_};
    place->pool_ = pool;
    place->trim_ = trim;
    return *place;
  }

  /// The timeline's next device may have taken the place already.
  BERTH_DETAIL_COLD void leave(const void* pool) {
    const locked lock{mutex_};
    if (pool_ == pool) pool_ = nullptr;
  }

  /// Of every backend, since nothing says which devices share their memory.
  BERTH_DETAIL_COLD static void trim_all() {
    for (pool_listing* place = newest.load(); place != nullptr; place = place->older_) {
      if (place->line_.is_inherited()) continue;
      const locked lock{place->mutex_};
      if (place->pool_ != nullptr) place->trim_(place->pool_);
    }
  }

private:
  explicit pool_listing(const timeline& line) : line_(line) {}

  static inline atomic_cell<pool_listing*> newest{nullptr};

  const timeline& line_;
  pool_listing* older_ = nullptr;
  mutex mutex_;
  void* pool_ = nullptr;
  void (*trim_)(void*) = nullptr;
};

}  // namespace berth::detail

// Allocates a device's memory, and keeps freed blocks until the queue is done with them.
#pragma once

#include <berth/runtime/driver.hpp>
#include <berth/runtime/pool_list.hpp>
#include <berth/runtime/timeline.hpp>

#include <cstddef>

namespace berth::detail {

/// A freed block can be handed out again at once, since its new work queues behind its old.
class memory_pool {
public:
  memory_pool(driver& source, timeline& line) : driver_(source), line_(line) {}
  memory_pool(const memory_pool&) = delete;
  memory_pool& operator=(const memory_pool&) = delete;

  BERTH_DETAIL_COLD ~memory_pool() {
    listing_.leave(this);
    while (newest_ != nullptr) {
      const owner<allocation> freed{newest_};
      newest_ = newest_->next;
    }
  }

  /// Throws what the backend throws, after one more try with nothing pooled.
  [[gnu::noinline]] owner<allocation> take(std::size_t bytes, std::byte* borrowed) {
    if (borrowed == nullptr && driver_.reuses_memory) {
      if (allocation* const found = reuse(bytes)) return owner<allocation>{found};
    }
    // Blocks of other sizes would add to the peak.
    trim(kept_when_growing);
    auto block = owner<allocation>{new allocation};
    block->bytes = bytes;
    block->borrowed = borrowed;
    if (borrowed != nullptr) block->space = nullptr;
    if (bytes != 0) give_memory(*block);
    return block;
  }

  [[gnu::noinline]] void give_memory(allocation& block) {
    try {
      driver_.allocate(block);
    } catch (...) {
      if (current_error({}).code() != errc::out_of_memory) throw;
      if (line_.calling_guest() == nullptr) line_.await(line_.submitted());
      trim(0);
      pool_listing::trim_all();
      driver_.allocate(block);
    }
  }

  [[gnu::noinline]] void give_back(owner<allocation> block) {
    if (!block->memory) return;
    if (block->borrowed != nullptr) {
      // The application may free its memory as soon as the buffer is gone.
      line_.await(line_.submitted());
      return;
    }
    block->label.store(nullptr);
    {
      const locked lock{mutex_};
      block->last_use = line_.submitted();
      block->next = newest_;
      newest_ = block.release();
    }
    if (!trim(kept_when_idle)) trim_later();
  }

private:
  static constexpr std::size_t kept_when_idle = 256 << 20;
  static constexpr std::size_t kept_when_growing = 4 << 20;
  static constexpr int most_blocks = 64;

  void trim_later() noexcept {
    task work;
    work.host = reinterpret_cast<std::byte*>(this);
    work.run = [](const task& self, ticket at) {
      auto& pool = *reinterpret_cast<memory_pool*>(self.host);
      pool.line_.settle(at - 1, true);
      pool.trim(kept_when_idle);
    };
    try {
      line_.submit(work, urgency::queued);
    } catch (...) {
      // The next allocation trims too.
      return;
    }
  }

  /// Frees the oldest blocks beyond `kept` bytes. Returns false if queued work still uses one.
  [[gnu::noinline]] bool trim(std::size_t kept) {
    bool is_complete = true;
    if (!driver_.reuses_memory) kept = 0;
    const locked lock{mutex_};
    int count = 0;
    for (allocation** link = &newest_; *link != nullptr;) {
      allocation* const block = *link;
      if (block->bytes <= kept && ++count <= most_blocks) {
        kept -= block->bytes;
      } else if (line_.is_done(block->last_use)) {
        *link = block->next;
        delete block;
        continue;
      } else {
        is_complete = false;
      }
      link = &block->next;
    }
    return is_complete;
  }

  allocation* reuse(std::size_t bytes) {
    const locked lock{mutex_};
    for (allocation** link = &newest_; *link != nullptr; link = &(*link)->next) {
      allocation* const block = *link;
      if (block->bytes != bytes) continue;
      *link = block->next;
      return block;
    }
    return nullptr;
  }

  driver& driver_;
  timeline& line_;
  mutex mutex_;
  allocation* newest_ = nullptr;
  pool_listing& listing_ =
      pool_listing::join(line_, this, [](void* pool) { static_cast<memory_pool*>(pool)->trim(0); });
};

}  // namespace berth::detail

// One queue on one device, with its memory and kernels. Executors, queues and buffers share it.
#pragma once

#include <berth/os/stay_loaded.hpp>
#include <berth/runtime/driver.hpp>
#include <berth/runtime/event.hpp>
#include <berth/runtime/guest.hpp>
#include <berth/runtime/kernel_table.hpp>
#include <berth/runtime/memory_pool.hpp>
#include <berth/runtime/profile.hpp>
#include <berth/runtime/timeline.hpp>

#include <string>
#include <string_view>
#include <utility>

namespace berth::detail {

/// The devices of one executor share one of these.
struct family final : counted {
  list<timeline*> lines;
};

/// Code that was compiled ahead, as one device sees it.
struct saved_kernels : counted {
  /// Loads the saved code for a kernel, or else does what the device would without it.
  virtual void load(device_state& device, loaded_kernel& entry) = 0;
};

class device_state final : public counted {
public:
  BERTH_DETAIL_COLD device_state(owner<driver> opened, const device_info& facts,
                                 const device_uri& bound, int number, shared<family> group)
      : kin(std::move(group)),
        info(copy_of(facts)),
        uri(bound),
        ordinal(number),
        name(text({"device ", number, " (", info.uri, ")"})),
        transferring(text({"a transfer on ", name, ": "})),
        replaying(text({"a replay on ", name, ": "})),
        runs_inline(bound.flag("inline").value_or(true)),
        backend(std::move(opened)),
        line(timeline::acquire(backend->own_queue, runs_inline)),
        pool(*backend, line) {
    line.served.store(kin.get());
  }

  /// Whether a recording has taken the submission, which then does not run.
  [[gnu::noinline]] bool is_recorded(const submission& offered) {
    interceptor* const taker = line.recorder(kin.get(), &offered);
    if (taker != nullptr) offer_to(*taker, *this, offered);
    return taker != nullptr;
  }

  [[nodiscard]] milestone recorded() const { return {&line, recorded_ticket}; }

  /// The block goes back to the pool with its last owner, and keeps this device until then.
  [[gnu::noinline]] shared<allocation> allocate(std::int64_t count, std::size_t element_size,
                                                std::byte* borrowed = nullptr) {
    line.refuse_if_inherited();
    // A buffer made while recording may never need memory.
    interceptor* const taker = borrowed == nullptr ? line.recorder(kin.get()) : nullptr;
    owner<allocation> block;
    try {
      const std::size_t bytes = checked_bytes(to_bits(count), element_size, borrowed != nullptr);
      block = pool.take(taker != nullptr ? 0 : bytes, borrowed);
      block->bytes = bytes;
    } catch (...) {
      rethrow_at({"a buffer of ", count, " elements of ", element_size, " bytes on ", name, ": "});
    }
    block->device = this;
    block->give_back = &take_back;
    block->used_bytes = to_bits(count) * element_size;
    block->serial = line.next_serial();
    add_owner();
    shared<allocation> made{block.release()};
    if (taker != nullptr) offer_to(*taker, *made);
    return made;
  }

  /// A copy that lasts as long as the device, since queued work may name a buffer that is gone.
  BERTH_DETAIL_COLD const std::string& keep_label(std::string_view label) {
    const locked lock{label_mutex_};
    std::uint64_t hash = 0;
    for (const char c : label) {
      hash = mixed(hash, to_bits(c));
    }
    // The hash's bits choose the way down, which keeps the tree shallow.
    kept_label** link = &label_tree_;
    for (; *link != nullptr && (*link)->words != label; hash >>= 1) {
      link = &(*link)->branches[hash & 1];
    }
    if (*link == nullptr) *link = newest_label_ = new kept_label{text({label}), newest_label_, {}};
    return (*link)->words;
  }

  const shared<family> kin;
  const device_info info;
  const device_uri uri;
  const int ordinal;
  const std::string name;
  const std::string transferring;
  const std::string replaying;
  const bool runs_inline;

  const owner<driver> backend;
  timeline& line;
  memory_pool pool;
  shared<saved_kernels> saved;  ///< Guarded by `kernels.adding()`.
  kernel_table kernels;
  profile trace;
  owner<owned> claims;  ///< What `op_traits` keep for it. Guarded by `kernels.adding()`.

private:
  struct kept_label {
    std::string words;
    kept_label* older;
    kept_label* branches[2];
  };

  BERTH_DETAIL_COLD ~device_state() override {
    while (newest_label_ != nullptr) {
      const owner<kept_label> freed{newest_label_};
      newest_label_ = newest_label_->older;
    }
  }

  static void take_back(allocation* block) noexcept {
    device_state& home = *block->device;
    const guest* const inside = block->borrowed != nullptr ? home.line.calling_guest() : nullptr;
    if (inside != nullptr)
      return inside->hand_over([](void* it) { take_back(static_cast<allocation*>(it)); }, block);
    if (!home.line.is_inherited()) home.pool.give_back(owner<allocation>{block});
    home.drop_owner();
  }

  /// Finishes the queue's work first.
  BERTH_DETAIL_COLD void retire() noexcept override {
    if (line.is_inherited()) return;
    if (const guest* const inside = line.calling_guest())
      return inside->hand_over([](void* it) { static_cast<device_state*>(it)->retire(); }, this);
    line.release();
    delete this;
  }

  [[nodiscard]] std::size_t checked_bytes(std::uint64_t count, std::size_t element_size,
                                          bool is_borrowed) const {
    // A mapped file may be larger than the memory.
    if (is_borrowed) return count * element_size;
    std::uint64_t most = std::uint64_t{1} << (info.address_bits < 62 ? info.address_bits : 62);
    for (const std::uint64_t limit : {info.memory_bytes, info.largest_allocation}) {
      if (limit != 0 && limit < most) most = limit;
    }
    if (count > most / element_size) {
      fail(errc::out_of_memory,
           {"out of memory: a buffer there has at most ", most, " bytes. Work on smaller parts"});
    }
    const std::size_t spare = info.copy_alignment - 1;
    return (count * element_size + spare) & ~spare;
  }

  mutex label_mutex_;
  kept_label* label_tree_ = nullptr;
  kept_label* newest_label_ = nullptr;
};

}  // namespace berth::detail

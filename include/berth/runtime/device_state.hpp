// One queue on one device, with its memory and kernels. Executors, queues and buffers share it.
#pragma once

#include <berth/runtime/driver.hpp>
#include <berth/runtime/event.hpp>
#include <berth/runtime/kernel_table.hpp>
#include <berth/runtime/memory_pool.hpp>
#include <berth/runtime/timeline.hpp>

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace berth::detail {

/// The devices of one executor share one of these.
struct family {};

class device_state : public std::enable_shared_from_this<device_state> {
public:
  BERTH_DETAIL_COLD device_state(std::unique_ptr<driver> opened, device_info facts,
                                 const device_uri& bound, int number, std::shared_ptr<family> group)
      : kin(std::move(group)),
        info(std::move(facts)),
        uri(bound),
        ordinal(number),
        name(text({"device ", number, " (", info.uri, ")"})),
        transferring(text({"a transfer on ", name, ": "})),
        runs_inline(bound.flag("inline").value_or(true)),
        backend(std::move(opened)),
        line(timeline::acquire(backend->own_queue, runs_inline)),
        pool(*backend, line) {}

  device_state(const device_state&) = delete;
  device_state& operator=(const device_state&) = delete;

  /// The deleter of every device_state. It finishes the queue's work first.
  BERTH_DETAIL_COLD static void retire(device_state* device) {
    if (device->line.is_inherited()) return;
    device->line.release();
    delete device;
  }

  /// The block goes back to the pool with its last owner, and keeps this device until then.
  [[gnu::noinline]] std::shared_ptr<allocation> allocate(std::int64_t count,
                                                         std::size_t element_size,
                                                         std::byte* borrowed = nullptr) {
    line.refuse_if_inherited();
    std::unique_ptr<allocation> block;
    try {
      block = pool.take(checked_bytes(to_bits(count), element_size, borrowed != nullptr), borrowed);
    } catch (...) {
      throw current_error(
          {"a buffer of ", count, " elements of ", element_size, " bytes on ", name, ": "});
    }
    block->device = this;
    return {block.release(), returner{shared_from_this()}};
  }

  /// A copy that lasts as long as the device, since queued work may name a buffer that is gone.
  BERTH_DETAIL_COLD const char* keep_label(std::string_view label) {
    const std::lock_guard lock{label_mutex_};
    std::unique_ptr<kept_label>* link = &labels_;
    while (*link != nullptr && (*link)->words != label) {
      link = (*link)->words < label ? &(*link)->above : &(*link)->below;
    }
    if (*link == nullptr) *link = std::make_unique<kept_label>(kept_label{text({label}), {}, {}});
    return (*link)->words.c_str();
  }

  const std::shared_ptr<family> kin;
  const device_info info;
  const device_uri uri;
  const int ordinal;
  const std::string name;
  const std::string transferring;
  const bool runs_inline;

  const std::unique_ptr<driver> backend;
  timeline& line;
  memory_pool pool;
  kernel_table kernels;

private:
  struct returner {
    void operator()(allocation* block) const {
      if (!device->line.is_inherited()) device->pool.give_back(std::unique_ptr<allocation>{block});
    }

    std::shared_ptr<device_state> device;
  };

  struct kept_label {
    std::string words;
    std::unique_ptr<kept_label> below;
    std::unique_ptr<kept_label> above;
  };

  BERTH_DETAIL_COLD ~device_state() = default;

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

  std::mutex label_mutex_;
  std::unique_ptr<kept_label> labels_;
};

}  // namespace berth::detail

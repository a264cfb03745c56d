// Memory in this process, and the commands that only move it. Both host backends use it.
#pragma once

#include <berth/os/machine.hpp>
#include <berth/os/thread.hpp>
#include <berth/runtime/backend.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>
#include <string_view>

namespace berth::detail {

class host_block {
public:
  explicit host_block(std::size_t bytes)
      : owned_(static_cast<std::byte*>(::operator new(bytes + slack_for(bytes), cache_line))) {
    std::byte* page = owned_;
    std::size_t stagger = 0;
    if (slack_for(bytes) != 0) {
      page += (0 - reinterpret_cast<std::uintptr_t>(owned_)) % large_page;
      // Blocks that all began alike would compete for the same sets of the cache.
      stagger = large_blocks.add(1) * stagger_step % cache_way;
    }
    first_ = page + stagger;
    prefer_large_pages(page, stagger + bytes);
  }

  explicit host_block(std::span<std::byte> borrowed) : first_(borrowed.data()) {}
  host_block(const host_block&) = delete;
  host_block& operator=(const host_block&) = delete;

  ~host_block() { ::operator delete(owned_, cache_line); }

  [[nodiscard]] std::byte* data() const { return first_; }

private:
  static constexpr std::align_val_t cache_line{64};
  static constexpr std::size_t cache_way = 64 << 10;
  static constexpr std::size_t stagger_step = 2 << 10;
  static constexpr std::size_t large_page = 2 << 20;
  static inline atomic_cell<std::size_t> large_blocks{0};

  /// Room to begin in a large page. A block of this size is mapped afresh, so the part that is
  /// skipped takes no memory.
  static std::size_t slack_for(std::size_t bytes) {
    return bytes >= 16 * large_page && bytes <= SIZE_MAX / 2 ? large_page + cache_way : 0;
  }

  std::byte* owned_ = nullptr;
  std::byte* first_ = nullptr;
};

inline void fill_bytes(std::byte* first, std::size_t bytes, std::span<const std::byte> pattern) {
  if (pattern.size() == 1) {
    std::memset(first, static_cast<int>(pattern[0]), bytes);
    return;
  }
  std::byte line[256];
  for (std::size_t at = 0; at < sizeof line; ++at) {
    line[at] = pattern[at & (pattern.size() - 1)];
  }
  std::size_t at = 0;
  for (; at + sizeof line <= bytes; at += sizeof line) {
    std::memcpy(first + at, line, sizeof line);
  }
  std::memcpy(first + at, line, bytes - at);
}

/// Does the bytes from `begin` to `end` of a command that is no launch. Its memory has `data()`.
template <class Backend>
void move_bytes(const command<Backend>& order, std::size_t begin, std::size_t end) {
  const bool downloads = order.type == command_type::download;
  std::byte* const to = downloads ? order.host_destination.data()
                                  : order.destination->data() + order.destination_offset;
  if (order.type == command_type::fill)
    return fill_bytes(to + begin, end - begin, order.host_source);
  const bool uploads = order.type == command_type::upload;
  const std::byte* const from =
      uploads ? order.host_source.data() : order.source->data() + order.source_offset;
  std::memcpy(to + begin, from + begin, end - begin);
}

BERTH_DETAIL_COLD inline std::vector<device_info> host_devices(std::string_view backend,
                                                               const target& code,
                                                               std::string_view name,
                                                               const char* options) {
  std::vector<device_info> devices(1);
  device_info& info = devices[0];
  append(info.uri, {backend, "://0"});
  append(info.name, {name});
  info.target = code;
  append(info.options, {options});
  info.memory_bytes = physical_memory();
  info.address_bits = 8 * sizeof(void*);
  info.is_host = true;
  return devices;
}

}  // namespace berth::detail

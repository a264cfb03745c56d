// Which of the device's addresses are in use.
#pragma once

#include <berth/runtime/backend.hpp>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

namespace riscv {

/// The host keeps it, so that making or dropping a buffer never waits for a running kernel.
class memory_map {
public:
  memory_map(std::uint64_t start, std::uint64_t bytes) : start_(start), end_(start + bytes) {}

  /// Returns the address of the first gap that is large enough.
  std::uint64_t take(std::uint64_t bytes) {
    const std::scoped_lock one_at_a_time{turn_};
    std::uint64_t gap = start_;
    for (const auto& [address, size] : blocks_) {
      if (address - gap >= bytes) break;
      gap = address + size;
    }
    if (end_ - gap < bytes) {
      throw berth::error{berth::errc::out_of_memory,
                         "the device's memory has no gap of " + std::to_string(bytes) + " bytes"};
    }
    blocks_[gap] = (bytes + alignment - 1) / alignment * alignment;
    return gap;
  }

  void release(std::uint64_t address) {
    const std::scoped_lock one_at_a_time{turn_};
    blocks_.erase(address);
  }

private:
  /// The memory's start and size are multiples of it too.
  static constexpr std::uint64_t alignment = 64;

  std::mutex turn_;
  std::map<std::uint64_t, std::uint64_t> blocks_;  ///< Sizes by address.
  std::uint64_t start_;
  std::uint64_t end_;
};

/// Owns some of the device's memory. Its address means nothing in this process.
class block {
public:
  block(memory_map& map, std::uint64_t bytes) : map_(map), address_(map.take(bytes)) {}
  block(const block&) = delete;
  block& operator=(const block&) = delete;
  ~block() { map_.release(address_); }

  [[nodiscard]] std::uint64_t address() const { return address_; }

private:
  memory_map& map_;
  std::uint64_t address_;
};

}  // namespace riscv

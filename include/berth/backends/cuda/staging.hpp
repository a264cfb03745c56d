// Moves bytes between the application's memory and a device, through pinned memory.
#pragma once

#include <berth/backends/cuda/stream.hpp>

#include <cstddef>
#include <cstring>
#include <span>

namespace berth::detail::cu {

/// Only copies with pinned memory are sure to run beside the host and beside other streams. The
/// memory is a ring of chunks, so that the host fills one while the device reads another. One
/// thread at a time uses it, with the context current.
class pinned_ring {
public:
  static constexpr size chunk_bytes = 2 << 20;

  pinned_ring(const place& where, ordered_stream& line) : where_(where), line_(line) {}

  /// Is done with `bytes` when it returns, and waits only if the ring is full.
  void upload(std::span<const std::byte> bytes, address destination) {
    for (size done = 0; done < bytes.size();) {
      const std::span<std::byte> piece = take(bytes.size() - done);
      std::memcpy(piece.data(), bytes.data() + done, piece.size());
      where_.check("cuMemcpyHtoDAsync", where_.api().upload(destination + done, piece.data(),
                                                            piece.size(), line_.get()));
      last_uses_[chunk_] = line_.advance();
      done += piece.size();
    }
  }

  /// Returns when the bytes have arrived.
  void download(address source, std::span<std::byte> bytes) {
    arrival next = fetch(source, bytes.size());
    for (size done = 0; done < bytes.size();) {
      const arrival now = next;
      const size end = done + now.piece.size();
      if (end < bytes.size()) next = fetch(source + end, bytes.size() - end);
      line_.wait(now.at);
      std::memcpy(bytes.data() + done, now.piece.data(), now.piece.size());
      done = end;
    }
  }

private:
  static constexpr size chunks = 4;
  static constexpr size alignment = 256;

  struct arrival {
    std::span<std::byte> piece;
    position at;
  };

  arrival fetch(address source, size wanted) {
    const std::span<std::byte> piece = take(wanted);
    where_.check("cuMemcpyDtoHAsync",
                 where_.api().download(piece.data(), source, piece.size(), line_.get()));
    last_uses_[chunk_] = line_.advance();
    return {piece, last_uses_[chunk_]};
  }

  /// Room that no queued copy uses, for as much of `wanted` as a chunk holds.
  std::span<std::byte> take(size wanted) {
    if (memory_.get() == nullptr) {
      memory_ = {where_, "cuMemHostAlloc", where_.api().allocate_pinned, chunks * chunk_bytes,
                 host_memory_portable};
    }
    const size bytes = wanted < chunk_bytes ? wanted : chunk_bytes;
    if (used_ + bytes > chunk_bytes) {
      const size next = (chunk_ + 1) % chunks;
      line_.mark();
      line_.wait(last_uses_[next]);
      chunk_ = next;
      used_ = 0;
    }
    std::byte* const room = static_cast<std::byte*>(memory_.get()) + chunk_ * chunk_bytes + used_;
    used_ += (bytes + alignment - 1) / alignment * alignment;
    return {room, bytes};
  }

  place where_;
  ordered_stream& line_;
  owned_pinned memory_;
  position last_uses_[chunks] = {};
  size chunk_ = 0;
  size used_ = 0;
};

}  // namespace berth::detail::cu

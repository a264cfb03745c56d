// Copies from one queue to another that do not pass through the host.
#pragma once

#include <berth/backends/cuda/device.hpp>

#include <cstring>
#include <span>

namespace berth::detail::cu {

/// The context of `to` is current.
inline void copy_between(const opened_device& from, address source, const opened_device& to,
                         address destination, size bytes, stream queue) {
  const functions& api = to.where.api();
  if (from.index == to.index) {
    return to.where.check("cuMemcpyDtoDAsync", api.copy(destination, source, bytes, queue));
  }
  to.where.check("cuMemcpyPeerAsync", api.copy_peer(destination, to.where.primary, source,
                                                    from.where.primary, bytes, queue));
}

BERTH_DETAIL_COLD inline bool enable_access(const opened_device& user, const opened_device& peer) {
  const functions& api = user.where.api();
  int is_possible = 0;
  user.where.check("cuDeviceCanAccessPeer",
                   api.can_access_peer(&is_possible, user.driver.device_at(user.index),
                                       user.driver.device_at(peer.index)));
  if (is_possible == 0) return false;
  const current entered{user.where};
  const status result = api.enable_peer_access(peer.where.primary, 0);
  return result == success || result == peer_access_already_enabled;
}

/// Some machines offer a direct path that loses the data, and report no error.
BERTH_DETAIL_COLD inline bool carries_data(const opened_device& from, const opened_device& to) {
  list<unsigned> sent(16 << 10);
  list<unsigned> received(sent.size());
  for (size at = 0; at < sent.size(); ++at) {
    sent[at] = static_cast<unsigned>(at + 1) * 0x9e3779b1U;
  }
  const size bytes = sent.size() * sizeof(unsigned);
  const functions& api = to.where.api();
  const device_memory source = allocate(from, bytes);
  const device_memory destination = allocate(to, bytes);
  // Streams of its own, so that it does not wait for the queues' work.
  const auto run = [&api](const opened_device& on, const auto& submit) {
    const current entered{on.where};
    const owned_stream queue{on.where, "cuStreamCreate", api.create_stream, stream_non_blocking};
    submit(queue.get());
    const status waited = api.synchronize_stream(queue.get());
    // The memory is freed next, so a wait that fails is tried once more.
    if (waited != success) api.synchronize_stream(queue.get());
    on.where.check("cuStreamSynchronize", waited);
  };
  run(from, [&](stream queue) {
    from.where.check("cuMemcpyHtoDAsync", api.upload(source.start, sent.data(), bytes, queue));
  });
  run(to, [&](stream queue) {
    to.where.check("cuMemsetD8Async", api.set_8(destination.start, 0, bytes, queue));
  });
  run(to,
      [&](stream queue) { copy_between(from, source.start, to, destination.start, bytes, queue); });
  run(to, [&](stream queue) {
    to.where.check("cuMemcpyDtoHAsync",
                   api.download(received.data(), destination.start, bytes, queue));
  });
  return std::memcmp(sent.data(), received.data(), bytes) == 0;
}

inline bool can_copy(const opened_device& from, const opened_device& to) {
  if (&from.driver != &to.driver) return false;
  if (from.index == to.index) return true;
  try {
    return to.driver.has_path(from.index, to.index, [&] {
      return enable_access(to, from) && enable_access(from, to) && carries_data(from, to);
    });
  } catch (const error&) {
    // The copy goes through the host, where a lost device is reported. A later one tries again.
    return false;
  }
}

/// The copy follows all that is in both streams, and later work in both follows it.
inline fence enqueue_copy(opened_device& from, address source, opened_device& to,
                          address destination, size bytes) {
  const current entered{to.where};
  try {
    return to.line.drained_on_failure([&] {
      const shared<handoff>& earlier = to.line.follow(from.line);
      copy_between(from, source, to, destination, bytes, to.line.get());
      from.line.follow(to.line);
      return fence{to.line.advance(), earlier};
    });
  } catch (const error& cause) {
    // If `to` is the one that is lost, its next command says so.
    if (cause.code() != errc::device_lost || from.index == to.index) throw;
    fail(errc::device_failed, {cause.what()});
  }
}

}  // namespace berth::detail::cu

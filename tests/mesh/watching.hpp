// Looks into a shard on the host while its queue is at work.
#pragma once

#include <chrono>
#include <thread>

#include "mesh/support.hpp"

namespace test {

/// Of this rank's last shard. It gives up after 20 seconds.
inline bool last_element_becomes(const sharded<float>& buffer, float wanted) {
  const auto elements = buffer.shards().back().elements;
  const void* const memory = berth::detail::insider::region_of(elements).memory->host;
  const volatile float& last = static_cast<const float*>(memory)[elements.size() - 1];
  for (int tries = 0; tries < 20'000 && last != wanted; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  return last == wanted;
}

}  // namespace test

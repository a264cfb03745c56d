// One queue on a CUDA device, and the device's memory.
#pragma once

#include <berth/backends/cuda/describe.hpp>
#include <berth/backends/cuda/driver.hpp>
#include <berth/backends/cuda/staging.hpp>
#include <berth/backends/cuda/stream.hpp>
#include <berth/target/emitter/grid.hpp>

#include <cstdint>
#include <utility>

namespace berth::detail::cu {

struct opened_device {
  /// Throws `errc::no_device` if there is no such device.
  BERTH_DETAIL_COLD opened_device(cu::driver& source, const device_uri& uri)
      : driver(source),
        index(checked_index(source, uri)),
        where{&source, source.context_at(index)},
        line(where),
        staging(where, line),
        capability(capability_of(source, index)),
        most_groups(source.attribute(index, device_max_grid_x)) {
    groups.items = source.attribute(index, device_max_threads);
    for (int dimension = 0; dimension < 3; ++dimension) {
      groups.sizes[static_cast<size>(dimension)] =
          source.attribute(index, device_max_block_x + dimension);
    }
  }

  opened_device(const opened_device&) = delete;
  opened_device& operator=(const opened_device&) = delete;

  // Destroying a stream does not wait for the copies that still read the pinned memory.
  ~opened_device() { line.drain(); }

  cu::driver& driver;
  size index;
  place where;
  ordered_stream line;
  pinned_ring staging;

  int capability;
  std::int64_t most_groups;
  group_limits groups{};

private:
  BERTH_DETAIL_COLD static size checked_index(const cu::driver& source, const device_uri& uri) {
    const size found = index_of(source, uri);
    if (found < source.device_count()) return found;
    fail(errc::no_device, {"there is no device cuda://", uri.path(), ". The last is cuda://",
                           source.device_count() - 1});
  }
};

struct device_memory {
  address start = 0;
  owned_memory owned;  ///< Empty if the memory is the application's.
};

inline device_memory allocate(const opened_device& on, size bytes) {
  const current entered{on.where};
  address start = 0;
  const status result = on.where.api().allocate(&start, bytes);
  if (result == out_of_memory) {
    fail(errc::out_of_memory, {"out of memory: the GPU has no room for ", bytes,
                               " bytes. Free other buffers, or work on smaller parts"});
  }
  on.where.check("cuMemAlloc", result);
  return {start, {on.where, start}};
}

}  // namespace berth::detail::cu

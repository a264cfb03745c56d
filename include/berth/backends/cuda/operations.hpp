// Turns launches and fills into the driver's operations, for a stream or for a graph.
//
// A `Sink` takes them: `launch(const kernel_call&)`, `set(const memory_set&)` and
// `copy(address destination, address source, size bytes)`.
#pragma once

#include <berth/backends/cuda/device.hpp>
#include <berth/backends/cuda/program.hpp>
#include <berth/core/layout.hpp>
#include <berth/runtime/command.hpp>
#include <berth/target/emitter/grid.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace berth::detail::cu {

using arguments = std::span<const basic_argument<device_memory>>;

template <class Sink>
void launch_grid(Sink& sink, const loaded_kernel& code, const launch_range& range,
                 std::int64_t first_block, arguments given, const per_dimension& groups,
                 const per_dimension& group) {
  std::uint64_t values[most_words];
  void* pointers[most_words];
  size count = 0;
  for (const entry_word& word : code.words) {
    if (word.holds == entry_word::role::memory) {
      const device_memory* const memory = given[static_cast<size>(word.parameter)].memory;
      values[count] = memory != nullptr ? memory->start : 0;
    } else {
      values[count] = word.bits(range, first_block, given);
    }
    pointers[count] = &values[count];
    ++count;
  }
  kernel_call call{code.handle, {}, {}, 0, pointers, nullptr, nullptr, nullptr};
  for (size dimension = 0; dimension < 3; ++dimension) {
    call.grid[dimension] = static_cast<unsigned>(groups[dimension]);
    call.block[dimension] = static_cast<unsigned>(group[dimension]);
  }
  sink.launch(call);
}

/// A range that no one grid covers takes several.
template <class Sink>
[[gnu::noinline]] void launch_in_grids(Sink& sink, const loaded_kernel& code,
                                       const launch_range& range, arguments given) {
  if (code.is_reduction) {
    const std::int64_t blocks = divide_up(range.size(), block_items);
    for (std::int64_t first = 0; first < blocks; first += code.most_groups) {
      launch_grid(sink, code, range, first, given, {capped(blocks - first, code.most_groups), 1, 1},
                  {code.shape.threads, 1, 1});
    }
    return;
  }
  per_dimension group{code.own_group.columns, code.own_group.rows, 1};
  per_dimension covered{1, 1, 1};
  if (!code.has_groups) {
    launch_range threads = range;
    std::int64_t& row = threads.extents[static_cast<size>(range.rank - 1)];
    row = divide_up(row, code.shape.width);
    group = group_for(threads, code.groups);
    covered = {group[0] * code.shape.width, group[1], group[2]};
  }
  for (grid_walker grids{range, covered, code.most_groups}; !grids.done(); grids.advance()) {
    launch_grid(sink, code, grids.piece(), 0, given, grids.groups(), group);
  }
}

template <class Sink>
void launch(Sink& sink, const loaded_kernel& code, const launch_range& range, arguments given) {
  if (range.rank > 1 || code.is_reduction || code.has_groups ||
      range.extents[0] > code.most_groups) {
    return launch_in_grids(sink, code, range, given);
  }
  // The usual launch gets by with one short division.
  const auto covered = static_cast<std::uint32_t>(code.groups.items * code.shape.width);
  const std::uint32_t groups = (static_cast<std::uint32_t>(range.extents[0]) - 1) / covered + 1;
  launch_grid(sink, code, range, 0, given, {groups, 1, 1}, {code.groups.items, 1, 1});
}

/// With `may_change`, every pattern of this length gives the same operations.
template <class Sink>
void fill(Sink& sink, address start, size bytes, std::span<const std::byte> pattern,
          bool may_change) {
  unsigned halves[2] = {};
  std::memcpy(halves, pattern.data(), pattern.size());
  if (pattern.size() < 8 || (halves[0] == halves[1] && !may_change)) {
    const auto element = static_cast<unsigned>(pattern.size() < 4 ? pattern.size() : 4);
    return sink.set({start, bytes, halves[0], element, bytes / element, 1});
  }
  // The driver repeats 4 bytes at most. Copies double the first element until all are there.
  sink.set({start, 4, halves[0], 4, 1, 1});
  sink.set({start + 4, 4, halves[1], 4, 1, 1});
  for (size done = 8; done < bytes; done *= 2) {
    sink.copy(start + done, start, done < bytes - done ? done : bytes - done);
  }
}

/// For a launch, a fill or a copy.
template <class Sink, class Backend>
void add_command(Sink& sink, const command<Backend>& order, bool may_change) {
  if (order.type == command_type::launch) {
    return launch(sink, *order.executable, order.range, order.arguments);
  }
  const address destination = order.destination->start + order.destination_offset;
  if (order.type == command_type::fill) {
    return fill(sink, destination, order.bytes, order.host_source, may_change);
  }
  sink.copy(destination, order.source->start + order.source_offset, order.bytes);
}

/// Whether it may take so long that an event before it costs nothing in comparison.
template <class Backend>
bool may_be_long(const command<Backend>& order) {
  constexpr std::int64_t many = 4 << 20;
  if (order.type != command_type::launch) return order.bytes >= 4 * many;
  const loaded_kernel& code = *order.executable;
  return code.may_be_long || order.range.size() >= (code.has_groups ? many / 1024 : many);
}

/// Puts operations into a stream. The context is current.
class stream_sink {
public:
  explicit stream_sink(const opened_device& on)
      : where_(on.where), api_(on.where.api()), stream_(on.line.get()) {}

  void launch(const kernel_call& call) const {
    where_.check("cuLaunchKernel",
                 api_.launch(call.code, call.grid[0], call.grid[1], call.grid[2], call.block[0],
                             call.block[1], call.block[2], call.shared_bytes, stream_,
                             call.arguments, nullptr));
  }

  void set(const memory_set& row) const {
    const address start = row.destination;
    if (row.element_size == 1) {
      const auto value = static_cast<unsigned char>(row.value);
      where_.check("cuMemsetD8Async", api_.set_8(start, value, row.width, stream_));
    } else if (row.element_size == 2) {
      const auto value = static_cast<unsigned short>(row.value);
      where_.check("cuMemsetD16Async", api_.set_16(start, value, row.width, stream_));
    } else {
      where_.check("cuMemsetD32Async", api_.set_32(start, row.value, row.width, stream_));
    }
  }

  void copy(address destination, address source, size bytes) const {
    where_.check("cuMemcpyDtoDAsync", api_.copy(destination, source, bytes, stream_));
  }

private:
  const place& where_;
  const functions& api_;
  stream stream_;
};

template <class Backend>
position enqueue(opened_device& on, std::span<const command<Backend>> commands) {
  return on.line.drained_on_failure([&] {
    const current entered{on.where};
    const stream_sink sink{on};
    for_each_command(commands, [&](const command<Backend>& order) {
      if (may_be_long(order)) on.line.mark();
      if (order.type == command_type::upload) {
        on.staging.upload(order.host_source, order.destination->start + order.destination_offset);
      } else if (order.type == command_type::download) {
        on.staging.download(order.source->start + order.source_offset, order.host_destination);
      } else {
        add_command(sink, order, false);
      }
    });
    return on.line.advance();
  });
}

}  // namespace berth::detail::cu

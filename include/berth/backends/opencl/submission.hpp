// Puts commands into an OpenCL queue, and finds out how they ended.
#pragma once

#include <berth/backends/opencl/device.hpp>
#include <berth/backends/opencl/pocl.hpp>
#include <berth/backends/opencl/program.hpp>
#include <berth/core/layout.hpp>
#include <berth/target/emitter/grid.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace berth::detail::cl {

/// Each command waits for the event of the one before it. The queue keeps the order anyway, but
/// only so does a failure reach the last event.
class submission {
public:
  using arguments = std::span<const basic_argument<owned_memory>>;

  explicit submission(const opened_device& on)
      : on_(on), driver_(on.driver), api_(on.driver.api), queue_(on.queue.get()) {
    driver_.require_usable();
  }

  void launch(loaded_kernel& code, const launch_range& range, arguments given) {
    // A reduction's grid has one group for each block.
    const launch_range grid =
        code.is_reduction ? launch_range{1, {}, {divide_up(range.size(), block_items)}} : range;
    const bool has_groups = code.shape.rank != 0;
    const per_dimension group = has_groups ? per_dimension{code.shape.columns, code.shape.rows, 1}
                                           : group_for(grid, code.groups);
    per_dimension covered = code.is_reduction || has_groups ? per_dimension{1, 1, 1} : group;
    if (code.tallies.groups != 0) {
      covered = tally_spans(range, group, code.tallies.items_in_group(range.size()));
      set_spans(code, range.rank, covered);
    }
    const std::int64_t most_groups = grid_walker::most_items / (group[0] * group[1] * group[2]);
    for (grid_walker grids{grid, covered, most_groups}; !grids.done(); grids.advance()) {
      const launch_range& piece = grids.piece();
      set_arguments(code, code.is_reduction ? range : piece, piece.origin[0], given);
      const per_dimension groups = grids.groups();
      code.forms.launch(on_, group, groups, [&]() -> const owned_event& {
        run_grid(code.handle.get(), groups, group);
        return last_;
      });
    }
  }

  void fill(memory destination, size offset, size bytes, std::span<const std::byte> pattern) {
    add("clEnqueueFillBuffer", api_.enqueue_fill_buffer, destination, pattern.data(),
        pattern.size(), offset, bytes);
  }

  void upload(const std::byte* source, memory destination, size offset, size bytes) {
    add("clEnqueueWriteBuffer", api_.enqueue_write_buffer, destination, blocking, offset, bytes,
        source);
  }

  void download(memory source, size offset, std::byte* destination, size bytes) {
    add("clEnqueueReadBuffer", api_.enqueue_read_buffer, source, blocking, offset, bytes,
        destination);
  }

  void copy(memory source, size source_offset, memory destination, size offset, size bytes) {
    add("clEnqueueCopyBuffer", api_.enqueue_copy_buffer, source, destination, source_offset, offset,
        bytes);
  }

  /// Starts the work. Gives no event if there were no commands.
  [[nodiscard]] owned_event finish() {
    check("clFlush", api_.flush(queue_));
    return std::move(last_);
  }

private:
  static constexpr word blocking = 1;

  template <class Function, class... Arguments>
  void add(const char* call, Function* enqueue, Arguments... middle) {
    const event* const before = last_.get() ? &last_.get() : nullptr;
    event made = nullptr;
    const status result = enqueue(queue_, middle..., before ? 1 : 0, before, &made);
    last_ = {driver_, made};
    check(call, result);
  }

  /// A kernel keeps its arguments, and a driver may allocate for each that is set. Buffers are
  /// always set, since a new one may have the handle of an old one.
  void set_arguments(loaded_kernel& code, const launch_range& range, std::int64_t first_block,
                     arguments given) const {
    const bool knows_numbers = std::exchange(code.knows_numbers, false);
    std::uint64_t* const numbers = code.numbers.scratch(code.words.size());
    for (word position = 0; position < code.words.size(); ++position) {
      const entry_word& each = code.words[position];
      status result = success;
      if (each.holds == entry_word::role::memory) {
        const owned_memory* const buffer = given[static_cast<size>(each.parameter)].memory;
        const memory handle = buffer ? buffer->get() : nullptr;
        result = api_.set_kernel_arg(code.handle.get(), position, sizeof(memory), &handle);
      } else {
        const std::uint64_t bits = each.bits(range, first_block, given);
        if (std::exchange(numbers[position], bits) == bits && knows_numbers) continue;
        result = api_.set_kernel_arg(code.handle.get(), position, sizeof bits, &bits);
      }
      check("clSetKernelArg", result);
    }
    code.knows_numbers = true;
  }

  void set_spans(const loaded_kernel& code, int rank, const per_dimension& spans) const {
    for (size dimension = 0; dimension < static_cast<size>(rank); ++dimension) {
      const auto position = static_cast<word>(code.words.size() + dimension);
      check("clSetKernelArg", api_.set_kernel_arg(code.handle.get(), position, sizeof(std::int64_t),
                                                  &spans[dimension]));
    }
  }

  void run_grid(kernel code, const per_dimension& groups, const per_dimension& group) {
    size items[3];
    size group_items[3];
    for (size dimension = 0; dimension < 3; ++dimension) {
      items[dimension] = static_cast<size>(groups[dimension] * group[dimension]);
      group_items[dimension] = static_cast<size>(group[dimension]);
    }
    add("clEnqueueNDRangeKernel", api_.enqueue_nd_range_kernel, code, word{3}, nullptr, items,
        group_items);
  }

  const opened_device& on_;
  const driver& driver_;
  const functions& api_;
  queue queue_;
  owned_event last_;
};

/// Throws if the event's command failed.
inline bool has_ended(const driver& source, const owned_event& end) {
  source.require_usable();
  if (!end.get()) return true;
  const status state = state_of(source, end);
  if (state < 0) fail_call("a command in the queue", state);
  return state == success;
}

inline void wait_for(const driver& source, const owned_event& end) {
  source.require_usable();
  if (!end.get()) return;
  const status waited = source.api.wait_for_events(1, &end.get());
  // The event's own status tells more than that of the wait.
  static_cast<void>(has_ended(source, end));
  check("clWaitForEvents", waited);
}

}  // namespace berth::detail::cl

// What a group kernel asks of a device that gives each item a thread.
#pragma once

#include <berth/core/error.hpp>
#include <berth/ir/describe.hpp>
#include <berth/ir/groups.hpp>
#include <berth/target/emitter/grid.hpp>

#include <cstdint>

namespace berth::detail {

/// Whether it is the kernel's first reduction of its type. Later ones use the same room.
inline bool is_first_reduction(const ir::function& kernel, const ir::instruction& step) {
  if (step.code != ir::opcode::reduce) return false;
  const ir::instruction* first = kernel.body.begin();
  while (first->code != step.code || first->type != step.type) {
    ++first;
  }
  return first == &step;
}

/// How many elements the emitter declares in shared memory for this instruction.
inline std::uint64_t shared_cells_of(const ir::function& kernel, const ir::instruction& step) {
  if (step.code == ir::opcode::shared) return step.immediate;
  // A reduction has one for each item, and one for the result.
  return is_first_reduction(kernel, step) ? to_bits(kernel.group.size()) + 1 : 0;
}

/// Throws `errc::unsupported` with the limit that the kernel's group breaks, if there is one.
BERTH_DETAIL_COLD inline void refuse_large_group(const ir::function& kernel,
                                                 const group_limits& limits,
                                                 std::uint64_t shared_bytes) {
  const ir::group_shape& group = kernel.group;
  if (group.size() > limits.items) {
    fail(errc::unsupported, {"its group has ", group.size(), " items, but the device runs at most ",
                             limits.items, " in a group of this kernel. Use a smaller group"});
  }
  if (group.columns > limits.sizes[0] || group.rows > limits.sizes[1]) {
    fail(errc::unsupported,
         {"its group has extent ", group_text(group), ", but the device allows ", limits.sizes[1],
          " rows and ", limits.sizes[0], " columns. Use a smaller group"});
  }
  std::uint64_t bytes = 0;
  for (const ir::instruction& step : kernel.body) {
    bytes += shared_cells_of(kernel, step) * size_of(step.type);
  }
  if (bytes > shared_bytes) {
    fail(errc::unsupported,
         {"its shared arrays and reductions take ", bytes, " bytes, but the device has ",
          shared_bytes, " for a group. Use smaller arrays"});
  }
}

}  // namespace berth::detail

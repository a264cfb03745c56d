// Submits the launches of an eager operation that has been checked.
#pragma once

#include <berth/ops/eager_call.hpp>
#include <berth/ops/nothing.hpp>
#include <berth/ops/plan.hpp>
#include <berth/runtime/launch.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace berth::detail {

inline event launch_eagerly(const eager_kernel& kernel, device_state& device,
                            const launch_range& range, std::span<any_argument> arguments) {
  static constexpr std::uint8_t positions[] = {1, 2, 3, 4, 5, 6, 7};
  return submit_launch({*kernel.code, kernel.name, range, arguments, positions},
                       {device.kin.get(), &device});
}

/// `view` with the rank and extents of `to`, and the stride 0 where it repeats.
inline layout broadcast_as(const layout& view, const layout& to) {
  layout made{to.rank, view.element_size, view.offset, to.extents, {}};
  const auto added = static_cast<std::size_t>(to.rank - view.rank);
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(view.rank); ++axis) {
    if (view.extents[axis] == to.extents[added + axis])
      made.strides[added + axis] = view.strides[axis];
  }
  return made;
}

/// Takes earlier axes into a short last one, which would leave lanes idle. Other launches keep the
/// result's extent as their range, so that a recording can fuse them with their neighbours.
inline void lengthen_rows(std::span<any_argument> arguments) {
  constexpr std::int64_t long_enough = 256;
  const layout& to = arguments.back().view;
  const auto last = static_cast<std::size_t>(to.rank - 1);
  for (std::size_t axis = last; axis-- > 0 && to.extents[last] < long_enough;) {
    const std::int64_t row = to.extents[last];
    const std::int64_t rows = to.extents[axis];
    if (rows == 1) continue;
    for (const any_argument& argument : arguments) {
      const layout& view = argument.view;
      if (view.rank != 0 && row != 1 && view.strides[axis] != view.strides[last] * row) return;
    }
    for (any_argument& argument : arguments) {
      layout& view = argument.view;
      if (row == 1) view.strides[last] = view.strides[axis];
      view.extents[last] = rows * row;
      view.extents[axis] = 1;
    }
  }
}

/// The operands broadcast to the shape of `to`.
inline event launch_elementwise(const eager_kernel& kernel, std::span<const eager_operand> operands,
                                const region& to) {
  any_argument arguments[4]{};
  any_argument* next = arguments;
  for (const eager_operand& operand : operands) {
    if (operand.elements == nullptr) {
      next++->bits = operand.bits;
    } else {
      *next = operand.elements->as_argument();
      next++->view = broadcast_as(operand.elements->view, to.view);
    }
  }
  *next = to.as_argument();
  const std::span<any_argument> all{arguments, next + 1};
  lengthen_rows(all);
  return launch_eagerly(kernel, *to.memory->device, {to.view.rank, {}, next->view.extents}, all);
}

/// A kernel keeps strided elements on their device, where a plain copy would not.
inline event copy_eagerly(const eager_kernel& kernel, const region& from, const region& to) {
  if (kernel.code == nullptr) return submit_copy(from, to);
  const eager_operand operand{&from};
  return launch_elementwise(kernel, {&operand, 1}, to);
}

inline any_argument argument_for(const planned_argument<std::int64_t>& planned,
                                 const region& elements) {
  any_argument made = elements.as_argument();
  made.view.rank = static_cast<int>(planned.extents.size());
  std::copy(planned.extents.begin(), planned.extents.end(), made.view.extents.begin());
  std::copy(planned.strides.begin(), planned.strides.end(), made.view.strides.begin());
  return made;
}

/// `to` is contiguous, and overlaps no operand.
inline event launch_along_axis(const eager_call& call, const region& to) {
  device_state& device = *to.memory->device;
  std::vector<region> inputs;
  for (const eager_operand& operand : call.operands) {
    const region& given = *operand.elements;
    const eager_kernel& copy = call.copies[inputs.size()];
    inputs.push_back(is_contiguous(given.view) ? given : make_region(device, packed(given.view)));
    if (!is_contiguous(given.view)) copy_eagerly(copy, given, inputs.back());
  }
  const bool is_host = device.info.is_host || device.backend->takes_native;
  const axis_plan<std::int64_t> plan = plan_along_axis<std::int64_t>(
      call.op, call.options, call.type, shapes_of(call.operands), is_host);
  std::vector<region> scratch;
  for (const std::int64_t count : plan.scratch) {
    scratch.push_back(make_region(device, packed_layout(extent{count}, size_of(call.type))));
  }

  event done;
  for (const planned_launch<std::int64_t>& launch : plan.launches) {
    launch_range range{0, {}, {}};
    for (const auto& [size, step] : launch.range) {
      range.extents[static_cast<std::size_t>(range.rank++)] = divide_up(size, step);
    }
    any_argument arguments[7]{};
    any_argument* next = arguments;
    for (const planned_argument<std::int64_t>& planned : launch.arguments) {
      switch (planned.role) {
        case planned_role::input: *next = argument_for(planned, inputs[planned.index]); break;
        case planned_role::scratch: *next = argument_for(planned, scratch[planned.index]); break;
        case planned_role::result: *next = argument_for(planned, to); break;
        case planned_role::bits: next->bits = planned.bits; break;
        case planned_role::size: next->bits = to_bits(planned.size); break;
      }
      ++next;
    }
    const bool is_wide =
        launch.form == axis_form::rows && !is_host && call.wide_rows.code != nullptr;
    const eager_kernel& kernel =
        is_wide ? call.wide_rows : call.kernels[static_cast<int>(launch.form)];
    done = launch_eagerly(kernel, device, range, {arguments, next});
  }
  return done;
}

inline bool overlaps_any(std::span<const eager_operand> operands, const region& to) {
  return std::any_of(operands.begin(), operands.end(), [&](const eager_operand& operand) {
    return operand.elements != nullptr &&
           overlap(operand.elements->as_argument(), to.as_argument());
  });
}

/// Whether the launches can write to `to` while they read the operands.
inline bool can_write_directly(const eager_call& call, const region& to) {
  if (!is_elementwise(call.op)) return is_contiguous(to.view) && !overlaps_any(call.operands, to);
  return std::all_of(call.operands.begin(), call.operands.end(), [&](const eager_operand& operand) {
    return !overlaps_any({&operand, 1}, to) ||
           same_elements(broadcast_as(in_space(operand.elements->as_argument()), to.view),
                         in_space(to.as_argument()));
  });
}

/// The operands are checked, and `to` has their result's shape.
inline event launch_operation(const eager_call& call, const region& to) {
  if (to.view.size() == 0) return submit_nothing(*to.memory->device);
  if (is_elementwise(call.op)) return launch_elementwise(call.kernels[0], call.operands, to);
  return launch_along_axis(call, to);
}

/// `to` comes from `make_result`, or has passed `check_destination`.
BERTH_DETAIL_ROOT
[[gnu::noinline]] event submit_operation(const eager_call& call, const region& to) {
  if (can_write_directly(call, to)) return launch_operation(call, to);
  const region apart = make_region(*to.memory->device, packed(to.view));
  launch_operation(call, apart);
  return copy_eagerly(call.copies[call.operands.size()], apart, to);
}

/// The parts have passed `shape_of_joined`.
BERTH_DETAIL_ROOT
[[gnu::noinline]] event submit_joined(const eager_kernel& copy,
                                      std::span<const eager_operand> parts, std::size_t axis,
                                      const region& to) {
  const bool overlaps = overlaps_any(parts, to);
  const region whole = overlaps ? make_region(*to.memory->device, packed(to.view)) : to;
  event done;
  std::int64_t begin = 0;
  for (const eager_operand& part : parts) {
    const std::int64_t end = begin + part.elements->view.extents[axis];
    done = copy_eagerly(copy, *part.elements, {whole.memory, sliced(whole.view, axis, begin, end)});
    begin = end;
  }
  return overlaps ? copy_eagerly(copy, whole, to) : done;
}

}  // namespace berth::detail

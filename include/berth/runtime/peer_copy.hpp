// A copy between two devices of one backend, which their own queues keep in order.
#pragma once

#include <berth/runtime/copy.hpp>
#include <berth/runtime/driver_for.hpp>

#include <cstddef>
#include <cstdint>

namespace berth::detail {

template <class B>
driver_for<B>& driver_of(const any_argument& view) {
  return static_cast<driver_for<B>&>(*view.memory->device->backend);
}

template <class B>
void run_peer_copy(const task& work, ticket at) {
  device_state& device = *work.device;
  const any_argument& from = work.arguments[0];
  const any_argument& to = work.arguments[1];
  any_command order = ranged_command(command_type::copy, to, bounds_of(to.view));
  order.source = from.memory;
  order.source_offset = static_cast<std::size_t>(from.view.offset);
  const std::int64_t start = device.trace.is_on() ? now_in_nanoseconds() : 0;
  try {
    driver_of<B>(to).copy_from(driver_of<B>(from), order, start != 0 ? 0 : at, device.transferring);
  } catch (...) {
    rethrow_at({device.transferring});
  }
  if (start != 0) device.trace.note("transfer", "peer copy", start, "bytes", bytes_in(to.view));
}

/// Gives the queue a fence after the copy, so that its source is not freed before that.
inline void run_fence(const task& work, ticket at) {
  try {
    work.device->backend->perform(nullptr, 0, at, work.device->transferring);
  } catch (...) {
    rethrow_at({work.device->transferring});
  }
}

/// `ends` are the source and the destination. The result has no line if the host must step in.
template <class B>
milestone submit_peer_copy(const any_argument* ends) {
  device_state& source = *ends[0].memory->device;
  device_state& destination = *ends[1].memory->device;
  source.line.refuse_if_inherited();
  if (ends[0].view.size() == 0 || overlap(ends[0], ends[1]) ||
      !is_one_command(source, ends[0].view) || !is_one_command(destination, ends[1].view) ||
      !traits<B>::can_copy(driver_of<B>(ends[0]).opened(), driver_of<B>(ends[1]).opened())) {
    return {};
  }
  task copying;
  copying.run = &run_peer_copy<B>;
  copying.device = &destination;
  copying.arguments = {ends, 2};
  copying.after = mark(source);
  copying.if_failed = on_failure::fail;
  copying.follows_on_device = true;

  task fencing;
  fencing.run = &run_fence;
  fencing.device = &source;
  fencing.after = submit(copying, urgency::short_work);
  fencing.follows_on_device = true;
  follow_copy(source, fencing);
  return fencing.after;
}

}  // namespace berth::detail

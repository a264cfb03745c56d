// Submits fills, reads, writes and copies, and orders a copy between two queues.
#pragma once

#include <berth/runtime/region.hpp>
#include <berth/runtime/transfer.hpp>

#include <cstddef>
#include <string_view>
#include <utility>

namespace berth::detail {

/// On the host, 64 KiB take about as long as a hand-off.
[[gnu::noinline]] inline urgency urgency_of(const device_state& device, const layout& view) {
  const std::int64_t most = is_contiguous(view) ? 64 << 10 : 4 << 10;
  return device.info.is_host && bytes_in(view) <= most ? urgency::short_work : urgency::queued;
}

/// Whether a driver's queue can take one command for the view, and so holds nobody up.
inline bool is_one_command(const device_state& device, const layout& view) {
  return device.backend->own_queue != nullptr && is_contiguous(view) &&
         (view.offset | bytes_in(view)) % device.info.copy_alignment == 0;
}

/// A position after all that the device has been given, and after `earlier`.
[[gnu::noinline]] inline milestone mark(device_state& device, milestone earlier = {},
                                        on_failure if_failed = on_failure::run) {
  task marker;
  marker.after = earlier;
  marker.if_failed = if_failed;
  return {&device.line, device.line.submit(marker, urgency::short_work)};
}

/// Submits the task that holds a queue back until a copy on another is done. If it cannot, the copy
/// is waited for here, or its other end could be overwritten or freed under it.
[[gnu::noinline]] inline milestone follow_copy(device_state& device, const task& follower) {
  try {
    return {&device.line, device.line.submit(follower, urgency::short_work)};
  } catch (...) {
    if (device.line.calling_guest() == nullptr) follower.after.line->await(follower.after.at);
    throw;
  }
}

inline milestone follow_copy(device_state& device, milestone copied, on_failure if_failed) {
  task marker;
  marker.after = copied;
  marker.if_failed = if_failed;
  return follow_copy(device, marker);
}

/// A task that moves elements between a view and packed host memory.
[[gnu::noinline]] inline task host_task(void (*run)(const task&, ticket), const any_argument& view,
                                        std::byte* host) {
  task work;
  work.run = view.view.size() == 0 ? nullptr : run;
  work.device = view.memory->device;
  work.arguments = {&view, 1};
  work.host = host;
  work.host_view = packed(view.view);
  work.is_blocking = work.run != nullptr && host != nullptr;
  return work;
}

inline milestone submit(const task& work, urgency how) {
  timeline& line = work.device->line;
  return {&line, line.submit(work, work.run == nullptr ? urgency::short_work : how)};
}

[[gnu::noinline]] inline void stage(task& work, const void* bytes, std::int64_t count) {
  work.staged = staging::make(count);
  work.host = work.staged->bytes;
  work.is_blocking = work.run != nullptr;
  if (bytes != nullptr) std::memcpy(work.host, bytes, static_cast<std::size_t>(count));
}

BERTH_DETAIL_ROOT
[[gnu::noinline]] event submit_fill(const region& to, const void* element) {
  any_argument view = to.as_argument();
  device_state& device = *to.memory->device;
  if (device.is_recorded({submission::sort::fill, &view, 1, element}))
    return event{device.recorded()};
  task work = host_task(&run_transfer<command_type::fill>, view, nullptr);
  if (to.view.element_size <= 8) {
    std::memcpy(&view.bits, element, static_cast<std::size_t>(to.view.element_size));
  } else {
    stage(work, element, to.view.element_size);
  }
  const bool is_command = is_one_command(*work.device, to.view) && 8 % to.view.element_size == 0;
  return event{submit(work, is_command ? urgency::short_work : urgency_of(*work.device, to.view))};
}

/// Zeros in all of a new buffer, its padding included, so that the fill is aligned.
[[gnu::noinline]] inline void submit_zeros(const region& made) {
  const std::byte zero{};
  submit_fill({made.memory, packed_layout(extent{made.memory->bytes}, 1)}, &zero);
}

[[gnu::noinline]] inline void check_host_size(const char* verb, const region& view,
                                              std::size_t count) {
  if (count == static_cast<std::size_t>(view.view.size())) return;
  fail(errc::invalid_argument, {verb, " on ", view.memory->device->name, ": the view has extent ",
                                extent_text(view.view), ", but the host range has ", count,
                                " elements. Give it ", view.view.size(), ", or slice the view"});
}

/// Has finished with the host's elements when it returns.
BERTH_DETAIL_ROOT
[[gnu::noinline]] event submit_write(const void* elements, std::size_t count, const region& to) {
  check_host_size("write", to, count);
  const any_argument view = to.as_argument();
  device_state& device = *to.memory->device;
  if (device.is_recorded({submission::sort::write, &view, 1, elements}))
    return event{device.recorded()};
  // The task only reads through this pointer.
  task work = host_task(&run_transfer<command_type::upload>, view,
                        static_cast<std::byte*>(const_cast<void*>(elements)));
  timeline& line = work.device->line;
  // The elements may be the very ones that the buffer has borrowed.
  if (to.memory->borrowed == nullptr && line.is_done(line.submitted())) {
    if (const ticket at = line.submit(work, urgency::only_if_idle)) return event{{&line, at}};
  }
  stage(work, elements, bytes_in(to.view));
  return event{submit(work, urgency_of(*work.device, to.view))};
}

BERTH_DETAIL_ROOT
[[gnu::noinline]] void read_now(const region& from, void* elements, std::size_t count) {
  check_host_size("read", from, count);
  const any_argument view = from.as_argument();
  from.memory->device->line.refuse_if_recording();
  // Nothing takes this, but another thread's recording may refuse it.
  from.memory->device->is_recorded({submission::sort::begin_copy, &view, 1});
  task work =
      host_task(&run_transfer<command_type::download>, view, static_cast<std::byte*>(elements));
  const bool may_overlap = from.memory->borrowed != nullptr && count > 0;
  if (may_overlap) stage(work, nullptr, bytes_in(from.view));
  event{submit(work, urgency::awaited)}.wait();
  if (may_overlap) std::memcpy(elements, work.host, static_cast<std::size_t>(bytes_in(from.view)));
}

/// The ordinal of the place where buffers go that a failed `record` could give no memory.
inline constexpr int stranded_ordinal = -2;

BERTH_DETAIL_COLD inline void refuse_stranded(const device_state& device, std::string_view what) {
  if (device.ordinal != stranded_ordinal) return;
  fail(errc::invalid_argument,
       {what, " has no memory, since the call of record that made it failed. Make it again"});
}

[[gnu::noinline]] inline void check_copy(const region& from, const region& to) {
  const device_state& source = from.device("the source of a copy");
  const device_state& destination = to.device("the destination of a copy");
  if (source.kin.get() != destination.kin.get()) {
    refuse_stranded(source, "the source of a copy");
    refuse_stranded(destination, "the destination of a copy");
    fail(errc::invalid_argument,
         {"a copy from ", source.name, " to ", destination.name,
          " joins buffers of two executors. Use one executor, or read and write through the host"});
  }
  if (same_extents(from.view, to.view)) return;
  fail(errc::invalid_argument,
       {"a copy from ", source.name, " to ", destination.name, ": the source has extent ",
        extent_text(from.view), ", but the destination ", extent_text(to.view),
        ". Slice or reshape one of them"});
}

[[noreturn]] BERTH_DETAIL_COLD inline void fail_split_copy() {
  fail(errc::invalid_argument, {"a copy must begin and end in one recording, or outside any. Call "
                                "end() on the same side of record as begin_copy"});
}

/// The source's elements on their way through the host.
struct staged_copy {
  shared<staging> elements;
  milestone taken;
};

BERTH_DETAIL_ROOT
[[gnu::noinline]] staged_copy begin_staged(const region& from) {
  const any_argument view = from.as_argument();
  device_state& device = *from.memory->device;
  task work = host_task(&run_transfer<command_type::download>, view, nullptr);
  stage(work, nullptr, device.line.recorder(device.kin.get()) != nullptr ? 0 : bytes_in(from.view));
  if (device.is_recorded({submission::sort::begin_copy, &view, 1, work.staged.get()}))
    return {work.staged, device.recorded()};
  return {work.staged, submit(work, urgency_of(*work.device, from.view))};
}

BERTH_DETAIL_ROOT
[[gnu::noinline]] milestone end_staged(staged_copy begun, const region& to) {
  const any_argument view = to.as_argument();
  device_state& device = *to.memory->device;
  if (device.is_recorded({submission::sort::end_copy, &view, 1, begun.elements.get()}))
    return device.recorded();
  if (begun.taken.at == recorded_ticket) fail_split_copy();
  task work = host_task(&run_transfer<command_type::upload>, view, begun.elements->bytes);
  work.staged = std::move(begun.elements);
  work.after = begun.taken;
  work.if_failed = on_failure::fail;
  return submit(work, urgency_of(*work.device, to.view));
}

/// The copy follows earlier work on both queues, and later work on both follows it.
BERTH_DETAIL_ROOT
[[gnu::noinline]] event submit_copy(const region& from, const region& to) {
  device_state& source = *from.memory->device;
  device_state& destination = *to.memory->device;
  const any_argument views[] = {from.as_argument(), to.as_argument()};
  if (destination.is_recorded({submission::sort::copy, views, 2}))
    return event{destination.recorded()};
  if (&source == &destination) {
    task work = host_task(&run_transfer<command_type::copy>, views[0], nullptr);
    work.arguments = views;
    const bool is_command = is_one_command(source, from.view) && is_one_command(source, to.view) &&
                            !overlap(views[0], views[1]);
    return event{submit(
        work, is_command ? urgency::short_work
                         : urgency_of(source, is_contiguous(to.view) ? from.view : to.view))};
  }

  if (const auto direct = source.backend->copy_to_peer;
      direct != nullptr && direct == destination.backend->copy_to_peer) {
    if (const milestone copied = direct(views); copied.line != nullptr) return event{copied};
  }

  milestone written;
  if (from.memory->host != nullptr && !overlap(views[0], views[1])) {
    task work = host_task(&run_transfer<command_type::upload>, views[1], from.memory->host);
    work.host_view = from.view;
    work.after = mark(source);
    work.if_failed = on_failure::fail;
    written = submit(work, urgency_of(destination, to.view));
  } else if (to.memory->host != nullptr && !overlap(views[0], views[1])) {
    task work = host_task(&run_transfer<command_type::download>, views[0], to.memory->host);
    work.host_view = to.view;
    work.after = mark(destination);
    work.if_failed = on_failure::skip;
    const milestone copied = submit(work, urgency_of(source, from.view));
    return event{follow_copy(destination, copied, on_failure::fail)};
  } else {
    written = end_staged(begin_staged(from), to);
  }
  follow_copy(source, written, on_failure::run);
  return event{written};
}

}  // namespace berth::detail

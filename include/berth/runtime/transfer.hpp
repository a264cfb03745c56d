// Moves a view's elements with the contiguous, aligned commands that backends take.
#pragma once

#include <berth/runtime/device_state.hpp>
#include <berth/runtime/region.hpp>

#include <cstddef>

namespace berth::detail {

inline std::int64_t bytes_in(const layout& view) {
  return view.size() * view.element_size;
}

/// A command that is no launch, with its one end in `view`'s memory: the source of a download, or
/// else the destination.
[[gnu::noinline]] inline any_command ranged_command(command_type type, const any_argument& view,
                                                    byte_span span) {
  any_command order;
  order.type = type;
  const bool is_source = type == command_type::download;
  (is_source ? order.source : order.destination) = view.memory;
  (is_source ? order.source_offset : order.destination_offset) =
      static_cast<std::size_t>(span.begin);
  order.bytes = static_cast<std::size_t>(span.end - span.begin);
  return order;
}

/// Runs on the device's queue, as the task at one position.
class transfer {
public:
  transfer(device_state& device, ticket at) : device_(device), at_(at) {}

  [[gnu::noinline]] void upload(const std::byte* host, const layout& from, const any_argument& to) {
    if (run_walker runs{from, to.view}; suits_commands(runs, to)) {
      for (; !runs.done(); runs.advance()) {
        send(host + runs.first_offset(), to,
             {runs.second_offset(), runs.second_offset() + runs.run_bytes()});
      }
      return;
    }
    if (to.memory->host != nullptr) return copy_elements(host, from, settled(to), to.view);
    // Holes and unaligned ends keep what they held.
    const byte_span span = aligned_bounds(to.view, device_.info.copy_alignment);
    const shared<staging> image = staging::make(span.end - span.begin);
    if (span.end - span.begin != to.view.size() * to.view.element_size)
      fetch(to, span, image->bytes);
    copy_elements(host, from, image->bytes, moved(to.view, -span.begin));
    send(image->bytes, to, span);
  }

  [[gnu::noinline]] void download(const any_argument& from, std::byte* host, const layout& to) {
    if (run_walker runs{to, from.view}; suits_commands(runs, from)) {
      for (; !runs.done(); runs.advance()) {
        fetch(from, {runs.second_offset(), runs.second_offset() + runs.run_bytes()},
              host + runs.first_offset());
      }
      return;
    }
    if (from.memory->host != nullptr) return copy_elements(settled(from), from.view, host, to);
    const byte_span span = aligned_bounds(from.view, device_.info.copy_alignment);
    const shared<staging> image = staging::make(span.end - span.begin);
    fetch(from, span, image->bytes);
    copy_elements(image->bytes, moved(from.view, -span.begin), host, to);
  }

  /// As memmove does, it copies what the source held before.
  [[gnu::noinline]] void copy(const any_argument& from, const any_argument& to) {
    run_walker runs{from.view, to.view};
    const bool is_apart = !overlap(from, to);
    if (is_apart && suits_commands(runs, to) && is_aligned(runs.first_offset())) {
      any_command order = ranged_command(command_type::copy, to, {0, runs.run_bytes()});
      order.source = from.memory;
      for (; !runs.done(); runs.advance()) {
        order.source_offset = static_cast<std::size_t>(runs.first_offset());
        order.destination_offset = static_cast<std::size_t>(runs.second_offset());
        perform(order, runs.run_count() == 1);
      }
    } else if (is_apart && from.memory->host != nullptr) {
      upload(settled(from), from.view, to);
    } else {
      const layout between = packed(from.view);
      const shared<staging> staged = staging::make(between.size() * between.element_size);
      download(from, staged->bytes, between);
      upload(staged->bytes, between, to);
    }
  }

  [[gnu::noinline]] void fill(const any_argument& to, const std::byte* element) {
    const std::int64_t size = to.view.element_size;
    const bool is_one_byte =
        std::memcmp(element, element + 1, static_cast<std::size_t>(size - 1)) == 0;
    const std::int64_t pattern = is_one_byte ? 1 : size;
    const run_walker runs{packed(to.view), to.view};
    if (runs.run_count() == 1 && suits_commands(runs, to) && 8 % pattern == 0) {
      any_command order = ranged_command(command_type::fill, to, bounds_of(to.view));
      order.host_source = {element, static_cast<std::size_t>(pattern)};
      return perform(order, true);
    }
    layout everywhere = packed(to.view);
    everywhere.strides = {};
    upload(element, everywhere, to);
  }

private:
  static constexpr std::int64_t few_runs = 16;
  static constexpr std::int64_t long_run = 16 << 10;

  static layout moved(layout view, std::int64_t bytes) {
    view.offset += bytes;
    return view;
  }

  [[nodiscard]] bool is_aligned(std::int64_t bytes) const {
    return bytes % device_.info.copy_alignment == 0;
  }

  /// Whether a command for each run is allowed, and better than one pass through the host. The
  /// second offsets of `runs` are those of `view`.
  [[nodiscard, gnu::noinline]] bool suits_commands(const run_walker& runs,
                                                   const any_argument& view) const {
    if (runs.run_count() == 1)
      return is_aligned(runs.second_offset()) && is_aligned(runs.run_bytes());
    if (device_.info.copy_alignment != 1 || view.memory->host != nullptr) return false;
    return device_.info.is_host || runs.run_count() <= few_runs || runs.run_bytes() >= long_run;
  }

  std::byte* settled(const any_argument& view) {
    device_.line.settle(at_ - 1, true);
    return view.memory->host;
  }

  [[gnu::noinline]] void send(const std::byte* host, const any_argument& to, byte_span span) {
    any_command order = ranged_command(command_type::upload, to, span);
    order.host_source = {host, order.bytes};
    perform(order, false);
  }

  [[gnu::noinline]] void fetch(const any_argument& from, byte_span span, std::byte* host) {
    any_command order = ranged_command(command_type::download, from, span);
    order.host_destination = {host, order.bytes};
    perform(order, false);
  }

  void perform(const any_command& order, bool may_run_on) {
    device_.backend->perform(&order, 1, may_run_on && !device_.trace.is_on() ? at_ : 0,
                             device_.transferring);
  }

  device_state& device_;
  ticket at_;
};

/// The `run` of a transfer's task. An element of up to 8 bytes that is to fill a view travels in
/// the argument's bits, which saves an allocation.
template <command_type Type>
void run_transfer(const task& work, ticket at) {
  device_state& device = *work.device;
  const any_argument& view = work.arguments[0];
  const std::int64_t start = device.trace.is_on() ? now_in_nanoseconds() : 0;
  transfer mover{device, at};
  try {
    if constexpr (Type == command_type::upload) {
      mover.upload(work.host, work.host_view, view);
    } else if constexpr (Type == command_type::download) {
      mover.download(view, work.host, work.host_view);
    } else if constexpr (Type == command_type::copy) {
      mover.copy(view, work.arguments[1]);
    } else {
      mover.fill(view,
                 work.host != nullptr ? work.host : reinterpret_cast<const std::byte*>(&view.bits));
    }
  } catch (...) {
    rethrow_at({device.transferring});
  }
  constexpr const char* names[] = {"", "fill", "upload", "download", "copy"};
  if (start != 0)
    device.trace.note("transfer", names[static_cast<int>(Type)], start, "bytes",
                      bytes_in(view.view));
}

}  // namespace berth::detail

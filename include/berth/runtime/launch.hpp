// Checks a launch whose types are erased, and submits it.
#pragma once

#include <berth/ir/describe.hpp>
#include <berth/runtime/copy.hpp>
#include <berth/runtime/loading.hpp>
#include <berth/runtime/region.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace berth::detail {

/// Whose buffers an executor or a queue accepts.
struct scope {
  const family* kin;
  const device_state* only;  ///< Null in an executor.
  bool waits_next = false;   ///< The caller is about to wait for what it submits.

  [[nodiscard]] BERTH_DETAIL_INLINE bool includes(const device_state& device) const {
    return __builtin_expect(only == &device, true) || (only == nullptr && kin == device.kin.get());
  }

  /// `what` names the buffer in the error.
  [[gnu::noinline]] device_state& check(const allocation* memory, std::string_view what) const {
    if (memory == nullptr) region::fail_unplaced(what);
    if (includes(*memory->device)) return *memory->device;
    refuse_stranded(*memory->device, what);
    if (kin != memory->device->kin.get()) {
      fail(errc::invalid_argument, {what,
                                    " belongs to another executor. Use that executor, or "
                                    "read and write through the host"});
    }
    fail(errc::invalid_argument,
         {what, " is on ", memory->device->name, ", but this is the queue of ", only->name,
          ". Copy it first, or use its own queue"});
  }
};

/// Where each argument of a command came from: its place in the launch's call, counting from 1.
using argument_positions = const std::uint8_t*;

struct launch_request {
  const kernel_code& code;
  const char* name;
  launch_range range;
  std::span<any_argument> arguments;
  argument_positions positions;

  [[nodiscard]] BERTH_DETAIL_COLD std::string describe(std::size_t slot) const {
    return argument_text(positions[slot], arguments[slot].label);
  }
};

/// The one device that all the launch's buffers are on.
inline device_state& device_of(const launch_request& request, const scope& within) {
  device_state* found = nullptr;
  std::size_t first = 0;
  for (std::size_t slot = 0; slot < request.arguments.size(); ++slot) {
    const any_argument& argument = request.arguments[slot];
    if (argument.view.rank == 0) continue;
    if (argument.memory == nullptr || !within.includes(*argument.memory->device)) {
      within.check(argument.memory,
                   text({"kernel '", request.name, "': ", request.describe(slot)}));
    }
    if (found == nullptr) {
      found = argument.memory->device;
      first = slot;
    }
    if (found == argument.memory->device) continue;
    fail(errc::invalid_argument,
         {"kernel '", request.name, "': a launch runs on one device, but ", request.describe(first),
          " is on ", found->name, " and ", request.describe(slot), " is on ",
          argument.memory->device->name, ". Copy one of them first"});
  }
  return *found;
}

/// A written view may be passed twice only if the kernel goes through both element by element.
inline void check_overlaps(const launch_request& request, const loaded_kernel& kernel) {
  const std::span<const any_argument> arguments = request.arguments;
  for (std::size_t a = 0; a < arguments.size(); ++a) {
    if (!kernel.uses[a].is_written) continue;
    for (std::size_t b = 0; b < arguments.size(); ++b) {
      const std::uint64_t pattern = kernel.uses[b].pattern;
      if (a == b || pattern == parameter_usage::unused || !overlap(arguments[a], arguments[b]))
        continue;
      const bool is_same = same_elements(in_space(arguments[a]), in_space(arguments[b]));
      if (is_same && pattern == kernel.uses[a].pattern && pattern != parameter_usage::several)
        continue;
      fail(errc::invalid_argument,
           {kernel.doing, request.describe(a), " is written and overlaps ", request.describe(b),
            is_same ? ", which the kernel uses at other indices" : "",
            ". The result would depend on the order of items: write to another buffer"});
    }
  }
}

/// Keeps all of a launch that its bounds can depend on, and returns whether it was the same before.
inline bool is_as_last_time(loaded_kernel& kernel, const launch_range& range,
                            const any_argument* arguments) {
  std::uint64_t* next = kernel.last_checked.data();
  std::uint64_t differing = 0;
  const auto keep = [&](std::uint64_t word) { differing |= std::exchange(*next++, word) ^ word; };
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(range.rank); ++axis) {
    keep(to_bits(range.origin[axis]));
    keep(to_bits(range.extents[axis]));
  }
  for (std::size_t slot = 0; slot < kernel.uses.size(); ++slot) {
    const any_argument& argument = arguments[slot];
    if (argument.view.rank == 0) keep(argument.bits & kernel.scalar_mask);
    for (std::size_t axis = 0; axis < static_cast<std::size_t>(argument.view.rank); ++axis) {
      keep(to_bits(argument.view.extents[axis]));
    }
  }
  return differing == 0;
}

[[gnu::noinline]] inline void check_bounds(loaded_kernel& kernel, const launch_range& range,
                                           const any_argument* arguments) {
  const locked lock{kernel.bounds_mutex};
  if (is_as_last_time(kernel, range, arguments) && kernel.was_in_bounds) return;
  const ir::function& code = kernel.built.kernel;
  const stray_index stray = kernel.bounds.find(code, range, arguments);
  kernel.was_in_bounds = stray.access == nullptr;
  if (kernel.was_in_bounds) return;
  const any_argument& argument = arguments[stray.access->parameter];
  fail(errc::out_of_bounds,
       {kernel.doing, argument_text(code.parameter_of(*stray.access).position, argument.label),
        " has extent ", extent_text(argument.view), ", but the launch ",
        ir::has_effect(stray.access->code) ? "writes" : "reads", " index ", stray.index,
        " along axis ", stray.axis, ". ", bounds_advice});
}

// A direct call runs on one thread. Splitting over several pays from about here.
inline constexpr double direct_nanoseconds = 2'000;

// Waking the queue's thread and being woken by it take about this long.
inline constexpr double short_nanoseconds = 30'000;

/// Runs a launch, and now and then learns from it how many items are short work. Timing every one
/// would cost more than many take.
[[gnu::noinline]] inline void perform_launch(device_state& device, loaded_kernel& kernel,
                                             const any_command& order, ticket at) {
  const std::int64_t items = order.range.size();
  const bool is_traced = device.trace.is_on();
  const bool is_sampled =
      ++kernel.runs < 8 || kernel.runs % 16 == 0 || items > kernel.short_items.load(relaxed);
  const bool learns = is_sampled && kernel.has_fixed_cost && device.backend->own_queue == nullptr;
  const std::int64_t start = learns || is_traced ? now_in_nanoseconds() : 0;
  try {
    device.backend->perform(&order, 1, is_traced ? 0 : at, kernel.doing);
  } catch (...) {
    rethrow_at({kernel.doing});
  }
  if (learns) {
    const double rate =
        static_cast<double>(items) / static_cast<double>(now_in_nanoseconds() - start + 1);
    kernel.short_items.store(convert<std::int64_t>(rate * short_nanoseconds), relaxed);
    if (kernel.direct != nullptr && device.runs_inline && !is_traced) {
      kernel.direct_items = convert<std::int64_t>(rate * direct_nanoseconds);
    }
  }
  if (is_traced) device.trace.note("kernel", kernel.built.kernel.name, start, "items", items);
}

inline any_command launch_command(const loaded_kernel& kernel, const launch_range& range,
                                  std::span<const any_argument> arguments) {
  any_command order;
  order.executable = kernel.executable.get();
  order.range = range;
  order.arguments = arguments;
  return order;
}

/// Lets launches like this one be called directly. Each brings its own addresses.
inline void approve(loaded_kernel& kernel, const task& work) {
  std::uint64_t* next = kernel.approved.data();
  pack_range(next, work.range, work.range.rank);
  for (std::size_t slot = 0; slot < work.arguments.size(); ++slot) {
    pack_argument(next, work.arguments[slot].with<std::byte>(nullptr),
                  kernel.built.kernel.parameters[slot]);
  }
}

inline void run_launch(const task& work, ticket at) {
  loaded_kernel& kernel = *work.kernel;
  perform_launch(*work.device, kernel, launch_command(kernel, work.range, work.arguments), at);
  if (work.range.size() <= kernel.direct_items) approve(kernel, work);
}

BERTH_DETAIL_ROOT
[[gnu::noinline]] event submit_launch(const launch_request& request, const scope& within) {
  device_state& device = device_of(request, within);
  device.line.refuse_if_inherited();
  const std::int64_t items = request.range.size();
  if (items == 0) {
    return event{device.is_recorded({submission::sort::launch, nullptr, 0}) ? device.recorded()
                                                                            : mark(device)};
  }

  loaded_kernel* kernel = device.kernels.find(request.code, request.name);
  if (kernel == nullptr) kernel = &trace_kernel(device, request.code, request.name);
  check_overlaps(request, *kernel);
  for (std::size_t slot = 0; slot < request.arguments.size(); ++slot) {
    any_argument& argument = request.arguments[slot];
    argument.is_read = kernel->uses[slot].is_read;
    argument.is_written = kernel->uses[slot].is_written;
    if (argument.view.size() == 0) argument.memory = nullptr;
  }
  const any_argument* const arguments = request.arguments.data();
  if (device.is_recorded({submission::sort::launch, arguments, request.arguments.size(), nullptr,
                          kernel, &request.range})) {
    return event{device.recorded()};
  }
  check_bounds(*kernel, request.range, arguments);
  if (!kernel->is_built.load(acquiring)) build(device, *kernel);

  task work;
  work.run = &run_launch;
  work.device = &device;
  work.kernel = kernel;
  work.range = request.range;
  work.arguments = request.arguments;
  const bool is_short =
      device.backend->own_queue != nullptr || items <= kernel->short_items.load(relaxed);
  return event{submit(work, within.waits_next ? urgency::awaited
                            : is_short        ? urgency::short_work
                                              : urgency::queued)};
}

}  // namespace berth::detail

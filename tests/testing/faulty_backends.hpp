// Backends that interpret kernels, and have the one fault that their URI names: faulty://0?fault=x.
#pragma once

#include "faulty_compiler.hpp"

#include <berth/berth.hpp>
#include <berth/ir/interpret.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace test {

struct faulty {};   ///< Five functions, and the kind `interpreter`.
struct queued {};   ///< With source, groups, a queue of its own, prepared replays and peer copies.
struct storage {};  ///< Runs no kernels.

/// The next command of any device fails.
inline std::atomic<bool> is_failure_due{false};

using block = std::shared_ptr<std::vector<std::byte>>;

struct faulty_device {
  explicit faulty_device(const berth::device_uri& uri)
      : fault(uri.option("fault").value_or("")),
        lacks(uri.option("lacks").value_or("")),
        alignment(static_cast<std::uint32_t>(uri.number("alignment", 1, 4096).value_or(1))) {}

  [[nodiscard]] bool has(std::string_view name) const { return fault == name; }

  std::string fault;
  std::string lacks;  ///< What its device_info admits to.
  std::uint32_t alignment;
  std::thread::id opener = std::this_thread::get_id();
  bool is_stuck = false;
  std::mutex mutex;
  std::vector<block> handed_out;
};

template <class Command>
void transfer(const faulty_device& on, Command next) {
  using enum berth::command_type;
  if ((next.source_offset | next.destination_offset | next.bytes) % on.alignment != 0) {
    throw berth::error{berth::errc::device_failed, "an unaligned transfer"};
  }
  if (next.type == download && on.has("download_offset")) next.source_offset = 0;
  if (next.type == upload && on.has("upload_offset")) next.destination_offset = 0;
  if (next.type == copy && on.has("copy_offset")) next.source_offset = 0;
  if (next.type == upload && on.has("whole_words") && next.bytes > 4) next.bytes &= ~std::size_t{3};
  if (next.type == fill && on.has("fill_overrun")) next.bytes += next.bytes % 4;
  if (next.type == fill && on.has("byte_fill")) next.host_source = next.host_source.first(1);
  if (next.type == copy && on.has("one_chunk"))
    next.bytes = std::min<std::size_t>(next.bytes, 8 << 20);

  std::byte* const to = next.type == download
                            ? next.host_destination.data()
                            : (*next.destination)->data() + next.destination_offset;
  if (next.type == fill) {
    for (std::size_t at = 0; at < next.bytes; at += next.host_source.size()) {
      std::memcpy(to + at, next.host_source.data(), next.host_source.size());
    }
    return;
  }
  std::memmove(
      to,
      next.type == upload ? next.host_source.data() : (*next.source)->data() + next.source_offset,
      next.bytes);
}

inline void distort(const faulty_device& on, berth::launch_range& range) {
  std::int64_t& length = range.extents[0];
  if (on.has("dropped_tail")) length -= length % 8;
  if (on.has("overshoot")) length += -length & 63;
  if (on.has("ignored_origin")) range.origin = {};
  if (on.has("narrow_origin")) range.origin[0] = static_cast<std::int32_t>(range.origin[0]);
  if (on.has("grid_limit") && range.rank > 1) length = std::min<std::int64_t>(length, 65'535);
}

inline void distort(const faulty_device& on, berth::host_argument& argument) {
  berth::layout& view = argument.view;
  if (on.has("narrow_scalars")) argument.bits &= 0xffff'ffff;
  if (on.has("view_offset")) view.offset = 0;
  // Hardware checks no index.
  if (on.has("overshoot")) view.extents[0] += 64;
  if (view.rank != 2) return;
  if (on.has("ignored_strides")) view.strides = {view.extents[1], 1};
  if (on.has("unsigned_strides")) view.strides = {std::abs(view.strides[0]), view.strides[1]};
}

/// Two cores each do half of the items in a cache of their own, and write back what they changed.
template <class Command>
void run_incoherently(const Command& next, const std::vector<berth::host_argument>& arguments) {
  std::vector<std::byte>& memory = **next.arguments[0].memory;
  const std::vector<std::byte> original = memory;
  berth::launch_range half = next.range;
  half.extents[0] /= 2;
  berth::ir::interpret(*next.executable, half, arguments);
  const std::vector<std::byte> first = memory;
  std::copy(original.begin(), original.end(), memory.begin());
  half.origin[0] = half.extents[0];
  berth::ir::interpret(*next.executable, half, arguments);
  for (std::size_t at = 0; at < memory.size(); ++at) {
    if (memory[at] == original[at]) memory[at] = first[at];
  }
}

/// Replaces each block's sum of the first view by that of a plain loop.
inline void add_in_sequence(const berth::ir::instruction& yield,
                            const std::vector<berth::host_argument>& arguments) {
  const auto floats = [&](int slot) {
    const berth::host_argument& argument = arguments[static_cast<std::size_t>(slot)];
    return reinterpret_cast<float*>(argument.memory + argument.view.offset);
  };
  for (std::int64_t item = 0; item < arguments[0].view.size(); ++item) {
    float& sum = floats(yield.parameter)[item / 4096];
    sum = item % 4096 == 0 ? floats(0)[item] : sum + floats(0)[item];
  }
}

template <class Command>
void launch(const faulty_device& on, Command next) {
  std::vector<berth::host_argument> arguments;
  for (const auto& given : next.arguments) {
    arguments.push_back(given.with(given.memory != nullptr ? (*given.memory)->data() : nullptr));
    distort(on, arguments.back());
  }
  distort(on, next.range);
  const berth::ir::function& kernel = *next.executable;
  if (on.has("plain_atomics") && find(kernel, berth::ir::opcode::atomic) != nullptr) {
    return run_incoherently(next, arguments);
  }
  berth::ir::interpret(kernel, next.range, arguments);
  const berth::ir::instruction* const yield = find(kernel, berth::ir::opcode::yield);
  if (on.has("sequential_sum") && yield != nullptr && yield->type == berth::scalar_type::float32) {
    add_in_sequence(*yield, arguments);
  }
}

template <class Command>
void run(faulty_device& on, const Command& next) {
  const bool is_launch = next.type == berth::command_type::launch;
  try {
    if (is_failure_due.exchange(false) || on.is_stuck) {
      throw berth::error{berth::errc::device_failed, "overheated"};
    }
    is_launch ? launch(on, next) : transfer(on, next);
  } catch (const berth::error&) {
    on.is_stuck = on.has("sticky_error");
    if (!on.has(is_launch ? "swallowed_launch_error" : "swallowed_transfer_error")) throw;
  }
}

template <class B>
struct faulty_traits {
  using device = faulty_device;
  using memory = block;
  using executable = berth::ir::function;

  static std::vector<berth::device_info> enumerate() {
    berth::device_info info;
    info.uri = std::string{berth::backend_traits<B>::name} + "://0";
    info.name = "Faulty accelerator";
    info.options = "fault,lacks,alignment";
    return {info};
  }

  static device open(const berth::device_uri& uri) { return device{uri}; }

  static void describe(const device& on, berth::device_info& info) {
    info.copy_alignment = on.alignment;
    if (on.has("address_bytes")) info.address_bits = 8;
    info.has_float64 = info.has_int64_atomics = on.lacks != "wide_types";
    info.has_subnormals = on.lacks != "subnormals";
    info.has_exact_division = on.lacks != "exact_division";
  }

  static memory allocate(device& on, std::size_t bytes) {
    if (on.has("thread_bound") && std::this_thread::get_id() != on.opener) {
      throw berth::error{berth::errc::device_failed, "no context is current"};
    }
    if (bytes > 1 << 30 && !on.has("overcommit")) throw std::bad_alloc{};
    block made = std::make_shared<block::element_type>(bytes > 1 << 30 ? 64 : bytes);
    if (!on.has("aliased_memory")) return made;
    // A table of eight, whose entries are used again while their owners live.
    const std::lock_guard lock{on.mutex};
    const std::size_t count = on.handed_out.size();
    if (count >= 8 && on.handed_out[count - 8]->size() >= bytes) made = on.handed_out[count - 8];
    return on.handed_out.emplace_back(made);
  }

  static executable load(device& on, const berth::artifact& code) {
    if (code.source.empty() || code.source == program_text)
      return miscompiled(code.kernel, on.fault);
    if (!on.has("unchecked_load")) throw berth::error{berth::errc::compile_failed, "syntax error"};
    executable nothing = code.kernel;
    nothing.body = {};
    return nothing;
  }

  static void dispatch(device& on, std::span<const berth::command<B>> given) {
    std::vector commands(given.begin(), given.end());
    if (on.has("reordered")) std::reverse(commands.begin(), commands.end());
    if (on.has("short_ring") && commands.size() > 1024) commands.resize(1024);
    if (on.has("anonymous_error")) {
      std::for_each(commands.begin(), commands.end(), [&](const auto& next) { run(on, next); });
      return;
    }
    berth::for_each_command<B>(commands, [&](const auto& next) { run(on, next); });
  }
};

}  // namespace test

template <>
struct berth::backend_traits<test::faulty> : test::faulty_traits<test::faulty> {
  static constexpr std::string_view name = "faulty";
  using kind = kinds::interpreter;
};

template <>
struct berth::backend_traits<test::storage> : test::faulty_traits<test::storage> {
  static constexpr std::string_view name = "storage";
  using kind = void;
};

/// It runs commands as they are enqueued, and reports their failure through the fence.
template <>
struct berth::backend_traits<test::queued> : test::faulty_traits<test::queued> {
  static constexpr std::string_view name = "queued";
  using kind = test::source_kind;
  using order = command<test::queued>;

  struct fence {
    std::exception_ptr failure;
    std::vector<order> late;  ///< Run only when somebody asks.
  };

  struct kept_order {
    order command;
    std::vector<argument<test::queued>> arguments;
    std::vector<std::byte> pattern;
  };

  using prepared = std::vector<kept_order>;

  static fence enqueue(device& on, std::span<const order> commands) {
    // Only the rung that asks for it leaves a span of this size alone with the fence.
    const bool is_late = on.has("late_upload") && commands.size() == 1 &&
                         commands[0].type == command_type::upload && commands[0].bytes == 4096;
    if (is_late) return {nullptr, {commands[0]}};
    const std::lock_guard lock{bus()};
    try {
      dispatch(on, commands);
    } catch (...) {
      return {std::current_exception(), {}};
    }
    return {};
  }

  static bool is_reached(device& on, fence& end) {
    wait(on, end);
    return true;
  }

  static void wait(device& on, fence& end) {
    if (!end.late.empty()) dispatch(on, std::exchange(end.late, {}));
    if (end.failure) std::rethrow_exception(end.failure);
  }

  static kept_order kept(const order& next) {
    return {next,
            {next.arguments.begin(), next.arguments.end()},
            {next.host_source.begin(), next.host_source.end()}};
  }

  static prepared prepare(device&, std::span<const order> commands) {
    prepared graph;
    std::transform(commands.begin(), commands.end(), std::back_inserter(graph), kept);
    return graph;
  }

  static void update(device& on, prepared& graph, std::size_t index, const order& next) {
    const bool is_launch = next.type == command_type::launch;
    if (!on.has(is_launch ? "stale_scalars" : "stale_pattern")) graph[index] = kept(next);
  }

  static fence replay(device& on, prepared& graph) {
    std::vector<order> commands;
    for (const kept_order& each : graph) {
      commands.push_back(each.command);
      commands.back().arguments = each.arguments;
      commands.back().host_source = each.pattern;
    }
    return enqueue(on, commands);
  }

  static bool can_copy(device&, device&) { return true; }

  static fence enqueue_copy(device&, device& to, order next) {
    if (to.has("silent_peer_copy")) return {};
    if (to.has("peer_offset")) next.destination_offset = 0;
    return enqueue(to, {&next, 1});
  }

  /// A peer copy may come beside its source's own commands.
  static std::mutex& bus() {
    static std::mutex shared;
    return shared;
  }
};

// Level 2: the order of transfers, events, threads, and the errors that need no kernel.
#pragma once

#include <berth/testing/conformance/commands.hpp>
#include <berth/testing/conformance/rig.hpp>

#include <chrono>
#include <cstddef>
#include <optional>
#include <thread>
#include <vector>

namespace berth::detail::conformance {

#if defined(BERTH_DETAIL_THREAD_SANITIZER) || defined(BERTH_DETAIL_MEMORY_SANITIZER)
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

inline void order_in_a_span(const basic_rig& on) {
  command_span span{on.state};
  const std::size_t size = 256 * span.unit();
  modelled_block& first = span.allocate(size);
  modelled_block& second = span.allocate(size);
  span.upload(first, 0, size);
  span.copy(first, 0, second, 0, size);
  span.fill(first, 0, size, 4);
  span.check(first, {"one span of an upload, a copy from there and a fill ran out of order"});
  span.check(second, {"a copy did not run between the upload and the fill of its source"});
  span.download(first, 0, size);
  span.upload(first, 0, size);
  span.download(first, 0, size);
  span.check_downloads({"one span of a download, an upload and a download ran out of order"});
}

inline void long_span(const basic_rig& on) {
  constexpr std::size_t commands = 1500;
  command_span span{on.state};
  const std::size_t unit = span.unit() > 8 ? span.unit() : 8;
  modelled_block& scratch = span.allocate(16 * unit);
  modelled_block& log = span.allocate(commands / 2 * unit);
  for (std::size_t round = 0; round < commands / 2; ++round) {
    const std::size_t offset = span.random().below(15) * unit;
    if (round % 16 == 0) {
      span.upload(scratch, offset, 2 * unit);
    } else {
      span.fill(scratch, offset, 2 * unit, std::size_t{1} << round % 4);
    }
    span.copy(scratch, offset + round % 2 * unit, log, round * unit, unit);
  }
  span.check(log, {"one span of ", commands, " commands"});
}

inline void host_memory_is_released(const basic_rig& on) {
  skip_unless(on.state.backend->own_queue != nullptr, "the backend has no queue of its own");
  command_span span{on.state};
  const std::size_t size = 4096 * span.unit();
  modelled_block& block = span.allocate(size);
  span.upload(block, 0, size);
  span.run_and_reuse_host_memory();
  span.check(block, {"an upload whose source was changed once enqueue had returned"});
  span.fill(block, 0, size, 8);
  span.run_and_reuse_host_memory();
  span.check(block, {"a fill whose pattern was changed once enqueue had returned"});
}

/// More than a queue holds, with no wait between them.
template <class B>
void order_of_submissions(rig<B>& on) {
  constexpr std::int64_t rounds = 1100;
  guarded<word, B> cell{on.device, "cell", extent{1}};
  guarded<word, B> log{on.device, "log", extent{rounds}};
  for (std::int64_t round = 0; round < rounds; ++round) {
    log(round) = static_cast<word>(round) * 40'503;
    on.device.fill(cell.all(), log(round));
    on.device.copy(cell.all(), log.all().slice(round, round + 1));
  }
  log.check({rounds, " fills, each followed by a copy of what it filled"});
}

template <class B>
void polled_events(rig<B>& on) {
  guarded<word, B> x{on.device, "x", extent{50'000}, placed::at_offset_0};
  const event earlier = on.device.fill(x.all(), 1);
  const event later = on.device.fill(x.all(), 2);
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds{10};
  while (later.poll() == event_state::pending) {
    expect(std::chrono::steady_clock::now() < limit,
           {"the event of a fill was still pending after 10 s of polling"});
    std::this_thread::sleep_for(std::chrono::microseconds{200});
  }
  later.wait();
  expect(earlier.poll() == event_state::done, {"an event was done before an earlier one"});
  for (std::int64_t i = 0; i < x.size(); ++i) {
    x(i) = 2;
  }
  x.check({"two fills whose events were done"});
}

/// The sizes differ, so that the pool has to give blocks back to the backend.
template <class B>
void dropped_buffers(rig<B>& on) {
  guarded<word, B> log{on.device, "log", extent{200}};
  for (std::int64_t round = 0; round < log.size(); ++round) {
    buffer<word, affinity<dynamic, B>> brief{on.device, extent{64 * (round + 1)}, uninitialized};
    log(round) = static_cast<word>(round);
    on.device.fill(brief, log(round));
    on.device.copy(brief.slice(round, round + 1), log.all().slice(round, round + 1));
  }
  log.check({"copies from buffers that were dropped at once"});
}

template <class B>
void use_memory(const queue_of<B>& device, std::size_t rounds, const char* doing) {
  for (std::size_t round = 0; round < rounds; ++round) {
    guarded<word, B> from{device, "from", extent{100 + 37 * round}};
    guarded<word, B> to{device, "to", extent{from.size()}};
    device.copy(from.all(), to.all());
    to.expect_copy_of(from);
    to.check({doing});
  }
}

template <class B>
void any_thread(rig<B>& on) {
  std::optional<bound_queues<B>> opened{std::in_place, std::vector{on.options.device}};
  on_threads(1, [&](std::size_t) {
    use_memory(opened->device, 1, "a copy on another thread than opened the device");
  });
  on_threads(1, [&](std::size_t) { opened.reset(); });
}

template <class B>
void many_threads(rig<B>& on) {
  on_threads(4, [&](std::size_t) {
    use_memory(on.device, 20, "a copy while three other threads allocate and copy");
  });
}

template <class B>
void impossible_allocation(rig<B>& on) {
  const device_info& info = on.info();
  skip_unless(info.memory_bytes == 0 && info.largest_allocation == 0 && info.address_bits >= 56,
              "the library itself refuses what is past the device's limits");
  skip_unless(!is_sanitized, "a sanitizer ends a program that asks for too much");
  const std::optional<error> refusal = error_from([&] {
    buffer<std::uint8_t, affinity<dynamic, B>> vast{on.device, extent{std::int64_t{1} << 56},
                                                    uninitialized};
    on.device.fill(vast.slice(0, info.copy_alignment), std::uint8_t{1}).wait();
  });
  expect(refusal.has_value(), {"a buffer of 2^56 bytes was made and filled with no error"});
  expect(refusal->code() == errc::out_of_memory,
         {"a buffer of 2^56 bytes gave an error that is not out_of_memory: ", refusal->what()});
  use_memory(on.device, 1, "a copy after an allocation had failed");
}

/// The caller has just submitted work that fails.
template <class B>
void check_recovery(rig<B>& on, const event& failed, const char* work) {
  const std::optional<error> reported = error_from([&] { on.device.wait(); });
  expect(reported.has_value(), {work, " failed, but no error was reported"});
  expect(failed.poll() == event_state::failed, {work, " failed, but its event did not"});
  expect(error_from([&] { failed.wait(); }).has_value(),
         {work, " failed, but a wait for its event threw nothing"});
  const std::optional<error> again =
      error_from([&] { use_memory(on.device, 1, "a copy after a failure had been reported"); });
  if (again) throw flaw{text({"after ", work, " had failed, so did later work: ", again->what()})};
}

template <class B>
void failed_transfer(rig<B>& on) {
  skip_unless(on.options.cause_failure != nullptr, "no cause_failure was given");
  guarded<word, B> x{on.device, "x", extent{4096}, placed::at_offset_0};
  on.device.wait();
  on.options.cause_failure();
  check_recovery(on, on.device.fill(x.all(), 1), "a fill");
}

template <class B>
rungs<B> ordering_rungs() {
  return {
      {"order within a span", untyped<order_in_a_span>,
       "dispatch() runs every command of its span, each after the one before has finished."},
      {"a long span", untyped<long_span>,
       "A span may have any length. If the device's own queue is shorter, wait for room."},
      {"host memory after enqueue", untyped<host_memory_is_released>,
       "enqueue() is done with the commands and their host memory when it returns. Copy them, or "
       "wait."},
      {"order of submissions", order_of_submissions<B>,
       "Each dispatch() or enqueue() follows the one before, even if nobody has waited for that."},
      {"events finish without a wait", polled_events<B>,
       "is_reached() becomes true with no call of wait(), so enqueue() must flush the driver's "
       "queue."},
      {"buffers dropped with work queued", dropped_buffers<B>,
       "Destroying memory leaves all other memory, and the commands that use it, as they were."},
      {"any thread may call", any_thread<B>,
       "No function is tied to a thread. A driver with a current context sets it in each, and in "
       "the destructors."},
      {"several threads at once", many_threads<B>,
       "allocate() and ~memory may run at the same time as each other and as dispatch()."},
      {"an impossible allocation", impossible_allocation<B>,
       "allocate() throws std::bad_alloc or errc::out_of_memory if it has no memory to give, and "
       "the device stays usable."},
      {"a failed transfer is reported", failed_transfer<B>,
       "dispatch(), or the fence's wait() and is_reached(), throws if a command failed. Later "
       "commands work again."},
  };
}

}  // namespace berth::detail::conformance

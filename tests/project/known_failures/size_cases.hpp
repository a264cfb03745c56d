// Sizes at both ends: nothing, more than 32 bits count, and more than the memory holds.
#pragma once

#include <berth/interop/cuda.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "project/known_failures/support.hpp"

namespace known_failures {

using matrix = berth::buffer<word, device, 2>;

// clang-format off
/// Counts the visits of the items from `first` on.
inline constexpr berth::kernel visit_end{"visit_end", [](auto k, auto first, auto counts) {
  auto at = k.index() - first;
  k.when((at >= 0) & (at < counts.size()), [&] { counts[at] += 1u; });
}};

inline constexpr berth::kernel visit_rows{"visit_rows", [](auto k, auto first, auto counts) {
  auto [row, col] = k.indices();
  auto at = row * 65'537 + col - first;
  k.when((at >= 0) & (at < counts.size()), [&] { counts[at] += 1u; });
}};
// clang-format on

inline void do_empty_work(const queue& on, const queue& other, const extent<2>& sizes) {
  matrix x{on, sizes};
  matrix y{other, sizes, words{}};
  matrix twin{on, x};
  const part flat = x.reshape(extent{0});
  line counts{on, extent{0}};
  const auto work = [&] {
    on.fill(x.transpose(), 1);
    on.write(words{}, x);
    on.copy(x, y);
    on.copy(x, twin);
    on.begin_copy(y, x).end();
    on.launch(visit_rows, sizes, std::int64_t{0}, counts);
    append_digit(flat, 1);
  };
  work();
  const berth::recording<> again = on.record(work);
  again();
  again().wait();
  CHECK(on.read(x).empty());
}

TEST_CASE("empty work succeeds, keeps its place and compiles nothing") {
  at_each_place([](const place& where) {
    const std::vector<queue> both = open(where.with("inline=false"), {"cpu"});
    const queue& on = both[0];
    for (const extent<2>& sizes : {extent{0, 0}, extent{0, 3}, extent{3, 0}}) {
      do_empty_work(on, both[1], sizes);
    }
    CHECK(on.kernels_loaded() == 0);

    line x{on, words(20'000, 1)};
    const berth::event earlier = append_digit(x, 2);
    on.fill(x.slice(7, 7), 0).wait();
    CHECK(earlier.poll() == berth::event_state::done);

    // One recording is given nothing, something and nothing again.
    const berth::slot<part> given;
    const auto step = on.record([&] { on.launch(test::step, given.extent(), 3u, given); }, given);
    for (const int end : {0, 0, 2, 2, 0}) {
      step(x.slice(0, end));
    }
    CHECK(on.read(x.slice(0, 3)) == words{1233, 1233, 12});

    // The launch has items, and its view has none.
    on.launch(visit_end, extent{70}, std::int64_t{0}, x.slice(0, 0)).wait();
  });
}

TEST_CASE("empty work never reaches a driver") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  const auto calls = [&driver] {
    long all = 0;
    for (const char* name :
         {"cuMemAlloc", "cuMemHostAlloc", "cuMemsetD8Async", "cuMemsetD32Async",
          "cuMemcpyDtoDAsync", "cuMemcpyPeerAsync", "cuLaunchKernel", "cuGraphCreate"}) {
      all += driver->count(name);
    }
    return all;
  };
  const std::vector<queue> both = open({"cuda://0"}, {"cuda://1"});
  const long before = calls();
  do_empty_work(both[0], both[1], extent{3, 0});
  CHECK(calls() == before);
}

inline constexpr std::int64_t vast_sizes[] = {(1LL << 31) - 1, (1LL << 31) + 1, (1LL << 32) - 1,
                                              (1LL << 32) + 1};

/// The last 100 items ran once, and nothing after them.
inline void check_end(const words& counts) {
  words expected(200);
  std::fill_n(expected.begin(), 100, 1);
  CHECK(counts == expected);
}

TEST_CASE("the last items of 2^31 and 2^32 run once on cuda") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  driver->now.last_blocks = 2;
  const queue on = open({"cuda"});
  for (const std::int64_t items : vast_sizes) {
    CAPTURE(items);
    line counts{on, extent{200}};
    on.launch(visit_end, extent{items}, items - 100, counts);
    check_end(on.read(counts));
  }
}

TEST_CASE("the last items of 2^31 and 2^32 run once on opencl") {
  if (!test::has_opencl()) return;
  const patched_opencl driver;
  static std::int64_t enqueued;
  driver.api.enqueue_nd_range_kernel = [](auto on, auto code, auto rank, auto offsets, auto sizes,
                                          auto group, auto... events) {
    enqueued += static_cast<std::int64_t>(sizes[0]);
    if (sizes[0] >> 31 != 0) return -63;
    // Of a grid that ends before the items that count, one group will do.
    return patched_opencl::real.enqueue_nd_range_kernel(
        on, code, rank, offsets, sizes[0] >> 20 != 0 ? group : sizes, group, events...);
  };
  const queue on = open({"opencl"});
  for (const std::int64_t items : vast_sizes) {
    CAPTURE(items);
    enqueued = 0;
    line counts{on, extent{200}};
    on.launch(visit_end, extent{items}, items - 100, counts);
    check_end(on.read(counts));
    CHECK(enqueued >= items);
  }
}

/// Calls the code of the queue's one kernel as the last thread of a launch over `range` would.
inline words counts_of_last_chunk(const queue& on, const berth::launch_range& range) {
  namespace detail = berth::detail;
  words counts(200);
  const berth::host_argument arguments[] = {
      {nullptr, static_cast<std::uint64_t>(range.size() - 100), {}, false, false, nullptr},
      {reinterpret_cast<std::byte*>(counts.data()), 0, {1, 4, 0, {200}, {1}}, true, true, nullptr}};
  detail::insider::device_for<device>(on).kernels.for_each([&](const detail::loaded_kernel& code) {
    std::uint64_t packed[16];
    detail::pack_launch(packed, code.built.kernel, range, arguments,
                        [](std::byte& first) { return &first; });
    code.direct(packed, (range.size() / 4096 - 1) * 4096, range.size());
  });
  return counts;
}

TEST_CASE("the last items of 2^31 and 2^32 run once in the host's code") {
  for (const char* const uri : {"cpu", "cpu://?kind=c"}) {
    CAPTURE(uri);
    line flat{open({uri}), extent{1}};
    line rows{open({uri}), extent{1}};
    flat.queue().launch(visit_end, extent{1}, std::int64_t{0}, flat).wait();
    rows.queue().launch(visit_rows, extent{1, 1}, std::int64_t{0}, rows).wait();
    for (const std::int64_t items : vast_sizes) {
      CAPTURE(items);
      check_end(counts_of_last_chunk(flat.queue(), {1, {}, {items}}));
      check_end(counts_of_last_chunk(rows.queue(), {2, {}, {items / 65'537 + 1, 65'537}}));
    }
  }
}

TEST_CASE("a size that no memory holds is out_of_memory, and the device goes on") {
  on_each_queue([](const queue& on) {
    // The bytes of the last two would wrap to 4 and to 0.
    for (const std::int64_t count : {1LL << 50, (1LL << 62) + 1, 1LL << 62}) {
      check_error(errc::out_of_memory, {"out of memory"}, [&] { line{on, extent{count}}; });
    }
    line x{on, words{1}};
    append_digit(x, 2);
    CHECK(on.read(x) == words{12});
  });
}

inline constexpr std::size_t small_memory = 1 << 20;

/// Each buffer takes more than half of the device, so each needs the one before it gone.
inline void allocate_in_turn(const place& where) {
  const std::size_t most = small_memory / sizeof(word) * 3 / 4;
  const std::vector<queue> both = open(where, {where.uri});
  const queue other_executor = open(where);
  std::size_t count = most;
  for (const queue& on : {both[0], both[0], both[1], other_executor, both[0]}) {
    line x{on, extent{--count}};
    append_digit(x, 7);
    // The first is dropped with its work pending.
    if (count < most - 1) CHECK(on.read(x.slice(0, 1)) == words{7});
  }
  const line kept{both[1], extent{most}};
  check_error(errc::out_of_memory, {"Free other buffers"}, [&] { line{both[0], extent{most}}; });
  CHECK(both[1].read(kept.slice(0, 1)) == words{0});
}

TEST_CASE("what any queue has pooled is given up before memory runs out on cuda") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  driver->now = {.memory_bytes = small_memory, .runs_only_when_awaited = true};
  allocate_in_turn({"cuda"});

  // A task cannot wait, but what is idle can go.
  const queue on = open({"cuda"});
  on.fill(line{on, extent{small_memory / 6}}, 0).wait();
  berth::call_native<berth::cuda>(on, "allocate", [&on](const berth::cuda_queue&) {
    line{on, extent{small_memory / 5}, berth::uninitialized};
  });
  CHECK_NOTHROW(on.wait());
}

TEST_CASE("so it is on an OpenCL GPU that allocates at the first use") {
  if (!test::has_opencl()) return;
  namespace cl = berth::detail::cl;
  const patched_opencl driver;
  static cl::memory resident;
  static const auto use = [](cl::memory block) {
    if (resident == nullptr) resident = block;
    return resident == block;
  };
  driver.api.get_device_info = [](auto id, auto what, auto bytes, void* out, auto needed) {
    const cl::status result = patched_opencl::real.get_device_info(id, what, bytes, out, needed);
    if (what == cl::device_type && out != nullptr) *static_cast<cl::flags*>(out) = 4;
    return result;
  };
  driver.api.enqueue_migrate_mem_objects = [](auto on, auto count, auto blocks, auto... rest) {
    if (!use(blocks[0])) return cl::mem_object_allocation_failure;
    return patched_opencl::real.enqueue_migrate_mem_objects(on, count, blocks, rest...);
  };
  driver.api.enqueue_fill_buffer = [](auto on, auto block, auto... rest) {
    if (!use(block)) return cl::mem_object_allocation_failure;
    return patched_opencl::real.enqueue_fill_buffer(on, block, rest...);
  };
  driver.api.release_mem_object = [](cl::memory block) {
    if (resident == block) resident = nullptr;
    return patched_opencl::real.release_mem_object(block);
  };
  allocate_in_turn({"opencl"});
}

}  // namespace known_failures

// Plain C++ as a task on the host's backends.
#pragma once

#include <berth/interop/call.hpp>

#include <algorithm>
#include <functional>
#include <memory>
#include <numeric>
#include <random>
#include <span>
#include <stdexcept>
#include <vector>

#include "interop/support.hpp"
#include "support/test_backends.hpp"

namespace call_cases {

using berth::errc;
using berth::extent;
using test::check_error;
using test::twice;
using ints = std::vector<int>;

using backend = berth::any_of<berth::cpu, berth::reference, test::acme>;
using device = berth::affinity<0, backend>;
using other = berth::affinity<1, backend>;
using executor = berth::executor<device, other>;
using buffer = berth::buffer<int, device>;

inline void running_sum(std::span<const int> from, std::span<int> to, int start) {
  std::inclusive_scan(from.begin(), from.end(), to.begin(), std::plus{}, start);
}

inline executor host_executor() {
  const char* const uri = GENERATE("cpu", "cpu://?inline=false", "reference");
  UNSCOPED_INFO(uri);
  return {uri, uri};
}

TEST_CASE("a task sees the work before it, and later work sees the task") {
  const executor ex = host_executor();
  buffer x{ex, ints{1, 2, 3, 4}};
  buffer y{ex, extent{6}};
  ex.launch(twice, x.extent(), x, x);
  berth::call_on_host(ex, "scan", running_sum, x, y.slice(1, 5), 100);
  ex.launch(twice, y.extent(), y, y);
  CHECK(ex.read(y) == ints{0, 204, 212, 224, 240, 0});
}

TEST_CASE("a task gets flat spans, const where its buffer is, and copies of the rest") {
  const executor ex = host_executor();
  const berth::buffer<int, device, 2> grid{ex, extent{2, 3}, ints{1, 2, 3, 4, 5, 6}};
  buffer none{ex, extent{0}};
  ints seen;
  ints extra{7};
  test::latch start;
  const auto look = [&, owned = std::make_unique<int>(8)](auto row, auto empty, const ints& more) {
    static_assert(std::is_same_v<decltype(row), std::span<const int>>);
    static_assert(std::is_same_v<decltype(empty), std::span<int>>);
    start.wait();
    seen = {row[0], static_cast<int>(row.size()), static_cast<int>(empty.size()), more[0], *owned};
  };
  const berth::event done =
      berth::call_on_host(ex, "look", std::cref(look), grid.slice(1, 2), none, extra);
  extra[0] = -1;
  CHECK(done.poll() == berth::event_state::pending);
  start.open();
  done.wait();
  CHECK(seen == ints{4, 3, 0, 7, 8});
}

TEST_CASE("a task keeps its buffers alive") {
  const executor ex = host_executor();
  buffer result{ex, extent{3}};
  test::latch start;
  berth::call_on_host(result.queue(), "hold", [&start] { start.wait(); });
  berth::call_on_host(ex, "scan", running_sum, buffer{ex, ints{1, 2, 3}}, result, 0);
  const buffer next_of_that_size{ex, ints{9, 9, 9}};
  start.open();
  CHECK(ex.read(result) == ints{1, 3, 6});
}

TEST_CASE("what a task throws fails it like any command") {
  const executor ex = host_executor();
  buffer x{ex, ints{1}};
  const auto queue = x.queue();
  const berth::event failed =
      berth::call_on_host(queue, "parse", [] { throw std::runtime_error{"no digits"}; });
  const auto captured = std::make_shared<int>();
  berth::call_on_host(queue, "skipped", [captured] { *captured = 1; });
  ex.launch(twice, x.extent(), x, x);
  check_error(errc::device_failed, {"task 'parse' on device 0", "no digits"}, [&] { ex.wait(); });
  check_error(errc::device_failed, {"no digits"}, [&] { failed.wait(); });
  CHECK(*captured == 0);
  CHECK(captured.use_count() == 1);
  CHECK(ex.read(x) == ints{1});

  berth::call_on_host(queue, "odd", [] { throw 7; });
  check_error(errc::device_failed, {"task 'odd'", "no std::exception"}, [&] { ex.wait(); });
  berth::call_on_host(queue, "far", [] { throw berth::error{errc::device_lost, "elsewhere"}; });
  check_error(errc::device_failed, {"elsewhere"}, [&] { ex.wait(); });
  CHECK(ex.read(x) == ints{1});
}

TEST_CASE("waiting for the executor from inside a task is an error") {
  const executor ex = host_executor();
  buffer x{ex, ints{1}};
  berth::buffer<int, other> far{ex, ints{0}};
  const auto replay = ex.record([&] { ex.fill(x, 3); });
  const std::function<void()> waits[] = {
      [&] { ex.wait(); },
      [&] { x.queue().wait(); },
      [&] { ex.fill(x, 1).wait(); },
      [&] { static_cast<void>(ex.read(x)); },
      [&] { ex.copy(x, far), static_cast<void>(ex.read(far)); },
      [&] { static_cast<void>(x.queue().time([] {})); },
      [&] { replay(); },
      [&] {
        for (;;)
          ex.fill(x, 1);
      },
  };
  for (const std::function<void()>& wait : waits) {
    INFO("wait " << &wait - waits);
    const berth::event done = berth::call_on_host(x.queue(), "impatient", wait);
    check_error(errc::invalid_argument, {"task 'impatient'", "cannot wait for its own executor"},
                [&] { done.wait(); });
    try {
      ex.wait();
    } catch (const berth::error&) {
      // The copy's queue tells of the same failure.
    }
  }

  int found = 0;
  const auto use_another = [&] {
    const executor own{"cpu", "cpu"};
    found = own.read(buffer{own, ints{5}})[0];
    ex.fill(x, 6);
  };
  berth::call_on_host(x.queue(), "independent", use_another).wait();
  CHECK(found == 5);
  CHECK(ex.read(x) == ints{6});
}

TEST_CASE("a task may be the last owner of its device, or of borrowed memory") {
  ints memory{1, 2};
  test::latch start;
  berth::event last;
  {
    const executor ex = host_executor();
    buffer borrowed{ex, berth::borrow, memory};
    berth::call_on_host(ex.queue(device{}), "hold",
                        [ex, all = borrowed.all(), &start] { start.wait(); });
    last = ex.launch(twice, extent{2}, borrowed, borrowed);
  }
  start.open();
  last.wait();
  CHECK(memory == ints{2, 4});
}

TEST_CASE("the reference knows what a task reads and writes") {
  const executor ex{"reference", "reference"};
  buffer x{ex, extent{4}, berth::uninitialized};
  buffer y{ex, extent{4}, berth::uninitialized};
  x.set_label("x");
  ex.fill(x.slice(0, 3), 1);
  berth::call_on_host(ex, "scan", running_sum, x, y, 0);
  check_error(errc::uninitialized_read, {"task 'scan'", "argument 1 'x'", "element 3"},
              [&] { ex.wait(); });

  berth::call_on_host(ex, "scan", running_sum, x.slice(0, 3), y.slice(0, 3), 0);
  ex.launch(twice, extent{3}, y, y);
  CHECK(ex.read(y.slice(0, 3)) == ints{2, 4, 6});
  ex.launch(twice, extent{4}, y, y);
  check_error(errc::uninitialized_read, {"kernel 'twice'"}, [&] { ex.wait(); });
}

TEST_CASE("a task needs buffers on one device that the host can touch") {
  const executor ex{"acme", "cpu"};
  buffer x{ex, ints{1}};
  CHECK(berth::has_backend<test::acme>(x.queue()));
  CHECK_FALSE(berth::has_backend<berth::cpu>(x.queue()));
  check_error(errc::unsupported, {"task 'scan' needs", "the host can touch", "acme://0"},
              [&] { berth::call_on_host(ex, "scan", running_sum, x, x, 0); });

  const executor second{"cpu", "cpu"};
  buffer y{second, ints{1}};
  check_error(errc::invalid_argument, {"task 'scan': argument 1", "another executor"},
              [&] { berth::call_on_host(second, "scan", running_sum, x, y, 0); });
  check_error(errc::invalid_argument, {"argument 2", "on no device"},
              [&] { berth::call_on_host(second, "scan", running_sum, y, buffer{}, 0); });

  using any = berth::view<int, berth::affinity<berth::dynamic, backend>>;
  berth::buffer<int, other> z{second, ints{1}};
  check_error(errc::invalid_argument, {"runs on one device", "argument 2 is on device 1"},
              [&] { berth::call_on_host(second, "scan", running_sum, any{y}, any{z}, 0); });
}

TEST_CASE("a task is recorded, with temporaries and slots") {
  const executor ex = host_executor();
  // Long enough for cpu to fuse the launches, were the task not between them.
  constexpr int count = 5000;
  const buffer ones{ex, ints(count, 1)};
  buffer result{ex, extent{count}};
  const berth::slot<int> start;
  int calls = 0;
  const auto step = ex.record(
      [&] {
        buffer doubled{ex, extent{count}};
        buffer sums{ex, extent{count}};
        ex.launch(twice, extent{count}, ones, doubled);
        berth::call_on_host(ex, "scan", running_sum, doubled.slice(0, 2), sums.slice(0, 2), start);
        ex.launch(twice, extent{count}, sums, result);
        berth::call_on_host(result.queue(), "count", [&calls] { ++calls; });
      },
      start);
  ex.wait();
  CHECK(calls == 0);
  for (const int first : {10, 20, 10}) {
    step(first);
    CHECK(ex.read(result.slice(0, 3)) == ints{2 * (first + 2), 2 * (first + 4), 0});
  }
  CHECK(calls == 3);

  // A task may read what it is given to write, so the fill before it stays.
  const auto refill = ex.record([&] {
    ex.fill(result, 5);
    berth::call_on_host(
        ex, "bump", [](std::span<int> all) { ++all[0]; }, result);
  });
  refill();
  CHECK(ex.read(result.slice(0, 2)) == ints{6, 5});
}

TEST_CASE("tasks keep their places among launches and copies") {
  const executor ex = host_executor();
  std::mt19937 random{5};
  buffer near{ex, ints{1}};
  berth::buffer<int, other> far{ex, ints{1}};
  int expected[2] = {1, 1};
  const auto shrink = [](std::span<int> all, int addend) { all[0] = (all[0] + addend) % 1000; };
  for (int round = 0; round < 500; ++round) {
    const auto choice = random() % 4;
    if (choice == 0) {
      ex.launch(twice, extent{1}, near, near);
      berth::call_on_host(ex, "shrink", shrink, near, round);
      expected[0] = (2 * expected[0] + round) % 1000;
    } else if (choice == 1) {
      berth::call_on_host(ex, "shrink", shrink, far, round);
      expected[1] = (expected[1] + round) % 1000;
    } else {
      choice == 2 ? ex.copy(near, far) : ex.copy(far, near);
      expected[3 - choice] = expected[choice - 2];
    }
  }
  CHECK(ex.read(near)[0] == expected[0]);
  CHECK(ex.read(far)[0] == expected[1]);
}

}  // namespace call_cases

// Threads: contexts, shared kernels, work within work, and what waiting costs.
#pragma once

#include <berth/interop/cuda.hpp>
#include <berth/interop/opencl.hpp>

#include <sched.h>

#include <chrono>
#include <ctime>
#include <thread>
#include <vector>

#include "project/known_failures/support.hpp"

namespace known_failures {

/// Whichever sort of task the device takes. A plug-in with a queue of its own takes none.
inline bool submit_task(const place& where, const queue& on, const action& body) {
  if (where.takes_host_tasks) {
    berth::call_on_host(on, "nested", body);
  } else if (berth::has_backend<berth::opencl>(on)) {
    berth::call_native<berth::opencl>(on, "nested", [body](berth::opencl_queue) { body(); });
  } else if (berth::has_backend<berth::cuda>(on)) {
    berth::call_native<berth::cuda>(on, "nested", [body](berth::cuda_queue) { body(); });
  } else {
    return false;
  }
  return true;
}

TEST_CASE("one thread opens, another records, a third replays and a fourth destroys") {
  at_each_place([](const place& where) {
    line x;
    berth::recording<> step;
    words found;
    const action turns[] = {
        [&] { x = line(open(where), words{1}); },
        [&] { step = x.queue().record([&] { append_digit(x, 2); }); },
        [&] { step(), step(), step(); },
        [&] { found = x.queue().read(x); },
        [&] { x = {}, step = {}; },
    };
    for (const action& turn : turns) {
      std::thread{turn}.join();
    }
    CHECK(found == words{1222});
  });
}

TEST_CASE("threads that launch one kernel at once keep their own arguments") {
  at_each_place([](const place& where) {
    const std::vector<queue> both = open(where, {where.uri});
    std::vector<line> buffers;
    for (word index = 0; index < 4; ++index) {
      buffers.emplace_back(both[index % 2], extent{10 + index});
    }
    std::vector<std::jthread> threads;
    for (word index = 0; index < 4; ++index) {
      threads.emplace_back([&buffers, index] {
        for (int round = 0; round < 200; ++round) {
          append_digit(buffers[index], index + 1);
        }
      });
    }
    threads.clear();

    // From the 32nd digit on, 1111... stays this modulo 2^32: 9 times it is -1.
    constexpr word ones = 0xc71c'71c7;
    for (word index = 0; index < 4; ++index) {
      CHECK(both[index % 2].read(buffers[index]) == words(10 + index, ones * (index + 1)));
    }
  });
}

TEST_CASE("a task may submit to its own queue and wait for another executor, but not for its own") {
  at_each_place([](const place& where) {
    const queue on = open(where);
    line own{on, words{1}};
    append_digit(own, 2);
    words inner;
    const bool is_submitted = submit_task(where, on, [&] {
      append_digit(own, 3);
      for (const char* const uri : {"cpu://?threads=1", "cpu://?threads=3"}) {
        line x{open({uri}), extent{50'000}};
        append_digit(x, 5);
        inner.push_back(x.queue().read(x).back());
      }
    });
    if (!is_submitted) return;
    on.wait();
    CHECK(inner == words{5, 5});
    CHECK(on.read(own) == words{123});

    submit_task(where, on, [&] { on.wait(); });
    check_error(errc::invalid_argument, {"cannot wait for its own executor"}, [&] { on.wait(); });
  });
}

/// The seconds of all of the process's threads.
inline double processor_time(const action& body) {
  const std::clock_t start = std::clock();
  body();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

TEST_CASE("idle queues, and a thread that waits for a slow one, sleep") {
  const auto nap = [] { std::this_thread::sleep_for(std::chrono::milliseconds{200}); };
  std::vector<line> idle;
  for (const place& each : places()) {
    line& x = idle.emplace_back(open(each.with("inline=false")), extent{50'000});
    for (word round = 0; round < 5; ++round) {
      append_digit(x, round).wait();
    }
  }
  const queue slow = open({"cpu://?inline=false"});

  // One thread that spun would take all 200 ms.
  CHECK(processor_time([&] { berth::call_on_host(slow, "nap", nap).wait(); }) < 0.05);
}

TEST_CASE("no wait for a GPU holds a core") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  driver->now.runs_only_when_awaited = true;
  const long before = driver->count("spinning waits");
  {
    line x{open({"cuda"}), words{1}};
    append_digit(x, 2).wait();
    CHECK(x.queue().read(x) == words{12});
    append_digit(x, 3);
  }
  CHECK(driver->count("spinning waits") == before);
}

TEST_CASE("cpu takes as many threads as it may use cores, and survives many more") {
  int cores = 0;
  words found;
  std::thread{[&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(static_cast<std::size_t>(::sched_getcpu()), &one);
    ::sched_setaffinity(0, sizeof one, &one);
    cores = berth::detail::usable_cores();

    // At a spinning barrier, each launch would take 64 time slices.
    line x{open({"cpu://?threads=64"}), extent{20'000}};
    for (int round = 0; round < 100; ++round) {
      append_digit(x, 0);
    }
    append_digit(x, 4);
    found = x.queue().read(x);
  }}.join();
  CHECK(cores == 1);
  CHECK((found == words(20'000, 4)));
}

}  // namespace known_failures

// The process: its end, its forks, and shared libraries that each have a copy of berth.
#pragma once

#include <berth/interop/opencl_source.hpp>
#include <berth/os/tool.hpp>

#include <dlfcn.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "io/scratch.hpp"
#include "project/known_failures/support.hpp"
#include "support/fork.hpp"

namespace known_failures {

using test::blames_fork;
using test::status_of_child;

/// Runs a hidden case in a process of its own, and throws unless that ends well.
inline void run_alone(const std::string& tag, std::vector<std::string> environment = {},
                      double seconds = 120) {
  berth::run_tool({"/proc/" + std::to_string(::getpid()) + "/exe", tag},
                  {.environment = std::move(environment), .time_limit = seconds});
}

TEST_CASE("leaves work queued in statics", "[.exit]") {
  // Older than every driver, and so destroyed after all that those make.
  static std::vector<line> buffers;
  static std::vector<berth::recording<>> recordings;
  const library& older = load_library("first");
  std::vector<part> shared;
  for (const place& each : places()) {
    for (const place& where : {each, each.with("inline=false")}) {
      line& x = buffers.emplace_back(open(where), words(5000, 1));
      const auto& step = recordings.emplace_back(x.queue().record([&] { append_digit(x, 2); }));
      step(), step(), step();
      shared.push_back(line{open(where), extent{5000}});
    }
  }
  const library& younger = load_library("second");
  for (const part& x : shared) {
    older.keep(x);
    younger.keep(x);
    younger.append(x, 3);
  }
}

TEST_CASE("leaves first launches to the queue's thread", "[.cold_exit]") {
  static line kept;
  const queue on = open({"opencl://?inline=false"});
  kept = line{on, extent{70'000}};
  append_digit(kept, 1);

  // This one's turn comes when the statics of PoCL's compiler are gone.
  on.launch(test::step, extent{3}, 1u, kept);
  std::this_thread::sleep_for(std::chrono::milliseconds{30});
}

TEST_CASE("leaves the first launch of a source kernel", "[.source_exit]") {
  static line kept;
  kept = line{open({"opencl"}), extent{1}};
  const berth::source_kernel<berth::opencl> clear{"f", "kernel void f(global uint* x) { *x = 0; }"};
  berth::launch_source(kept.queue(), clear, extent{1}, extent{1}, kept);
}

TEST_CASE("statics of the program and of its libraries may have work queued at the end") {
  CHECK_NOTHROW(run_alone("[exit]"));
  if (!test::has_opencl()) return;

  // With no cache, PoCL has yet to compile when `main` returns.
  for (const char* const tag : {"[cold_exit]", "[source_exit]"}) {
    CHECK_NOTHROW(run_alone(tag, {"POCL_KERNEL_CACHE=0", "BERTH_CACHE_DIR=off"}));
  }
}

TEST_CASE("exits amid a build", "[.build_exit]") {
  line x{open({"opencl"}), extent{1}};
  const patched_opencl driver;
  static int builds = 0;
  driver.api.build_program = [](auto... arguments) {
    if (++builds == 2) std::exit(0);  // NOLINT(concurrency-mt-unsafe)
    return patched_opencl::real.build_program(arguments...);
  };
  append_digit(x, 1).wait();
  x.queue().launch(test::add, x.extent(), x, x).wait();
  FAIL("there was no second build");
}

TEST_CASE("exit does not wait for the build from which it is called") {
  if (test::has_opencl()) CHECK_NOTHROW(run_alone("[build_exit]", {}, 25));
}

TEST_CASE("does a little on cpu", "[.idle]") {
  const line x{open({"cpu://?threads=4"}), words{1}};
  CHECK(x.queue().read(x) == words{1});
  CHECK(berth::detail::os::names_in("/proc/self/task").size() == 3);  // With "." and "..".
  for (const char* const driver : {"libOpenCL.so.1", "libcuda.so.1"}) {
    CHECK(::dlopen(driver, RTLD_NOW | RTLD_NOLOAD) == nullptr);
  }
}

TEST_CASE("no thread or driver starts before it is needed") {
  CHECK_NOTHROW(run_alone("[idle]"));
}

TEST_CASE("after a fork, all that is inherited says so and can be destroyed, and cpu works") {
  at_each_place([](const place& where) {
    std::optional<std::vector<queue>> both = open(where, {where.uri});
    line x{both->front(), extent{30'000}};
    line small{both->front(), extent{4}};
    line other{both->back(), extent{4}};
    berth::recording<> step = x.queue().record([&] { append_digit(small, 0); });
    for (int round = 0; round < 20; ++round) {
      step().wait();
    }
    const berth::event pending = append_digit(x, 1);
    const int status = status_of_child([&] {
      const action uses[] = {[&] { append_digit(small, 2); },
                             [&] { step(); },
                             [&] { x.queue().fill(x, 0); },
                             [&] { x.queue().write(words(4), small); },
                             [&] { x.queue().copy(small, other); },
                             [&] { x.queue().begin_copy(small, other).end(); },
                             [&] { static_cast<void>(x.queue().read(x)); },
                             [&] { static_cast<void>(x.queue().record([] {})); },
                             [&] { line(x.queue(), extent{1}); },
                             [&] { x.queue().wait(); },
                             [&] { pending.wait(); }};
      int number = 0;
      for (const action& use : uses) {
        ++number;
        if (!blames_fork(use)) return number;
      }
      step = {}, x = {}, small = {}, other = {};
      both.reset();

      line y{open({where.uri.starts_with("cpu") ? where.uri : "cpu"}), extent{30'000}};
      append_digit(y, 7);
      return y.queue().read(y) == words(30'000, 7) ? 0 : 50;
    });
    CHECK(status == 0);
    append_digit(x, 2);
    CHECK(x.queue().read(x.slice(0, 1)) == words{12});
  });
}

/// Each step is taken by another copy of berth than the one before it.
inline void pass_between_libraries(const queue& on) {
  const library& first = load_library("first");
  const library& second = load_library("second");
  line x = first.make(on, 3);
  second.append(x, 1);
  append_digit(x, 2);
  const berth::slot<word> digit;
  const auto body = [&] {
    second.append(x, 3);
    second.append_slot(x, digit);
    check_error(errc::invalid_argument, {"inside record"}, [&] { second.wait(on); });
  };
  const berth::recording<word> step = first.record(on, body, digit);
  CHECK(on.read(x) == words(3, 12));
  step(4), step(5), step(6);
  CHECK(on.read(x) == words(3, 12'343'536));
}

TEST_CASE("queues, buffers, slots and recordings pass between libraries that share no symbol") {
  pass_between_libraries(load_library("second").open_cpu());
  on_each_queue(pass_between_libraries);
}

TEST_CASE("a task of one library is known as a task in another") {
  const library& first = load_library("first");
  const library& second = load_library("second");
  const std::function<queue()> openers[] = {first.open_cpu, second.open_cpu,
                                            [] { return open({"cpu"}); }};
  for (const auto& open_one : openers) {
    const queue on = open_one();
    for (const action& wait : {action{[&] { second.wait(on); }}, action{[&] { on.wait(); }}}) {
      first.call_on_host(on, wait);
      check_error(errc::invalid_argument, {"cannot wait for its own"}, [&] { on.wait(); });
    }

    // The task drops the last owner of its device, which must not wait for the task there.
    std::promise<void> may_drop;
    std::promise<void> has_dropped;
    auto last = std::make_shared<std::optional<queue>>(open_one());
    first.call_on_host(**last, [&, last] {
      may_drop.get_future().wait();
      last->reset();
      has_dropped.set_value();
    });
    std::future<void> dropped = has_dropped.get_future();
    may_drop.set_value();
    dropped.wait();
  }
}

TEST_CASE("closes a library that has used its queues", "[.dlclose]") {
  // Libraries that come later may take their unique symbols from this one, which then stays.
  load_library("first");
  std::vector<queue> all;
  void* const handle = ::dlopen(library_path("second").c_str(), RTLD_NOW | RTLD_LOCAL);
  for (const place& each : places()) {
    const queue& on = all.emplace_back(open(each.with("inline=false")));
    functions_in(handle).append(functions_in(handle).make(on, 3), 1);
  }
  ::dlclose(handle);
  for (const queue& on : all) {
    line x{on, extent{3}};
    append_digit(x, 2);
    CHECK(on.read(x) == words(3, 2));
  }
}

TEST_CASE("a library may be closed while an executor that it has used lives on") {
  CHECK_NOTHROW(run_alone("[dlclose]"));
}

}  // namespace known_failures

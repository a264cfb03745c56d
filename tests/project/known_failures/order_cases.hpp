// Lifetimes, overlap, replays, copies between devices, and what is compiled when.
#pragma once

#include <cstddef>
#include <cstring>
#include <string>
#include <vector>

#include "project/known_failures/support.hpp"

namespace known_failures {

TEST_CASE("a copy keeps the source that was dropped, from its offset, through a replay too") {
  at_each_place([](const place& where) {
    const std::vector<queue> both = open(where.with("inline=false"), {where.uri});
    const queue& on = both[0];
    line busy{both[1], extent{5000}};
    line arrived{both[1], extent{4}};
    berth::recording<> later;
    {
      const line source{on, test::counting(64)};
      for (int round = 0; round < 20; ++round) {
        append_digit(busy, 0);
      }
      on.copy(source.slice(40, 42), arrived.slice(0, 2));
      const line recorded{on, test::counting(64, 100)};
      later = on.record([&] { on.copy(recorded.slice(40, 42), arrived.slice(2, 4)); });
    }
    const line reused{on, words(64, 9)};
    const line reused_too{on, words(64, 9)};
    later();
    later = {};
    const line reused_last{on, words(64, 9)};
    CHECK(both[1].read(arrived) == words{40, 41, 140, 141});
  });
}

TEST_CASE("overlap is refused in a launch and is memmove in a copy, at any size") {
  on_each_queue([](const queue& on) {
    const berth::slot<part> from;
    const berth::slot<part> to;
    const auto add = on.record([&] { on.launch(test::add, to.extent(), from, to); }, from, to);
    const auto move = on.record([&] { on.copy(from, to); }, from, to);
    for (const std::size_t count : {8U, 20'000U}) {
      CAPTURE(count);
      line x{on, test::counting(count + 1)};
      const part low = x.slice(0, count);
      const part high = x.slice(1, count + 1);
      check_error(errc::invalid_argument, {"is written and overlaps"},
                  [&] { on.launch(test::add, low.extent(), low, high); });
      check_error(errc::invalid_argument, {"is written and overlaps"}, [&] { add(high, low); });

      on.copy(low, high);
      CHECK((on.read(high) == test::counting(count)));
      move(high, low);
      CHECK((on.read(low) == test::counting(count)));
      on.launch(test::add, low.extent(), low, low);
      add(low, low);
      CHECK(on.read(x.slice(3, 5)) == words{12, 16});
    }
  });
}

TEST_CASE("replays that follow each other with no wait each have their own arguments") {
  at_each_place([](const place& where) {
    const queue on = open(where.with("inline=false"));
    line fixed{on, extent{3}};
    line x{on, extent{2}};
    line y{on, extent{2}};
    const berth::slot<word> digit;
    const berth::slot<part> given;
    word frozen = 9;
    const auto both = on.record(
        [&] {
          on.launch(test::step, given.extent(), digit, given);
          on.launch(test::step, fixed.extent(), frozen, fixed);
        },
        digit, given);
    for (frozen = 1; frozen <= 8; ++frozen) {
      both(frozen, frozen % 4 == 0 ? y.all() : x.all());
    }
    CHECK(on.read(x) == words(2, 123'567));
    CHECK(on.read(y) == words(2, 48));
    CHECK(on.read(fixed) == words(3, 99'999'999));
  });
}

TEST_CASE("a copy carries its elements between any two backends") {
  std::vector<std::string> uris;
  for (const place& each : places()) {
    if (!each.is_checked) uris.push_back(each.uri);
    if (each.uri == "cuda") uris.emplace_back("cuda://1");
    if (each.uri == "opencl" && !each.is_checked && test::has_opencl(2))
      uris.emplace_back("opencl://1");
  }
  const std::vector<queue> all = open({"cpu"}, uris);
  word first = 0;
  for (const queue& from : all) {
    for (const queue& to : all) {
      INFO(from.uri().to_string() << " to " << to.uri().to_string());
      const words sent = test::counting(3000, first += 3000);
      const line source{from, sent};
      CHECK((to.read(line{to, source}) == sent));
    }
  }
}

TEST_CASE("a device that is opened again loads its kernels again") {
  at_each_place([](const place& where) {
    for (word opening = 1; opening <= 3; ++opening) {
      line x{open(where), words{4}};
      CHECK(x.queue().kernels_loaded() == 0);
      append_digit(x, opening);
      CHECK(x.queue().read(x) == words{40 + opening});
      CHECK(x.queue().kernels_loaded() == 1);
    }
  });
}

TEST_CASE("new scalars and sizes compile nothing, in launches or in new recordings") {
  on_each_queue([](const queue& on) {
    line x{on, extent{5100}};
    word expected = 0;
    for (word scalar = 0; scalar < 1000; ++scalar) {
      on.launch(test::step, extent{1 + scalar % 40}, scalar, x);
      expected = expected * 10 + scalar;
    }
    CHECK(on.kernels_loaded() == 1);

    // The two launches fuse.
    for (word scalar = 0; scalar < 4; ++scalar) {
      const part some = x.slice(0, 5000 + scalar);
      on.record([&] {
        append_digit(some, scalar);
        append_digit(some, 7);
      })();
      expected = (expected * 10 + scalar) * 10 + 7;
    }
    CHECK(on.read(x.slice(0, 1)) == words{expected});
    CHECK(on.kernels_loaded() <= 2);
  });
}

TEST_CASE("an OpenCL device that is older than 1.2 is left out, and hides no other") {
  if (!test::has_opencl(2)) return;
  namespace cl = berth::detail::cl;
  const patched_opencl driver;
  static cl::device spared;
  driver.api.get_device_info = [](auto id, auto what, auto bytes, void* out, auto needed) {
    const cl::status result = patched_opencl::real.get_device_info(id, what, bytes, out, needed);
    if (what == cl::device_version && out != nullptr && id != spared)
      std::memcpy(out, "OpenCL 1.1", 10);
    return result;
  };
  check_error(errc::no_device, {"opencl://0 has only OpenCL 1.1", "1.2"}, [] { open({"opencl"}); });
  spared = cl::driver::instance().device_at(1);
  CHECK(berth::list_devices<berth::opencl>().devices.at(0).uri == "opencl://1");
}

}  // namespace known_failures

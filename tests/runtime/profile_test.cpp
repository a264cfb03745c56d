// The trace that BERTH_TRACE asks for, and timing on a device. A process has one trace.
#include <berth/io/json.hpp>

#include <chrono>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "io/scratch.hpp"
#include "runtime/kernels.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/test_backends.hpp"

namespace {

using berth::extent;
using berth::detail::json;

struct traced_to {
  explicit traced_to(const std::string& path) { setenv("BERTH_TRACE", path.c_str(), 1); }
  traced_to(const traced_to&) = delete;
  traced_to& operator=(const traced_to&) = delete;
  ~traced_to() { unsetenv("BERTH_TRACE"); }
};

/// For each track, its events as "name unit=amount".
std::map<std::string, std::vector<std::string>> tracks_in(const json& trace) {
  std::map<std::int64_t, std::string> names;
  std::map<std::int64_t, double> ends;
  std::map<std::string, std::vector<std::string>> tracks;
  for (const json& event : trace.items) {
    const std::int64_t track = event.find("tid")->integer;
    const json& details = *event.find("args");
    if (event.find("ph")->string == "M") {
      names[track] = details.find("name")->string;
      continue;
    }
    CHECK(event.find("ts")->real >= ends[track] - 0.01);
    ends[track] = event.find("ts")->real + event.find("dur")->real;
    std::string line = event.find("name")->string;
    if (details.keys[0] != "instructions") {
      line += " " + details.keys[0] + "=" + std::to_string(details.items[0].integer);
    }
    tracks[names.at(track)].push_back(line);
  }
  return tracks;
}

}  // namespace

TEST_CASE("a trace has a track for each queue, with kernels, transfers and compiles") {
  const test::scratch_folder folder;
  {
    const traced_to nowhere{folder.path("missing/trace.json")};
    test::check_error(berth::errc::io_failed, {"BERTH_TRACE", "missing/trace.json"},
                      [] { const berth::executor<test::device> ex{"cpu"}; });
  }

  const std::string path = folder.path("a trace.json");
  const traced_to file{path};
  const std::string second = test::has_opencl() ? "opencl" : "cpu";
  const berth::executor<test::device, test::other_device> ex{"cpu", second};
  constexpr berth::kernel odd("a \"b\"\\\n", [](auto k, auto x) { x[k.index()] += 1; });
  berth::buffer<test::word, test::device> x{ex, extent{100}};
  for (int round = 0; round < 20; ++round) {
    ex.launch(odd, extent{7}, x);
  }
  berth::buffer<test::word, test::other_device> y{ex, x};
  ex.record([&] { test::append_digit(y, 1); })();
  CHECK(ex.read(y)[0] == 201);

  // The executor is still open: the file is whole at any time.
  auto tracks = tracks_in(berth::detail::read_json(path));
  std::vector<std::string> expected(21, "a \"b\"\\\n items=7");
  expected[0] = "fill bytes=400";
  CHECK(tracks["device 0 (cpu://0)"] == expected);
  CHECK(tracks["device 0 (cpu://0) compiles"] == std::vector<std::string>{"a \"b\"\\\n"});
  CHECK(tracks["device 1 (" + second + "://0)"] ==
        std::vector<std::string>{"upload bytes=400", "step items=100", "download bytes=400"});
}

TEST_CASE("time covers the device's work, and reports its failure") {
  for (const char* uri : {"mock", "mock?inline=false", "queued"}) {
    CAPTURE(uri);
    test::machine machine;
    using board = berth::affinity<0, berth::any_of<test::mock, test::queued_mock>>;
    const berth::queue<board> queue = berth::executor<board>{uri};
    berth::buffer<test::word, board> x{queue, extent{1}};
    machine[0].on_launch = [] { std::this_thread::sleep_for(std::chrono::milliseconds{20}); };

    const double seconds = queue.time([&] { queue.launch(test::step, x.extent(), 1U, x); });

    // A sleep never ends early, so this holds however busy the machine is.
    CHECK(seconds >= 0.02);
    machine[0].fail_once();
    test::check_error(berth::errc::device_failed, {"overheated"},
                      [&] { (void)queue.time([&] { test::append_digit(x, 2); }); });
  }
}

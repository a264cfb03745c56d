// The benchmark harness, comparisons, and the conformance suite.
#pragma once

#include <berth/testing.hpp>
#include <berth/testing/array_comparison.hpp>
#include <berth/testing/claimed_matmul.hpp>
#include <berth/testing/conformance.hpp>
#include <berth/testing/workloads.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/pins.hpp"

namespace pins::harness {

using namespace berth::testing;

inline void measuring(const berth::queue<host>& device) {
  const benchmark_options options{.is_quick = true,
                                  .only_lists = false,
                                  .filter = "saxpy",
                                  .prefix = "cpu ",
                                  .print = [](std::string_view) {}};
  benchmark bench{options};
  const contender subject{.name = "berth",
                          .variant = "",
                          .reset = [] {},
                          .run = repeat([] {}),
                          .is_right = [] { return true; }};
  const goal wanted{.side = bound::at_most, .limit = 1.1, .peers = {"loop"}};
  bench.set_bandwidth_probe([] { return 1e9; });
  returns<bool>(bench.is_quick() && bench.wants("saxpy", 1000));
  bench.measure(trial{.name = "saxpy",
                      .size = 1000,
                      .bytes = 12e3,
                      .contenders = {subject},
                      .goals = {wanted},
                      .resets_each_turn = true});
  bench.note("heap", 1, verdict{.what = "bytes", .value = 0, .side = bound::at_least, .limit = 0});
  returns<std::vector<result>>(bench.results());
  static_assert(std::is_void_v<decltype(run_portable_workloads(bench, device))>);
}

inline void reporting(const std::string& path, const verdict& figure) {
  const timing taken{.name = "berth", .variant = "", .median = 1, .spread = 0, .samples = 7};
  const result found{
      .name = "dot", .size = 1, .bytes = 8, .bandwidth = 9, .timings = {taken}, .verdicts = {}};
  const report run{.machine = "", .compiler = "", .flags = "", .device = "", .results = {found}};
  returns<bool>(figure.held() && figure == verdict{} && taken == timing{} && found == result{});
  returns<std::string>(found.label());
  returns<const timing*>(found.best_peer());
  returns<std::optional<double>>(found.ratio({"loop"}));
  returns<std::optional<double>>(found.bandwidth_fraction());
  returns<std::string>(to_string(found));
  returns<bool>(make_report("cpu://0", "-O2") == run);
  write_report(path, run);
  write_plot(path, run, "dot");
  returns<std::string>(compare(read_report(path), run));
}

inline void comparing(const berth::io::array& actual, const berth::io::array& expected,
                      const array_difference& found, const berth::queue<host>& device) {
  const tolerance allowed{.ulps = 4, .absolute = 1e-6, .relative = 1e-5};
  returns<std::optional<array_difference>>(find_difference(actual, expected, allowed));
  returns<std::string>(found.message);
  returns<std::int64_t>(found.count + found.first + found.worst);

  const matmul_trials trials{.count = 10, .most_multiplications = 1000, .first_seed = 2};
  static_assert(std::same_as<decltype(check_claimed_matmul(device, trials)), int>);
}

// The suite's body takes long to compile, and has tests of its own.
inline void conformance(int count, char** words, const conformance_report& report) {
  const conformance_options options{.device = "cpu",
                                    .peer = "cpu",
                                    .filter = "3.2",
                                    .levels = {1, 2},
                                    .keep_going = true,
                                    .prints = true,
                                    .cause_failure = [] {}};
  static_assert(std::same_as<decltype(check_conformance<berth::cpu>(options)), conformance_report>);
  static_assert(std::same_as<decltype(conformance_main<berth::cpu>(count, words)), int>);
  static_assert(std::same_as<decltype(conformance_main<berth::cpu>(count, words, options)), int>);
  static_assert(conformance_levels[0] == "memory");

  using enum rung_state;
  for (const rung_state state : {passed, failed, skipped, not_run}) {
    returns<std::size_t>(report.count(state) + report.count(state, 1));
  }
  returns<std::string>(report.device);
  returns<std::vector<rung_result>>(report.rungs);
  returns<bool>(report.passed());
  returns<std::string>(report.summary() + report.to_string());
  const rung_result& rung = *report.first_failure();
  returns<int>(rung.level);
  returns<rung_state>(rung.state);
  returns<std::string>(rung.number + rung.name + rung.message + rung.rule);
}

}  // namespace pins::harness

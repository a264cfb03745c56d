// The parsers of device URIs, targets, costs, benchmark reports and what the system says.
#pragma once

#include <berth/core/device_uri.hpp>
#include <berth/os/elf.hpp>
#include <berth/os/machine.hpp>
#include <berth/program/partition/cost_file.hpp>
#include <berth/target/c/features.hpp>
#include <berth/target/parse.hpp>
#include <berth/testing/comparison.hpp>
#include <berth/testing/plot.hpp>
#include <berth/testing/report_file.hpp>

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/parser.hpp"

namespace fuzz {

inline bool check_uri(std::string_view input) {
  const auto uri = unless_refused([&] { return berth::device_uri{input}; });
  if (!uri) return false;
  require(berth::device_uri{uri->to_string()} == *uri, "a printed URI reads back");
  unless_refused([&] { return uri->index(); });
  unless_refused([&] { return uri->flag("check"); });
  const auto threads = unless_refused([&] { return uri->number("threads", 1, 64).value_or(1); });
  require(threads.value_or(1) >= 1 && threads.value_or(1) <= 64, "a number is within its range");
  return true;
}

inline bool check_target(std::string_view input) {
  const auto parsed = unless_refused([&] { return berth::parse_target(input); });
  if (!parsed) return false;
  const berth::target again = berth::parse_target(parsed->to_string());
  require(again == *parsed && again.to_string() == parsed->to_string(),
          "a printed target reads back");
  for (const berth::attribute& each : parsed->attributes()) {
    if (each.type != berth::attribute_type::list) continue;
    require(again.list(each.name) == parsed->list(each.name), "a list keeps its items");
  }
  return true;
}

inline bool check_costs(std::string_view input) {
  using namespace berth::detail::partitioning;
  const auto table = unless_refused([&] { return read_costs(as_file(input)); });
  if (!table) return false;
  const std::string path = scratch().path("copy");
  std::remove(path.c_str());
  add_costs(path, *table);
  cost_table copy = read_costs(path);
  for (const auto& [target, costs] : *table) {
    require(copy[target].size() == costs.size(), "written costs are all there");
    for (const auto& [key, cost] : costs) {
      require(copy[target][key].seconds == cost.seconds, "a written cost reads back");
    }
  }
  return true;
}

inline bool check_report(std::string_view input) {
  using namespace berth::testing;
  const auto run = unless_refused([&] { return read_report(as_file(input)); });
  if (!run) return false;
  const std::string path = scratch().path("copy");
  write_report(path, *run);
  require(compare(*run, read_report(path)) == compare(*run, *run), "a written report reads back");
  for (const result& each : run->results) {
    require(!to_string(each).empty(), "a result has a text");
  }
  if (run->results.empty()) return true;
  unless_refused([&] {
    write_plot(path, *run, run->results[0].name);
    return true;
  });
  return true;
}

/// These refuse nothing. The input serves as a library, a quota and a list of control groups.
inline bool check_system(std::string_view input) {
  using namespace berth::detail;
  require(!is_cut_elf(input) || input.starts_with("\177ELF"), "only ELF is taken for cut ELF");
  missing_features(needed_features(input));
  scratch().put("cpu.max", input);
  // Such a group would lead out of the scratch folder.
  const bool climbs = input.find("..") != std::string_view::npos;
  const std::int64_t cores = within_control_groups(8, climbs ? "0::/" : input, scratch().path(""));
  require(cores >= 1 && cores <= within_quota(8, "") && within_quota(8, input) >= 1,
          "from one to all of the cores are usable");
  return true;
}

inline std::string elf_seed() {
  std::string file(64 + 56, '\0');
  file.replace(0, 6, "\177ELF\2\1");
  file[32] = 64;  // Where the segments' table begins.
  file[52] = 64;  // The header's size.
  file[56] = 1;   // The number of segments.
  return file + "berth needs: avx2 fma ";
}

inline std::vector<parser> text_parsers() {
  return {
      {"uri",
       check_uri,
       {"cpu", "CPU://0?threads=2&check=true", " acme://a/b c?plugin=/x y.so&& ", "opencl://007"},
       dictionary(":// ? & = threads check true FALSE")},
      {"target",
       check_target,
       {"cuda -arch=sm_90 -libs=a,'b c' -max_threads=256 -host='c -flags=\"-O2,-g\"'",
        "OpenCL --exact_division -model=\"it's\" -device_type=gpu", "c -keep='' -time_limit=-1"},
       dictionary("native interpreter checked_lane -host= -flags= -libs= -nvrtc= -compiler= "
                  "-output= -device_type= '' \"'\" '\"' , false")},
      {"costs",
       check_costs,
       {"berth costs 1\ntarget cpu://0 c\n  00000000000000ff 1.5e-06 add of 4\ntarget b\nend\n",
        "\xEF\xBB\xBF\r\nberth costs 1\r\ntarget a\r\n\tFEDCBA9876543210\t0\r\n\r\nend"},
       dictionary("target end\n inf nan 1e308 5e-324 -0 0x1p3 0123456789abcdef \r \xFF\xFE")},
      {"report",
       check_report,
       {R"({"berth_benchmark_version":1,"machine":"m","compiler":"c","flags":"","device":"cpu",)"
        R"("results":[{"name":"a","size":4096,"bytes":8e3,"bandwidth":1e9,"timings":[)"
        R"({"name":"berth","variant":"","median_seconds":1e-6,"spread":0.1,"samples":9},)"
        R"({"name":"loop","variant":"O3","median_seconds":2e-6,"spread":0,"samples":9}],)"
        R"("targets":[{"what":"ratio","value":0.5,"side":"at most","limit":1.1}]}]})"},
       dictionary("null least 1e308 5e-324 e300 e-300 0.0")},
      {"system",
       check_system,
       {"0::/a/b\n4:cpu,cpuacct:/c\n", "150000 100000", elf_seed()},
       dictionary("0::/ :cpu: max avx512f \177ELF")},
  };
}

}  // namespace fuzz

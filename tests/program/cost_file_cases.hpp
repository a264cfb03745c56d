// The file in which the partitioner keeps costs.
#pragma once

#include <string>

#include "io/scratch.hpp"
#include "program/partition_support.hpp"

namespace test::partition {

inline partition_plan plan_with_file(const std::string& path, double cost,
                                     const std::string& model = "first") {
  berth::cost_estimator estimator = flat_costs({cost, never}, 0);
  estimator.copy = {};
  estimator.name = [model](const partition_target& on) { return model + "\n" + on.to_string(); };
  return berth::partition(softmax_chain(2), estimator, {.targets = {{0}, {1}}, .cost_file = path});
}

TEST_CASE("costs are kept by target, and failures are not") {
  const scratch_folder folder;
  const std::string path = folder.path("costs");
  CHECK(plan_with_file(path, 0.1).measurements == 2);
  // A fingerprint that changes makes every saved file useless.
  CHECK(contents_of(path) ==
        "berth costs 1\ntarget first?device 0\n  d41baa8f347a1d90 0.1 softmax: float[1024]\nend\n");
  const partition_plan again = plan_with_file(path, 7);
  CHECK(again.seconds == 0.2);
  CHECK(again.measurements == 1);
  CHECK(plan_with_file(path, 7, "second").seconds == 14);
  CHECK(plan_with_file(path, 9).seconds == 0.2);
  CHECK(folder.file_count() == 1);
  check_error(berth::errc::io_failed, {"Create its folder"},
              [&] { plan_with_file(folder.path("missing/costs"), 1); });
}

TEST_CASE("a file of costs may have been saved by any editor") {
  const scratch_folder folder;
  for (const std::string end : {"\n", "\r\n", "\r", " \t\n\n"}) {
    const std::string contents =
        "\xEF\xBB\xBF"
        "berth costs 1" +
        end + "target first?device 0" + end + "\td41baa8f347a1d90\t2.5E-1" + end + "end";
    CHECK(plan_with_file(folder.put("costs", contents), 7).seconds == 0.5);
  }
  CHECK(plan_with_file(folder.put("costs", ""), 7).seconds == 14);
}

TEST_CASE("a file that is damaged, newer or no file of costs is refused and left alone") {
  const scratch_folder folder;
  const auto refused = [&folder](const std::string& contents, const char* words) {
    const std::string path = folder.put("costs", contents);
    check_error(berth::errc::bad_file, {path, words}, [&] { plan_with_file(path, 1); });
    CHECK(contents_of(path) == contents);
  };
  const std::string start = "berth costs 1\r\ntarget t\r\n";
  refused("my notes\n", "is no file of costs");
  refused(
      "\xFF\xFE"
      "b",
      "UTF-16");
  refused("berth costs 2\nend\n", "has version 2");
  refused("berth costs one\nend\n", "has no version");
  refused(start + "0123456789abcdef 1", "is cut short");
  refused(start + "0123456789abcde 1\nend", "line 3: \"0123456789abcde\" is not 16");
  refused("berth costs 1\n0123456789abcdef 1\nend", "before the first target");
  refused(start + "end\nmore", "line 4: \"more\" comes after the end");
  for (const char* const number : {"", "1,5", "-1", "nan", "inf", "1e999", "1s"}) {
    refused(start + "0123456789abcdef " + number + "\nend", "is not a number of seconds");
  }
  const std::string path = folder.put("costs", start);
  REQUIRE(::truncate(path.c_str(), 65 << 20) == 0);
  check_error(berth::errc::bad_file, {"64 MiB"}, [&] { plan_with_file(path, 1); });
}

}  // namespace test::partition

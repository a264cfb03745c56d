// The file in which the partitioner keeps costs.
#pragma once

#include <cstdlib>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "io/scratch.hpp"
#include "program/partition_support.hpp"

#include <berth/ir/parse.hpp>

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

/// A softmax and then a kernel that negates, from and to device 0.
inline graph::module softmax_and_kernel(const std::string& kernel_name) {
  const std::string negation =
      "rank 1\nparameter float 4 1\nindex int64 0 -1 0\nload float 0 0 0 %0\n"
      "negate float 0 -1 0 %1\nstore float 0 0 0 %0 %2\n";
  auto kernel =
      std::make_shared<berth::ir::function>(berth::detail::canonical_parser{negation}.parse());
  kernel->name = kernel_name;
  graph::module code;
  graph::builder made{code, "f"};
  const value_id shares = made.apply(op::softmax, {made.parameter(floats({1024}), 0)});
  made.finish({made.copy(made.kernel(kernel, {1024}, {shares})[0], graph::open, 0)});
  return code;
}

TEST_CASE("the stored costs of version 1 are read whole, and spare every measurement") {
  const char* const stored = std::getenv("STORED_COSTS");
  REQUIRE(stored != nullptr);
  std::map<std::string, std::multiset<double>> found;
  for (const auto& [target, costs] : berth::detail::partitioning::read_costs(stored)) {
    for (const auto& [key, cost] : costs) {
      found[target].insert(cost.seconds);
    }
  }
  CHECK(found == decltype(found){{"device 0", {1, 4}},
                                 {"device 1", {1, 3}},
                                 {"from device 0 to device 1", {0.25, 0.25}},
                                 {"from device 1 to device 0", {0.25, 0.25}},
                                 {"0: device 0; 1: device 1", {2.5e-6, 6, 6}}});

  // The kernel had another name when it was measured.
  const scratch_folder folder;
  const partition_plan plan = berth::partition(
      softmax_and_kernel("renamed"), flat_costs({99, 99}, 99),
      {.targets = {{0}, {1}}, .cost_file = folder.put("costs", contents_of(stored))});
  CHECK(plan.measurements == 0);
  CHECK(outline(plan) == "copy@1 softmax@1 copy@0 kernel@0");
  CHECK(plan.seconds == 2.5);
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

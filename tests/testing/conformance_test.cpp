// The suite passes sound backends, and catches each faulty one at the right rung.
#include "faulty_backends.hpp"
#include "support/catch.hpp"

#include <berth/testing/conformance.hpp>

#include <string>
#include <vector>

namespace {

using berth::testing::conformance_options;
using berth::testing::conformance_report;
using berth::testing::rung_result;
using berth::testing::rung_state;

// One type, so that the suite is compiled once.
using device = berth::any_of<test::faulty, test::queued, test::storage>;

conformance_report climb(conformance_options options) {
  options.cause_failure = [] { test::is_failure_due = true; };
  return berth::testing::check_conformance<device>(options);
}

std::vector<std::string> names_of(const conformance_report& report, rung_state wanted) {
  std::vector<std::string> names;
  for (const rung_result& rung : report.rungs) {
    if (rung.state == wanted) names.push_back(rung.name);
  }
  return names;
}

bool has(const std::string& words, const std::string& part) {
  return words.find(part) != std::string::npos;
}

struct planted {
  const char* uri;
  const char* rung;
  const char* evidence;
};

constexpr planted faults[] = {
    {"faulty?fault=address_bytes", "the device's description", "address_bits is 8"},
    {"faulty?fault=aliased_memory", "allocations are separate",
     "changed when later ones were written"},
    {"faulty?fault=download_offset", "download offsets",
     "from byte 0 instead of 256, as if the offset were ignored"},
    {"faulty?fault=upload_offset", "upload offsets",
     "at byte 0 instead of 256, as if the offset were ignored"},
    {"faulty?fault=whole_words", "odd sizes",
     "an upload of 7 bytes: the last 3 of 7 bytes were never written"},
    {"faulty?fault=fill_overrun", "fill patterns", "guard memory past the end was overwritten"},
    {"faulty?fault=byte_fill", "fill patterns", "with a pattern of 2 bytes: byte 1 is"},
    {"faulty?fault=copy_offset", "copies within the device", "a copy of 1 bytes from offset"},
    {"faulty?fault=one_chunk", "large transfers", "of 9437208 bytes were never written"},
    {"faulty?fault=reordered", "order within a span", "ran out of order"},
    {"faulty?fault=short_ring", "a long span", "one span of 1500 commands: the last"},
    {"queued?fault=late_upload", "host memory after enqueue",
     "source was changed once enqueue had returned"},
    {"faulty?fault=thread_bound", "any thread may call", "no context is current"},
    {"faulty?fault=overcommit", "an impossible allocation", "was made and filled with no error"},
    {"faulty?fault=swallowed_transfer_error", "a failed transfer is reported",
     "a fill failed, but no error was reported"},
    {"queued?fault=sticky_error", "a failed transfer is reported",
     "after a fill had failed, so did later work"},
    {"faulty?fault=dropped_tail", "sizes and tails",
     "the last 1 of 1001 elements were never written"},
    {"faulty?fault=overshoot", "sizes and tails", "guard memory past the end was overwritten"},
    {"faulty?fault=view_offset", "view offsets",
     "at byte 0 instead of 524, as if the offset were ignored"},
    {"faulty?fault=ignored_origin", "origins", "from origin 64: in 'out', element 0 is 7"},
    {"faulty?fault=narrow_scalars", "scalars and struct arguments", "stores its scalars"},
    {"faulty?fault=narrow_origin", "negative and 64-bit indices", "reads index -4294967296"},
    {"faulty?fault=grid_limit", "axes longer than a hardware grid",
     "the last 465 of 66000 elements were never written"},
    {"faulty?fault=ignored_strides", "strided views",
     "guard memory between the elements was overwritten"},
    {"faulty?fault=unsigned_strides", "negative strides", "reads with strides (-37, 1)"},
    {"faulty?fault=field_offsets", "struct elements", "copies structs of 12 bytes"},
    {"faulty?fault=plain_atomics", "atomics of 32 bits",
     "atomic_add of 1 on int32 by 6000 items left 3000 and not 6000"},
    {"queued?fault=local_axes", "groups: phases and shared arrays", "turn a tile round"},
    {"faulty?fault=swallowed_launch_error", "a launch is done or reported",
     "the error was swallowed"},
    {"queued?fault=unchecked_load", "damaged code is refused",
     "was loaded and launched with no error"},
    {"faulty?fault=shift_for_division", "integer division",
     "int32 a / 4 is -1 and not 0, for a = -1"},
    {"faulty?fault=logical_shift", "shifts",
     "int32 a >> b is 2147483647 and not -1, for a = -1 and b = 1"},
    {"faulty?fault=rint_down", "float rounding", "float rint(a) is -1 and not -0, for a = -0.5"},
    {"faulty?fault=plain_min", "min, max and comparisons with NaN",
     "float min(a, b) is 0 and not -0"},
    {"faulty?fault=short_constants", "float constants",
     "float a * (1 + epsilon) is 1 and not 1.00000012"},
    {"faulty?fault=contraction", "no fused multiply-add unless asked",
     "The product was fused into the sum"},
    {"faulty?fault=reciprocal", "division and square roots", "float a / "},
    {"faulty?fault=flushed_subnormals", "subnormals", "A subnormal was flushed to zero"},
    {"faulty?fault=wrapping_conversion", "conversions of float",
     "as int32 is -2147483648 and not 2147483647"},
    {"faulty?fault=sequential_sum", "the order of a sum", "but the fixed order gives"},
    {"queued?fault=stale_pattern", "replayed transfers",
     "replay 3 of two copies and a fill whose value is a slot"},
    {"queued?fault=stale_scalars", "scalar slots", "replay 3 with new scalars"},
    {"faulty?fault=anonymous_error", "a failure in a replay",
     "does not say which command of the span failed"},
    {"queued?fault=silent_peer_copy", "copies between two queues",
     "to the second queue: in 'to', no element was written"},
    {"queued?fault=peer_offset", "copies between two queues",
     "guard memory before the start was overwritten"},
};

}  // namespace

TEST_CASE("a sound interpreter passes every rung that applies to five functions") {
  const conformance_report report = berth::testing::check_conformance<device>({.device = "faulty"});
  INFO(report.to_string());
  CHECK(report.passed());
  CHECK(names_of(report, rung_state::skipped) ==
        std::vector<std::string>{"host addresses", "borrowed memory", "host memory after enqueue",
                                 "a failed transfer is reported", "damaged code is refused"});
}

TEST_CASE("a sound backend with optional members and coarse transfers passes") {
  const conformance_report report = climb({.device = "queued?alignment=256"});
  INFO(report.to_string());
  CHECK(report.passed());
  CHECK(names_of(report, rung_state::skipped) ==
        std::vector<std::string>{"host addresses", "borrowed memory"});
}

TEST_CASE("each fault is caught at its own rung, by a message that points at it") {
  for (const planted& fault : faults) {
    INFO(fault.uri);
    const conformance_report report = climb({.device = fault.uri});
    CHECK_FALSE(report.passed());
    const rung_result* const failed = report.first_failure();
    if (failed == nullptr) continue;
    INFO(failed->message);
    CHECK(failed->name == fault.rung);
    CHECK(has(failed->message, fault.evidence));
    CHECK(has(report.summary(),
              "Next step: rung " + failed->number + ", " + failed->name + ". " + failed->rule));
    CHECK(report.count(rung_state::not_run) ==
          static_cast<std::size_t>(&report.rungs.back() - failed));
  }
}

TEST_CASE("what a device admits to lacking is skipped, and never passed") {
  using names = std::vector<std::string>;
  const auto skipped = [](const char* uri, const char* filter) {
    const conformance_report report = climb({.device = uri, .filter = filter});
    INFO(report.to_string());
    CHECK(report.first_failure() == nullptr);
    return names_of(report, rung_state::skipped);
  };
  CHECK(skipped("faulty?fault=flushed_subnormals&lacks=subnormals", "4") ==
        names{"subnormals", "math functions of float"});
  CHECK(skipped("faulty?fault=reciprocal&lacks=exact_division", "4") ==
        names{"division and square roots", "math functions of float"});
  CHECK(skipped("faulty?lacks=wide_types", "4") ==
        names{"double", "conversions of double", "math functions of double"});
  CHECK(skipped("faulty?lacks=wide_types", "atomics") ==
        names{"atomics of 64 bits", "atomics on double"});
}

TEST_CASE("a device that runs no kernels passes the rungs that need none") {
  const conformance_report report = climb({.device = "storage"});
  INFO(report.to_string());
  CHECK(report.passed());
  for (const int level : {1, 2, 3, 4, 5, 6}) {
    CHECK((report.count(rung_state::passed, level) == 0) == (level == 3 || level == 4));
  }
  const conformance_report nothing = climb({.device = "storage", .filter = "3"});
  CHECK_FALSE(nothing.passed());
  CHECK(has(nothing.summary(), "proved nothing"));
}

TEST_CASE("a vendor may claim fewer levels") {
  const conformance_report report = climb({.device = "faulty?fault=contraction", .levels = {3, 5}});
  INFO(report.to_string());
  CHECK(report.passed());
  CHECK(report.count(rung_state::passed) ==
        report.count(rung_state::passed, 3) + report.count(rung_state::passed, 5));
  CHECK(report.count(rung_state::skipped, 5) == 2);
  CHECK(has(report.to_string(), "skipped: level 4 is not claimed"));
}

TEST_CASE("with keep_going, the rungs after a failure run too") {
  const conformance_report report =
      climb({.device = "faulty?fault=contraction", .filter = "exact", .keep_going = true});
  CHECK(report.first_failure()->number == "4.7");
  CHECK(report.count(rung_state::not_run) == 0);
  CHECK(report.rungs.back().state == rung_state::passed);
}

TEST_CASE("a filter takes a rung's number, a level's, or a part of a name") {
  const auto chosen = [](const char* filter) {
    return names_of(climb({.device = "faulty", .filter = filter}), rung_state::passed);
  };
  CHECK(chosen("3.1") == std::vector<std::string>{"a first launch"});
  CHECK(chosen("OFFSETS") ==
        std::vector<std::string>{"download offsets", "upload offsets", "view offsets"});
  CHECK(chosen("6").size() == 9);
}

TEST_CASE("the exit status tells a pass, a failure, a wrong flag and a missing device apart") {
  const auto status = [](std::vector<const char*> flags) {
    flags.insert(flags.begin(), "program");
    return berth::testing::conformance_main<device>(static_cast<int>(flags.size()), flags.data());
  };
  CHECK(status({"--filter=1.5"}) == 0);
  CHECK(status({"--list", "--filter=1.5", "--device=faulty://7"}) == 0);
  CHECK(status({"--help"}) == 0);
  CHECK(status({"--filter=1.5", "--device=faulty?fault=upload_offset"}) == 1);
  CHECK(status({"--filter=1.5", "--levels=2"}) == 1);
  for (const char* wrong : {"--filter=9.9", "--filter=", "--device", "--levels=7", "--levels=1,x",
                            "--list=yes", "faulty", "--device=faulty?colour=red"}) {
    INFO(wrong);
    CHECK(status({wrong}) == 2);
  }
  CHECK(status({"--device=faulty://7"}) == 3);
  CHECK(status({"--peer=faulty://7"}) == 3);
}

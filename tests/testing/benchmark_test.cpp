// The harness's statistics, turns, checks and targets, on a clock that the contenders move.
#include <berth/testing/benchmark.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/errors.hpp"

namespace {

namespace testing = berth::testing;
using testing::bound;

/// Its log has a letter for each run, and a '.' for each pause.
struct pretence {
  testing::contender taking(double seconds, const std::string& name, const char* variant = "") {
    const auto run = [this, seconds, name](std::int64_t rounds) {
      now += seconds * static_cast<double>(rounds);
      log += name;
    };
    return {name, variant, {}, run, [] { return true; }};
  }

  berth::detail::sampling plan(int turns, double sample_seconds = 0) {
    return {turns, 0, 0, sample_seconds, [this] { return now; }, [this] { log += '.'; }};
  }

  double now = 0;
  std::string log;
};

testing::benchmark_options printing_to(std::string& out) {
  return {.is_quick = true, .print = [&out](std::string_view lines) { out += lines; }};
}

testing::result timed_result() {
  testing::result found{"work", 10, 4e9, 8e9};
  found.timings = {{"berth", "", 2, 0.25, 9}, {"slow", "", 8, 0, 9}, {"fast", "wide", 1, 0, 9}};
  return found;
}

}  // namespace

TEST_CASE("the median and the spread ignore outliers") {
  const testing::timing odd = berth::detail::summarize({1000, 3, 5, 4, 0.001});
  CHECK(odd.median == 4);
  CHECK(odd.spread == 0.5);
  CHECK(odd.samples == 5);
  CHECK(berth::detail::summarize({4, 1, 2, 8}).median == 3);
  CHECK(berth::detail::summarize({7}).spread == 0);
  CHECK(berth::detail::summarize({0, 0}).spread == 0);
  CHECK(berth::detail::summarize({}).samples == 0);
}

TEST_CASE("contenders take turns, each after a pause and a warm-up") {
  pretence world;
  const testing::trial work{
      "work", 1, 0, {world.taking(1, "a"), world.taking(2, "b"), world.taking(4, "c")}};
  const std::vector<testing::timing> found = berth::detail::time_contenders(work, world.plan(3));
  const std::string checks = "abc";
  CHECK(world.log == checks + ".aa.bb.cc" + ".bb.cc.aa" + ".cc.aa.bb" + checks);
  CHECK(found ==
        std::vector<testing::timing>{{"a", "", 1, 0, 3}, {"b", "", 2, 0, 3}, {"c", "", 4, 0, 3}});
}

TEST_CASE("short rounds are timed many at once") {
  pretence world;
  const testing::trial work{"work", 1, 0, {world.taking(0.25, "a"), world.taking(0, "nothing")}};
  const std::vector<testing::timing> found =
      berth::detail::time_contenders(work, world.plan(1, 64));
  CHECK(found[0].median == 0.25);
  CHECK(world.now > 2 * 64);
  CHECK(found[1].median == 0);
}

TEST_CASE("each name runs as its quickest variant") {
  pretence world;
  testing::trial work{"work", 1};
  work.contenders = {world.taking(3, "a"), world.taking(4, "b", "first"),
                     world.taking(2, "b", "second"), world.taking(5, "b", "third")};
  const std::vector<testing::timing> found = berth::detail::time_contenders(work, world.plan(2));
  REQUIRE(found.size() == 2);
  CHECK(found[1] == testing::timing{"b", "second", 2, 0, 2});
}

TEST_CASE("a wrong result fails the run") {
  pretence world;
  testing::trial work{"work", 7, 0, {world.taking(1, "a"), world.taking(1, "b", "odd")}};
  std::string out;
  testing::benchmark bench{printing_to(out)};
  const auto check_caught = [](auto action) {
    test::check_error(berth::errc::wrong_result, {"'b' (odd)", "work/7"}, action);
  };

  SECTION("from the start") {
    work.contenders[1].is_right = [] { return false; };
    check_caught([&] { bench.measure(work); });
    check_caught([&] { berth::detail::time_contenders(work, world.plan(1)); });
  }
  SECTION("only once it is warm") {
    work.contenders[1].is_right = [&] { return world.now < 4; };
    check_caught([&] { berth::detail::time_contenders(work, world.plan(3)); });
  }
  SECTION("and so does one that cannot be checked") {
    work.contenders[1].is_right = nullptr;
    test::check_error(berth::errc::invalid_argument, {"is_right"}, [&] { bench.measure(work); });
  }
  CHECK(bench.results().empty());
}

TEST_CASE("a result is held against the peers that a goal names") {
  using berth::detail::judge;
  const testing::result found = timed_result();
  CHECK(found.ratio() == 2.0);
  CHECK(found.bandwidth_fraction() == 0.25);
  CHECK(judge(found, {bound::at_most, 2}).held());
  CHECK(!judge(found, {bound::at_most, 1.9, {"slow", "fast"}}).held());
  CHECK(judge(found, {bound::at_least, 4, {"slow"}}).held());
  CHECK(!judge(found, {bound::at_least, 4.1, {"slow"}}).held());
  CHECK(!judge(found, {bound::at_most, 100, {"absent"}}).value);
  CHECK(!judge(found, {bound::at_most, 100, {"absent"}}).held());
}

TEST_CASE("a result's text has its figures and its targets") {
  testing::result found = timed_result();
  found.verdicts = {berth::detail::judge(found, {bound::at_most, 1.05}), {"leaks", 0.0}};
  const std::string lines = to_string(found);
  for (const char* phrase : {"work/10: 2 times fast, 25% of 8 GB/s\n", "2 s   spread  25%\n",
                             "fast (wide)", "held    work/10: leaks: 0 (at most 0)\n",
                             "MISSED  work/10: time over the best peer: 2 (at most 1.05)\n"}) {
    CAPTURE(lines, phrase);
    CHECK(lines.find(phrase) != std::string::npos);
  }
}

TEST_CASE("a filter picks labels, and a listing runs nothing") {
  std::string out;
  testing::benchmark_options options = printing_to(out);
  options.prefix = "gpu/";
  options.filter = "u/dot,,saxpy/10";
  testing::benchmark bench{options};
  CHECK(bench.wants("dot", 1));
  CHECK(bench.wants("saxpy", 1000));
  CHECK(!bench.wants("saxpy", 4000));

  options.only_lists = true;
  testing::benchmark listing{options};
  CHECK(!listing.wants("dot", 1));
  CHECK(!listing.wants("gelu", 1));
  CHECK(out == "gpu/dot/1\n");
}

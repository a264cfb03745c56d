// Reports as JSON, as a comparison and as a picture.
#include <berth/testing/comparison.hpp>
#include <berth/testing/plot.hpp>
#include <berth/testing/report_file.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "io/scratch.hpp"
#include "support/catch.hpp"
#include "support/errors.hpp"

namespace {

namespace testing = berth::testing;

testing::report sample_report() {
  testing::report run = testing::make_report("007", "-DNAME=\"a\\b\"\n<&> \xC3\xA9");
  for (const std::int64_t size : {1'000'000, 1'000}) {
    const double seconds = 1e-10 * static_cast<double>(size);
    testing::result found{"saxpy", size, 12.0 * static_cast<double>(size), 4e10};
    found.timings = {{"berth", "", seconds, 0.1, 9}, {"<a & b>", "null", seconds / 2, 0, 9}};
    found.verdicts = {{"ratio", 2.0, testing::bound::at_most, 2.5}};
    run.results.push_back(found);
  }
  run.results.push_back({"idle", 9007199254740993});
  run.results.back().verdicts = {{"use", std::nullopt, testing::bound::at_least, 1}};
  return run;
}

bool holds(const std::string& whole, std::string_view part) {
  return whole.find(part) != std::string::npos;
}

/// Tags nest, quotes pair up, and each '&' begins an entity.
bool is_well_formed(std::string_view rest) {
  std::vector<std::string_view> open;
  for (; !rest.empty(); rest.remove_prefix(1)) {
    const bool is_entity =
        rest.starts_with("&lt;") || rest.starts_with("&gt;") || rest.starts_with("&amp;");
    if (rest[0] == '&' && !is_entity) return false;
    if (rest[0] != '<') continue;
    const std::size_t end = rest.find_first_of("<>", 1);
    if (end == std::string_view::npos || rest[end] == '<') return false;
    const std::string_view tag = rest.substr(1, end - 1);
    if (std::count(tag.begin(), tag.end(), '\'') % 2 != 0) return false;
    if (tag.starts_with('/')) {
      if (open.empty() || open.back() != tag.substr(1)) return false;
      open.pop_back();
    } else if (!tag.ends_with('/')) {
      open.push_back(tag.substr(0, tag.find(' ')));
    }
  }
  return open.empty();
}

}  // namespace

TEST_CASE("a report reads back the same, and starts with its version") {
  const test::scratch_folder folder;
  const std::string path = folder.path("run.json");
  testing::write_report(path, sample_report());
  CHECK(testing::read_report(path) == sample_report());
  CHECK(test::contents_of(path).starts_with("{\n  \"berth_benchmark_version\": 1,"));
  CHECK(folder.file_count() == 1);
  test::check_error(berth::errc::io_failed, {"no/run.json"},
                    [&] { testing::write_report(folder.path("no/run.json"), sample_report()); });
}

TEST_CASE("a bad report is refused with its file, member and cause") {
  const test::scratch_folder folder;
  testing::write_report(folder.path("good.json"), sample_report());
  const auto check_refused = [&](std::string_view old, std::string_view now, std::string_view why) {
    std::string contents = test::contents_of(folder.path("good.json"));
    contents.replace(contents.find(old), old.size(), now);
    test::check_error(berth::errc::bad_file, {"bad.json", why},
                      [&] { testing::read_report(folder.put("bad.json", contents)); });
  };
  check_refused("berth_benchmark_version", "version", "not a benchmark report");
  check_refused("version\": 1", "version\": 2", "of version 2");
  check_refused("\"007\"", "7", "device must be a string");
  check_refused("1000,", "1000.5,", "results[1].size must be an integer");
  check_refused("\"spread\": 0.1", "\"spread\": -1", "results[0].timings[0].spread must be 0 or");
  check_refused("\"results\": [", "\"results\": [3,", "results[0] must be an object");
  check_refused("at least", "about", "results[2].targets[0].side");
  check_refused("\"flags\"", "flags", "line 5, column 3");
}

TEST_CASE("a comparison tells changes from noise") {
  const testing::report before = sample_report();
  testing::report after = before;
  CHECK(!holds(compare(before, after), "different"));

  after.results[0].timings[0].median *= 1.05;
  after.results[1].timings[0].median *= 1.5;
  after.results[1].verdicts[0].value = 3;
  after.results[2].name = "new";
  after.device = "other";
  const std::string lines = compare(before, after);
  CAPTURE(lines);
  CHECK(holds(lines, "different device: '007' -> 'other'\n"));
  CHECK(holds(lines, "100 us ->   105 us   1.05 same"));
  CHECK(holds(lines, "100 ns ->   150 ns   1.50 slower"));
  CHECK(holds(lines, "ratio: 2 -> 3, now MISSED\n"));
  CHECK(holds(lines, "only in the second\nidle/"));
  CHECK(lines.ends_with("only in the first\n"));
  CHECK(holds(compare(after, before), "0.67 faster"));
  CHECK(holds(compare(after, before), "now held"));
}

TEST_CASE("a plot is well formed, with its points in order of size") {
  const test::scratch_folder folder;
  const std::string path = folder.path("plot.svg");
  testing::report run = sample_report();
  run.machine = "</svg>\x01\xFF";
  testing::write_plot(path, run, "saxpy");
  const std::string picture = test::contents_of(path);
  CAPTURE(picture);
  CHECK(is_well_formed(picture));
  CHECK(picture.find_first_of("\x01\xFF") == std::string::npos);
  CHECK(holds(picture, ">&lt;a &amp; b&gt;<"));
  CHECK(holds(picture, ">1M<"));
  CHECK(holds(picture, ">100 ns<"));
  // The axes go from 1k to 1M, and from 10 ns to 100 us.
  CHECK(holds(picture, "points='72.0,334.5 610.0,66.0'"));

  run.results.resize(1);
  testing::write_plot(path, run, "saxpy");
  CHECK(!holds(test::contents_of(path), "nan"));
}

TEST_CASE("a plot needs times") {
  const test::scratch_folder folder;
  test::check_error(berth::errc::invalid_argument, {"no times for 'idle'"},
                    [&] { testing::write_plot(folder.path("plot.svg"), sample_report(), "idle"); });
  CHECK(folder.file_count() == 0);
}

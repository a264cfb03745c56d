// Text files as editors save them.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fuzz/parser.hpp"
#include "fuzz/readers.hpp"
#include "support/errors.hpp"

namespace fuzz {

inline constexpr std::string_view json_lines = "{\n \"a\": 2\n}\n";
inline constexpr std::string_view image_lines = "P2\n# a\n1 1\n4\n2\n";
inline constexpr std::string_view cost_lines = "berth costs 1\ntarget a\n0000000000000001 2\nend\n";
inline constexpr std::string_view flag_lines =
    "# a\n--input=1 2\n\n--module=\"d\xC3\xA9j\xC3\xA0 vu\"\n";

/// Its name has spaces and accents.
inline std::string saved_with(std::string_view mark, std::string_view lines, std::string_view end) {
  std::string contents{mark};
  for (const char c : lines) {
    contents += c == '\n' ? end : std::string_view{&c, 1};
  }
  return scratch().put("caf\xC3\xA9 cr\xC3\xA8me.txt", contents);
}

TEST_CASE("text may have a byte order mark, and any line ends") {
  for (const char* const mark : {"", "\xEF\xBB\xBF"}) {
    for (const char* const end : {"\n", "\r\n", "\r", " \r\r\n"}) {
      CAPTURE(mark, end);
      CHECK(berth::io::read_text(saved_with(mark, "a\n", end)) == std::string{"a"} + end);
      CHECK(berth::io::read_json(saved_with(mark, json_lines, end))["a"].integer() == 2);
      CHECK(berth::io::read_image(saved_with(mark, image_lines, end)).pixels()[0] == 0.5f);
      const std::string costs = saved_with(mark, cost_lines, end);
      CHECK(berth::detail::partitioning::read_costs(costs).at("a").at(1).seconds == 2);
      const run_module::options chosen = readers::options_in(saved_with(mark, flag_lines, end));
      CHECK(chosen.inputs == std::vector<std::string>{"1 2"});
      CHECK(chosen.module_file == "d\xC3\xA9j\xC3\xA0 vu");
    }
  }
}

TEST_CASE("UTF-16 is named, in either byte order, with or without its mark") {
  const std::pair<readers::reader, std::string_view> formats[] = {
      {readers::text, "text"},       {readers::json, json_lines},  {readers::report, json_lines},
      {readers::image, image_lines}, {readers::costs, cost_lines}, {readers::flags, flag_lines}};
  for (const auto& format : formats) {
    std::string little;
    for (const char c : format.second) {
      little += {c, '\0'};
    }
    const std::string big = '\0' + little.substr(0, little.size() - 1);
    for (const std::string& contents : {little, big, "\xFF\xFE" + little, "\xFE\xFF" + big}) {
      const std::string path = as_file(contents);
      test::check_error(berth::errc::bad_file, {path, "UTF-16", "UTF-8"},
                        [&] { format.first(path); });
    }
  }
}

TEST_CASE("a mistake in a flag file has its line") {
  const std::string path = as_file("--help\r\n\r--hepl\n");
  CHECK_THROWS_WITH(readers::flags(path), "'" + path + "', line 3: there is no option --hepl");
}

}  // namespace fuzz

// JSON and text, as applications read and write them.
#include <berth/io/json_file.hpp>
#include <berth/io/whole_file.hpp>

#include <cstddef>
#include <string>

#include "io/scratch.hpp"
#include "support/catch.hpp"
#include "support/errors.hpp"

TEST_CASE("a value of a JSON file has one type, and outlives the document's first value") {
  const test::scratch_folder folder;
  const std::string path = folder.put("a.json", R"({"results": [{
    "name": "saxpy", "size": 1000, "bytes": 1e3, "timings": [],
    "targets": [1, {"held": false, "value": null}]}]})");
  const berth::io::json result = berth::io::read_json(path)["results"].items()[0];
  CHECK((result.is_object() && !result.is_array() && result["timings"].is_array()));
  CHECK(result.keys()[1] == "size");
  CHECK(result.items()[1].integer() == 1000);
  CHECK(result["size"].real() == 1000.0);
  CHECK(result["name"].text() == "saxpy");
  CHECK_FALSE((result["bytes"].integer() || result["size"].text() || result["name"].real()));
  CHECK((!result["size"].flag() && result["size"].items().empty()));

  const berth::io::json unknown = result["targets"].items()[1];
  CHECK(unknown["held"].flag() == false);
  CHECK((unknown["value"].is_null() && unknown["no"]["such"].is_null() && !unknown.is_null()));
  CHECK((unknown["no"].keys().empty() && unknown["no"].items().empty()));
}

TEST_CASE("text is written and read unchanged, up to a limit") {
  const test::scratch_folder folder;
  const std::string path = folder.path("text");
  const std::string bytes{"a\r\n\xC3\xA9"};
  berth::io::check_output(path);
  test::check_error(berth::errc::io_failed, {path}, [&] { berth::io::read_text(path); });
  berth::io::write_text(path, bytes);
  CHECK(test::contents_of(path) == bytes);
  CHECK(berth::io::read_text(path, 5) == bytes);
  CHECK(berth::io::read_text(path, ~std::size_t{0}) == bytes);
  test::check_error(berth::errc::bad_file, {path, "limit of 4 bytes"},
                    [&] { berth::io::read_text(path, 4); });
  test::check_error(berth::errc::io_failed, {"none/x"},
                    [&] { berth::io::check_output(folder.path("none/x")); });
}

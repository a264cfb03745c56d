// Reading and writing JSON, good and bad.
#include <berth/io/json.hpp>

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "io/scratch.hpp"
#include "support/catch.hpp"
#include "support/errors.hpp"

namespace {

using berth::detail::json;
using berth::detail::json_text;
using berth::detail::json_type;

json parse(std::string_view source) {
  const test::scratch_folder folder;
  return berth::detail::read_json(folder.put("in.json", source));
}

void check_refused(std::string_view source, std::string_view place, std::string_view cause) {
  CAPTURE(source);
  test::check_error(berth::errc::bad_file, {"in.json'", place, cause}, [&] { parse(source); });
}

}  // namespace

TEST_CASE("JSON may have a byte order mark and CRLF") {
  const json whole = parse("\xEF\xBB\xBF{\r\n \"a\": [true, false, null],\r\n \"b\": {}\r\n}\r\n");
  REQUIRE(whole.keys == std::vector<std::string>{"a", "b"});
  const json& list = *whole.find("a");
  REQUIRE(list.items.size() == 3);
  CHECK(list.items[0].integer == 1);
  CHECK(list.items[1].type == json_type::boolean);
  CHECK(list.items[1].integer == 0);
  CHECK(list.items[2].type == json_type::null);
  CHECK(whole.find("b")->type == json_type::object);
  CHECK(whole.find("c") == nullptr);
}

TEST_CASE("JSON integers stay integers") {
  CHECK(parse("9007199254740993").type == json_type::integer);
  CHECK(parse("9007199254740993").integer == 9007199254740993);
  CHECK(parse("-9223372036854775808").integer == std::numeric_limits<std::int64_t>::min());
  CHECK(parse("1.0").type == json_type::real);
  CHECK(parse("-25E-1").real == -2.5);
  CHECK(parse("1e+2").real == 100);
  CHECK(parse("9223372036854775808").type == json_type::real);
  CHECK(parse("1000000000000000019884624838656").real == 1e30);
  check_refused("1e999", "column 1", "double");
}

TEST_CASE("JSON escapes become UTF-8") {
  CHECK(parse(R"("\"\\\/\b\f\n\r\t")").string == "\"\\/\b\f\n\r\t");
  CHECK(parse(R"("\u0041\u00e9\u20AC")").string == "A\xC3\xA9\xE2\x82\xAC");
  CHECK(parse(R"("\ud83d\ude00")").string == "\xF0\x9F\x98\x80");
  CHECK(parse(R"("\u0000")").string == std::string(1, '\0'));
  for (const char* half : {R"("\ud83d")", R"("\ude00\ude00")", R"("\ud83d\u0041")"}) {
    check_refused(half, "column 2", "surrogate");
  }
}

TEST_CASE("bad JSON is refused with its place and cause") {
  check_refused("", "line 1, column 1", "the file ends");
  check_refused("{\r\n  \"a\": 1,\r\n}", "line 3, column 1", "expected a key");
  check_refused("[\"\xC3\xA9\" 2]", "column 6", "',' or ']'");
  check_refused("[1,]", "column 4", "found ']'. Remove the comma");
  check_refused("{\"a\" 1}", "column 6", "':'");
  check_refused("{\"a\":1,\"a\":2}", "column 8", "\"a\" is given twice");
  check_refused("01", "column 2", "the end of the file");
  check_refused("1.", "column 3", "a digit");
  check_refused("NaN", "column 1", "found 'N'. JSON has no NaN");
  check_refused("[-Infinity]", "column 3", "no NaN or Infinity");
  check_refused("{} // why", "column 4", "no comments");
  check_refused("version https://git-lfs.github.com", "column 1", "git lfs pull");
  check_refused("\"a\nb\"", "line 1, column 3", "byte 10");
  check_refused(R"("\x")", "column 3", "backslash");
  check_refused(R"("\u12g4")", "column 6", "hexadecimal");
  check_refused("[\r1,\r\r  x]", "line 4, column 3", "found 'x'");
  for (const char* bytes : {"\"\xC0\x80\"", "\"\xED\xA0\x80\"", "\"\xE2\x82\"", "\"\x80\""}) {
    check_refused(bytes, "column 2", "not UTF-8");
  }
}

TEST_CASE("JSON that is cut anywhere is refused") {
  const std::string_view whole = R"({"a": [1.5e3, true, "\ud83d\ude00"], "b": {"c": null}})";
  for (std::size_t length = 0; length < whole.size(); ++length) {
    check_refused(whole.substr(0, length), "line 1", "");
  }
}

TEST_CASE("JSON has limits") {
  CHECK(parse(std::string(64, '[') + std::string(64, ']')).type == json_type::array);
  check_refused(std::string(1000, '['), "column 65", "more than 64 deep");

  const test::scratch_folder folder;
  const std::string path = folder.put("list.json", "[1, 2, 3]");
  using berth::detail::read_json;
  CHECK(read_json(path, {.bytes = 9, .values = 4}).items.size() == 3);
  test::check_error(berth::errc::bad_file, {"list.json", "limit of 8 bytes"},
                    [&] { read_json(path, {.bytes = 8}); });
  test::check_error(berth::errc::bad_file, {"list.json", "more than 3 values"},
                    [&] { read_json(path, {.values = 3}); });
  test::check_error(berth::errc::io_failed, {"absent.json"},
                    [&] { read_json(folder.path("absent.json")); });
}

TEST_CASE("a long text, which is checked before it is kept, is read as a short one is") {
  const std::string padding(100'000, ' ');
  const json whole = parse(R"({"a": [1, {"b": 2}])" + padding + "}");
  CHECK(json_text(whole) == json_text(parse(R"({"a": [1, {"b": 2}]})")));
  check_refused(R"({"a": 1, "a": 2})" + padding, "column 10", "given twice");
}

TEST_CASE("written JSON reads back the same") {
  std::string all_ascii;
  for (int code = 0; code < 128; ++code) {
    all_ascii += static_cast<char>(code);
  }
  CHECK(parse(json_text(json::of_string(all_ascii))).string == all_ascii);
  CHECK(parse(json_text(json::of_string("a\xFF!"))).string == "a\xEF\xBF\xBD!");
  for (const double number : {0.1, -3.0, 1e19, 1e300, 2.5e-9}) {
    const json back = parse(json_text(json::of_real(number)));
    CHECK(back.type == json_type::real);
    CHECK(back.real == number);
  }
  CHECK(json_text(json::of_real(std::numeric_limits<double>::infinity())) == "null\n");
  CHECK(json_text(parse(R"({"a":[1,"2"],"b":[]})")) ==
        "{\n  \"a\": [\n    1,\n    \"2\"\n  ],\n  \"b\": []\n}\n");
}

// Reading JSON from files that nobody vouches for.
#pragma once

#include <berth/core/error.hpp>
#include <berth/core/parse_real.hpp>
#include <berth/io/json_value.hpp>
#include <berth/io/reader.hpp>
#include <berth/io/text_file.hpp>

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace berth::detail {

struct json_limits {
  std::size_t bytes = std::size_t{64} << 20;
  std::size_t values = 4'000'000;  ///< Each takes far more room in memory than in the file.
  int depth = 64;
};

class json_parser {
public:
  json_parser(std::string_view source, std::string_view path, json_limits limits)
      : source_(source), path_(path), limits_(limits) {}

  json parse() {
    // A tree takes a hundred times the room of its text, so a long text is first checked without.
    constexpr std::size_t long_text = 64 << 10;
    if (source_.size() > long_text) parse_all(false);
    return parse_all(true);
  }

private:
  json parse_all(bool keeps_values) {
    keeps_values_ = keeps_values;
    at_ = 0;
    values_ = 0;
    json whole = parse_value(0);
    skip_spaces();
    if (at_ < source_.size()) expected("the end of the file");
    return whole;
  }

  [[noreturn]] void refuse(text_pieces cause) const {
    std::size_t line = 1;
    std::size_t column = 1;
    char last = 0;
    for (const char c : source_.substr(0, at_)) {
      if ((c & 0xC0) != 0x80) ++column;
      if (c == '\r' || c == '\n') column = 1;
      if (c == '\r' || (c == '\n' && last != '\r')) ++line;
      last = c;
    }
    fail(errc::bad_file, {"'", path_, "', line ", line, ", column ", column, ": ", text(cause)});
  }

  [[noreturn]] void expected(const char* what) const {
    if (at_ == source_.size()) refuse({"expected ", what, ", but the file ends"});
    const auto found = static_cast<unsigned char>(source_[at_]);
    if (found < ' ' || found > '~') refuse({"expected ", what, ", but found byte ", int{found}});
    refuse({"expected ", what, ", but found '", source_.substr(at_, 1), "'", hint()});
  }

  /// For what is often taken for JSON, and is none.
  [[nodiscard]] const char* hint() const {
    const std::string_view rest = source_.substr(at_);
    if (rest.starts_with("NaN") || rest.starts_with("Infinity")) {
      return ". JSON has no NaN or Infinity: write null or a number";
    }
    if (rest.starts_with("//") || rest.starts_with("/*")) return ". JSON has no comments";
    if (rest.starts_with("version https://git-lfs")) return ". Fetch the file with: git lfs pull";
    const bool follows_comma = trimmed(source_.substr(0, at_)).ends_with(',');
    return follows_comma && next_is_in("]}") ? ". Remove the comma before it" : "";
  }

  bool take(std::string_view word) {
    if (!source_.substr(at_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  bool next_is_in(std::string_view characters) const {
    return at_ < source_.size() && characters.find(source_[at_]) != std::string_view::npos;
  }

  void skip_spaces() {
    while (next_is_in(" \t\r\n")) {
      ++at_;
    }
  }

  bool take_after_spaces(std::string_view word) {
    skip_spaces();
    return take(word);
  }

  json parse_value(int depth) {
    skip_spaces();
    if (++values_ > limits_.values) {
      refuse({"there are more than ", limits_.values, " values. Split it into several files"});
    }
    if (next_is_in("[{") && depth >= limits_.depth) {
      refuse({"values are nested more than ", limits_.depth, " deep"});
    }
    if (take("[")) return parse_array(depth + 1);
    if (take("{")) return parse_object(depth + 1);
    if (take("\"")) return json::of_string(parse_string());
    if (take("true")) return json::of_boolean(true);
    if (take("false")) return json::of_boolean(false);
    if (take("null")) return {};
    if (!next_is_in("-0123456789")) expected("a JSON value");
    return parse_number();
  }

  json parse_array(int depth) {
    json array{json_type::array};
    if (take_after_spaces("]")) return array;
    do {
      json item = parse_value(depth);
      if (keeps_values_) array.items.push_back(std::move(item));
    } while (take_after_spaces(","));
    if (!take("]")) expected("',' or ']'");
    return array;
  }

  json parse_object(int depth) {
    json object{json_type::object};
    if (take_after_spaces("}")) return object;
    std::set<std::string> seen;
    do {
      if (!take_after_spaces("\"")) expected("a key in double quotes");
      const std::size_t start = at_ - 1;
      std::string key = parse_string();
      if (keeps_values_ && !seen.insert(key).second) {
        at_ = start;
        refuse({"the key ", excerpt(key, 80), " is given twice"});
      }
      if (!take_after_spaces(":")) expected("':'");
      json member = parse_value(depth);
      if (keeps_values_) object.add(std::move(key), std::move(member));
    } while (take_after_spaces(","));
    if (!take("}")) expected("',' or '}'");
    return object;
  }

  void take_digits() {
    if (!next_is_in("0123456789")) expected("a digit");
    while (next_is_in("0123456789")) {
      ++at_;
    }
  }

  json parse_number() {
    const std::size_t start = at_;
    take("-");
    if (!take("0")) take_digits();
    const bool is_integer = !next_is_in(".eE");
    if (take(".")) take_digits();
    if (take("e") || take("E")) {
      if (next_is_in("+-")) ++at_;
      take_digits();
    }
    const char* const first = source_.data() + start;
    const char* const last = source_.data() + at_;
    std::int64_t integer = 0;
    if (is_integer && std::from_chars(first, last, integer).ec == std::errc{}) {
      return json::of_integer(integer);
    }
    // Python writes 1e30 with all its digits, as transformers does for "no limit".
    if (const auto real = parse_real({first, last})) return json::of_real(*real);
    at_ = start;
    refuse({"the number does not fit a double"});
  }

  /// From after the opening quote.
  std::string parse_string() {
    std::string words;
    while (!take("\"")) {
      if (at_ == source_.size() || static_cast<unsigned char>(source_[at_]) < ' ') {
        expected("a closing '\"'");
      }
      if (take("\\")) {
        parse_escape(words);
        continue;
      }
      const std::size_t length = utf8_length(source_.substr(at_));
      if (length == 0) refuse({"the text is not UTF-8"});
      words += source_.substr(at_, length);
      at_ += length;
    }
    return words;
  }

  void parse_escape(std::string& words) {
    if (next_is_in(json_escape_letters)) {
      words += json_escape_meanings[json_escape_letters.find(source_[at_++])];
      return;
    }
    const std::size_t start = at_ - 1;
    if (!take("u")) expected("one of \"\\/bfnrtu after a backslash");
    std::uint32_t code = parse_code_unit();
    if (code >= 0xD800 && code <= 0xDFFF) {
      const std::uint32_t low = code < 0xDC00 && take("\\u") ? parse_code_unit() : 0;
      if (low < 0xDC00 || low > 0xDFFF) {
        at_ = start;
        refuse({"this is half of a surrogate pair"});
      }
      code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
    }
    append_utf8(words, code);
  }

  std::uint32_t parse_code_unit() {
    const char* const first = source_.data() + at_;
    for (int digit = 0; digit < 4; ++digit, ++at_) {
      if (!next_is_in("0123456789abcdefABCDEF")) expected("a hexadecimal digit");
    }
    std::uint32_t unit = 0;
    std::from_chars(first, first + 4, unit, 16);
    return unit;
  }

  static void append_utf8(std::string& words, std::uint32_t code) {
    const int followers = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    constexpr std::uint32_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    words += static_cast<char>(leads[followers] | code >> (6 * followers));
    for (int left = followers - 1; left >= 0; --left) {
      words += static_cast<char>(0x80 | (code >> (6 * left) & 0x3F));
    }
  }

  std::string_view source_;
  std::string_view path_;
  json_limits limits_;
  std::size_t at_ = 0;
  std::size_t values_ = 0;
  bool keeps_values_ = true;
};

/// Throws `errc::bad_file` with `path`, the line, the column and the cause. Whoever has read
/// `source` has held it against `limits.bytes`.
inline json parse_json(std::string_view source, std::string_view path, json_limits limits = {}) {
  return json_parser{source, path, limits}.parse();
}

inline json read_json(const std::string& path, json_limits limits = {}) {
  return read_file(path, [&](file_reader& reader) {
    return parse_json(whole_text(reader, limits.bytes), path, limits);
  });
}

}  // namespace berth::detail

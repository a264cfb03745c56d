// A JSON value, and its text.
#pragma once

#include <berth/core/parse_real.hpp>
#include <berth/core/text.hpp>

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::detail {

enum class json_type { null, boolean, integer, real, string, array, object };

struct json {
  json_type type = json_type::null;
  std::int64_t integer = 0;  ///< Also a boolean, as 0 or 1.
  double real = 0;           ///< Also an integer, rounded.
  std::string string{};
  std::vector<json> items{};        ///< Of an array, or the values of an object.
  std::vector<std::string> keys{};  ///< Of an object, in the order of `items`.

  static json of_boolean(bool truth) { return {json_type::boolean, truth ? 1 : 0}; }
  static json of_real(double number) { return {json_type::real, 0, number}; }
  static json of_string(std::string words) { return {json_type::string, 0, 0, std::move(words)}; }

  static json of_integer(std::int64_t number) {
    return {json_type::integer, number, static_cast<double>(number)};
  }

  void add(std::string key, json member) {
    keys.push_back(std::move(key));
    items.push_back(std::move(member));
  }

  /// Null if this is no object or has no such member.
  [[nodiscard]] const json* find(std::string_view key) const {
    for (std::size_t at = 0; at < keys.size(); ++at) {
      if (keys[at] == key) return &items[at];
    }
    return nullptr;
  }
};

inline constexpr std::string_view replacement_character = "\xEF\xBF\xBD";

/// The bytes of the first character of `words`, which is not empty, or 0 if they are not UTF-8.
inline std::size_t utf8_length(std::string_view words) {
  const auto lead = static_cast<unsigned char>(words[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (words.size() < length) return 0;
  std::uint32_t code = lead & (0x7FU >> length);
  for (std::size_t at = 1; at < length; ++at) {
    const auto next = static_cast<unsigned char>(words[at]);
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3FU);
  }
  const bool is_overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return is_overlong || is_surrogate || code > 0x10FFFF ? 0 : length;
}

inline bool is_utf8(std::string_view words) {
  while (!words.empty()) {
    const std::size_t length = utf8_length(words);
    if (length == 0) return false;
    words.remove_prefix(length);
  }
  return true;
}

/// What a backslash may stand before, and what each of those means.
inline constexpr std::string_view json_escape_letters = "\"\\bfnrt/";
inline constexpr std::string_view json_escape_meanings = "\"\\\b\f\n\r\t/";

/// With quotes. A byte that is not UTF-8 becomes U+FFFD, so that every reader takes the result.
inline void append_json_string(std::string& out, std::string_view words) {
  out += '"';
  while (!words.empty()) {
    const std::size_t length = utf8_length(words);
    const auto first = static_cast<unsigned char>(words[0]);
    const std::size_t escape = json_escape_meanings.find(words[0]);
    if (length == 0) {
      out += replacement_character;
    } else if (escape != std::string_view::npos && first != '/') {
      out += {'\\', json_escape_letters[escape]};
    } else if (first < 0x20) {
      out += first < 0x10 ? "\\u000" : "\\u001";
      out += "0123456789abcdef"[first % 16];
    } else {
      out += words.substr(0, length);
    }
    words.remove_prefix(length == 0 ? 1 : length);
  }
  out += '"';
}

/// JSON has no infinity and no NaN, so those become null.
inline void append_json_real(std::string& out, double number) {
  char digits[40];
  const std::string_view written{digits, std::to_chars(digits, digits + sizeof digits, number).ptr};
  out += is_finite_number(number) ? written : "null";
  if (written.find_first_not_of("-0123456789") == std::string_view::npos) out += ".0";
}

inline void append_json(std::string& out, const json& value, std::size_t depth = 0) {
  switch (value.type) {
    case json_type::null: return append(out, {"null"});
    case json_type::boolean: return append(out, {value.integer != 0 ? "true" : "false"});
    case json_type::integer: return append(out, {value.integer});
    case json_type::real: return append_json_real(out, value.real);
    case json_type::string: return append_json_string(out, value.string);
    case json_type::array:
    case json_type::object: break;
  }
  const bool is_object = value.type == json_type::object;
  out += is_object ? '{' : '[';
  for (std::size_t at = 0; at < value.items.size(); ++at) {
    out += at == 0 ? "\n" : ",\n";
    out.append(2 * depth + 2, ' ');
    if (is_object) {
      append_json_string(out, value.keys[at]);
      out += ": ";
    }
    append_json(out, value.items[at], depth + 1);
  }
  if (!value.items.empty()) out.append("\n").append(2 * depth, ' ');
  out += is_object ? '}' : ']';
}

/// Indented, and with a last newline.
inline std::string json_text(const json& value) {
  std::string out;
  append_json(out, value);
  return out + '\n';
}

}  // namespace berth::detail

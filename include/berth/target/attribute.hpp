// What a kind declares about its targets, and how their values are spelled.
#pragma once

#include <berth/core/error.hpp>

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace berth {

enum class attribute_type : std::uint8_t { flag, number, text, list };

struct attribute {
  std::string_view name;
  attribute_type type = attribute_type::text;

  /// Spelled as for `target::set`. With none, the attribute has no value until it is given one.
  const char* default_value = nullptr;
};

/// The tag of a code generator that has targets. It may also have `device_type`, `attributes` and
/// `is_external`.
template <class K>
concept Kind = requires { std::string_view{K::name}; };

/// Specialized for each code generator:
///   static artifact compile(const ir::module&, const target&);
/// One for programs may have these as well, or instead. docs/compiling.md describes them.
///   static void lower_function(graph::function&);
///   static void lower_module(graph::module&);
template <class K>
struct kind_traits;

namespace detail {

struct kind_description {
  std::string_view name;
  std::string_view device_type;
  std::span<const attribute> attributes;
  bool is_external;
};

/// Not empty, and only of lower-case letters, digits, '_' and, after the first, '-' and '.'.
constexpr bool is_plain_name(std::string_view name) {
  return !name.empty() && name.front() != '-' && name.front() != '.' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-.") == std::string::npos;
}

constexpr bool has_usable_names(const kind_description& kind) {
  for (const attribute& declared : kind.attributes) {
    if (!is_plain_name(declared.name)) return false;
    if (declared.name == "device_type" || declared.name == "host") return false;
    for (const attribute* other = kind.attributes.data(); other != &declared; ++other) {
      if (other->name == declared.name) return false;
    }
  }
  return is_plain_name(kind.name) && is_plain_name(kind.device_type);
}

template <class K>
concept is_external_kind = K::is_external;

template <class K>
concept has_module_pass = requires { &kind_traits<K>::lower_module; };

template <Kind K>
consteval kind_description describe_kind() {
  kind_description kind{K::name, K::name, {}, is_external_kind<K> || has_module_pass<K>};
  if constexpr (requires { K::device_type; }) kind.device_type = K::device_type;
  if constexpr (requires { K::attributes; }) kind.attributes = K::attributes;
  return kind;
}

template <Kind K>
struct declared_kind {
  static constexpr kind_description description = describe_kind<K>();
  static_assert(has_usable_names(description),
                "berth: the names of a kind, its device type and its attributes are made of "
                "lower-case letters, digits and '_'. No attribute is declared twice, or is called "
                "device_type or host.");
};

/// Removes and returns all before the first separator that is outside quotes, and leaves that.
/// Nothing escapes within quotes: an apostrophe stands between double ones.
BERTH_DETAIL_COLD inline std::string_view take_word(std::string_view& rest,
                                                    std::string_view separators) {
  std::size_t end = 0;
  for (; end < rest.size() && separators.find(rest[end]) == std::string::npos; ++end) {
    if (rest[end] != '\'' && rest[end] != '"') continue;
    const std::size_t opening = end;
    end = rest.find(rest[opening], opening + 1);
    if (end != std::string::npos) continue;
    fail(errc::invalid_argument,
         {"the quote that begins ", rest.substr(opening), " is left open. Close it"});
  }
  const std::string_view word = rest.substr(0, end);
  rest.remove_prefix(end);
  return word;
}

/// Its quotes are closed.
BERTH_DETAIL_COLD inline std::string unquoted(std::string_view word) {
  std::string out;
  char open = 0;
  for (const char c : word) {
    const bool is_quote = open != 0 ? c == open : c == '\'' || c == '"';
    if (is_quote) open = open != 0 ? '\0' : c;
    if (!is_quote) out += c;
  }
  return out;
}

inline constexpr std::string_view spaces = " \t\n\v\f\r";

/// One word that `unquoted` turns back into `value`.
BERTH_DETAIL_COLD inline std::string quoted_word(std::string_view value) {
  const bool is_plain = !value.empty() && value.find_first_of(spaces) == std::string::npos &&
                        value.find_first_of("'\",") == std::string::npos;
  if (is_plain) return text({value});
  if (value.find('\'') == std::string::npos) return text({"'", value, "'"});
  std::string out = "\"";
  for (const char c : value) {
    append(out, {c == '"' ? "\"'\"'\"" : std::string_view{&c, 1}});
  }
  return text({out, "\""});
}

/// Calls `visit` with each item of a list such as "a,'b c'".
template <class Visit>
void for_each_item(std::string_view items, const Visit& visit) {
  while (!items.empty()) {
    const std::string_view item = trimmed(take_word(items, ","));
    if (!items.empty()) items.remove_prefix(1);
    if (!item.empty()) visit(unquoted(item));
  }
}

/// Whether all of `digits` is a number that fits.
inline bool read_number(std::string_view digits, std::int64_t& number) {
  const char* const end = digits.data() + digits.size();
  const auto [stop, problem] = std::from_chars(digits.data(), end, number);
  return problem == std::errc{} && stop == end;
}

/// The one spelling of a value, so that equal values are equal text. Throws if it has another type.
BERTH_DETAIL_COLD inline std::string canonical_value(attribute_type type, std::string_view value) {
  std::string out;
  if (type == attribute_type::text) {
    append(out, {value});
  } else if (type == attribute_type::list) {
    for_each_item(
        value, [&out](const std::string& item) { append_listed(out, {quoted_word(item)}, ","); });
  } else if (type == attribute_type::flag) {
    out = lowered(value);
    if (out == "1" || out == "0") out = out == "1" ? "true" : "false";
    if (out != "true" && out != "false")
      fail(errc::invalid_argument, {"it is true or false, not '", value, "'"});
  } else if (std::int64_t number = 0; read_number(value, number)) {
    append(out, {number});
  } else {
    fail(errc::invalid_argument, {"it is a whole number of 64 bits, not '", value, "'"});
  }
  return out;
}

}  // namespace detail
}  // namespace berth

// Arrays as text, in iree-run-module's spelling: 2x2xf32=[1 2][3 4].
#pragma once

#include <berth/io/array.hpp>
#include <berth/io/reader.hpp>
#include <berth/testing/array_comparison.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <vector>

namespace run_module {

using berth::scalar_type;
using berth::detail::excerpt;

/// Of an array whose shape is spelled out. A few characters can ask for all of that memory.
inline constexpr std::uint64_t most_spelled_bytes = std::uint64_t{1} << 30;
inline constexpr std::size_t most_spelled_axes = 32;

struct type_name {
  std::string_view name;
  scalar_type type;
  scalar_type or_else = type;  ///< A name with no sign also fits a parameter of this type.
};

/// A type is printed by its first name.
inline constexpr type_name type_names[] = {
    {"f32", scalar_type::float32},
    {"f64", scalar_type::float64},
    {"f16", scalar_type::half},
    {"bf16", scalar_type::bfloat16},
    {"i1", scalar_type::boolean},
    {"i8", scalar_type::int8, scalar_type::uint8},
    {"i16", scalar_type::int16, scalar_type::uint16},
    {"i32", scalar_type::int32, scalar_type::uint32},
    {"i64", scalar_type::int64, scalar_type::uint64},
    {"ui8", scalar_type::uint8},
    {"ui16", scalar_type::uint16},
    {"ui32", scalar_type::uint32},
    {"ui64", scalar_type::uint64},
    {"si8", scalar_type::int8},
    {"si16", scalar_type::int16},
    {"si32", scalar_type::int32},
    {"si64", scalar_type::int64},
};

inline std::string_view spelled(scalar_type type) {
  return std::ranges::find(type_names, type, &type_name::type)->name;
}

[[noreturn]] inline void refuse(berth::detail::text_pieces reason) {
  berth::detail::fail(berth::errc::invalid_argument, reason);
}

struct array_type {
  scalar_type element;
  std::vector<std::int64_t> shape;
};

/// Such as "2x3xf32", or "f32" for rank 0. `wanted` settles the sign of a name that has none.
inline array_type parse_type(std::string_view words, std::optional<scalar_type> wanted) {
  std::vector<std::int64_t> shape;
  while (words.find('x') != std::string_view::npos) {
    const std::string_view digits = berth::detail::take_until(words, 'x');
    const std::optional<std::int64_t> size = berth::detail::parse_count(digits);
    if (!size) refuse({excerpt(digits), " is no size. Write a shape and a type, as in 2x3xf32"});
    if (shape.size() == most_spelled_axes)
      refuse({"it has more than ", most_spelled_axes, " axes"});
    shape.push_back(*size);
  }
  const type_name* const found = std::ranges::find(type_names, words, &type_name::name);
  if (found == std::end(type_names)) {
    std::string names;
    for (const type_name& each : type_names) {
      berth::detail::append_listed(names, {each.name});
    }
    refuse({excerpt(words), " is no element type. Write as in 2x3xf32=1 or @FILE.npy, with one of ",
            names});
  }
  const scalar_type element = wanted == found->or_else ? found->or_else : found->type;
  if (berth::detail::byte_count(element, shape).value_or(~std::uint64_t{0}) > most_spelled_bytes)
    refuse({"it has more than ", most_spelled_bytes, " bytes. Give it as @FILE.npy"});
  return {element, shape};
}

/// In decimal, or in hexadecimal after 0x. Nothing if it is no number, or out of the type's range.
template <class T>
std::optional<T> parse_number(std::string_view word) {
  const bool is_negative = word.starts_with('-');
  if (is_negative || word.starts_with('+')) word.remove_prefix(1);
  const bool is_hex = word.starts_with("0x") || word.starts_with("0X");
  if (is_hex) word.remove_prefix(2);
  if (word.starts_with('-')) return std::nullopt;
  const std::string digits = berth::detail::text({is_negative ? "-" : "", word});
  const char* const end = digits.data() + digits.size();
  T number{};
  std::from_chars_result parsed{};
  if constexpr (std::is_integral_v<T>) {
    parsed = std::from_chars(digits.data(), end, number, is_hex ? 16 : 10);
  } else {
    const auto format = is_hex ? std::chars_format::hex : std::chars_format::general;
    parsed = std::from_chars(digits.data(), end, number, format);
  }
  if (parsed.ec != std::errc{} || parsed.ptr != end) return std::nullopt;
  return number;
}

template <berth::Scalar T>
std::optional<T> parse_element(std::string_view word) {
  if constexpr (std::is_same_v<T, bool>) {
    if (word == "true" || word == "false") return word == "true";
    const std::optional<unsigned> number = parse_number<unsigned>(word);
    return number && *number <= 1 ? std::optional{*number == 1} : std::nullopt;
  } else if constexpr (berth::detail::storage_only<T>) {
    const std::optional<float> number = parse_number<float>(word);
    if (!number) return std::nullopt;
    const T narrow = berth::cast<T>(*number);
    if (std::isinf(berth::cast<float>(narrow)) != std::isinf(*number)) return std::nullopt;
    return narrow;
  } else {
    return parse_number<T>(word);
  }
}

/// Commas, white space and brackets all only part the elements, but brackets must pair up.
inline std::vector<std::string_view> split_elements(std::string_view words) {
  constexpr std::string_view separators = ", \t\r\n[]";
  std::int64_t depth = 0;
  for (const char c : words) {
    depth += c == '[' ? 1 : c == ']' ? -1 : 0;
    if (depth < 0) break;
  }
  if (depth != 0) refuse({"its brackets do not pair up"});
  std::vector<std::string_view> elements;
  for (std::size_t at = words.find_first_not_of(separators); at != std::string_view::npos;) {
    const std::size_t end = words.find_first_of(separators, at);
    elements.push_back(words.substr(at, end - at));
    at = words.find_first_not_of(separators, end);
  }
  return elements;
}

/// No element gives zeros, and one stands for all.
inline berth::io::array parse_elements(const array_type& type, std::string_view words) {
  const std::vector<std::string_view> elements = split_elements(words);
  const std::uint64_t count =
      berth::detail::checked_byte_count(type.element, type.shape) / size_of(type.element);
  if (elements.size() > 1 && elements.size() != count) {
    refuse({"its shape has ", count, count == 1 ? " element" : " elements", ", but ",
            elements.size(), " are given. Give all of them, or one for all"});
  }
  berth::io::array values{type.element, type.shape};
  berth::detail::visit_type(type.element, [&]<class T>(T) {
    const std::span<T> all = values.values<T>();
    for (std::size_t at = 0; at < elements.size(); ++at) {
      const std::optional<T> element = parse_element<T>(elements[at]);
      if (!element) {
        refuse({"element ", at + 1, ", ", excerpt(elements[at]), ", is no number that ",
                spelled(type.element), " can hold"});
      }
      std::ranges::fill(elements.size() == 1 ? all : all.subspan(at, 1), *element);
    }
  });
  return values;
}

/// Elements after the first `most` are left out.
inline std::string array_text(const berth::io::array& values, std::int64_t most) {
  std::string out;
  for (const std::int64_t size : values.shape()) {
    berth::detail::append(out, {size, "x"});
  }
  berth::detail::append(out, {spelled(values.type()), "="});

  // How many elements each pair of brackets holds. The outermost axis has no pair.
  std::vector<std::int64_t> groups;
  for (std::size_t axis = values.shape().size(); axis > 1 && values.size() != 0; --axis) {
    groups.push_back(values.shape()[axis - 1] * (groups.empty() ? 1 : groups.back()));
  }
  const auto edges_at = [&](std::int64_t index) {
    const auto ends_here = [index](std::int64_t size) { return index % size == 0; };
    return static_cast<std::size_t>(std::ranges::count_if(groups, ends_here));
  };
  const std::int64_t shown = std::min(values.size(), most);
  for (std::int64_t at = 0; at < shown; ++at) {
    if (at > 0 && edges_at(at) == 0) out += ' ';
    out.append(edges_at(at), '[');
    out += berth::detail::element_text(values, at);
    out.append(edges_at(at + 1), ']');
  }
  if (shown < values.size()) out.append("...").append(groups.size() - edges_at(shown), ']');
  return out;
}

}  // namespace run_module

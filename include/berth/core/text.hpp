// Building and reading text, with no locale and no streams.
#pragma once

#include <berth/core/compiler.hpp>

#include <charconv>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace berth::detail {

/// Some characters or an integer. A braced list of these costs far less to compile than a chain of
/// string additions. It refers to the characters, so it lives no longer than its expression.
class text_piece {
public:
  constexpr text_piece(const char* characters) : characters_(characters), word_(terminated) {}
  text_piece(std::string_view characters)
      : characters_(characters.data()), word_(characters.size()) {}
  text_piece(const std::string& characters)
      : characters_(characters.data()), word_(characters.size()) {}

  template <std::integral Integer>
    requires(!std::same_as<Integer, char> && !std::same_as<Integer, bool>)
  constexpr text_piece(Integer number)
      : word_(static_cast<std::uint64_t>(number)),
        form_(std::is_signed_v<Integer> ? form::signed_number : form::unsigned_number) {}

  void append_to(std::string& out) const {
    char digits[21];
    const char* first = characters_;
    std::size_t count =
        word_ == terminated && form_ == form::characters ? __builtin_strlen(first) : word_;
    if (form_ != form::characters) {
      const bool is_negative = form_ == form::signed_number && static_cast<std::int64_t>(word_) < 0;
      char* next = digits + sizeof digits;
      for (std::uint64_t rest = is_negative ? 0 - word_ : word_;
           rest != 0 || next == digits + sizeof digits; rest /= 10) {
        *--next = static_cast<char>('0' + rest % 10);
      }
      if (is_negative) *--next = '-';
      first = next;
      count = static_cast<std::size_t>(digits + sizeof digits - next);
    }
    out.append(first, count);
  }

private:
  enum class form { characters, signed_number, unsigned_number };

  static constexpr std::uint64_t terminated = ~std::uint64_t{0};

  const char* characters_ = nullptr;
  std::uint64_t word_;  ///< The number, or how many characters there are.
  form form_ = form::characters;
};

using text_pieces = std::initializer_list<text_piece>;

BERTH_DETAIL_COLD inline void append(std::string& out, text_pieces pieces) {
  for (const text_piece& piece : pieces) {
    piece.append_to(out);
  }
}

BERTH_DETAIL_COLD inline std::string text(text_pieces pieces) {
  std::string out;
  append(out, pieces);
  return out;
}

/// For a struct of strings. Each one's constructor would be expanded in place, and assigning is a
/// call.
template <class T>
BERTH_DETAIL_COLD T copy_of(const T& original) {
  T copy;
  copy = original;
  return copy;
}

/// Adds an entry to a list such as "a, b, c".
BERTH_DETAIL_COLD inline void append_listed(std::string& list, text_pieces entry,
                                            const char* separator = ", ") {
  if (!list.empty()) append(list, {separator});
  append(list, entry);
}

/// Enough digits to tell the number from every other one of its type.
template <std::floating_point Real>
std::string real_text(Real number) {
  constexpr bool is_single = sizeof(Real) == sizeof(float);
  using word = std::conditional_t<is_single, std::uint32_t, std::uint64_t>;
  const auto bits = __builtin_bit_cast(word, number);
  const word size = bits << 1 >> 1;
  // In a program that is linked with -ffast-math, the processor takes a subnormal for zero.
  const bool is_subnormal = size != 0 && size >> (is_single ? 23 : 52) == 0;
  const long double unit = (size == bits ? 1 : -1) * (is_single ? 0x1p-149L : 0x1p-1074L);
  char digits[40];
  const auto write = [&](auto exact) {
    return std::to_chars(digits, digits + sizeof digits, exact, std::chars_format::general,
                         is_single ? 9 : 17);
  };
  const auto written = is_subnormal ? write(static_cast<long double>(size) * unit) : write(number);
  return {digits, written.ptr};
}

BERTH_DETAIL_COLD inline std::string_view trimmed(std::string_view words) {
  const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!words.empty() && is_space(words.front())) {
    words.remove_prefix(1);
  }
  while (!words.empty() && is_space(words.back())) {
    words.remove_suffix(1);
  }
  return words;
}

BERTH_DETAIL_COLD inline std::string lowered(std::string_view words) {
  std::string out = text({words});
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return out;
}

/// Removes and returns what stands before the first separator, or everything if there is none.
BERTH_DETAIL_COLD inline std::string_view take_until(std::string_view& rest, char separator) {
  const std::size_t found = rest.find(separator);
  const bool is_last = found == std::string_view::npos;
  const std::string_view taken{rest.data(), is_last ? rest.size() : found};
  rest.remove_prefix(is_last ? rest.size() : found + 1);
  return taken;
}

/// Decimal digits and nothing else, below 10^18.
BERTH_DETAIL_COLD inline std::optional<std::int64_t> parse_count(std::string_view digits) {
  if (digits.empty() || digits.size() > 18) return std::nullopt;
  std::int64_t count = 0;
  for (const char c : digits) {
    if (c < '0' || c > '9') return std::nullopt;
    count = count * 10 + (c - '0');
  }
  return count;
}

}  // namespace berth::detail

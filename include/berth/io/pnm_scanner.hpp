// The text in Netpbm's files: numbers and words, between white space and comments.
#pragma once

#include <berth/io/reader.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace berth::detail {

/// Counts lines, for its errors.
class pnm_scanner {
public:
  static constexpr std::int64_t no_number = -1;

  explicit pnm_scanner(file_reader& reader) : reader_(reader) {}

  [[nodiscard]] std::int64_t line() const { return line_; }

  /// Whether a line so far has ended in CRLF.
  [[nodiscard]] bool has_crlf() const { return has_crlf_; }

  /// Stops before the end of the line, which netpbm takes as the white space in a comment's place.
  void skip_comment() {
    if (reader_.peek() != '#') return;
    while (!ends_line(reader_.peek())) {
      reader_.skip(1);
    }
  }

  void skip_separators() {
    for (skip_comment(); is_white_space(reader_.peek()); skip_comment()) {
      take(reader_.peek());
    }
  }

  /// Gives `no_number`, and stops at the offending byte, for anything but up to 18 digits.
  std::int64_t next_number() {
    constexpr std::int64_t too_long = 100'000'000'000'000'000;
    skip_separators();
    int c = reader_.peek();
    if (!is_digit(c)) return no_number;
    std::int64_t number = 0;
    for (; is_digit(c) && number < too_long; c = reader_.peek()) {
      number = number * 10 + (c - '0');
      reader_.skip(1);
    }
    return is_white_space(c) || c == '#' || c == file_reader::end_of_file ? number : no_number;
  }

  std::int64_t number(const char* what) {
    const std::int64_t found = next_number();
    if (found == no_number) refuse_number(what);
    return found;
  }

  /// One digit, since a bitmap needs nothing between its samples. Otherwise as `next_number`.
  std::int64_t next_bit() {
    skip_separators();
    const int c = reader_.peek();
    if (c != '0' && c != '1') return no_number;
    reader_.skip(1);
    return c - '0';
  }

  /// Takes the next word only if it is this one.
  bool accept(std::string_view word) {
    skip_separators();
    const std::string_view ahead = reader_.peek(word.size() + 1);
    if (!ahead.starts_with(word) || !is_white_space(ahead.back())) return false;
    reader_.skip(word.size());
    return true;
  }

  /// The rest of the line, or its first `most` bytes, without spaces at either end.
  std::string rest_of_line(std::size_t most) {
    std::string words;
    for (int c = reader_.peek(); !ends_line(c); c = reader_.peek()) {
      if (words.size() < most) words.push_back(static_cast<char>(c));
      reader_.skip(1);
    }
    return std::string{trimmed(words)};
  }

  [[noreturn]] BERTH_DETAIL_COLD void refuse(std::string_view expected, const char* remedy) {
    const std::string_view ahead = reader_.peek(32);
    if (ahead.empty()) reader_.refuse_as_cut(reader_.position(), {"before ", expected});
    reader_.refuse({"is damaged: on line ", line_, ", expected ", expected, " but found ",
                    excerpt(ahead.substr(0, ahead.find_first_of(" \t\r\n"))), ". ", remedy});
  }

  [[noreturn]] void refuse_number(std::string_view expected) {
    refuse(expected, "Write whole numbers of 1 to 18 digits, with white space between them");
  }

private:
  static bool ends_line(int c) { return c == '\n' || c == '\r' || c == file_reader::end_of_file; }

  /// Takes a byte that `peek` has shown.
  void take(int c) {
    reader_.skip(1);
    const bool is_crlf = c == '\r' && reader_.peek() == '\n';
    has_crlf_ = has_crlf_ || is_crlf;
    if (c == '\n' || (c == '\r' && !is_crlf)) ++line_;
  }

  file_reader& reader_;
  std::int64_t line_ = 1;
  bool has_crlf_ = false;
};

}  // namespace berth::detail

// Text as editors save it: with or without a byte order mark, and with any line ends.
#pragma once

#include <berth/core/text.hpp>
#include <berth/io/reader.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace berth::detail {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// Whether it begins as UTF-16 or UTF-32 does: with their mark, or with ASCII between zero bytes.
constexpr bool is_wide_text(std::string_view start) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) return true;
  if (start.starts_with(std::string_view{"\0\0\xfe\xff", 4})) return true;
  if (start.size() < 4) return false;
  const auto is_letter = [start](std::size_t at) { return start[at] >= '\t' && start[at] <= '~'; };
  return (is_letter(0) && start[1] == 0 && is_letter(2) && start[3] == 0) ||
         (start[0] == 0 && is_letter(1) && start[2] == 0 && is_letter(3));
}

inline std::string limit_text(std::size_t bytes) {
  constexpr std::size_t mebibyte = 1 << 20;
  const bool is_round = bytes != 0 && bytes % mebibyte == 0;
  return is_round ? text({bytes / mebibyte, " MiB"}) : text({bytes, " bytes"});
}

/// All of a file that has not been read from, without its byte order mark. The view lasts until
/// the reader is used again. `remedy` is for a file of more than `most_bytes`.
inline std::string_view whole_text(file_reader& reader, std::size_t most_bytes,
                                   const char* remedy = "Check that it is the right file") {
  if (is_wide_text(reader.peek(4))) reader.refuse({"is UTF-16 or UTF-32 text. Save it as UTF-8"});
  // Its length shows most files to be too long with no reading, but those of /proc claim to be
  // empty.
  const std::size_t past = most_bytes == std::string_view::npos ? most_bytes : most_bytes + 1;
  if (reader.available(past) > most_bytes || reader.peek(past).size() > most_bytes) {
    reader.refuse({"is over the limit of ", limit_text(most_bytes), ". ", remedy});
  }
  std::string_view all = reader.peek(most_bytes);
  if (all.starts_with(byte_order_mark)) all.remove_prefix(byte_order_mark.size());
  return all;
}

/// Removes the first line with its LF, CRLF or CR, and gives it without.
inline std::string_view take_line(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
  rest.remove_prefix(line.size());
  if (!rest.empty()) rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
  return line;
}

}  // namespace berth::detail

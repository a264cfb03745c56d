// Netpbm's grey and colour images: PGM and PPM, as text and binary.
#pragma once

#include <berth/core/text.hpp>
#include <berth/io/image.hpp>
#include <berth/io/reader.hpp>
#include <berth/io/samples.hpp>
#include <berth/os/file.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace berth::detail {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// The digit after the P if the file starts as a PGM or PPM, and else 0.
inline char pnm_form(std::string_view start) {
  const bool is_pnm = start.size() >= 2 && start[0] == 'P' && start.find_first_of("2356") == 1;
  return is_pnm ? start[1] : '\0';
}

inline bool starts_as_pnm(file_reader& reader) {
  std::string_view start = reader.peek(byte_order_mark.size() + 2);
  if (start.starts_with(byte_order_mark)) start.remove_prefix(byte_order_mark.size());
  return pnm_form(start) != 0;
}

class pnm_parser {
public:
  /// `reader` must be one that `starts_as_pnm`.
  explicit pnm_parser(file_reader& reader) : reader_(reader) {}

  /// The file's first image.
  io::image parse() {
    read_header();
    const auto samples = static_cast<std::uint64_t>(rows_ * cols_ * channels_);
    // Text takes at least a separator and a digit for each sample.
    const std::uint64_t bytes = samples * (is_text_ ? 2 : sample_bytes(maxval_));
    if (!is_text_) skip_to_binary_raster(bytes);
    reader_.require(bytes,
                    text({is_text_ ? "the shortest text of " : "an image of ", size_text()}));

    io::image picture{rows_, cols_, channels_, {maxval_, false}};
    if (is_text_) {
      read_raster(picture, [&](std::size_t pixel) { return text_sample(pixel); });
    } else {
      read_raster(picture, [&](std::size_t pixel) { return binary_sample(pixel); });
    }
    check_rest();
    return picture;
  }

private:
  static constexpr int end_of_file = file_reader::end_of_file;
  static constexpr std::int64_t no_number = -1;

  void read_header() {
    const bool has_mark = reader_.peek(byte_order_mark.size()) == byte_order_mark;
    if (has_mark) reader_.skip(byte_order_mark.size());
    const char form = pnm_form(reader_.peek(2));
    reader_.skip(2);
    is_text_ = form == '2' || form == '3';
    channels_ = form == '2' || form == '5' ? 1 : 3;
    if (has_mark && !is_text_) {
      reader_.refuse({"is a binary image that starts with a byte order mark, so a text editor has ",
                      "changed it. Use the original"});
    }

    cols_ = header_number("the width");
    rows_ = header_number("the height");
    const std::int64_t maxval = header_number("the maxval");
    check_image_size(reader_, rows_, cols_, channels_);
    if (maxval < 1 || maxval > largest_maxval) {
      reader_.refuse({"has maxval ", maxval, " on line ", line_, ", but PNM allows 1 to ",
                      largest_maxval, ". Correct it, or use .npy for deeper samples"});
    }
    maxval_ = static_cast<int>(maxval);
  }

  /// Takes a byte that `peek` has shown, and counts lines.
  void take(int c) {
    reader_.skip(1);
    const bool is_crlf = c == '\r' && reader_.peek() == '\n';
    has_crlf_ = has_crlf_ || is_crlf;
    if (c == '\n' || (c == '\r' && !is_crlf)) ++line_;
  }

  /// Stops before the end of the line, which netpbm takes as the white space in a comment's place.
  void skip_comment() {
    if (reader_.peek() != '#') return;
    for (int c = '#'; c != '\n' && c != '\r' && c != end_of_file; c = reader_.peek()) {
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
    return is_white_space(c) || c == '#' || c == end_of_file ? number : no_number;
  }

  std::int64_t header_number(const char* what) {
    const std::int64_t number = next_number();
    if (number == no_number) refuse_number(what);
    return number;
  }

  /// The length of the rest of the line, if that is blank, and else 0.
  std::size_t blank_line_length() {
    const std::string_view ahead = reader_.peek(80);
    const std::size_t end = ahead.find_first_not_of(" \t\r");
    return end != std::string_view::npos && ahead[end] == '\n' ? end + 1 : 0;
  }

  // One byte of white space ends the header. So by the format, the LF of a CRLF is the first
  // sample, which is seldom what the writer meant. Only the file's length can tell.
  void skip_to_binary_raster(std::uint64_t bytes) {
    skip_comment();
    const int delimiter = reader_.peek();
    if (delimiter == end_of_file) return;
    reader_.skip(1);
    const std::size_t padding = delimiter == '\n' ? 0 : blank_line_length();
    if (padding == 0) return;

    const std::uint64_t found = reader_.available(bytes + padding + 1);
    const bool continues_crlf = has_crlf_ && delimiter == '\r';
    if (found == bytes && !continues_crlf) return;
    if (found > bytes + padding) {
      reader_.refuse({"is ambiguous: its header ends in CRLF or blanks at byte ",
                      reader_.position() - 1, ", and more than the ", bytes,
                      " bytes of its pixels follow, as when line endings are converted. Write or ",
                      "copy it in binary mode, with one LF after the maxval"});
    }
    reader_.skip(padding);
  }

  std::int64_t text_sample(std::size_t pixel) {
    const std::int64_t level = next_number();
    if (level == no_number) refuse_number(text({"a sample for ", place_text(pixel)}));
    return level;
  }

  std::int64_t binary_sample(std::size_t pixel) {
    std::int64_t level = 0;
    for (std::size_t i = 0; i < sample_bytes(maxval_); ++i) {
      const int byte = reader_.peek();
      if (byte == end_of_file)
        reader_.refuse_as_cut(reader_.position(), {"at ", place_text(pixel)});
      reader_.skip(1);
      level = level * 256 + byte;
    }
    return level;
  }

  template <class NextSample>
  void read_raster(io::image& picture, NextSample next_sample) {
    const std::span<float> samples = picture.pixels();
    const std::size_t plane = picture.channel(0).size();
    for (std::size_t pixel = 0; pixel < plane; ++pixel) {
      for (std::size_t at = pixel; at < samples.size(); at += plane) {
        const std::int64_t level = next_sample(pixel);
        if (level > maxval_) refuse_level(level, pixel);
        samples[at] = static_cast<float>(level) / static_cast<float>(maxval_);
      }
    }
  }

  // Samples that are left over mean that the header is wrong, and the picture sheared or shifted.
  void check_rest() {
    const std::uint64_t end = reader_.position();
    if (is_text_) skip_separators();
    while (is_white_space(reader_.peek())) {
      reader_.skip(1);
    }
    const std::string_view rest = reader_.peek(2);
    if (rest.empty() || pnm_form(rest) != 0 || (is_text_ && !is_digit(rest[0]))) return;
    reader_.refuse({"has more samples than its header's ", size_text(), " with maxval ", maxval_,
                    ", which end at byte ", end, ". Correct the header, or remove what follows"});
  }

  [[nodiscard]] std::string size_text() const { return image_size_text(rows_, cols_, channels_); }

  [[nodiscard]] std::string place_text(std::size_t pixel) const {
    const auto cols = static_cast<std::size_t>(cols_);
    return text({"row ", pixel / cols, ", column ", pixel % cols});
  }

  [[noreturn]] BERTH_DETAIL_COLD void refuse_number(std::string_view what) {
    const std::string_view ahead = reader_.peek(32);
    if (ahead.empty()) reader_.refuse_as_cut(reader_.position(), {"before ", what});
    reader_.refuse({"is damaged: on line ", line_, ", expected ", what, " but found ",
                    excerpt(ahead.substr(0, ahead.find_first_of(" \t\r\n"))),
                    ". Write whole numbers of 1 to 18 digits, with white space between them"});
  }

  [[noreturn]] BERTH_DETAIL_COLD void refuse_level(std::int64_t level, std::size_t pixel) const {
    reader_.refuse({"is damaged: the sample at ", place_text(pixel), " is ", level,
                    ", above the maxval of ", maxval_, ". Correct one of them"});
  }

  file_reader& reader_;
  std::int64_t line_ = 1;
  bool has_crlf_ = false;
  bool is_text_ = false;
  std::int64_t rows_ = 0;
  std::int64_t cols_ = 0;
  int channels_ = 0;
  int maxval_ = 0;
};

/// Binary PGM if `channels` is 1, and binary PPM if it is 3.
inline void write_pnm(output_file& file, const io::image& picture, int channels) {
  const int maxval = picture.encoding().maxval;
  file.write(text({channels == 1 ? "P5\n" : "P6\n", picture.columns(), " ", picture.rows(), "\n",
                   maxval, "\n"}));
  const std::size_t plane = picture.channel(0).size();
  std::string bytes;
  for (std::size_t first = 0; first < plane; first += piece_pixels) {
    encode_pixels(picture, first, at_most(plane - first, piece_pixels), channels, maxval, bytes);
    file.write(bytes);
  }
}

}  // namespace berth::detail

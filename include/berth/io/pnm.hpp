// Netpbm's images: PBM, PGM, PPM and PAM are read, and PGM and PPM are written.
#pragma once

#include <berth/core/text.hpp>
#include <berth/io/image.hpp>
#include <berth/io/pnm_header.hpp>
#include <berth/io/pnm_scanner.hpp>
#include <berth/io/reader.hpp>
#include <berth/io/samples.hpp>
#include <berth/os/file.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace berth::detail {

class pnm_parser {
public:
  /// `reader` must be one that `starts_as_pnm`.
  explicit pnm_parser(file_reader& reader) : reader_(reader), words_(reader) {}

  /// The file's first image.
  io::image parse() {
    header_ = read_pnm_header(reader_, words_);
    const std::uint64_t bytes = header_.raster_bytes();
    if (!header_.is_text) skip_to_binary_raster(bytes);
    const char* const what = header_.is_text ? "the shortest text of " : "an image of ";
    reader_.require(bytes, text({what, header_.size_text()}));

    // Whatever is computed from a bitmap has shades, so it is not written with one bit again.
    const int maxval = header_.is_bitmap ? 255 : static_cast<int>(header_.maxval);
    io::image picture{
        header_.rows, header_.columns, static_cast<int>(header_.channels), {maxval, false}};
    if (header_.is_bitmap) {
      read_raster(picture, [&](std::size_t pixel) { return 1 - bitmap_sample(pixel); });
    } else if (header_.is_text) {
      read_raster(picture, [&](std::size_t pixel) { return text_sample(pixel); });
    } else {
      read_raster(picture, [&](std::size_t pixel) { return binary_sample(pixel); });
    }
    check_rest();
    return picture;
  }

private:
  static constexpr int end_of_file = file_reader::end_of_file;

  /// The length of the rest of the line, if that is blank, and else 0.
  std::size_t blank_line_length() {
    const std::string_view ahead = reader_.peek(80);
    const std::size_t end = ahead.find_first_not_of(" \t\r");
    return end != std::string_view::npos && ahead[end] == '\n' ? end + 1 : 0;
  }

  // One byte of white space ends the header. So by the format, the LF of a CRLF is the first
  // sample, which is seldom what the writer meant. Only the file's length can tell.
  void skip_to_binary_raster(std::uint64_t bytes) {
    words_.skip_comment();
    const int delimiter = reader_.peek();
    if (delimiter == end_of_file) return;
    reader_.skip(1);
    const std::size_t padding = delimiter == '\n' ? 0 : blank_line_length();
    if (padding == 0) return;

    const std::uint64_t found = reader_.available(bytes + padding + 1);
    const bool continues_crlf = words_.has_crlf() && delimiter == '\r';
    if (found == bytes && !continues_crlf) return;
    if (found > bytes + padding) {
      reader_.refuse({"is ambiguous: its header ends in CRLF or blanks at byte ",
                      reader_.position() - 1, ", and more than the ", bytes,
                      " bytes of its pixels follow, as when line endings are converted. Write or ",
                      "copy it in binary mode, with one LF after the header"});
    }
    reader_.skip(padding);
  }

  int next_byte(std::size_t pixel) {
    const int byte = reader_.peek();
    if (byte == end_of_file) reader_.refuse_as_cut(reader_.position(), {"at ", place_text(pixel)});
    reader_.skip(1);
    return byte;
  }

  std::int64_t bitmap_sample(std::size_t pixel) {
    if (header_.is_text) {
      const std::int64_t bit = words_.next_bit();
      if (bit != pnm_scanner::no_number) return bit;
      words_.refuse(text({"a sample for ", place_text(pixel)}), "Write 0 or 1");
    }
    // Each row begins a new byte.
    const std::size_t place = pixel % static_cast<std::size_t>(header_.columns) % 8;
    if (place == 0) bits_ = next_byte(pixel);
    return bits_ >> (7 - place) & 1;
  }

  std::int64_t text_sample(std::size_t pixel) {
    const std::int64_t level = words_.next_number();
    if (level != pnm_scanner::no_number) return level;
    words_.refuse_number(text({"a sample for ", place_text(pixel)}));
  }

  std::int64_t binary_sample(std::size_t pixel) {
    const int first = next_byte(pixel);
    return header_.maxval > 255 ? first * 256 + next_byte(pixel) : first;
  }

  template <class NextSample>
  void read_raster(io::image& picture, NextSample next_sample) {
    const std::span<float> samples = picture.pixels();
    const std::size_t plane = picture.channel(0).size();
    for (std::size_t pixel = 0; pixel < plane; ++pixel) {
      for (std::size_t at = pixel; at < samples.size(); at += plane) {
        const std::int64_t level = next_sample(pixel);
        if (level > header_.maxval) refuse_level(level, pixel);
        samples[at] = static_cast<float>(level) / static_cast<float>(header_.maxval);
      }
    }
  }

  // Samples that are left over mean that the header is wrong, and the picture sheared or shifted.
  void check_rest() {
    const std::uint64_t end = reader_.position();
    if (header_.is_text) words_.skip_separators();
    while (is_white_space(reader_.peek())) {
      reader_.skip(1);
    }
    const std::string_view rest = reader_.peek(2);
    if (rest.empty() || pnm_form(rest) != 0 || (header_.is_text && !is_digit(rest[0]))) return;
    reader_.refuse({"has more samples than its header's ", header_.size_text(), " with maxval ",
                    header_.maxval, ", which end at byte ", end,
                    ". Correct the header, or remove what follows"});
  }

  [[nodiscard]] std::string place_text(std::size_t pixel) const {
    const auto columns = static_cast<std::size_t>(header_.columns);
    return text({"row ", pixel / columns, ", column ", pixel % columns});
  }

  [[noreturn]] BERTH_DETAIL_COLD void refuse_level(std::int64_t level, std::size_t pixel) const {
    reader_.refuse({"is damaged: the sample at ", place_text(pixel), " is ", level,
                    ", above the maxval of ", header_.maxval, ". Correct one of them"});
  }

  file_reader& reader_;
  pnm_scanner words_;
  pnm_header header_;
  int bits_ = 0;  ///< The byte of a binary bitmap that is being read.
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

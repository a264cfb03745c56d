// Writing PNG images, a row at a time.
#pragma once

#include <berth/io/deflate.hpp>
#include <berth/io/image.hpp>
#include <berth/io/samples.hpp>
#include <berth/os/file.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace berth::detail {

inline std::uint32_t png_checksum(std::string_view bytes) {
  static constexpr std::array<std::uint32_t, 256> remainders = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) {
        table[byte] = (table[byte] >> 1) ^ (table[byte] & 1 ? 0xedb88320 : 0);
      }
    }
    return table;
  }();
  std::uint32_t crc = 0xffffffff;
  for (const char byte : bytes) {
    crc = remainders[(crc ^ static_cast<unsigned char>(byte)) & 0xff] ^ (crc >> 8);
  }
  return ~crc;
}

inline void write_png_chunk(output_file& file, std::string_view type, std::string_view data) {
  std::string chunk;
  append_big_endian(chunk, static_cast<std::uint32_t>(data.size()));
  chunk.append(type).append(data);
  append_big_endian(chunk, png_checksum(std::string_view{chunk}.substr(4)));
  file.write(chunk);
}

/// The neighbour that is nearest to left + above - corner.
inline int paeth_prediction(int left, int above, int corner) {
  const auto miss = [&](int neighbour) {
    const int difference = left + above - corner - neighbour;
    return difference < 0 ? -difference : difference;
  };
  const int other = miss(above) <= miss(corner) ? above : corner;
  return miss(left) <= miss(other) ? left : other;
}

/// Byte `at` of `row`, less its prediction from the pixels before and above it.
inline char paeth_residual(std::string_view row, std::string_view above, std::size_t at,
                           std::size_t pixel_bytes) {
  const auto level = [](char byte) -> int { return static_cast<unsigned char>(byte); };
  const bool is_first = at < pixel_bytes;
  const int left = is_first ? 0 : level(row[at - pixel_bytes]);
  const int corner = is_first ? 0 : level(above[at - pixel_bytes]);
  return static_cast<char>(level(row[at]) - paeth_prediction(left, level(above[at]), corner));
}

inline void write_png_header(output_file& file, const io::image& picture, std::size_t width) {
  constexpr char colour_types[most_channels] = {0, 4, 2, 6};
  std::string header;
  append_big_endian(header, static_cast<std::uint32_t>(picture.columns()));
  append_big_endian(header, static_cast<std::uint32_t>(picture.rows()));
  header.push_back(static_cast<char>(8 * width));
  header.push_back(colour_types[picture.channels() - 1]);
  header.append(3, '\0');  // deflate, the standard filters, no interlacing
  file.write("\x89PNG\r\n\x1a\n");
  write_png_chunk(file, "IHDR", header);
}

inline void write_png(output_file& file, const io::image& picture) {
  constexpr std::size_t block_bytes = 2 * piece_bytes;
  constexpr char paeth_filter = 4;
  const std::size_t width = sample_bytes(picture.encoding().maxval);
  const int maxval = width == 1 ? 255 : largest_maxval;
  const std::size_t pixel_bytes = width * static_cast<std::size_t>(picture.channels());
  const auto cols = static_cast<std::size_t>(picture.columns());
  write_png_header(file, picture, width);

  deflater stream;
  std::string block;
  const auto put = [&](char byte) {
    if (block.size() == block_bytes) {
      write_png_chunk(file, "IDAT", stream.compress(block, false));
      block.clear();
    }
    block.push_back(byte);
  };
  std::string row;
  std::string above(cols * pixel_bytes, '\0');
  for (std::size_t first = 0; first < picture.channel(0).size(); first += cols) {
    encode_pixels(picture, first, cols, picture.channels(), maxval, row);
    put(paeth_filter);
    for (std::size_t at = 0; at < row.size(); ++at) {
      put(paeth_residual(row, above, at, pixel_bytes));
    }
    above.swap(row);
  }
  write_png_chunk(file, "IDAT", stream.compress(block, true));
  write_png_chunk(file, "IEND", "");
}

}  // namespace berth::detail

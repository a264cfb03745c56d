// A plain, slow PNG decoder that follows the specifications. It knows only dynamic Huffman blocks
// and the Paeth filter, and throws on anything else or on any broken rule.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace test {

inline void demand(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(std::string{"bad PNG: "} + what);
}

inline std::uint32_t big_endian_at(const std::string& bytes, std::size_t at, std::size_t width) {
  std::uint32_t word = 0;
  for (std::size_t i = 0; i < width; ++i) {
    word = word << 8 | static_cast<unsigned char>(bytes.at(at + i));
  }
  return word;
}

class inflater {
public:
  explicit inflater(std::string stream) : stream_(std::move(stream)) {}

  std::string run() {
    demand(big_endian_at(stream_, 0, 2) % 31 == 0 && bits(16) % 16 == 8, "zlib header");
    for (bool is_last = false; !is_last;) {
      is_last = bits(1) == 1;
      demand(bits(2) == 2, "block type");
      read_block();
    }
    std::uint32_t a = 1;
    std::uint32_t b = 0;
    for (const char byte : out_) {
      a = (a + static_cast<unsigned char>(byte)) % 65521;
      b = (b + a) % 65521;
    }
    const std::size_t end = (at_ + 7) / 8;
    demand(end + 4 == stream_.size() && big_endian_at(stream_, end, 4) == b * 65536 + a, "Adler");
    return out_;
  }

private:
  using code = std::vector<std::vector<unsigned>>;  // the symbols of each length, in order

  unsigned bits(unsigned count) {
    unsigned value = 0;
    for (unsigned i = 0; i < count; ++i, ++at_) {
      value |= (big_endian_at(stream_, at_ / 8, 1) >> at_ % 8 & 1) << i;
    }
    return value;
  }

  static code make_code(const std::vector<unsigned>& lengths) {
    code result(16);
    unsigned used = 0;
    for (unsigned symbol = 0; symbol < lengths.size(); ++symbol) {
      result.at(lengths[symbol]).push_back(symbol);
      if (lengths[symbol] != 0) used += 32768u >> lengths[symbol];
    }
    demand(used == 32768, "incomplete or overfull code");
    return result;
  }

  unsigned decode(const code& symbols) {
    std::size_t rank = 0;
    for (std::size_t length = 1;; rank -= symbols[length++].size()) {
      rank = rank * 2 + bits(1);
      if (rank < symbols.at(length).size()) return symbols[length][rank];
    }
  }

  code read_code(const code& of_lengths, unsigned count) {
    std::vector<unsigned> lengths(count);
    for (unsigned& length : lengths) {
      length = decode(of_lengths);
    }
    return make_code(lengths);
  }

  void read_block() {
    static constexpr unsigned order[] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                         11, 4,  12, 3, 13, 2, 14, 1, 15};
    static constexpr unsigned shortest[] = {3,  4,  5,  6,   7,   8,   9,   10,  11, 13,
                                            15, 17, 19, 23,  27,  31,  35,  43,  51, 59,
                                            67, 83, 99, 115, 131, 163, 195, 227, 258};
    const unsigned literal_count = bits(5) + 257;
    const unsigned distance_count = bits(5) + 1;
    const unsigned length_count = bits(4) + 4;
    std::vector<unsigned> lengths(19);
    for (unsigned i = 0; i < length_count; ++i) {
      lengths[order[i]] = bits(3);
    }
    const code literals = read_code(make_code(lengths), literal_count);
    const code distances = read_code(make_code(lengths), distance_count);
    for (unsigned symbol = decode(literals); symbol != 256; symbol = decode(literals)) {
      if (symbol < 256) {
        out_.push_back(static_cast<char>(symbol));
        continue;
      }
      const unsigned extra = symbol < 265 || symbol == 285 ? 0 : (symbol - 261) / 4;
      const unsigned length = shortest[symbol - 257] + bits(extra);
      demand(decode(distances) == 0 && !out_.empty(), "distance");
      out_.append(length, out_.back());
    }
  }

  std::string stream_;
  std::size_t at_ = 0;
  std::string out_;
};

struct decoded_png {
  std::string header;  ///< The data of IHDR.
  std::string raster;  ///< Unfiltered, as in a binary PNM.
};

inline decoded_png decode_png(const std::string& file) {
  demand(file.starts_with("\x89PNG\r\n\x1a\n"), "signature");
  demand(file.ends_with("IEND\xae\x42\x60\x82"), "end");
  decoded_png result;
  std::string stream;
  for (std::size_t at = 8; at < file.size();) {
    const std::string chunk = file.substr(at + 4, 4 + big_endian_at(file, at, 4));
    std::uint32_t crc = 0xffffffff;
    for (const char byte : chunk) {
      crc ^= static_cast<unsigned char>(byte);
      for (int bit = 0; bit < 8; ++bit) {
        crc = crc & 1 ? crc >> 1 ^ 0xedb88320 : crc >> 1;
      }
    }
    demand(~crc == big_endian_at(file, at + 4 + chunk.size(), 4), "CRC");
    if (chunk.starts_with("IHDR")) result.header = chunk.substr(4);
    if (chunk.starts_with("IDAT")) stream += chunk.substr(4);
    at += chunk.size() + 8;
  }

  constexpr std::size_t channels_of_type[] = {1, 0, 3, 0, 2, 0, 4};
  const std::size_t pixel =
      channels_of_type[big_endian_at(result.header, 9, 1)] * big_endian_at(result.header, 8, 1) / 8;
  const std::size_t row = pixel * big_endian_at(result.header, 0, 4);
  const std::string filtered = inflater{stream}.run();
  std::string& raster = result.raster;
  const auto back = [&](bool exists, std::size_t distance) {
    return exists ? static_cast<int>(big_endian_at(raster, raster.size() - distance, 1)) : 0;
  };
  for (std::size_t start = 0; start < filtered.size(); start += row + 1) {
    demand(filtered[start] == 4, "filter");
    for (std::size_t x = 0; x < row; ++x) {
      const int a = back(x >= pixel, pixel);
      const int b = back(start > 0, row);
      const int c = back(start > 0 && x >= pixel, row + pixel);
      const int pa = std::abs(b - c);
      const int pb = std::abs(a - c);
      const int pc = std::abs(a + b - 2 * c);
      const int prediction = pa <= pb && pa <= pc ? a : (pb <= pc ? b : c);
      raster.push_back(static_cast<char>(filtered.at(start + 1 + x) + prediction));
    }
  }
  return result;
}

}  // namespace test

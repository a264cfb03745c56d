// A zlib stream (RFC 1950 and 1951) of Huffman codes and runs of one byte.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::detail {

inline void append_big_endian(std::string& bytes, std::uint32_t word) {
  for (int shift = 24; shift >= 0; shift -= 8) {
    bytes.push_back(static_cast<char>(word >> shift));
  }
}

/// Up to 32 bits, of which the lowest is sent first.
struct bit_string {
  std::uint32_t bits = 0;
  unsigned length = 0;
};

/// Huffman codes are sent from their highest bit.
inline bit_string reversed_bits(std::uint32_t code, unsigned length) {
  bit_string result{0, length};
  for (unsigned i = 0; i < length; ++i) {
    result.bits = result.bits << 1 | (code >> i & 1);
  }
  return result;
}

/// Each symbol's depth in a Huffman tree. At least two weights are not zero.
inline std::vector<unsigned> huffman_depths(std::vector<std::size_t> weights) {
  // Each symbol starts as a tree of its own, and the two lightest are joined until one is left.
  constexpr std::size_t none = ~std::size_t{0};
  std::vector<std::size_t> tree_of(weights.size());
  for (std::size_t symbol = 0; symbol < weights.size(); ++symbol) {
    tree_of[symbol] = symbol;
  }
  const auto lightest_but = [&](std::size_t other) {
    std::size_t best = none;
    for (std::size_t tree = 0; tree < weights.size(); ++tree) {
      if (tree == other || weights[tree] == 0) continue;
      if (best == none || weights[tree] < weights[best]) best = tree;
    }
    return best;
  };

  std::vector<unsigned> depths(weights.size());
  while (true) {
    const std::size_t kept = lightest_but(none);
    const std::size_t joined = lightest_but(kept);
    if (joined == none) return depths;
    weights[kept] += std::exchange(weights[joined], 0);
    for (std::size_t symbol = 0; symbol < weights.size(); ++symbol) {
      if (tree_of[symbol] == joined) tree_of[symbol] = kept;
      if (tree_of[symbol] == kept) ++depths[symbol];
    }
  }
}

/// Canonical codes of at most 15 bits. A symbol whose count is zero gets none.
inline std::vector<bit_string> huffman_codes(std::vector<std::size_t> counts) {
  constexpr unsigned longest = 15;
  while (true) {
    const std::vector<unsigned> depths = huffman_depths(counts);
    std::vector<bit_string> codes(counts.size());
    std::uint32_t next = 0;
    for (unsigned length = 1; length <= longest; ++length) {
      next *= 2;
      for (std::size_t symbol = 0; symbol < codes.size(); ++symbol) {
        if (depths[symbol] == length) codes[symbol] = reversed_bits(next++, length);
      }
    }
    if (next == 1u << longest) return codes;
    // Codes are left over, so some symbols lie too deep. More even counts give a flatter tree.
    for (std::size_t& count : counts) {
      count = (count + 1) / 2;
    }
  }
}

/// It looks for no other repeats than runs: filtered photographs have few, and the search is what
/// makes deflate slow.
class deflater {
public:
  deflater() { put({0x0178, 16}); }  // deflate, with a 32 KiB window

  /// Compresses one block, which is not empty, and returns the stream's next bytes.
  std::string compress(std::string_view block, bool is_last) {
    std::vector<std::size_t> counts(symbol_count);
    for_each_symbol(block, [&](std::size_t symbol, bit_string) { ++counts[symbol]; });
    const std::vector<bit_string> codes = huffman_codes(std::move(counts));
    put_block_header(codes, is_last);
    for_each_symbol(block, [&](std::size_t symbol, bit_string suffix) {
      const bit_string code = codes[symbol];
      put({code.bits | suffix.bits << code.length, code.length + suffix.length});
    });
    add_to_checksum(block);
    if (is_last) {
      put({0, (8 - pending_length_) % 8});
      append_big_endian(out_, sum_of_sums_ << 16 | sum_);
    }
    return std::exchange(out_, {});
  }

private:
  static constexpr std::size_t end_of_block = 256;
  static constexpr std::size_t symbol_count = 286;
  static constexpr std::size_t shortest_run = 5;  // Shorter ones are cheaper as literals.
  static constexpr std::size_t longest_run = 258;

  /// Calls `use(symbol, suffix)`. A run's suffix is its extra bits and the 0 that means distance 1.
  template <class Use>
  static void for_each_symbol(std::string_view block, Use use) {
    for (std::size_t at = 0; at < block.size();) {
      std::size_t run = 0;
      const std::string_view ahead = block.substr(at, at == 0 ? 0 : longest_run);
      while (run < ahead.size() && ahead[run] == block[at - 1]) {
        ++run;
      }
      if (run < shortest_run) {
        use(static_cast<unsigned char>(block[at++]), bit_string{});
        continue;
      }
      at += run;
      if (run == longest_run) {
        use(symbol_count - 1, bit_string{0, 1});
        continue;
      }
      // Lengths from 3 have four symbols for each number of extra bits.
      const auto beyond = static_cast<unsigned>(run - 3);
      const auto extra = static_cast<unsigned>(std::bit_width(beyond / 8));
      use(end_of_block + 1 + 4 * extra + (beyond >> extra),
          bit_string{beyond % (1u << extra), extra + 1});
    }
    use(end_of_block, bit_string{});
  }

  void put_block_header(const std::vector<bit_string>& codes, bool is_last) {
    // Code lengths are themselves coded. Four bits for each of 0 to 15 is simple and nearly as
    // good.
    constexpr unsigned length_symbols = 19;
    constexpr unsigned repeat_symbols = 3;  // listed first, and not used
    constexpr unsigned distance_symbols = 2;
    put({is_last, 1});
    put({2, 2});  // dynamic codes
    put({symbol_count - 257, 5});
    put({distance_symbols - 1, 5});
    put({length_symbols - 4, 4});
    for (unsigned i = 0; i < length_symbols; ++i) {
      put({i < repeat_symbols ? 0u : 4u, 3});
    }
    for (const bit_string code : codes) {
      put(reversed_bits(code.length, 4));
    }
    for (unsigned i = 0; i < distance_symbols; ++i) {
      put(reversed_bits(1, 4));
    }
  }

  void put(bit_string next) {
    pending_ |= std::uint64_t{next.bits} << pending_length_;
    for (pending_length_ += next.length; pending_length_ >= 8; pending_length_ -= 8) {
      out_.push_back(static_cast<char>(pending_));
      pending_ >>= 8;
    }
  }

  // Adler-32. In 64 bits, the sums of a block of up to 256 MiB need no reduction on the way.
  void add_to_checksum(std::string_view block) {
    constexpr std::uint64_t modulus = 65521;
    std::uint64_t sum = sum_;
    std::uint64_t sum_of_sums = sum_of_sums_;
    for (const char byte : block) {
      sum += static_cast<unsigned char>(byte);
      sum_of_sums += sum;
    }
    sum_ = static_cast<std::uint32_t>(sum % modulus);
    sum_of_sums_ = static_cast<std::uint32_t>(sum_of_sums % modulus);
  }

  std::string out_;
  std::uint64_t pending_ = 0;
  unsigned pending_length_ = 0;
  std::uint32_t sum_ = 1;
  std::uint32_t sum_of_sums_ = 0;
};

}  // namespace berth::detail

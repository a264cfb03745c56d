// Counter-based random numbers, on plain numbers.
#include <berth/kernel/random.hpp>

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "support/catch.hpp"

namespace {

using words = std::array<std::uint32_t, 4>;

/// Pearson's statistic for 64 equally likely bins.
template <class Bin>
double chi_square(Bin bin_of) {
  constexpr int per_bin = 1000;
  std::array<int, 64> counts{};
  for (int i = 0; i < 64 * per_bin; ++i) {
    ++counts.at(static_cast<std::size_t>(bin_of(i)));
  }
  double sum = 0;
  for (const int count : counts) {
    sum += std::pow(count - per_bin, 2) / per_bin;
  }
  return sum;
}

}  // namespace

TEST_CASE("philox gives the known answers of Random123") {
  constexpr std::uint32_t ones = 0xffffffff;
  CHECK(berth::philox(0, 0, 0, 0, 0, 0) == words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  CHECK(berth::philox(ones, ones, ones, ones, ones, ones) ==
        words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
  const auto [a, b, c, d] =
      berth::philox(0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0);
  CHECK(words{a, b, c, d} == words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
}

TEST_CASE("random_bits is the first two words of philox") {
  static_assert(std::is_same_v<decltype(berth::random_bits(0, 0)), std::uint64_t>);
  CHECK(berth::random_bits(0, 0) == 0xe169c58d6627e8d5);
  const words expected = berth::philox(3, 4, 0, 0, 1, 2);
  CHECK(berth::random_bits(0x200000001, 0x400000003) ==
        (std::uint64_t{expected[1]} << 32 | expected[0]));
}

TEST_CASE("a seed or a counter counts by its value, not by its type") {
  CHECK(berth::random_bits(std::uint8_t{200}, short{7}) == berth::random_bits(200LL, 7ULL));
  CHECK(berth::random_bits(std::int8_t{-1}, -2) == berth::random_bits(-1LL, -2LL));
  CHECK(berth::random_bits(-1, 0) != berth::random_bits(0xffffffffU, 0));
}

TEMPLATE_TEST_CASE("random_uniform is the leading bits as a fraction", "", float, double) {
  static_assert(std::is_same_v<decltype(berth::random_uniform<TestType>(0, 0)), TestType>);
  constexpr int digits = std::numeric_limits<TestType>::digits;
  for (int counter = 0; counter < 1000; ++counter) {
    const std::uint64_t leading = berth::random_bits(42, counter) >> (64 - digits);
    REQUIRE(berth::random_uniform<TestType>(42, counter) ==
            std::ldexp(static_cast<TestType>(leading), -digits));
  }
}

TEMPLATE_TEST_CASE("random_uniform is even over counters, seeds and pairs", "", float, double) {
  const auto bin = [](int seed, int counter, TestType bins) {
    return static_cast<int>(berth::random_uniform<TestType>(seed, counter) * bins);
  };
  // With 63 degrees of freedom, chance exceeds this less than once in a thousand times.
  constexpr double limit = 104;
  CHECK(chi_square([&](int i) { return bin(1, i, 64); }) < limit);
  CHECK(chi_square([&](int i) { return bin(i, 1, 64); }) < limit);
  CHECK(chi_square([&](int i) { return 8 * bin(1, 2 * i, 8) + bin(1, 2 * i + 1, 8); }) < limit);
}

// Reduction of an angle by multiples of pi / 2.
#pragma once

#include <berth/kernel/math/reals.hpp>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace berth::detail {

/// The angle count * pi / 2 + rest, where |rest| is at most about pi / 4. Only the two lowest bits
/// of `count` have a meaning.
template <class Bits, class Value>
struct quarter_turns {
  Bits count;
  Value rest;
};

template <class T>
inline constexpr T moderate_angle = by_precision<T>(0x1p12F, 0x1p24);

/// Cody and Waite's method, for x up to `moderate_angle`. All pieces of pi / 2 but the last are so
/// short that their products with the count are exact.
template <class Value>
BERTH_DETAIL_INLINE auto reduce_moderate_angle(const Value& x) {
  using type = type_of<Value>;
  constexpr auto turns_per_radian = static_cast<type>(0x1.45f306dc9c883p-1);
  constexpr auto first = by_precision<type>(0x1.922p+0F, 0x1.921fb54p+0);
  constexpr auto second = by_precision<type>(-0x1.2aep-18F, 0x1.10b4612p-30);
  constexpr auto third = by_precision<type>(-0x1.deap-31F, -0x1.676733bp-60);
  constexpr auto last = by_precision<type>(0x1.184698p-44F, 0x1.701b839a25205p-92);
  const auto shifted = x * turns_per_radian + rounder<type>;
  const auto n = shifted - rounder<type>;
  const auto count = as_bits(shifted);
  const auto rest = x - n * first - n * second - n * third - n * last;
  return quarter_turns<decltype(count), Value>{count, rest};
}

/// A word of the binary digits of 2 / pi. Word 0 is the whole part.
template <class Word>
consteval Word two_over_pi(std::size_t index) {
  constexpr std::uint64_t fraction[] = {
      0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
      0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
      0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
      0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
      0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
  if (index == 0) return 0;
  constexpr std::size_t width = bit_count<Word>;
  const std::size_t position = (index - 1) * width;
  return static_cast<Word>(fraction[position / 64] >> (64 - width - position % 64));
}

/// Word `index + Offset` of 2 / pi, where `index` is one of `I`. A kernel has no tables.
template <std::size_t Offset, class Word, std::size_t... I>
BERTH_DETAIL_INLINE auto select_word(const Word& index, std::index_sequence<I...>) {
  using word = type_of<Word>;
  return (select(index == word{I}, two_over_pi<word>(I + Offset), word{0}) | ...);
}

/// A word's worth of the digits of `high` and `low`, after the first `skipped`.
template <class Word>
BERTH_DETAIL_INLINE auto word_between(const Word& high, const Word& low, const Word& skipped) {
  // In two steps, because a shift by the whole width would be one by nothing.
  return (high << skipped) | (low >> 1 >> ~skipped);
}

/// The upper word of a product.
template <class Word, class Other>
BERTH_DETAIL_INLINE auto multiply_high(const Word& a, const Other& b) {
  if constexpr (sizeof(type_of<Word>) == 4) {
    return converted<std::uint32_t>((converted<std::uint64_t>(a) * b) >> 32);
  } else {
    constexpr std::uint64_t low = 0xffffffff;
    const auto first = (a >> 32) * (b & low) + (((a & low) * (b & low)) >> 32);
    const auto second = (a & low) * (b >> 32) + (first & low);
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
  }
}

template <class Word>
struct two_words {
  Word high;
  Word low;
};

/// The upper two of the product's three words.
template <class Word, class Other>
BERTH_DETAIL_INLINE auto multiply_upper(const two_words<Word>& a, const Other& b) {
  const auto from_low = multiply_high(a.low, b);
  const auto low = a.high * b + from_low;
  const auto carry = converted<type_of<Word>>(low < from_low);
  return two_words<Word>{multiply_high(a.high, b) + carry, low};
}

/// x * 2 / pi modulo 4, in fixed point with two bits before the point. Digits of 2 / pi that add
/// only multiples of 4 are skipped, and three words of the following ones are enough.
template <class Value>
BERTH_DETAIL_INLINE auto times_two_over_pi(const Value& x) {
  using type = type_of<Value>;
  using word = bits_type<type>;
  constexpr int width = bit_count<word>;
  constexpr int skipped_at_one = width - fraction_width<type> - 2;
  constexpr std::make_index_sequence<(exponent_bias<type> + skipped_at_one) / width + 1> choices{};

  const auto bits = as_bits(x);
  const auto digits = (bits & fraction_mask<type>) | (fraction_mask<type> + 1);
  const auto exponent = bits >> fraction_width<type>;
  const auto skipped = exponent - word{exponent_bias<type> - skipped_at_one};
  const auto index = skipped >> (is_single<type> ? 5 : 6);
  const auto word_0 = select_word<0>(index, choices);
  const auto word_1 = select_word<1>(index, choices);
  const auto word_2 = select_word<2>(index, choices);
  const auto word_3 = select_word<3>(index, choices);

  using pair = two_words<std::remove_const_t<decltype(bits)>>;
  const pair lower{word_between(word_1, word_2, skipped), word_between(word_2, word_3, skipped)};
  const pair product = multiply_upper(lower, digits);
  return pair{word_between(word_0, word_1, skipped) * digits + product.high, product.low};
}

/// Payne and Hanek's method, for any finite x from 1 up.
template <class Value>
BERTH_DETAIL_INLINE auto reduce_huge_angle(const Value& x) {
  using type = type_of<Value>;
  using word = bits_type<type>;
  constexpr int width = bit_count<word>;
  constexpr word half_step = word{1} << (width - 3);
  constexpr auto quarter_pi = static_cast<word>(0xc90fdaa22168c235 >> (64 - width));

  const auto turns = times_two_over_pi(x);
  const auto count = (turns.high + half_step) >> (width - 2);
  const auto is_short = (turns.high & half_step) != word{0};
  const auto flip = select(is_short, ~word{0}, word{0});
  const decltype(turns) distance{(turns.high ^ flip) & (half_step - 1), turns.low ^ flip};

  // Going back to radians before leaving the integers saves two roundings.
  const auto radians = multiply_upper(distance, quarter_pi);
  const auto sum =
      converted<type>(radians.high) + converted<type>(radians.low) * two_to<type>(-width);
  const auto size = sum * two_to<type>(3 - width);
  return quarter_turns<decltype(count), Value>{count, select(is_short, -size, size)};
}

}  // namespace berth::detail

// Counter-based random numbers. They keep no state, so an item's numbers do not depend on the
// device or on the order in which items run.
#pragma once

#include <berth/kernel/primitives.hpp>

#include <array>
#include <cstdint>
#include <type_traits>

namespace berth {
namespace detail {

/// The words may differ in spread until the rounds have mixed them.
template <int Rounds, class C0, class C1, class C2, class C3, class K0, class K1>
BERTH_DETAIL_INLINE auto philox_rounds(const C0& c0, const C1& c1, const C2& c2, const C3& c3,
                                       const K0& k0, const K1& k1) {
  if constexpr (Rounds == 0) {
    return std::array<C0, 4>{c0, c1, c2, c3};
  } else {
    using word = std::uint32_t;
    const auto first = converted<std::uint64_t>(c0) * 0xd2511f53U;
    const auto second = converted<std::uint64_t>(c2) * 0xcd9e8d57U;
    return philox_rounds<Rounds - 1>(converted<word>(second >> 32) ^ c1 ^ k0,
                                     converted<word>(second),
                                     converted<word>(first >> 32) ^ c3 ^ k1, converted<word>(first),
                                     k0 + 0x9e3779b9U, k1 + 0xbb67ae85U);
  }
}

/// A seed or a counter as 64 bits. Equal numbers give equal bits, whatever their types.
template <class Set, class X>
BERTH_DETAIL_INLINE auto lift_random_input(typename Set::anchor anchor, const X& x) {
  if constexpr (integer<type_of<X>>) {
    return converted<std::uint64_t>(lift<type_of<X>, Set>(anchor, x));
  } else {
    enforce(rules::has_operation<never<X>, type_of<X>>{});
    return lift<std::uint64_t, Set>(anchor, 0);
  }
}

template <class Seed, class Counter>
BERTH_DETAIL_INLINE auto random_words(const Seed& seed, const Counter& counter) {
  using set = set_of<Seed, Counter>;
  using word = std::uint32_t;
  const auto anchor = anchor_among(seed, counter);
  const auto key = lift_random_input<set>(anchor, seed);
  const auto count = lift_random_input<set>(anchor, counter);
  const auto zero = lift<word, set>(anchor, 0);
  return philox_rounds<10>(converted<word>(count), converted<word>(count >> 32), zero, zero,
                           converted<word>(key), converted<word>(key >> 32));
}

/// The leading `Digits` bits of `word` as a whole number. SIMD units convert int32 best.
template <class T, int Digits, class Word>
BERTH_DETAIL_INLINE auto leading_bits_as(const Word& word) {
  return converted<T>(converted<std::int32_t>(word >> (32 - Digits)));
}

}  // namespace detail

/// Philox4x32-10: four random uint32 for a counter of four words and a key of two.
/// Unpack them with `auto [a, b, c, d] = berth::philox(...)`.
template <detail::operand_or_number C0, detail::operand_or_number C1, detail::operand_or_number C2,
          detail::operand_or_number C3, detail::operand_or_number K0, detail::operand_or_number K1>
BERTH_DETAIL_INLINE auto philox(const C0& c0, const C1& c1, const C2& c2, const C3& c3,
                                const K0& k0, const K1& k1) {
  using set = detail::set_of<C0, C1, C2, C3, K0, K1>;
  using word = std::uint32_t;
  const auto anchor = detail::anchor_among(c0, c1, c2, c3, k0, k1);
  const auto words = detail::philox_rounds<10>(
      detail::lift<word, set>(anchor, c0), detail::lift<word, set>(anchor, c1),
      detail::lift<word, set>(anchor, c2), detail::lift<word, set>(anchor, c3),
      detail::lift<word, set>(anchor, k0), detail::lift<word, set>(anchor, k1));
  return std::array{detail::result_for<C0, C1, C2, C3, K0, K1>(words[0]),
                    detail::result_for<C0, C1, C2, C3, K0, K1>(words[1]),
                    detail::result_for<C0, C1, C2, C3, K0, K1>(words[2]),
                    detail::result_for<C0, C1, C2, C3, K0, K1>(words[3])};
}

/// A random uint64. The same seed and counter, which are any integers, always give the same one.
template <detail::operand_or_number Seed, detail::operand_or_number Counter>
BERTH_DETAIL_INLINE auto random_bits(const Seed& seed, const Counter& counter) {
  const auto words = detail::random_words(seed, counter);
  const auto high = detail::converted<std::uint64_t>(words[1]) << 32;
  return detail::result_for<Seed, Counter>(high | words[0]);
}

/// A float or double in [0, 1): the leading 24 or 53 bits of `random_bits`, as a fraction.
template <Scalar T, detail::operand_or_number Seed, detail::operand_or_number Counter>
BERTH_DETAIL_INLINE auto random_uniform(const Seed& seed, const Counter& counter) {
  const auto words = detail::random_words(seed, counter);
  if constexpr (std::is_same_v<T, float>) {
    return detail::result_for<Seed, Counter>(detail::leading_bits_as<T, 24>(words[1]) * 0x1p-24F);
  } else if constexpr (std::is_same_v<T, double>) {
    const auto high = detail::leading_bits_as<T, 24>(words[1]);
    const auto low = detail::leading_bits_as<T, 29>((words[1] << 24) | (words[0] >> 8));
    return detail::result_for<Seed, Counter>(high * 0x1p-24 + low * 0x1p-53);
  } else {
    using set = detail::set_of<Seed, Counter>;
    enforce(detail::rules::has_operation<detail::never<Seed>, T>{});
    return detail::result_for<Seed, Counter>(detail::lift<T, set>(words[0].anchor(), T{}));
  }
}

}  // namespace berth

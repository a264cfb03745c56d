// The digest of one part's results, and the checks of them against plain C++.
#pragma once

#include <berth/berth.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <type_traits>
#include <vector>

namespace platforms {

using device = berth::affinity<0, berth::any_of<berth::cpu, berth::reference>>;
using executor = berth::executor<device>;

template <class T, int Rank = 1>
using buffer = berth::buffer<T, device, Rank>;

/// All NaNs are one. It looks only at bits, so that it also works under -ffast-math.
template <class T>
std::uint64_t bits_of(T number) {
  if constexpr (std::is_same_v<T, float>) {
    const auto bits = std::bit_cast<std::uint32_t>(number);
    return (bits << 1) > 0xff00'0000 ? 0x7fc0'0000 : bits;
  } else if constexpr (std::is_same_v<T, double>) {
    const auto bits = std::bit_cast<std::uint64_t>(number);
    return (bits << 1) > 0xffe0'0000'0000'0000 ? 0x7ff8'0000'0000'0000 : bits;
  } else if constexpr (std::is_class_v<T>) {
    return number.bits;
  } else {
    return static_cast<std::uint64_t>(number);
  }
}

/// Keeps the compiler from fusing the product into a sum.
template <class T>
T product(T a, T b) {
  const volatile T rounded = a * b;
  return rounded;
}

/// Floats in [-8, 8) with 24 significant bits, so that their sums depend on the order.
inline std::vector<float> noise(std::size_t count, std::uint32_t state) {
  std::vector<float> numbers(count);
  for (float& number : numbers) {
    state = state * 1664525 + 1013904223;
    number = static_cast<float>(static_cast<std::int32_t>(state) >> 7) * 0x1p-21F;
  }
  return numbers;
}

class report {
public:
  explicit report(const char* part) : part_(part) {}

  /// FNV-1a, over eight bytes.
  [[gnu::noinline]] void add(std::uint64_t bits) {
    for (int shift = 0; shift < 64; shift += 8) {
      digest_ = (digest_ ^ (bits >> shift & 0xff)) * 0x100'0000'01b3;
    }
  }

  template <class T>
  void add(const std::vector<T>& results) {
    for (const T result : results) {
      add(bits_of(result));
    }
  }

  /// Adds `got` to the digest too.
  template <class T>
  void expect(const char* what, std::size_t index, T got, std::type_identity_t<T> wanted) {
    add(bits_of(got));
    require(what, index, bits_of(got) == bits_of(wanted));
  }

  [[gnu::noinline]] void require(const char* what, std::size_t index, bool holds) {
    if (holds || ++faults_ > 3) return;
    std::fprintf(stderr, "%s: %s is wrong at %zu\n", part_, what, index);
  }

  void fail(const char* message) {
    ++faults_;
    std::fprintf(stderr, "%s: %s\n", part_, message);
  }

  [[nodiscard]] std::uint64_t digest() const { return digest_; }
  [[nodiscard]] int faults() const { return faults_; }

private:
  const char* part_;
  std::uint64_t digest_ = 0xcbf2'9ce4'8422'2325;
  int faults_ = 0;
};

}  // namespace platforms

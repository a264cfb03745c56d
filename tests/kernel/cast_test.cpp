// berth::cast on plain numbers.
#include <berth/kernel/cast.hpp>

#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <type_traits>

#include "support/catch.hpp"

namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// A 16-bit format as IEEE 754 defines it, by arithmetic and not by moving bits.
template <class Stored>
struct format {
  static constexpr int fraction_width = std::is_same_v<Stored, berth::half> ? 10 : 7;
  static constexpr int bias = std::is_same_v<Stored, berth::half> ? 15 : 127;
  static constexpr int unit = 1 << fraction_width;
  static constexpr int infinite = (2 * bias + 1) * unit;
  static constexpr int sign = 0x8000;

  /// Infinity counts as the power of two after the last finite number, as it does in rounding.
  static double magnitude(int bits) {
    const int exponent = bits / unit;
    if (exponent == 0) return std::ldexp(bits, 1 - bias - fraction_width);
    return std::ldexp(unit + bits % unit, exponent - bias - fraction_width);
  }

  /// Finds the neighbours by bisection.
  static int nearest(double size) {
    int below = 0;
    int above = infinite;
    while (above - below > 1) {
      const int middle = (below + above) / 2;
      (magnitude(middle) <= size ? below : above) = middle;
    }
    const double tie = (magnitude(below) + magnitude(above)) / 2;
    return size < tie || (size == tie && below % 2 == 0) ? below : above;
  }
};

template <class Stored>
float widened(int bits) {
  return berth::cast<float>(Stored{static_cast<std::uint16_t>(bits)});
}

template <class Stored>
void require_rounds_to(float size, int expected) {
  const int positive = berth::cast<Stored>(size).bits;
  const int negative = berth::cast<Stored>(-size).bits;
  if (positive == expected && negative == expected + format<Stored>::sign) return;
  CAPTURE(size);
  REQUIRE(positive == expected);
  REQUIRE(negative == expected + format<Stored>::sign);
}

template <class Integer, class Real>
void check_saturation() {
  using limits = std::numeric_limits<Integer>;
  using real_limits = std::numeric_limits<Real>;
  const Real past_highest = std::ldexp(Real{1}, limits::digits);
  const Real last_inside = std::nextafter(past_highest, Real{0});
  const auto lowest = static_cast<Real>(limits::lowest());
  INFO("from " << sizeof(Real) << " bytes");

  CHECK(berth::cast<Integer>(real_limits::quiet_NaN()) == 0);
  CHECK(berth::cast<Integer>(-real_limits::quiet_NaN()) == 0);
  for (const Real beyond : {past_highest, 2 * past_highest, real_limits::infinity()}) {
    CHECK(berth::cast<Integer>(beyond) == (limits::max)());
    CHECK(berth::cast<Integer>(-beyond) == limits::lowest());
  }
  CHECK(berth::cast<Integer>(lowest - 1) == limits::lowest());
  // Inside the range, C++ itself says what the result is.
  for (const Real inside : {last_inside, std::nextafter(lowest, Real{1}), lowest, Real{-0.75},
                            Real{0.75}, Real{1.5}, Real{126.5}, lowest / 3}) {
    CAPTURE(inside);
    CHECK(berth::cast<Integer>(inside) == static_cast<Integer>(inside));
  }
}

}  // namespace

TEMPLATE_TEST_CASE("every 16-bit value widens exactly and comes back", "", berth::half,
                   berth::bfloat16) {
  using stored = format<TestType>;
  for (int bits = 0; bits < 0x10000; ++bits) {
    const int size = bits % stored::sign;
    const float wide = widened<TestType>(bits);
    const int back = berth::cast<TestType>(wide).bits;
    CAPTURE(bits);
    if (size > stored::infinite) {
      REQUIRE(std::isnan(wide));
      REQUIRE(back % stored::sign > stored::infinite);
    } else {
      const double expected = size == stored::infinite ? infinity : stored::magnitude(size);
      REQUIRE(std::fabs(wide) == expected);
      REQUIRE(std::signbit(wide) == (bits >= stored::sign));
      REQUIRE(back == bits);
    }
  }
}

TEMPLATE_TEST_CASE("every tie goes to the even 16-bit value", "", berth::half, berth::bfloat16) {
  using stored = format<TestType>;
  for (int below = 0; below < stored::infinite; ++below) {
    const double exact_tie = (stored::magnitude(below) + stored::magnitude(below + 1)) / 2;
    const auto tie = static_cast<float>(exact_tie);
    require_rounds_to<TestType>(tie, below + below % 2);
    require_rounds_to<TestType>(std::nextafter(tie, 0.0F), below);
    require_rounds_to<TestType>(std::nextafter(tie, infinity), below + 1);
  }
}

TEMPLATE_TEST_CASE("any float goes to the nearest 16-bit value", "", berth::half, berth::bfloat16) {
  using stored = format<TestType>;
  std::mt19937 random{1};
  for (int i = 0; i < 200'000; ++i) {
    const auto size = berth::bit_cast<float>(static_cast<std::uint32_t>(random() % 0x7f800000));
    require_rounds_to<TestType>(size, stored::nearest(size));
  }
  require_rounds_to<TestType>(std::numeric_limits<float>::denorm_min(), 0);
  require_rounds_to<TestType>((std::numeric_limits<float>::max)(), stored::infinite);
  require_rounds_to<TestType>(infinity, stored::infinite);
}

TEMPLATE_TEST_CASE("a NaN stays one in 16 bits, whatever its payload", "", berth::half,
                   berth::bfloat16) {
  for (const std::uint32_t bits : {0x7f800001U, 0x7fc00000U, 0x7fffffffU, 0xff800001U, ~0U}) {
    CAPTURE(bits);
    CHECK(std::isnan(berth::cast<float>(berth::cast<TestType>(berth::bit_cast<float>(bits)))));
  }
}

TEST_CASE("16-bit values convert to types other than float") {
  CHECK(berth::cast<double>(berth::half{0x3555}) == 0x1.554p-2);
  CHECK(berth::cast<int>(berth::half{0x7bff}) == 65504);
  CHECK(berth::cast<std::int8_t>(berth::bfloat16{0xff80}) == -128);
}

TEMPLATE_TEST_CASE("a real saturates to an integer", "", std::int8_t, std::uint8_t, std::int16_t,
                   std::uint16_t, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t) {
  check_saturation<TestType, float>();
  check_saturation<TestType, double>();
}

TEST_CASE("integers wrap, and round to the nearest real") {
  CHECK(berth::cast<std::uint8_t>(257) == 1);
  CHECK(berth::cast<std::int8_t>(200) == -56);
  CHECK(berth::cast<std::uint64_t>(-1) == ~std::uint64_t{0});
  CHECK(berth::cast<float>(0x1000001) == 0x1p24F);
  CHECK(berth::cast<float>(0x1000003) == 0x1.000004p24F);
  CHECK(berth::cast<double>(~std::uint64_t{0}) == 0x1p64);
}

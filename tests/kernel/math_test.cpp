// The math functions on plain numbers, against the C library in long double.
#include <berth/kernel/math.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <ios>
#include <limits>
#include <numbers>
#include <random>
#include <type_traits>
#include <vector>

#include "support/catch.hpp"

namespace {

template <class T>
using limits = std::numeric_limits<T>;

#if defined(BERTH_DETAIL_MEMORY_SANITIZER)
constexpr int samples = 2'000;
#else
constexpr int samples = 40'000;
#endif

/// The error in units of the last place of `exact`. A wrong sign, NaN or infinity is an infinite
/// error, though a result next to overflow may fall on either side.
template <class T>
long double ulps(T result, long double exact) {
  constexpr long double wrong = limits<long double>::infinity();
  if (std::isnan(result) || std::isnan(exact)) {
    return std::isnan(result) == std::isnan(exact) ? 0 : wrong;
  }
  if (std::signbit(result) != std::signbit(exact)) return wrong;
  if (std::isinf(exact)) return std::isinf(result) ? 0 : wrong;
  const long double overflow = std::ldexp(1.0L, limits<T>::max_exponent);
  const long double expected = std::fmin(std::fabs(exact), overflow);
  const long double actual = std::fmin(std::fabs(result), overflow);
  const int exponent =
      std::clamp(std::ilogb(expected), limits<T>::min_exponent - 1, limits<T>::max_exponent - 1);
  return std::ldexp(std::fabs(actual - expected), limits<T>::digits - 1 - exponent);
}

template <class T>
void require_close(T result, long double exact, T x, T y = 0) {
  const long double error = ulps(result, exact);
  if (error <= 4) return;
  INFO(std::hexfloat << "arguments " << x << ", " << y << " give " << result << ", not " << exact);
  REQUIRE(error <= 4);
}

template <class T>
bool is_identical(T a, std::type_identity_t<T> b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

template <class T>
class arguments {
public:
  T between(double low, double high) {
    const double fraction = std::ldexp(static_cast<double>(engine_() >> 11), -53);
    return static_cast<T>(low + (high - low) * fraction);
  }

  /// Every exponent is as likely as every other.
  T any() {
    const T x = berth::detail::from_bits<T>(engine_());
    return std::isnan(x) ? limits<T>::quiet_NaN() : x;
  }

  /// At any distance from `centre`, down to its last digit.
  T around(long double centre) {
    const T scale = std::exp2(between(-limits<T>::digits, 0));
    return static_cast<T>(centre * (1 + between(-1, 1) * static_cast<long double>(scale)));
  }

private:
  std::mt19937_64 engine_{1};
};

template <class T>
std::vector<T> special_values() {
  const T last_odd = std::ldexp(T{1}, limits<T>::digits) - 1;
  std::vector<T> values;
  for (const T size :
       {T{0}, limits<T>::denorm_min(), (limits<T>::min)(), T{0.5}, std::nextafter(T{1}, T{0}), T{1},
        std::nextafter(T{1}, T{2}), T{2}, T{2.5}, T{3}, last_odd / 2, last_odd, last_odd + 1,
        (limits<T>::max)(), limits<T>::infinity(), limits<T>::quiet_NaN()}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

/// Tries special values, all exponents, [-reach, reach], and the surroundings of `hard_points`.
template <class T, class Exact>
void sweep(T (*function)(const T&), Exact exact, double reach,
           const std::vector<long double>& hard_points) {
  const auto require_at = [&](T x) { require_close(function(x), exact(x), x); };
  for (const T x : special_values<T>()) {
    require_at(x);
  }
  arguments<T> draw;
  for (std::size_t i = 0; i < samples; ++i) {
    require_at(draw.any());
    require_at(draw.between(-reach, reach));
    require_at(draw.around(hard_points[i % hard_points.size()]));
  }
}

/// The logarithms of the numbers where T overflows, turns subnormal and ends.
template <class T>
std::vector<long double> range_ends() {
  const auto log = [](long double x) { return std::log(x); };
  return {log((limits<T>::max)()), log((limits<T>::min)()), log(limits<T>::denorm_min())};
}

template <class T>
void require_pow(T x, T y) {
  require_close(berth::pow(x, y), std::pow(static_cast<long double>(x), y), x, y);
}

}  // namespace

TEMPLATE_TEST_CASE("exp is within 4 ulp", "", float, double) {
  const auto exact = [](long double x) { return std::exp(x); };
  const auto ends = range_ends<TestType>();
  sweep<TestType>(berth::exp, exact, static_cast<double>(-ends.back()), ends);
}

TEMPLATE_TEST_CASE("log is within 4 ulp", "", float, double) {
  const auto exact = [](long double x) { return std::log(x); };
  sweep<TestType>(berth::log, exact, 4,
                  {1, std::sqrt(0.5L), std::sqrt(2.0L), (limits<TestType>::min)()});
}

TEMPLATE_TEST_CASE("tanh is within 4 ulp", "", float, double) {
  const auto exact = [](long double x) { return std::tanh(x); };
  sweep<TestType>(berth::tanh, exact, 21, {std::log(2.0L) / 4, 0.5L, 10, 20});
}

TEMPLATE_TEST_CASE("erf is within 4 ulp", "", float, double) {
  const auto exact = [](long double x) { return std::erf(x); };
  sweep<TestType>(berth::erf, exact, 7, {0.25L, 4, 6, (limits<TestType>::min)()});
}

TEMPLATE_TEST_CASE("sin and cos are within 4 ulp", "", float, double) {
  std::vector<long double> hard_points{0x1p12L, 0x1p24L};
  for (std::int64_t turns = 1; turns < 1'000'000'000'000; turns += turns / 100 + 1) {
    hard_points.push_back(static_cast<long double>(turns) * std::numbers::pi_v<long double> / 2);
  }
  const auto exact_sin = [](long double x) { return std::sin(x); };
  const auto exact_cos = [](long double x) { return std::cos(x); };
  sweep<TestType>(berth::sin, exact_sin, 100, hard_points);
  sweep<TestType>(berth::cos, exact_cos, 100, hard_points);
}

TEST_CASE("sin and cos hold at the numbers nearest to a multiple of pi / 2") {
  const auto require_at = [](auto x) {
    require_close(berth::sin(x), std::sin(static_cast<long double>(x)), x);
    require_close(berth::cos(x), std::cos(static_cast<long double>(x)), x);
  };
  for (const int doubled : {0, 1}) {
    require_at(std::ldexp(0x1.f9cbe2p+7F, doubled));
    require_at(std::ldexp(0x1.f37c8ap+95F, doubled));
    require_at(std::ldexp(0x1.6c6cbc45dc8dep+5, doubled));
    require_at(std::ldexp(0x1.6ac5b262ca1ffp+849, doubled));
  }
}

TEMPLATE_TEST_CASE("pow is within 4 ulp", "", float, double) {
  const auto ends = range_ends<TestType>();
  const auto reach = static_cast<double>(-ends.back());
  arguments<TestType> draw;
  for (std::size_t i = 0; i < samples; ++i) {
    require_pow(draw.any(), draw.any());
    require_pow(draw.between(-20, 20), std::rint(draw.between(-40, 40)));
    // The exponents are chosen to keep the result in range, or to put it at an end.
    for (const TestType x : {std::fabs(draw.any()), draw.around(1), draw.between(0.6, 1.5)}) {
      require_pow(x, draw.between(-reach, reach) / std::log(x));
      require_pow(x, draw.around(ends[i % ends.size()]) / std::log(x));
    }
  }
}

TEMPLATE_TEST_CASE("pow has the special cases of the C standard", "", float, double) {
  for (const TestType x : special_values<TestType>()) {
    for (const TestType y : special_values<TestType>()) {
      require_pow(x, y);
      const bool is_fixed = !std::isfinite(x) || !std::isfinite(y) || x == 0 || y == 0;
      CAPTURE(x, y);
      if (is_fixed || std::fabs(x) == 1) CHECK(is_identical(berth::pow(x, y), std::pow(x, y)));
    }
  }
}

TEMPLATE_TEST_CASE("the special values of the C standard are exact", "", float, double) {
  constexpr TestType infinity = limits<TestType>::infinity();
  for (const TestType sign : {TestType{1}, TestType{-1}}) {
    const TestType zero = sign * 0;
    CAPTURE(sign);
    CHECK(berth::exp(zero) == 1);
    CHECK(berth::cos(zero) == 1);
    CHECK(berth::log(zero) == -infinity);
    CHECK(is_identical(berth::sin(zero), zero));
    CHECK(is_identical(berth::tanh(zero), zero));
    CHECK(is_identical(berth::erf(zero), zero));
    CHECK(berth::tanh(sign * infinity) == sign);
    CHECK(berth::erf(sign * infinity) == sign);
  }
  CHECK(is_identical(berth::exp(-infinity), 0));
  CHECK(is_identical(berth::log(TestType{1}), 0));
}

TEMPLATE_TEST_CASE("bounded functions never round to beyond 1", "", float, double) {
  constexpr long double pi = std::numbers::pi_v<long double>;
  arguments<TestType> draw;
  TestType largest = 0;
  for (int i = 0; i < samples; ++i) {
    largest = (std::max)({largest, berth::sin(draw.around(pi / 2)), -berth::cos(draw.around(pi)),
                          berth::tanh(draw.between(5, 25)), berth::erf(draw.between(3, 7))});
  }
  CHECK(largest == 1);
}

TEMPLATE_TEST_CASE("exp overflows where the exact result does", "", float, double) {
  auto x = static_cast<TestType>(range_ends<TestType>().front());
  x = std::nextafter(x, TestType{0});
  for (int step = 0; step < 3; ++step) {
    CHECK(std::isinf(berth::exp(x)) == std::isinf(std::exp(x)));
    x = std::nextafter(x, 2 * x);
  }
}

TEST_CASE("plain numbers give a plain number of their common type") {
  static_assert(std::is_same_v<decltype(berth::exp(1.0F)), float>);
  static_assert(std::is_same_v<decltype(berth::sin(1.0)), double>);
  static_assert(std::is_same_v<decltype(berth::pow(2, 0.5F)), float>);
  static_assert(std::is_same_v<decltype(berth::pow(2.0F, 0.5)), double>);
  CHECK(berth::pow(2, 10.0F) == 1024);
  CHECK(berth::pow(-2.0, 3) == -8);
}

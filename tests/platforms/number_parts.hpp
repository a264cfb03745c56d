// Arithmetic at edge values, conversions, math functions and random numbers.
#pragma once

#include "report.hpp"

#include <cmath>
#include <iterator>
#include <limits>
#include <utility>

namespace platforms {

// Under -ffast-math, clang would put any number in the place of a constant with these values.
inline const volatile double infinity = std::numeric_limits<double>::infinity();
inline const volatile double not_a_number = std::numeric_limits<double>::quiet_NaN();

// clang-format off
inline constexpr berth::kernel integer_kernel{"integers", [](auto k, auto x, auto y, auto out) {
  auto i = k.index();
  auto a = x[i];
  auto b = y[i];
  int row = 0;
  const auto put = [&](auto result) { out(row++, i) = result; };
  put(a + b), put(a - b), put(a * b), put(a / b), put(a % b), put(a << b), put(a >> b);
  put(berth::abs(a)), put(berth::min(a, b)), put(berth::select(a <= b, a / 7, ~b));
}};

inline constexpr berth::kernel real_kernel{"reals", [](auto k, auto size, auto x, auto y, auto out) {
  using limits = std::numeric_limits<std::conditional_t<decltype(size)::value == 4, float, double>>;
  auto i = k.index();
  auto a = x[i];
  auto b = y[i];
  int row = 0;
  const auto put = [&](auto result) { out(row++, i) = result; };
  put(a - b), put(a / b), put(a * b + a), put(berth::fma(a, b, a)), put(berth::sqrt(a));
  put(berth::floor(a)), put(berth::ceil(a)), put(berth::rint(a)), put(-berth::abs(a));
  put(berth::min(a, b)), put(berth::max(a, b));
  put(berth::select(a < b, -infinity, a * 0.1));
  put(berth::select(a == b, +not_a_number, a * -0.0));
  put(a + limits::denorm_min());
}};

inline constexpr berth::kernel cast_kernel{"casts", [](auto k, auto x, auto whole, auto back) {
  using berth::cast;
  auto i = k.index();
  auto a = x[i];
  whole(0, i) = cast<std::int8_t>(a);
  whole(1, i) = cast<std::uint32_t>(cast<float>(a));
  whole(2, i) = cast<std::int32_t>(cast<float>(a));
  whole(3, i) = cast<std::int64_t>(a);
  back(0, i) = cast<float>(berth::bit_cast<std::int64_t>(a));
  back(1, i) = cast<float>(berth::bit_cast<std::uint64_t>(a));
  back(2, i) = cast<float>(cast<std::uint64_t>(a));
}};

inline constexpr berth::kernel half_kernel{"halves", [](auto k, auto x, auto wide, auto y, auto z) {
  auto i = k.index();
  auto value = berth::cast<float>(x[i]);
  wide[i] = value;
  y[i] = berth::cast<berth::half>(value);
  z[i] = berth::cast<berth::bfloat16>(value * 1.003F);
}};

inline constexpr berth::kernel math_kernel{"math", [](auto k, auto x, auto y, auto out) {
  auto i = k.index();
  auto a = x[i];
  int row = 0;
  const auto put = [&](auto result) { out(row++, i) = result; };
  put(berth::exp(a)), put(berth::log(a)), put(berth::sin(a)), put(berth::tanh(a));
  put(berth::erf(a)), put(berth::pow(a, y[i]));
}};

inline constexpr berth::kernel random_kernel{"random", [](auto k, auto seed, auto bits, auto x) {
  auto i = k.index();
  bits[i] = berth::random_bits(seed, i);
  x[i] = berth::random_uniform<float>(seed, i);
}};
// clang-format on

/// Each value beside each other. An odd number of them leaves the last registers partly filled.
template <class T>
struct all_pairs {
  all_pairs(const executor& ex, const std::vector<T>& values) {
    for (std::size_t at = 0; at < values.size() * values.size(); ++at) {
      left.push_back(values[at / values.size()]);
      right.push_back(values[at % values.size()]);
    }
    x = buffer<T>{ex, left};
    y = buffer<T>{ex, right};
  }

  std::vector<T> left, right;
  buffer<T> x, y;
};

template <class T>
std::vector<T> edge_reals() {
  using limits = std::numeric_limits<T>;
  std::vector<T> values{T(not_a_number)};
  for (const T size : {T{0},
                       limits::denorm_min(),
                       (limits::min)(),
                       T(0.1),
                       T(0.5),
                       T{1},
                       1 + limits::epsilon(),
                       T(1.5),
                       T(2.5),
                       T(3.14159265),
                       T(87.3),
                       T(200.7),
                       T(5000.1),
                       T(0x1p23 - 0.5),
                       T(0x1p31),
                       T(0x1p32),
                       T(0x1p52 - 0.5),
                       T(0x1p63),
                       T(0x1p64),
                       (limits::max)(),
                       T(infinity)}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

template <class T>
void integers_of(const executor& ex, report& found) {
  constexpr T least = (std::numeric_limits<T>::min)();
  constexpr T most = (std::numeric_limits<T>::max)();
  const all_pairs<T> in{ex, {0, 1, 2, 7, 31, 65, T(-1), T(-9), least, least + 1, most}};
  const std::size_t count = in.left.size();
  buffer<T, 2> out{ex, berth::extent{10, count}};
  ex.launch(integer_kernel, in.x.extent(), in.x, in.y, out);
  const std::vector<T> got = ex.read(out);
  for (std::size_t at = 0; at < count; ++at) {
    // The documented results, by way of numbers that cannot overflow.
    __extension__ using wide = __int128;
    const wide a = in.left[at];
    const wide b = in.right[at];
    const int places = static_cast<int>(b & (8 * sizeof(T) - 1));
    const wide wanted[] = {a + b,
                           a - b,
                           a * b,
                           b == 0 ? 0 : a / b,
                           b == 0 ? a : a % b,
                           a * (wide{1} << places),
                           a >> places,
                           a < 0 ? -a : a,
                           a < b ? a : b,
                           a <= b ? a / 7 : ~b};
    for (std::size_t row = 0; row < std::size(wanted); ++row) {
      found.expect("an integer", row * count + at, got[row * count + at], T(wanted[row]));
    }
  }
}

inline void integers(const executor& ex, report& found) {
  integers_of<std::int8_t>(ex, found);
  integers_of<std::uint32_t>(ex, found);
  integers_of<std::int64_t>(ex, found);
}

template <class T>
void reals_of(const executor& ex, report& found) {
  const all_pairs<T> in{ex, edge_reals<T>()};
  const std::size_t count = in.left.size();
  buffer<T, 2> out{ex, berth::extent{14, count}};
  ex.launch(real_kernel, in.x.extent(), berth::constant<sizeof(T)>, in.x, in.y, out);
  const std::vector<T> got = ex.read(out);
  found.add(got);
  for (std::size_t at = 0; at < count; ++at) {
    const T a = in.left[at];
    const T b = in.right[at];
    const T wanted[] = {a - b,        a / b,         product(a, b) + a, std::fma(a, b, a),
                        std::sqrt(a), std::floor(a), std::ceil(a),      std::rint(a)};
    for (std::size_t row = 0; row < std::size(wanted); ++row) {
      found.expect("a real", row * count + at, got[row * count + at], wanted[row]);
    }
  }
}

inline void reals(const executor& ex, report& found) {
  reals_of<float>(ex, found);
  reals_of<double>(ex, found);
}

template <class To>
To saturated(double number) {
  using limits = std::numeric_limits<To>;
  if (std::isnan(number)) return 0;
  if (number >= static_cast<double>((limits::max)())) return (limits::max)();
  return number <= static_cast<double>((limits::min)()) ? (limits::min)() : static_cast<To>(number);
}

inline void casts(const executor& ex, report& found) {
  const std::vector<double> values = edge_reals<double>();
  const std::size_t count = values.size();
  const buffer<double> x{ex, values};
  buffer<std::int64_t, 2> whole{ex, berth::extent{4, count}};
  buffer<float, 2> back{ex, berth::extent{3, count}};
  ex.launch(cast_kernel, x.extent(), x, whole, back);
  const std::vector<std::int64_t> wholes = ex.read(whole);
  const std::vector<float> floats = ex.read(back);
  for (std::size_t at = 0; at < count; ++at) {
    const double a = values[at];
    found.expect("int8", at, wholes[at], saturated<std::int8_t>(a));
    found.expect("uint32", at, wholes[count + at], saturated<std::uint32_t>(float(a)));
    found.expect("int32", at, wholes[2 * count + at], saturated<std::int32_t>(float(a)));
    found.expect("int64", at, wholes[3 * count + at], saturated<std::int64_t>(a));
    found.expect("from int64", at, floats[at], float(std::bit_cast<std::int64_t>(a)));
    found.expect("from uint64", at, floats[count + at], float(std::bit_cast<std::uint64_t>(a)));
    found.expect("uint64", at, floats[2 * count + at], float(saturated<std::uint64_t>(a)));
  }
}

inline void halves(const executor& ex, report& found) {
  std::vector<berth::half> values{{0x7c00}, {0x8000}, {0x7bff}};
  for (unsigned bits = 0; bits < 0x10000; bits += 37) {
    if ((bits & 0x7fff) < 0x7c00) values.push_back({static_cast<std::uint16_t>(bits)});
  }
  const buffer<berth::half> x{ex, values};
  buffer<float> wide{ex, x.extent()};
  buffer<berth::half> again{ex, x.extent()};
  buffer<berth::bfloat16> upper{ex, x.extent()};
  ex.launch(half_kernel, x.extent(), x, wide, again, upper);
  found.add(ex.read(upper));
  const std::vector<float> floats = ex.read(wide);
  const std::vector<berth::half> returned = ex.read(again);
  for (std::size_t at = 0; at < values.size(); ++at) {
    const int exponent = values[at].bits >> 10 & 31;
    const int digits = (values[at].bits & 1023) + (exponent == 0 ? 0 : 1024);
    const int power = exponent == 0 ? -24 : exponent == 31 ? 200 : exponent - 25;
    const float size = std::ldexp(static_cast<float>(digits), power);
    found.expect("a half's value", at, floats[at], values[at].bits >> 15 ? -size : size);
    found.expect("a half's return", at, returned[at], values[at]);
  }
}

template <class T>
void math_of(const executor& ex, report& found, const std::vector<T>& values) {
  const all_pairs<T> in{ex, values};
  const std::size_t count = in.left.size();
  buffer<T, 2> out{ex, berth::extent{6, count}};
  ex.launch(math_kernel, in.x.extent(), in.x, in.y, out);
  const std::vector<T> got = ex.read(out);
  found.add(got);
  for (std::size_t at = 0; at < count; ++at) {
    // Each system has its own library, and not all of those reduce a sine's argument exactly.
    const double a = in.left[at];
    const double b = in.right[at];
    if (!(std::abs(a) > 0.01 && std::abs(a) < 3 && std::abs(b) < 3)) continue;
    const double wanted[] = {std::exp(a),  std::log(a), std::sin(a),
                             std::tanh(a), std::erf(a), std::pow(a, b)};
    for (std::size_t row = 0; row < std::size(wanted); ++row) {
      const double result = got[row * count + at];
      const double allowed = 5 * std::numeric_limits<T>::epsilon() * std::abs(wanted[row]);
      const bool is_close = std::abs(result - wanted[row]) <= allowed;
      found.require("a function", row * count + at,
                    std::isnan(wanted[row]) ? std::isnan(result) : is_close);
    }
  }
}

inline void math(const executor& ex, report& found) {
  std::vector<float> values = noise(31, 7);
  for (float& value : values) {
    value = std::abs(value);
  }
  math_of<float>(ex, found, values);
  math_of<double>(ex, found, {values.begin(), values.end()});
}

inline void math_at_edges(const executor& ex, report& found) {
  math_of(ex, found, edge_reals<float>());
  math_of(ex, found, edge_reals<double>());
}

inline void random_numbers(const executor& ex, report& found) {
  buffer<std::uint64_t> bits{ex, berth::extent{101}};
  buffer<float> fractions{ex, bits.extent()};
  ex.launch(random_kernel, bits.extent(), 0, bits, fractions);
  const std::vector<std::uint64_t> got = ex.read(bits);
  found.add(got);
  found.add(ex.read(fractions));
  found.expect("Random123's answer for zeros", 0, got[0], 0xe169'c58d'6627'e8d5);
}

}  // namespace platforms

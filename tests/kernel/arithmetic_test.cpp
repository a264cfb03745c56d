// Each operation on each type, at the values where devices tend to differ, on every backend.
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "kernel/expected.hpp"
#include "support/backends.hpp"

namespace {

using berth::cast;
using expected::is_real;
using expected::limits;
using std::int16_t, std::int32_t, std::int64_t, std::int8_t;
using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

template <class T, int Rank = 1>
using buffer = berth::buffer<T, test::device, Rank>;

template <class Value>
using type_of = typename Value::value_type;

template <class T>
std::vector<T> edge_values() {
  std::vector<T> values{limits<T>::lowest(), limits<T>::max()};
  const auto add = [&values](auto number) {
    values.push_back(static_cast<T>(number));
    values.push_back(static_cast<T>(-number));
  };
  if constexpr (is_real<T>) {
    for (const double number : {0.0, 0.1, 0.5, 1.0, 1.5, 2.5, 127.5, 255.5, 32768.5, 65535.5}) {
      add(number);
    }
    for (const int exponent : {-1, limits<T>::digits - 1, 31, 32, 63, 64}) {
      add(std::nextafter(std::ldexp(T{1}, exponent), T{0}));
      add(std::ldexp(T{1}, exponent + (exponent < 0 ? 8 : 0)));
    }
    // As a double, it lies half way between two floats.
    add(1 + 0x1p-24);
    add(limits<T>::denorm_min());
    add(limits<T>::min());
    add(limits<T>::infinity());
    add(limits<T>::quiet_NaN());
  } else {
    for (const int number : {0, 1, 2, 3, 7, 8, 16, 31, 32, 33, 63, 64, 100, 255, 0x1000001}) {
      add(number);
    }
    add(limits<T>::max() / 2 + 1);
    add(limits<T>::max() - 1);
    // By way of double, this would round to the wrong float.
    add(int64_t{0x4000004000000001});
    add(int64_t{0x1234567887654321});
  }
  return values;
}

/// Both sides vary in `a` and `b`. `c` equals `b` and is one value for a row, which cpu treats
/// apart.
constexpr berth::kernel every_operation("every_operation", [](auto k, auto x, auto pairs,
                                                              auto copies, auto wholes,
                                                              auto reals) {
  using type = type_of<decltype(x)>;
  const auto row = k.index(berth::axis<0>);
  const auto col = k.index(berth::axis<1>);
  const auto a = x[col];
  const auto b = pairs(row, col);
  const auto c = x[row];
  copies(row, col) = a;

  // Widening a result shows stray bits above a narrow type, which a narrow store would hide.
  int slot = 0;
  const auto put = [&](const auto& result) {
    if constexpr (is_real<type_of<std::remove_cvref_t<decltype(result)>>>) {
      reals(slot++, row, col) = cast<double>(result);
    } else {
      wholes(slot++, row, col) = cast<int64_t>(result);
    }
  };
  const auto put_all = [&](const auto&... results) { (put(results), ...); };
  const auto as_bits = [](const auto&... truths) {
    int bit = 0;
    const auto weighted = {berth::select(truths, 1 << bit++, 0)...};
    const auto* const w = weighted.begin();
    return w[0] | w[1] | w[2] | w[3] | w[4] | w[5];
  };
  put_all(a + b, a - b, a * b, a / b, a / c, -a, berth::abs(a));
  put_all(berth::min(a, b), berth::max(a, b));
  put(as_bits(a == b, a != b, a<b, a <= b, a> b, a >= b));
  if constexpr (is_real<type>) {
    put_all(berth::floor(a), berth::ceil(a), berth::rint(a), berth::sqrt(a));
    put_all(berth::fma(a, b, a), a * b + a);
  } else {
    put_all(a % b, a % c, a << b, a << c, a >> b, a >> c, a & b, a | b, a ^ b, ~a);
  }
  put_all(cast<bool>(a), cast<float>(a), cast<double>(a));
  put_all(cast<int8_t>(a), cast<int16_t>(a), cast<int32_t>(a), cast<int64_t>(a));
  put_all(cast<uint8_t>(a), cast<uint16_t>(a), cast<uint32_t>(a), cast<uint64_t>(a));
});

struct outcome {
  template <class T>
  outcome(const char* operation, T result) : name(operation) {
    if constexpr (is_real<T>) {
      real = result;
    } else {
      whole = static_cast<int64_t>(result);
    }
  }

  const char* name;
  int64_t whole = 0;
  double real = 0;
};

template <class T>
std::vector<outcome> outcomes(T a, T b) {
  namespace e = expected;
  const T negated = is_real<T> ? static_cast<T>(-a) : e::subtract(T{0}, a);
  const int truths = int{a == b} | int{a != b} << 1 | int{a < b} << 2 | int{a <= b} << 3 |
                     int{a > b} << 4 | int{a >= b} << 5;
  std::vector<outcome> all;
  const auto add = [&all](const char* name, auto result) { all.emplace_back(name, result); };
  add("+", e::add(a, b));
  add("-", e::subtract(a, b));
  add("*", e::multiply(a, b));
  add("/", e::divide(a, b));
  add("/ uniform", e::divide(a, b));
  add("negate", negated);
  add("abs", std::signbit(static_cast<double>(a)) ? negated : a);
  add("min", e::minimum(a, b));
  add("max", e::maximum(a, b));
  add("comparisons", truths);
  if constexpr (is_real<T>) {
    add("floor", std::floor(a));
    add("ceil", std::ceil(a));
    add("rint", std::nearbyint(a));
    add("sqrt", std::sqrt(a));
    add("fma", std::fma(a, b, a));
    add("a * b + a", e::multiply(a, b) + a);
  } else {
    add("%", e::remainder(a, b));
    add("% uniform", e::remainder(a, b));
    add("<<", e::shift_left(a, b));
    add("<< uniform", e::shift_left(a, b));
    add(">>", e::shift_right(a, b));
    add(">> uniform", e::shift_right(a, b));
    add("&", static_cast<T>(a & b));
    add("|", static_cast<T>(a | b));
    add("^", static_cast<T>(a ^ b));
    add("~", static_cast<T>(~a));
  }
  add("to bool", e::cast<bool>(a));
  add("to float", e::cast<float>(a));
  add("to double", e::cast<double>(a));
  add("to int8", e::cast<int8_t>(a));
  add("to int16", e::cast<int16_t>(a));
  add("to int32", e::cast<int32_t>(a));
  add("to int64", e::cast<int64_t>(a));
  add("to uint8", e::cast<uint8_t>(a));
  add("to uint16", e::cast<uint16_t>(a));
  add("to uint32", e::cast<uint32_t>(a));
  add("to uint64", e::cast<uint64_t>(a));
  return all;
}

/// The first wrong result of each operation.
template <class T>
std::string mistakes(const std::vector<T>& values, const std::vector<int64_t>& wholes,
                     const std::vector<double>& reals) {
  using expected::shown;
  const std::size_t pairs = values.size() * values.size();
  std::vector<char> reported(wholes.size() / pairs);
  std::string found;
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    const T a = values[pair % values.size()];
    const T b = values[pair / values.size()];
    const std::vector<outcome> wanted = outcomes(a, b);
    for (std::size_t slot = 0; slot < wanted.size(); ++slot) {
      const std::size_t at = slot * pairs + pair;
      if (wholes[at] == wanted[slot].whole && expected::same(reals[at], wanted[slot].real))
        continue;
      if (std::exchange(reported[slot], 1) != 0) continue;
      found += std::string{wanted[slot].name} + " of " + shown(a) + " and " + shown(b) + " gives " +
               shown(wholes[at]) + " or " + shown(reals[at]) + "\n";
    }
  }
  return found;
}

}  // namespace

// Each type takes seconds to optimize, so builds with different flags may divide the integers.
#if !defined(BERTH_TEST_HALF)
using types = std::tuple<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
                         float, double>;
#elif BERTH_TEST_HALF == 0
using types = std::tuple<int8_t, uint16_t, int32_t, uint64_t, float, double>;
#else
using types = std::tuple<uint8_t, int16_t, uint32_t, int64_t, float, double>;
#endif

TEMPLATE_LIST_TEST_CASE("each operation and conversion follows the rules at the edges of its type",
                        "", types) {
  const std::vector<TestType> values = edge_values<TestType>();
  const std::size_t count = values.size();
  std::vector<TestType> by_row;
  std::vector<TestType> by_col;
  for (const TestType value : values) {
    by_row.insert(by_row.end(), count, value);
    by_col.insert(by_col.end(), values.begin(), values.end());
  }
  const berth::extent results{outcomes(TestType{}, TestType{}).size(), count, count};
  test::on_each_device([&](auto& ex) {
    const buffer<TestType> x{ex, values};
    const buffer<TestType, 2> pairs{ex, berth::extent{count, count}, by_row};
    buffer<TestType, 2> copies{ex, pairs.extent()};
    buffer<int64_t, 3> wholes{ex, results};
    buffer<double, 3> reals{ex, results};
    ex.launch(every_operation, pairs.extent(), x, pairs, copies, wholes, reals);
    CHECK(mistakes(values, ex.read(wholes), ex.read(reals)) == "");
    CHECK(expected::difference(ex.read(copies), by_col) == "");
  });
}

TEST_CASE("integers of different types compare by value") {
  static constexpr berth::kernel compare("compare", [](auto k, auto x, auto out) {
    const auto row = k.index(berth::axis<0>);
    const auto col = k.index(berth::axis<1>);
    const auto a = x[col];
    const auto b = x[row];
    auto bits = k.var(uint64_t{0});
    const auto put = [&](const auto& left, const auto& right) {
      bits = bits << 3 | cast<uint64_t>(left < right) << 2 | cast<uint64_t>(left == right) << 1 |
             cast<uint64_t>(left >= right);
    };
    put(cast<int8_t>(a), cast<uint8_t>(b));
    put(cast<uint32_t>(a), cast<int16_t>(b));
    put(cast<uint64_t>(b), cast<int32_t>(a));
    put(b, cast<uint64_t>(a));
    put(a, cast<uint64_t>(k.var(b)));
    put(cast<uint8_t>(a), 256);
    put(-1, cast<uint64_t>(a));
    put(col, cast<uint64_t>(b));
    put(col + b, 0);
    put(b, col - b);
    out(row, col) = bits;
  });
  const std::vector<int64_t> values = edge_values<int64_t>();
  std::vector<uint64_t> wanted;
  for (const int64_t b : values) {
    for (int64_t col = 0; const int64_t a : values) {
      uint64_t bits = 0;
      const auto put = [&bits](expected::exact left, expected::exact right) {
        bits = bits << 3 | (left < right ? 4U : left == right ? 3U : 1U);
      };
      put(static_cast<int8_t>(a), static_cast<uint8_t>(b));
      put(static_cast<uint32_t>(a), static_cast<int16_t>(b));
      put(static_cast<uint64_t>(b), static_cast<int32_t>(a));
      put(b, static_cast<uint64_t>(a));
      put(a, static_cast<uint64_t>(b));
      put(static_cast<uint8_t>(a), 256);
      put(-1, static_cast<uint64_t>(a));
      put(col, static_cast<uint64_t>(b));
      put(expected::add(col, b), 0);
      put(b, expected::subtract(col, b));
      wanted.push_back(bits);
      ++col;
    }
  }
  test::on_each_device([&](auto& ex) {
    const buffer<int64_t> x{ex, values};
    buffer<uint64_t, 2> out{ex, berth::extent{values.size(), values.size()}};
    ex.launch(compare, out.extent(), x, out);
    CHECK(expected::difference(ex.read(out), wanted) == "");
  });
}

TEST_CASE("bools have logic, and are stored as 0 or 1") {
  static constexpr berth::kernel logic("logic", [](auto k, auto x, auto out) {
    const auto i = k.index();
    const auto a = cast<bool>(x[i] & 1);
    const auto b = (x[i] & 2) != 0;
    out(0, i) = (a & b) | false;
    out(1, i) = (a | b) & true;
    out(2, i) = a ^ b;
    out(3, i) = (!a) == b;
    out(4, i) = berth::select(a, b, ~b);
    out(5, i) = cast<float>(out(0, i)) + cast<float>(a < b) == 1;
  });
  std::vector<int32_t> values;
  std::vector<bool> wanted;
  for (const int truth_table : {0b1000, 0b1110, 0b0110, 0b0110, 0b1001, 0b1100}) {
    values.clear();
    for (int i = 0; i < 37; ++i) {
      values.push_back(i);
      wanted.push_back((truth_table >> i % 4 & 1) != 0);
    }
  }
  test::on_each_device([&](auto& ex) {
    const buffer<int32_t> x{ex, values};
    buffer<bool, 2> out{ex, berth::extent{6, 37}};
    ex.launch(logic, x.extent(), x, out);
    CHECK(expected::difference(ex.read(out), wanted) == "");
  });
}

TEST_CASE("a product is rounded before it is added, and only fma fuses") {
  static constexpr berth::kernel fuse("fuse", [](auto k, auto a, auto c, auto x, auto out) {
    const auto i = k.index();
    const auto product = x[i] * a;
    auto sum = k.var(c);
    k.loop(0, x.size() / 37, [&](auto) { sum += x[i] * x[i]; });
    out(0, i) = product + c;
    out(1, i) = a * a + c;
    out(2, i) = -c - a * x[i];
    out(3, i) = sum;
    out(4, i) = berth::fma(x[i], a, c);
  });
  test::on_each_device([](auto& ex) {
    const auto check = [&ex]<class T>(T small) {
      const buffer<T> x{ex, std::vector<T>(37, 1 + small)};
      buffer<T, 2> out{ex, berth::extent{5, 37}};
      ex.launch(fuse, x.extent(), 1 + small, -(1 + 2 * small), x, out);
      std::vector<T> wanted(4 * 37, 0);
      wanted.resize(5 * 37, small * small);
      CHECK(expected::difference(ex.read(out), wanted) == "");
    };
    check(0x1p-12F);
    check(0x1p-27);
  });
}

TEST_CASE("constants keep every bit, and take the type of the value beside them") {
  static constexpr berth::kernel constants("constants", [](auto k, auto floats, auto doubles,
                                                           auto wholes) {
    const auto put_specials = []<class T>(auto out, T) {
      int slot = 0;
      for (const T number : {limits<T>::infinity(), -limits<T>::infinity(), limits<T>::max(),
                             limits<T>::quiet_NaN(), limits<T>::denorm_min(), -T{0}, T{1} / 3}) {
        out[slot++] = number;
      }
      out[slot] = out[6] * 0.1;
    };
    put_specials(floats, 0.F);
    put_specials(doubles, 0.0);
    const auto zero = k.index();
    wholes[0] = limits<int64_t>::min();
    wholes[1] = cast<int32_t>(zero) + limits<int32_t>::min();
    wholes[2] = cast<int8_t>(zero) + 100 + 100;
    wholes[3] = cast<uint8_t>(zero) - 1;
    wholes[4] = cast<uint8_t>(zero - 1) + cast<int16_t>(zero + 1);
    wholes[5] = 1 << (zero + 40);
    wholes[6] = cast<int8_t>(zero - 128) >> (zero + 9);
    wholes[7] = (zero + limits<int64_t>::min()) / -1;
    wholes[8] = (zero + 5) / 0 + (zero + 7) % 0;
    wholes[9] = berth::bit_cast<uint32_t>(cast<float>(zero) * -1);
  });
  const auto specials = []<class T>(T tenth) {
    return std::vector<T>{limits<T>::infinity(),
                          -limits<T>::infinity(),
                          limits<T>::max(),
                          limits<T>::quiet_NaN(),
                          limits<T>::denorm_min(),
                          -T{0},
                          T{1} / 3,
                          T{1} / 3 * tenth};
  };
  const int64_t least = limits<int64_t>::min();
  const std::vector<int64_t> wanted{least,     -2147483648, -56,   255, 256,
                                    1LL << 40, -64,         least, 7,   0x80000000};
  test::on_each_device([&](auto& ex) {
    buffer<float> floats{ex, berth::extent{8}};
    buffer<double> doubles{ex, berth::extent{8}};
    buffer<int64_t> wholes{ex, berth::extent{10}};
    ex.launch(constants, berth::extent{1}, floats, doubles, wholes);
    CHECK(expected::difference(ex.read(floats), specials(0.1F)) == "");
    CHECK(expected::difference(ex.read(doubles), specials(0.1)) == "");
    CHECK(ex.read(wholes) == wanted);
  });
}

TEMPLATE_TEST_CASE("16-bit floats load exactly, and are stored to the nearest even", "",
                   berth::half, berth::bfloat16) {
  static constexpr berth::kernel widen("widen", [](auto k, auto x, auto wide, auto rounded) {
    using type = type_of<decltype(x)>;
    const auto i = k.index();
    const auto low = cast<float>(x[i]);
    const auto high = cast<float>(x[i + 1]);
    wide[i] = -cast<float>(cast<type>(-low));
    rounded[i] = cast<type>(low + (high - low) * 0.5);
  });
  constexpr int fraction_bits = std::is_same_v<TestType, berth::half> ? 10 : 7;
  constexpr int infinity = 0x7fff >> fraction_bits << fraction_bits;
  constexpr int bias = infinity >> fraction_bits >> 1;
  std::vector<TestType> numbers{{0}};
  std::vector<float> values;
  std::vector<int> even_neighbours;
  for (int bits = 0; bits < infinity - 1; ++bits) {
    const int exponent = expected::maximum(bits >> fraction_bits, 1);
    const auto digits = static_cast<float>(bits - ((exponent - 1) << fraction_bits));
    values.push_back(std::ldexp(digits, exponent - bias - fraction_bits));
    even_neighbours.push_back(bits + bits % 2);
    numbers.push_back({static_cast<uint16_t>(bits + 1)});
  }
  test::on_each_device([&](auto& ex) {
    const buffer<TestType> x{ex, numbers};
    buffer<float> wide{ex, berth::extent{values.size()}};
    buffer<TestType> rounded{ex, wide.extent()};
    ex.launch(widen, wide.extent(), x, wide, rounded);
    CHECK(expected::difference(ex.read(wide), values) == "");
    std::vector<int> found;
    for (const TestType number : ex.read(rounded)) {
      found.push_back(number.bits);
    }
    CHECK(expected::difference(found, even_neighbours) == "");
  });
}

// Level 4, second part: each floating-point operation, against the host's IEEE arithmetic.
#pragma once

#include <berth/testing/conformance/rig.hpp>

#include <cmath>
#include <cstdint>
#include <iterator>
#include <limits>
#include <vector>

namespace berth::detail::conformance {

/// What a rung looks at. Whatever involves a subnormal counts under `subnormals` alone.
enum class real_topic {
  operand,
  rounding,
  extremes,
  constants,
  contraction,
  division,
  subnormals,
  all
};

struct real_row {
  const char* spelling;
  real_topic topic;
};

inline constexpr real_row real_rows[] = {
    {"a", real_topic::operand},
    {"b", real_topic::operand},
    {"c", real_topic::operand},
    {"a + b", real_topic::rounding},
    {"a - b", real_topic::rounding},
    {"a * b", real_topic::rounding},
    {"(a + b) - b", real_topic::rounding},
    {"-a", real_topic::rounding},
    {"abs(a)", real_topic::rounding},
    {"floor(a)", real_topic::rounding},
    {"ceil(a)", real_topic::rounding},
    {"rint(a)", real_topic::rounding},
    {"min(a, b)", real_topic::extremes},
    {"max(a, b)", real_topic::extremes},
    {"a < b", real_topic::extremes},
    {"a <= b", real_topic::extremes},
    {"a == b", real_topic::extremes},
    {"a != b", real_topic::extremes},
    {"a + 0", real_topic::constants},
    {"a * (1 + epsilon)", real_topic::constants},
    {"select(a < b, -infinity, -0)", real_topic::constants},
    {"select(a < b, NaN, the least subnormal)", real_topic::constants},
    {"a * b + c", real_topic::contraction},
    {"-c - a * b", real_topic::contraction},
    {"fma(a, b, c)", real_topic::contraction},
    {"a / b", real_topic::division},
    {"a / 3", real_topic::division},
    {"sqrt(a)", real_topic::division},
};

// clang-format off
namespace kernels {

inline constexpr kernel reals{"reals", [](auto k, auto x) {
  using T = typename decltype(x)::value_type;
  using limits = std::numeric_limits<T>;
  const auto i = k.index();
  const auto a = x(0, i);
  const auto b = x(1, i);
  const auto c = x(2, i);
  int row = 3;
  const auto put = [&](const auto& result) { x(row++, i) = result; };
  put(a + b);
  put(a - b);
  put(a * b);
  put((a + b) - b);
  put(-a);
  put(berth::abs(a));
  put(berth::floor(a));
  put(berth::ceil(a));
  put(berth::rint(a));
  put((berth::min)(a, b));
  put((berth::max)(a, b));
  put(cast<T>(a < b));
  put(cast<T>(a <= b));
  put(cast<T>(a == b));
  put(cast<T>(a != b));
  put(a + T{0});
  put(a * (1 + limits::epsilon()));
  put(berth::select(a < b, -limits::infinity(), -T{0}));
  put(berth::select(a < b, limits::quiet_NaN(), limits::denorm_min()));
  put(a * b + c);
  put(-c - a * b);
  put(berth::fma(a, b, c));
  put(a / b);
  put(a / T{3});
  put(berth::sqrt(a));
}};

}  // namespace kernels
// clang-format on

/// Through a volatile, so that the host's compiler cannot fuse it into a sum.
template <class T>
T product_of(T a, T b) {
  const volatile T product = a * b;
  return product;
}

template <class T>
T least_of(T a, T b) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  return a < b || (a == b && std::signbit(a)) ? a : b;
}

template <class T>
std::vector<T> real_column(T a, T b, T c) {
  using limits = std::numeric_limits<T>;
  const T product = product_of(a, b);
  const auto truth = [](bool holds) { return holds ? T{1} : T{0}; };
  return {a,
          b,
          c,
          a + b,
          a - b,
          product,
          (a + b) - b,
          -a,
          std::fabs(a),
          std::floor(a),
          std::ceil(a),
          std::rint(a),
          least_of(a, b),
          -least_of(-a, -b),
          truth(a < b),
          truth(a <= b),
          truth(a == b),
          truth(a != b),
          a + T{0},
          a * (1 + limits::epsilon()),
          a < b ? -limits::infinity() : -T{0},
          a < b ? limits::quiet_NaN() : limits::denorm_min(),
          product + c,
          -c - product,
          std::fma(a, b, c),
          a / b,
          a / T{3},
          std::sqrt(a)};
}

template <class T>
std::vector<T> real_edges() {
  using limits = std::numeric_limits<T>;
  const T whole = 1 / limits::epsilon();
  return {T{1},
          T{0},
          -T{0},
          T{-1},
          T{0.5},
          T{-0.5},
          T{1.5},
          T{2.5},
          T{-2.5},
          T{3},
          whole - T{0.5},
          whole + 1,
          (limits::max)(),
          limits::lowest(),
          limits::infinity(),
          -limits::infinity(),
          limits::quiet_NaN(),
          (limits::min)(),
          limits::denorm_min(),
          -(limits::min)() / 3};
}

/// Of either sign, with every digit in use, and from 2^-8 to 2^8 in size.
template <class T>
T random_real(noise& random) {
  const double digits = 1 + static_cast<double>(random.next() >> 12) * 0x1p-52;
  const auto size = static_cast<T>(std::ldexp(digits, static_cast<int>(random.below(16)) - 8));
  return random.below(2) == 0 ? size : -size;
}

template <class T>
bool is_tiny(T number) {
  return number != 0 && std::fabs(number) <= (std::numeric_limits<T>::min)();
}

template <class T>
void check_real_column(guarded_bytes& table, std::int64_t column, real_topic wanted,
                       bool divides_exactly) {
  const auto operand = [&](std::int64_t row) {
    return read_scalar<T>(table.expected_at({row, column}));
  };
  const T a = operand(0);
  const T b = operand(1);
  const T c = operand(2);
  const std::vector<T> results = real_column(a, b, c);
  const bool begins_tiny = is_tiny(a) || is_tiny(b) || is_tiny(c) || is_tiny(product_of(a, b));
  for (std::size_t row = 0; row < results.size(); ++row) {
    real_topic topic = real_rows[row].topic;
    if (topic == real_topic::division && !divides_exactly) continue;
    if (begins_tiny || is_tiny(results[row])) topic = real_topic::subnormals;
    if (topic != wanted && wanted != real_topic::all) continue;
    const T found = read_scalar<T>(table.found_at({static_cast<std::int64_t>(row), column}));
    if (same_value(table.type(), to_bits(found), to_bits(results[row]))) continue;
    const bool is_fused = real_rows[row].topic == real_topic::contraction &&
                          std::fabs(found) == std::fabs(std::fma(a, b, c));
    const char* const remark = is_fused ? ". The product was fused into the sum"
                               : found == 0 && topic == real_topic::subnormals
                                   ? ". A subnormal was flushed to zero"
                                   : "";
    throw flaw{text({name_of(table.type()), " ", real_rows[row].spelling, " is ", real_text(found),
                     " and not ", real_text(results[row]), ", for a = ", real_text(a),
                     ", b = ", real_text(b), " and c = ", real_text(c), remark})};
  }
}

template <class T, class B>
void real_table(rig<B>& on, real_topic wanted) {
  const std::vector<T> edges = real_edges<T>();
  const std::int64_t count = std::ssize(edges);
  const std::int64_t columns = count * count + 601;
  guarded<T, B, 2> table{on.device, "table", extent{std::size(real_rows), columns}};
  noise random{4};
  for (std::int64_t column = 0; column < columns; ++column) {
    const bool is_edge = column < count * count;
    const T a = table(0, column) = is_edge ? edges.data()[column / count] : random_real<T>(random);
    const T b = table(1, column) = is_edge ? edges.data()[column % count] : random_real<T>(random);
    // Fused with this, a product leaves its rounding error where there should be 0.
    table(2, column) = !is_edge && column % 2 == 0 ? -product_of(a, b) : random_real<T>(random);
  }
  table.send();
  on.device.launch(kernels::reals, extent{columns}, table.all());
  table.fetch({"arithmetic on ", name_of(table.type())});
  const bool divides_exactly = on.info().has_exact_division || std::is_same_v<T, double>;
  for (std::int64_t column = 0; column < columns; ++column) {
    check_real_column<T>(table, column, wanted, divides_exactly);
  }
}

template <real_topic Topic, class B>
void floats(rig<B>& on) {
  if (Topic == real_topic::division) on.require_exact_division();
  if (Topic == real_topic::subnormals) on.require_subnormals();
  real_table<float>(on, Topic);
}

template <class B>
void doubles(rig<B>& on) {
  on.require_float64();
  real_table<double>(on, real_topic::all);
}

template <class B>
rungs<B> real_rungs() {
  return {
      {"float rounding", floats<real_topic::rounding>,
       "Each operation rounds once, to the nearest and then to even, in the order written. Turn "
       "the compiler's fast math off."},
      {"min, max and comparisons with NaN", floats<real_topic::extremes>,
       "min and max give NaN if either operand is one, and -0 is less than +0 to them. Of the "
       "comparisons, only != holds for a NaN."},
      {"float constants", floats<real_topic::constants>,
       "A constant keeps all its bits, so emit those and not digits. Adding 0 turns -0 into +0."},
      {"no fused multiply-add unless asked", floats<real_topic::contraction>,
       "a * b + c rounds twice, and only fma rounds once. Turn the compiler's contraction off, as "
       "-ffp-contract=off does."},
      {"division and square roots", floats<real_topic::division>,
       "They are correctly rounded. If the device cannot do that, set has_exact_division to "
       "false."},
      {"subnormals", floats<real_topic::subnormals>,
       "Subnormal operands and results are kept. If the device flushes them, set has_subnormals "
       "to false."},
      {"double", doubles<B>,
       "double follows every rule of float, with subnormals and exact division. If the device "
       "lacks it, set has_float64 to false."},
  };
}

}  // namespace berth::detail::conformance

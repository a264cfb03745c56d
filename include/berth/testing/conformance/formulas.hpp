// Level 4, last part: conversions, math functions and the order of a sum.
#pragma once

#include <berth/testing/conformance/reals.hpp>

#include <cmath>
#include <cstdint>
#include <iterator>
#include <tuple>
#include <vector>

namespace berth::detail::conformance {

/// The types that `conversions` goes to and from, in the order of its rows.
inline constexpr scalar_type converted_types[] = {scalar_type::int8,  scalar_type::uint16,
                                                  scalar_type::int32, scalar_type::uint32,
                                                  scalar_type::int64, scalar_type::uint64};

// clang-format off
namespace kernels {

/// Row 0 of each table is converted into the other rows of the other.
inline constexpr kernel conversions{"conversions", [](auto k, auto real, auto whole) {
  using T = typename decltype(real)::value_type;
  const auto i = k.index();
  const auto x = real(0, i);
  const auto n = whole(0, i);
  int row = 0;
  const auto both_ways = [&]<class Integer>(Integer) {
    ++row;
    whole(row, i) = cast<std::int64_t>(cast<Integer>(x));
    real(row, i) = cast<T>(cast<Integer>(n));
  };
  both_ways(std::int8_t{});
  both_ways(std::uint16_t{});
  both_ways(std::int32_t{});
  both_ways(std::uint32_t{});
  both_ways(std::int64_t{});
  both_ways(std::uint64_t{});
  whole(row + 1, i) = cast<std::int64_t>(cast<bool>(x));
  real(row + 1, i) = cast<T>(cast<float>(x));
}};

inline constexpr kernel float_formulas{"float_formulas", [](auto k, auto x) {
  const auto i = k.index();
  const auto a = x(0, i);
  x(2, i) = berth::exp(a);
  x(3, i) = berth::log(a);
  x(4, i) = berth::sin(a);
  x(5, i) = berth::tanh(a);
  x(6, i) = berth::erf(a);
  x(7, i) = berth::pow(a, x(1, i));
  x(8, i) = cast<float>(cast<half>(a));
  x(9, i) = cast<float>(cast<bfloat16>(a));
}};

inline constexpr kernel double_formulas{"double_formulas", [](auto k, auto x) {
  const auto i = k.index();
  x(2, i) = berth::exp(x(0, i));
  x(3, i) = berth::log(x(0, i));
}};

inline constexpr kernel loose{"loose", fast_math, [](auto k, auto x) {
  const auto i = k.index();
  x[i] = x[i] * 3 + 1;
}};

inline constexpr kernel add_up{"add_up", [](auto k, auto x) {
  const auto element = x[k.index()];
  return std::tuple{element, element};
}};

}  // namespace kernels
// clang-format on

/// Towards zero, and no further than the type reaches.
inline std::int64_t saturated(scalar_type type, double x) {
  const bool is_signed = is_signed_integer(type);
  const int digits = 8 * static_cast<int>(size_of(type)) - (is_signed ? 1 : 0);
  const std::uint64_t greatest = ~std::uint64_t{0} >> (64 - digits);
  const double limit = std::ldexp(1.0, digits);
  if (std::isnan(x) || (x <= 0 && !is_signed)) return 0;
  if (x >= limit) return static_cast<std::int64_t>(greatest);
  if (x <= -limit) return static_cast<std::int64_t>(~greatest);
  return x < 0 ? static_cast<std::int64_t>(x)
               : static_cast<std::int64_t>(static_cast<std::uint64_t>(x));
}

template <class T, class B>
void convert_with(rig<B>& on) {
  constexpr std::int64_t types = std::ssize(converted_types);
  constexpr std::int64_t columns = 401;
  guarded<T, B, 2> real{on.device, "real", extent{types + 2, columns}};
  guarded<std::int64_t, B, 2> whole{on.device, "whole", extent{types + 2, columns}};
  const std::vector<T> edges = real_edges<T>();
  noise random{5};
  for (std::int64_t i = 0; i < columns; ++i) {
    const int power = static_cast<int>(i % 66);
    const T round = std::ldexp(i / 66 % 2 == 0 ? T{1} : T{-1}, power);
    // Powers of two, their neighbours towards zero, and numbers around them.
    real(0, i) = i < 132 ? round : std::nextafter(round, T{0});
    if (i >= 264) real(0, i) = round * random_real<T>(random);
    if (i >= columns - std::ssize(edges)) real(0, i) = edges.data()[columns - 1 - i];
    if (is_tiny(real(0, i))) real(0, i) = 0;
    whole(0, i) >>= power % 64;
  }
  // Just past a tie of floats, which a detour through double would round the other way.
  whole(0, 0) = (std::int64_t{1} << 60) + (std::int64_t{1} << 36) + 1;
  real.send();
  whole.send();
  on.device.launch(kernels::conversions, extent{columns}, real.all(), whole.all());
  real.fetch({"conversions"});
  whole.fetch({"conversions"});
  const auto expect_real = [&](std::int64_t row, std::int64_t i, T wanted, text_pieces from) {
    if (same_value(real.type(), to_bits(real.found(row, i)), to_bits(wanted))) return;
    throw flaw{text({text(from), " as ", name_of(real.type()), " is ",
                     real_text(real.found(row, i)), " and not ", real_text(wanted)})};
  };
  const auto expect_whole = [&](std::int64_t row, std::int64_t i, std::int64_t wanted,
                                scalar_type to) {
    if (whole.found(row, i) == wanted) return;
    throw flaw{text({name_of(real.type()), " ", real_text(real(0, i)), " as ", name_of(to), " is ",
                     value_text(to, to_bits(whole.found(row, i))), " and not ",
                     value_text(to, to_bits(wanted))})};
  };
  for (std::int64_t i = 0; i < columns; ++i) {
    for (std::int64_t row = 1; row <= types; ++row) {
      const scalar_type type = converted_types[row - 1];
      expect_whole(row, i, saturated(type, real(0, i)), type);
      const std::uint64_t bits = truncated(to_bits(whole(0, i)), type);
      const T wanted =
          is_signed_integer(type) ? static_cast<T>(widened(bits, type)) : static_cast<T>(bits);
      expect_real(row, i, wanted, {name_of(type), " ", value_text(type, bits)});
    }
    expect_whole(types + 1, i, real(0, i) != 0 ? 1 : 0, scalar_type::boolean);
    expect_real(types + 1, i, static_cast<float>(real(0, i)),
                {real_text(real(0, i)), " as float and then"});
  }
}

template <class B>
void float_conversions(rig<B>& on) {
  convert_with<float>(on);
}

template <class B>
void double_conversions(rig<B>& on) {
  on.require_float64();
  convert_with<double>(on);
}

/// Rows 0 and 1 are the operands, and each further row is the result of one of the `functions`.
template <class T, class B, class Kernel>
void compare_with_reference(rig<B>& on, const Kernel& formulas,
                            const std::vector<const char*>& functions) {
  const extent sizes{functions.size() + 2, 301};
  guarded<T, B, 2> x{on.device, "x", sizes};
  guarded<T, reference, 2> wanted{on.oracle, "x", sizes};
  const std::vector<T> edges = real_edges<T>();
  noise random{6};
  for (std::int64_t i = 0; i < sizes[1]; ++i) {
    // Every third operand stays noise, which has any exponent.
    if (i % 3 != 0) x(0, i) = random_real<T>(random);
    if (i < std::ssize(edges)) x(0, i) = edges.data()[i];
    x(1, i) = random_real<T>(random);
  }
  wanted.expect_copy_of(x);
  x.send();
  wanted.send();
  on.device.launch(formulas, extent{sizes[1]}, x.all());
  on.oracle.launch(formulas, extent{sizes[1]}, wanted.all());
  x.fetch({"math functions"});
  wanted.fetch({"math functions on the reference"});
  for (std::int64_t row = 2; row < sizes[0]; ++row) {
    for (std::int64_t i = 0; i < sizes[1]; ++i) {
      if (same_value(x.type(), to_bits(x.found(row, i)), to_bits(wanted.found(row, i)))) continue;
      throw flaw{text({name_of(x.type()), " ", functions.data()[row - 2], " is ",
                       real_text(x.found(row, i)), ", but the reference has ",
                       real_text(wanted.found(row, i)), ", for a = ", real_text(x(0, i)),
                       " and b = ", real_text(x(1, i))})};
    }
  }
}

template <class B>
void float_functions(rig<B>& on) {
  on.require_exact_division();
  on.require_subnormals();
  compare_with_reference<float>(on, kernels::float_formulas,
                                {"exp(a)", "log(a)", "sin(a)", "tanh(a)", "erf(a)", "pow(a, b)",
                                 "cast<half>(a)", "cast<bfloat16>(a)"});
}

template <class B>
void double_functions(rig<B>& on) {
  on.require_float64();
  compare_with_reference<double>(on, kernels::double_formulas, {"exp(a)", "log(a)"});
}

/// Small whole numbers, for which one rounding or two make no difference.
template <class B>
void fast_math_kernel(rig<B>& on) {
  guarded<float, B> x{on.device, "x", extent{100}};
  for (std::int64_t i = 0; i < x.size(); ++i) {
    x(i) = static_cast<float>(i);
  }
  x.send();
  on.device.launch(kernels::loose, extent{x.size()}, x.all());
  for (std::int64_t i = 0; i < x.size(); ++i) {
    x(i) = static_cast<float>(3 * i + 1);
  }
  x.check({"a launch of a fast_math kernel whose results are exact either way"});
}

/// The order that docs/kernel-language.md states.
inline float sum_by_tree(const float* elements, std::size_t count) {
  std::vector<float> sums;
  for (std::size_t first = 0; first < count; first += 4096) {
    std::vector<float> accumulators(64, -0.F);
    for (std::size_t at = first; at < count && at < first + 4096; ++at) {
      accumulators[at % 64] += elements[at];
    }
    for (std::size_t width = 32; width > 0; width /= 2) {
      for (std::size_t at = 0; at < width; ++at) {
        accumulators[at] += accumulators[at + width];
      }
    }
    sums.push_back(accumulators[0]);
  }
  for (std::size_t gap = 1; gap < sums.size(); gap *= 2) {
    for (std::size_t at = 0; at + gap < sums.size(); at += 2 * gap) {
      sums[at] += sums[at + gap];
    }
  }
  return sums[0];
}

template <class B>
void order_of_a_sum(rig<B>& on) {
  noise random{7};
  for (const std::int64_t count : {1, 61, 200, 1000, 4096, 4097, 30'001, 65 * 4096 + 3}) {
    guarded<float, B> x{on.device, "x", extent{count}};
    for (std::int64_t i = 0; i < count; ++i) {
      x(i) = count == 1 ? -0.F : random_real<float>(random);
    }
    const bool has_nan = count == 4097;
    if (has_nan) x(4000) = x(4096) = std::numeric_limits<float>::quiet_NaN();
    x.send();
    const auto [total, least] =
        on.device.reduce(std::tuple{berth::sum, argmin}, kernels::add_up, extent{count}, x.all());
    const float wanted = sum_by_tree(&x(0), to_bits(count));
    expect(same_value(x.type(), to_bits(total), to_bits(wanted)),
           {"the sum of ", count, " floats is ", real_text(total), ", but the fixed order gives ",
            real_text(wanted)});
    std::int64_t index = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      if (!std::isnan(x(index)) && !(x(i) >= x(index))) index = i;
    }
    expect(least.index == index, {"the argmin of ", count, " floats", has_nan ? " with NaNs" : "",
                                  " is at ", least.index, " and not at ", index});
  }
}

template <class B>
rungs<B> formula_rungs() {
  constexpr const char* conversion_rule =
      "A float becomes an integer by dropping its fraction, stops at the type's limits, and gives "
      "0 for NaN. An integer becomes the nearest float.";
  constexpr const char* function_rule =
      "Math functions arrive as plain instructions. Run them as they stand, and put no library "
      "function in their place.";
  return {
      {"conversions of float", float_conversions<B>, conversion_rule},
      {"conversions of double", double_conversions<B>, conversion_rule},
      {"math functions of float", float_functions<B>, function_rule},
      {"math functions of double", double_functions<B>, function_rule},
      {"a fast_math kernel", fast_math_kernel<B>,
       "fast_math allows a product to be fused into a sum. It asks for nothing, and may be "
       "ignored."},
      {"the order of a sum", order_of_a_sum<B>,
       "A block's item n goes to accumulator n mod 64, and the accumulators fold by halves, as "
       "docs/kernel-language.md says. A NaN wins in an extreme."},
  };
}

}  // namespace berth::detail::conformance

// Control flow, irregular memory access, reductions, groups, recordings and library operations.
#pragma once

#include "report.hpp"

#include <berth/kernel/groups.hpp>
#include <berth/ops.hpp>

#include <algorithm>
#include <tuple>

namespace platforms {

// clang-format off
inline constexpr berth::kernel collatz_kernel{"collatz", [](auto k, auto out) {
  auto n = k.var(k.index() + 1);
  auto steps = k.array(berth::constant<2>, 0);
  k.loop_while([&] { return n != 1; }, [&] {
    steps[n % 2] += 1;
    k.when(n % 2 == 0, [&] { n /= 2; }, [&] { n = 3 * n + 1; });
  });
  out[k.index()] = 1000 * steps[1] + steps[0];
}};

inline constexpr berth::kernel gather_kernel{"gather", [](auto k, auto at, auto x, auto y, auto bins) {
  auto i = k.index();
  y[y.size() - 1 - i] = x.load_or(-1.F, at[i]);
  k.when(at[i] < bins.size(), [&] { k.atomic_add(bins[at[i]], 1); });
}};

inline constexpr berth::kernel squares_kernel{"squares", [](auto k, auto x) {
  auto a = x[k.index()];
  return std::tuple{a * a, a};
}};

inline constexpr berth::kernel row_kernel{"rows", berth::group<16>, [](auto g, auto x, auto out) {
  auto tile = g.shared(berth::array_of<float, 16>);
  g.phase([&](auto k) { tile[k.index()] = x(g.index(), k.index()); });
  auto total = g.reduce(berth::sum, [&](auto k) { return tile[15 - k.index()] * 0.3F; });
  g.once([&](auto) { out[g.index()] = total; });
}};

inline constexpr berth::kernel affine_kernel{"affine", [](auto k, auto a, auto x, auto y) {
  y[k.index()] = a * x[k.index()] + 0.7F;
}};
// clang-format on

inline void control_flow(const executor& ex, report& found) {
  buffer<int> out{ex, berth::extent{203}};
  ex.launch(collatz_kernel, out.extent(), out);
  const std::vector<int> got = ex.read(out);
  for (std::size_t at = 0; at < got.size(); ++at) {
    int steps = 0;
    for (std::size_t n = at + 1; n != 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) {
      steps += n % 2 == 0 ? 1 : 1000;
    }
    found.expect("a count of steps", at, got[at], steps);
  }
}

inline void gathers(const executor& ex, report& found) {
  const std::vector<float> table = noise(200, 1);
  std::vector<std::uint8_t> places(1001);
  for (std::size_t at = 0; at < places.size(); ++at) {
    places[at] = static_cast<std::uint8_t>(at * at + at / 3);
  }
  const buffer<std::uint8_t> indices{ex, places};
  const buffer<float> x{ex, table};
  buffer<float> y{ex, indices.extent()};
  buffer<int> bins{ex, berth::extent{150}};
  ex.launch(gather_kernel, indices.extent(), indices, x, y, bins);
  const std::vector<float> got = ex.read(y);
  const std::vector<int> counts = ex.read(bins);
  for (std::size_t at = 0; at < places.size(); ++at) {
    const float wanted = places[at] < table.size() ? table[places[at]] : -1;
    found.expect("an element", at, got[got.size() - 1 - at], wanted);
  }
  for (std::size_t at = 0; at < counts.size(); ++at) {
    found.expect("a bin", at, counts[at], static_cast<int>(std::ranges::count(places, at)));
  }
}

/// Adds the upper half to the lower half, until one number is left.
inline float folded(std::vector<float> sums) {
  for (std::size_t half = sums.size() / 2; half > 0; half /= 2) {
    for (std::size_t at = 0; at < half; ++at) {
      sums[at] += sums[at + half];
    }
  }
  return sums[0];
}

inline void reductions(const executor& ex, report& found) {
  const std::vector<float> values = noise(10'001, 2);
  const buffer<float> x{ex, values};
  const auto [sum, top] =
      ex.reduce(std::tuple{berth::sum, berth::argmax}, squares_kernel, x.extent(), x);
  std::vector<std::vector<float>> blocks(3, std::vector<float>(64));
  for (std::size_t at = 0; at < values.size(); ++at) {
    blocks[at / 4096][at % 64] += product(values[at], values[at]);
  }
  found.expect("the sum", 0, sum, folded(blocks[0]) + folded(blocks[1]) + folded(blocks[2]));
  found.expect("argmax", 0, top.index, std::ranges::max_element(values) - values.begin());
}

inline void groups(const executor& ex, report& found) {
  const std::vector<float> values = noise(std::size_t{9} * 16, 3);
  const buffer<float, 2> x{ex, berth::extent{9, 16}, values};
  buffer<float> out{ex, berth::extent{9}};
  ex.launch(row_kernel, out.extent(), x, out);
  const std::vector<float> got = ex.read(out);
  for (std::size_t row = 0; row < got.size(); ++row) {
    std::vector<float> items(16);
    for (std::size_t at = 0; at < items.size(); ++at) {
      items[at] = product(values[row * 16 + 15 - at], 0.3F);
    }
    found.expect("a row's sum", row, got[row], folded(items));
  }
}

inline void recording(const executor& ex, report& found) {
  const std::vector<float> values = noise(3001, 4);
  buffer<float> x{ex, values};
  buffer<float> y{ex, x.extent()};
  const berth::slot<float> factor;
  const auto twice = [&] {
    buffer<float> between{ex, x.extent()};
    ex.launch(affine_kernel, x.extent(), factor, x, between);
    ex.launch(affine_kernel, x.extent(), factor, between, y);
  };
  ex.record(twice, factor)(1.1F);
  const std::vector<float> got = ex.read(y);
  for (std::size_t at = 0; at < got.size(); ++at) {
    found.expect("an element", at, got[at], product(1.1F, product(1.1F, values[at]) + 0.7F) + 0.7F);
  }
}

inline void operations(const executor& ex, report& found) {
  constexpr std::size_t rows = 19, depth = 53, columns = 37;
  const std::vector<float> left = noise(rows * depth, 5);
  const std::vector<float> right = noise(depth * columns, 6);
  const buffer<float, 2> a{ex, berth::extent{rows, depth}, left};
  const buffer<float, 2> b{ex, berth::extent{depth, columns}, right};
  const std::vector<float> got = ex.read(berth::ops::matmul(a, b, {.exact = true}));
  for (std::size_t at = 0; at < got.size(); ++at) {
    float sum = 0;
    for (std::size_t step = 0; step < depth; ++step) {
      sum += product(left[at / columns * depth + step], right[step * columns + at % columns]);
    }
    found.expect("the product", at, got[at], sum);
  }
  found.add(ex.read(berth::ops::softmax(a, berth::axis<1>)));
  found.add(ex.read(berth::ops::scan(a, berth::axis<1>)));
}

}  // namespace platforms

// Group kernels give the results of plain C++ loops on every backend.
#include <berth/kernel/groups.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "../../examples/group_kernels.hpp"
#include "kernel/group_tree.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"

namespace {

using berth::axis;
using berth::extent;
using std::int32_t;
using std::size_t;

template <class T, int Rank = 1>
using buffer = berth::buffer<T, test::device, Rank>;

std::vector<float> random_floats(size_t count, unsigned seed) {
  std::mt19937 random{seed};
  std::vector<float> numbers(count);
  for (float& number : numbers) {
    number = static_cast<float>(random() % 20001) / 997 - 10;
  }
  return numbers;
}

TEST_CASE("a tiled transpose moves every element, in whole tiles and at the edges") {
  test::on_each_device([](auto& ex) {
    for (const auto& [rows, columns] :
         {std::pair<size_t, size_t>{1, 1}, {64, 32}, {33, 70}, {0, 5}}) {
      const std::vector<float> numbers = random_floats(rows * columns, 1);
      std::vector<float> expected(numbers.size());
      for (size_t i = 0; i < numbers.size(); ++i) {
        expected[i % columns * rows + i / columns] = numbers[i];
      }
      const buffer<float, 2> in{ex, extent{rows, columns}, numbers};
      buffer<float, 2> out{ex, extent{columns, rows}};
      ex.launch(example::transpose, example::tile_shape.cover(in.extent()), in, out);
      CHECK(ex.read(out) == expected);
    }
  });
}

TEST_CASE("a row softmax has the bits of a plain loop that adds in the documented order") {
  test::on_each_device([](auto& ex) {
    for (const size_t columns : {size_t{1}, size_t{128}, size_t{301}}) {
      constexpr size_t rows = 3;
      const std::vector<float> numbers = random_floats(rows * columns, 2);
      std::vector<float> expected = numbers;
      for (float* row = expected.data(); row != expected.data() + expected.size(); row += columns) {
        const float top = *std::max_element(row, row + columns);
        std::vector<float> sums(64);
        for (size_t j = 0; j < columns; ++j) {
          row[j] = berth::exp(row[j] - top);
          sums[j % 64] += row[j];
        }
        const float scale = 1 / test::folded(sums, std::plus{});
        std::transform(row, row + columns, row, [scale](float weight) { return weight * scale; });
      }
      const buffer<float, 2> x{ex, extent{rows, columns}, numbers};
      buffer<float, 2> y{ex, x.extent()};
      ex.launch(example::softmax, extent{rows}, x, y);
      CHECK(ex.read(y) == expected);
    }
  });
}

// clang-format off
/// A group makes 8 x 16 results, and each of its items two of them.
constexpr berth::kernel multiply{"multiply", berth::group<4, 16>, [](auto g, auto a, auto b, auto c) {
  auto top = g.index(axis<0>) * 8;
  auto left = g.index(axis<1>) * 16;
  auto a_tile = g.shared(berth::array_of<int32_t, 8, 16>);
  auto b_tile = g.shared(berth::array_of<int32_t, 16, 16>);
  auto sums = g.per_item(berth::constant<2>, 0);
  g.loop(0, (a.extent(1) + 15) / 16, [&](auto step) {
    g.phase([&](auto k) {
      auto col = k.index(axis<1>);
      k.loop(0, 4, [&](auto part) {
        auto row = k.index(axis<0>) + 4 * part;
        k.when(row < 8, [&] { a_tile(row, col) = a.load_or(0, top + row, 16 * step + col); });
        b_tile(row, col) = b.load_or(0, 16 * step + row, left + col);
      });
    });
    g.phase([&](auto k) {
      k.loop(0, 16, [&](auto j) {
        for (int part = 0; part < 2; ++part) {
          sums(k, part) += a_tile(k.index(axis<0>) + 4 * part, j) * b_tile(j, k.index(axis<1>));
        }
      });
    });
  });
  g.phase([&](auto k) {
    k.loop(0, 2, [&](auto part) {
      auto row = top + k.index(axis<0>) + 4 * part;
      auto col = left + k.index(axis<1>);
      k.when((row < c.extent(0)) & (col < c.extent(1)), [&] { c(row, col) = sums(k, part); });
    });
  });
}};
// clang-format on

TEST_CASE("per-item sums last through the phases of a tiled matrix product") {
  constexpr size_t rows = 11;
  constexpr size_t inner = 37;
  constexpr size_t columns = 19;
  std::vector<int32_t> left(rows * inner);
  std::vector<int32_t> right(inner * columns);
  std::iota(left.begin(), left.end(), -100);
  std::iota(right.begin(), right.end(), -300);
  std::vector<int32_t> expected(rows * columns);
  for (size_t i = 0; i < expected.size(); ++i) {
    for (size_t j = 0; j < inner; ++j) {
      expected[i] += left[i / columns * inner + j] * right[j * columns + i % columns];
    }
  }
  test::on_each_device([&](auto& ex) {
    const buffer<int32_t, 2> a{ex, extent{rows, inner}, left};
    const buffer<int32_t, 2> b{ex, extent{inner, columns}, right};
    buffer<int32_t, 2> c{ex, extent{rows, columns}};
    ex.launch(multiply, berth::group<8, 16>.cover(c.extent()), a, b, c);
    CHECK(ex.read(c) == expected);
  });
}

// clang-format off
constexpr berth::kernel tally{"tally", berth::group<7>, [](auto g, auto samples, auto out) {
  auto counts = g.shared(berth::array_of<int32_t, 7>);
  auto reals = g.shared(berth::array_of<float, 4>);
  auto seen = g.shared(berth::array_of<bool, 7>);
  auto winners = g.per_item(std::uint8_t{0});
  g.phase([&](auto k) { counts[k.index()] = 0; });
  g.once([&](auto k) { k.loop(0, 4, [&](auto j) { reals[j] = 2.F; }); });
  g.phase([&](auto k) {
    k.loop_together(1, samples.size(), [&](auto j) {
      k.atomic_add(counts[samples[j]], 1);
      k.atomic_add(reals[0], 0.5F);
      k.atomic_max(reals[1], berth::cast<float>(samples[j]));
    });
    winners[k] = berth::cast<std::uint8_t>(k.atomic_compare_exchange(reals[2], 2.F, 9.F) == 2.F);
    seen[k.index()] = k.atomic_exchange(reals[3], 5.F) == 2.F;
  });
  auto swaps = g.reduce(berth::sum, winners);
  auto any_seen = g.reduce(berth::max, [&](auto k) { return seen[6 - k.index()]; });
  g.phase([&](auto k) { out[k.index()] = berth::cast<float>(counts[k.index()]); });
  g.once([&](auto k) {
    k.loop(0, 4, [&](auto j) { out[7 + j] = reals[j]; });
    out[11] = berth::cast<float>(swaps);
    out[12] = berth::cast<float>(any_seen);
  });
}};
// clang-format on

TEST_CASE("atomics work on shared arrays") {
  // The first sample is passed over.
  const std::vector<int32_t> numbers{6, 0, 1, 1, 5, 5, 5, 3, 3, 3, 3, 0, 0, 0, 0, 0, 1};
  test::on_each_device([&](auto& ex) {
    const buffer<int32_t> samples{ex, numbers};
    buffer<float> out{ex, extent{13}};
    ex.launch(tally, extent{1}, samples, out);
    CHECK(ex.read(out) == std::vector<float>{6, 3, 0, 4, 0, 3, 0, 10, 5, 9, 5, 1, 1});
  });
}

/// Its shared array ends before the result is used.
template <class Group, class View>
auto last_of(Group g, View x) {
  auto copy = g.shared(berth::array_of<double, 40>);
  g.phase([&](auto k) { copy[k.index()] = x[k.index()]; });
  return copy[39];
}

// clang-format off
constexpr berth::kernel normalize{"normalize", berth::group<40>, [](auto g, auto x) {
  auto last = last_of(g, x);
  auto first = x[0];
  auto tile = g.shared(berth::array_of<std::int8_t, 40, 2>);
  g.phase([&](auto k) { tile(k.index(), 1) = berth::cast<std::int8_t>(x[k.index()] - first); });
  auto second = tile(1, 1);
  g.phase([&](auto k) {
    tile(k.index(), 1) *= second;
    x[k.index()] = berth::cast<double>(tile(k.index(), 1)) + last;
  });
}};
// clang-format on

TEST_CASE("what a group loads between phases is kept when a phase overwrites it") {
  std::vector<double> numbers(40);
  std::vector<double> expected(40);
  for (size_t i = 0; i < 40; ++i) {
    numbers[i] = 5 - static_cast<double>(i);
    expected[i] = static_cast<double>(i) - 34;
  }
  test::on_each_device([&](auto& ex) {
    buffer<double> x{ex, numbers};
    ex.launch(normalize, extent{1}, x);
    CHECK(ex.read(x) == expected);
  });
}

// clang-format off
constexpr berth::kernel locate{"locate", berth::group<2, 3>, [](auto g, auto out) {
  auto place = g.index(axis<0>) * 1000 + g.index(axis<1>) * 100 + g.index(axis<2>) * 10 + g.index(axis<3>);
  g.phase([&](auto k) { k.atomic_add(out[k.number()], place * (k.index(axis<0>) + 1)); });
}};
// clang-format on

TEST_CASE("groups have the indices of a box with four axes") {
  std::int64_t total = 0;
  for (int i = 0; i < 2 * 3 * 2 * 2; ++i) {
    total += (1 + i / 12) * 1000 + (2 + i / 4 % 3) * 100 + (i / 2 % 2 - 1) * 10 + 4 + i % 2;
  }
  test::on_each_device([&](auto& ex) {
    buffer<std::int64_t> out{ex, extent{6}};
    ex.launch(locate, berth::box{berth::origin{1, 2, -1, 4}, extent{2, 3, 2, 2}}, out);
    CHECK(ex.read(out) == std::vector{total, total, total, 2 * total, 2 * total, 2 * total});

    buffer<std::int64_t> small{ex, extent{5}};
    test::check_error(berth::errc::out_of_bounds, {"'locate'", "extent 5", "writes index 5"}, [&] {
      ex.launch(locate, extent{1, 1, 1, 1}, small);
    });
  });
}

// clang-format off
constexpr berth::kernel count{"count", [](auto k, auto samples, auto bins, auto pairs) {
  auto row = k.index(axis<0>);
  auto col = k.index(axis<1>);
  auto sample = samples(row, col);
  k.atomic_add(bins[sample], -3);
  k.when(sample % 2 == 0, [&] { k.atomic_add(pairs(sample % 700, col % 3), row); });
}};
// clang-format on

TEST_CASE("atomic counts are right within and beyond a group's private bins") {
  constexpr size_t rows = 9;
  constexpr size_t columns = 5003;
  std::vector<int> numbers(rows * columns);
  std::vector<int> expected_bins(3000, 7);
  std::vector<std::int64_t> expected_pairs(700 * 3);
  for (size_t i = 0; i < numbers.size(); ++i) {
    const size_t sample = i * i % 2999;
    numbers[i] = static_cast<int>(sample);
    if (i / columns < 1 || i % columns < 2) continue;
    expected_bins[sample] -= 3;
    if (sample % 2 == 0)
      expected_pairs[sample % 700 * 3 + i % columns % 3] += static_cast<std::int64_t>(i / columns);
  }
  test::on_each_device([&](auto& ex) {
    const buffer<int, 2> samples{ex, extent{rows, columns}, numbers};
    buffer<int> bins{ex, std::vector(3001, 7)};
    buffer<std::int64_t, 2> pairs{ex, extent{700, 3}};
    ex.launch(count, berth::box{berth::origin{1, 2}, extent{rows - 1, columns - 2}}, samples,
              bins.slice(1, 3001), pairs);
    CHECK(ex.read(bins.slice(1, 3001)) == expected_bins);
    CHECK(ex.read(pairs) == expected_pairs);
  });
}

}  // namespace

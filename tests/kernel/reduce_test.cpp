// Reductions on every backend, against the fixed tree written in plain C++.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <random>
#include <tuple>
#include <vector>

#include "kernel/expected.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"

namespace {

using expected::limits;
using expected::shown;
using std::int64_t;

template <class T, int Rank = 1>
using buffer = berth::buffer<T, test::device, Rank>;

template <class T>
T tree_sum(const std::vector<T>& items) {
  std::vector<T> level;
  for (std::size_t first = 0; first < items.size(); first += 4096) {
    std::vector<T> accumulators(64, -T{0});
    for (std::size_t i = first; i < std::min(first + 4096, items.size()); ++i) {
      accumulators[i % 64] += items[i];
    }
    for (std::size_t s = 32; s > 0; s /= 2) {
      for (std::size_t j = 0; j < s; ++j) {
        accumulators[j] += accumulators[j + s];
      }
    }
    level.push_back(accumulators[0]);
  }
  while (level.size() > 1) {
    std::vector<T> above;
    for (std::size_t i = 0; i < level.size(); i += 2) {
      above.push_back(i + 1 < level.size() ? level[i] + level[i + 1] : level[i]);
    }
    level = above;
  }
  return level.empty() ? -T{0} : level[0];
}

/// Of both signs and many sizes, so that another order of additions gives other bits.
std::vector<float> noise(int count, unsigned seed) {
  std::mt19937 random{seed};
  std::vector<float> values;
  for (int i = 0; i < count; ++i) {
    const auto digits = static_cast<float>(static_cast<std::int32_t>(random()));
    values.push_back(std::ldexp(digits, static_cast<int>(random() % 8) - 32));
  }
  return values;
}

constexpr berth::kernel dot("dot", [](auto k, auto x, auto y) {
  auto i = k.index();
  return x[i] * y[i];
});

constexpr berth::kernel summary("summary", [](auto k, auto x) {
  auto value = x[k.index()];
  return std::tuple{value, value, value, value};
});

constexpr std::tuple extremes{berth::min, berth::max, berth::argmin, berth::argmax};

}  // namespace

TEST_CASE("a sum follows the fixed tree at every size") {
  for (const int size : {0, 1, 2, 31, 63, 64, 65, 129, 4095, 4096, 4097, 3 * 4096, 7 * 4096 - 9,
                         16 * 4096, 17 * 4096, 64 * 4096 - 1, 64 * 4096 + 1, 67 * 4096}) {
    CAPTURE(size);
    const std::vector<float> left = noise(size, 1);
    const std::vector<float> right = noise(size, 2);
    std::vector<float> products(left.size());
    std::transform(left.begin(), left.end(), right.begin(), products.begin(),
                   expected::multiply<float>);
    test::on_each_device([&](auto& ex) {
      const buffer<float> x{ex, left};
      const buffer<float> y{ex, right};
      const float total = ex.reduce(berth::sum, dot, x.extent(), x, y);
      CHECK(shown(total) == shown(tree_sum(products)));
    });
  }
}

TEST_CASE("a sum of negative zeros is a negative zero") {
  test::on_each_device([](auto& ex) {
    const buffer<float> x{ex, std::vector(70, -0.F)};
    const buffer<float> y{ex, std::vector(70, 1.F)};
    CHECK(shown(ex.reduce(berth::sum, dot, x.extent(), x, y)) == shown(-0.F));
  });
}

TEST_CASE("the tree takes a box's items in row-major order, whatever the rows' length") {
  static constexpr berth::kernel survey("survey", [](auto k, auto x, auto visits) {
    auto [row, col] = k.indices();
    auto value = x(row + 2, col - 3);
    visits(row + 2, col - 3) += 1;
    return std::tuple{value, berth::cast<double>(value) / 3, value};
  });
  for (const auto& sizes :
       {berth::extent{1, 1}, {4099, 1}, {1500, 7}, {131, 67}, {3, 4097}, {5, 0}, {70, 128}}) {
    CAPTURE(sizes[0], sizes[1]);
    const std::vector<float> values = noise(static_cast<int>(sizes.size()), 3);
    std::vector<double> thirds;
    for (const float value : values) {
      thirds.push_back(double{value} / 3);
    }
    const auto highest = std::max_element(values.begin(), values.end()) - values.begin();
    test::on_each_device([&](auto& ex) {
      const buffer<float, 2> x{ex, sizes, values};
      buffer<int, 2> visits{ex, sizes};
      const auto [total, precise, peak] =
          ex.reduce(std::tuple{berth::sum, berth::sum, berth::argmax}, survey,
                    berth::box{berth::origin{-2, 3}, sizes}, x, visits);
      CHECK(shown(total) == shown(tree_sum(values)));
      CHECK(shown(precise) == shown(tree_sum(thirds)));
      CHECK(peak.index == (values.empty() ? -1 : highest));
      CHECK(expected::difference(ex.read(visits), std::vector(values.size(), 1)) == "");
    });
  }
}

TEST_CASE("extremes prefer NaN, order the zeros, and name the first of equals") {
  const float nan = limits<float>::quiet_NaN();
  const float infinity = limits<float>::infinity();
  test::on_each_device([&](auto& ex) {
    const auto check = [&ex](const std::vector<float>& values, std::size_t least,
                             std::size_t most) {
      CAPTURE(values.size(), least, most);
      const buffer<float> x{ex, values};
      const auto [low, high, lowest, highest] = ex.reduce(extremes, summary, x.extent(), x);
      CHECK(expected::difference<float>(
                {low, lowest.value, high, highest.value},
                {values[least], values[least], values[most], values[most]}) == "");
      CHECK(lowest.index == static_cast<int64_t>(least));
      CHECK(highest.index == static_cast<int64_t>(most));
    };
    check({3, 1, 4, 1, 5, 9, 2, 9}, 1, 5);
    check({0.F, -0.F, 0.F, -0.F}, 1, 0);
    check({-0.F, 0.F}, 0, 1);
    check({infinity, infinity}, 0, 0);
    check({-infinity, -infinity}, 0, 0);
    check({1, -infinity, nan, infinity, -nan}, 2, 2);

    // The later of each pair lies in an earlier accumulator, or in another block.
    std::vector<float> many(3 * 4096 + 5);
    many[63] = many[64] = many[9000] = -1;
    many[4096 + 40] = many[4096 + 65] = many[3 * 4096] = 1;
    check(many, 63, 4096 + 40);
    many[8191] = many[8192] = nan;
    check(many, 8191, 8191);

    // Two launches join these blocks, and the last is alone in the first of them.
    std::vector<float> more(16 * 4096 + 1);
    more[5 * 4096] = more[11 * 4096] = -1;
    more.back() = 1;
    check(more, 5 * 4096, 16 * 4096);
  });
}

TEST_CASE("an empty reduction gives the identity") {
  const float infinity = limits<float>::infinity();
  test::on_each_device([&](auto& ex) {
    const buffer<float> x{ex, berth::extent{0}};
    const auto [low, high, lowest, highest] = ex.reduce(extremes, summary, x.extent(), x);
    CHECK(std::vector{low, lowest.value} == std::vector(2, infinity));
    CHECK(std::vector{high, highest.value} == std::vector(2, -infinity));
    CHECK(std::vector{lowest.index, highest.index} == std::vector<int64_t>(2, -1));
  });
}

TEST_CASE("integers and bools reduce in the kernel's own type") {
  static constexpr berth::kernel counts("counts", [](auto k, auto x) {
    auto i = k.index();
    auto total = k.var(std::uint64_t{0});
    k.loop(0, i % 3, [&](auto) { total -= 1; });
    return std::tuple{x[i], x[i], total, 1, x[i] < 0};
  });
  constexpr std::tuple ops{berth::sum, berth::argmin, berth::sum, berth::sum, berth::max};
  std::vector<std::int8_t> values(5001, 100);
  values[4500] = -128;
  test::on_each_device([&](auto& ex) {
    const buffer<std::int8_t> x{ex, values};
    const auto [wrapped, lowest, total, count, any] = ex.reduce(ops, counts, x.extent(), x);
    static_assert(std::is_same_v<decltype(wrapped), const std::int8_t>);
    CHECK(int{wrapped} == static_cast<std::int8_t>(5000 * 100 - 128));
    CHECK(int{lowest.value} == -128);
    CHECK(lowest.index == 4500);
    CHECK(total == std::uint64_t{0} - 5001);
    CHECK(count == 5001);
    CHECK(any);
    CHECK(!std::get<4>(ex.reduce(ops, counts, berth::extent{4500}, x)));
  });
}

TEST_CASE("reduce_into leaves results on the device") {
  test::on_each_device([](auto& ex) {
    for (const int size : {0, 100, 9000}) {
      CAPTURE(size);
      const std::vector<float> values = noise(size, 4);
      const buffer<float> x{ex, values};
      const buffer<float> y{ex, std::vector(values.size(), 1.F)};
      buffer<float> results{ex, std::vector{7.F, 7.F, 7.F}};
      ex.reduce_into(results.slice(1, 2), berth::sum, dot, x.extent(), x, y);
      CHECK(expected::difference(ex.read(results), {7, tree_sum(values), 7}) == "");
      test::check_error(berth::errc::invalid_argument, {"'dot'", "one element"},
                        [&] { ex.reduce_into(results, berth::sum, dot, x.extent(), x, y); });
    }
    const buffer<float> x{ex, std::vector{2.F, 8.F, -1.F}};
    buffer<float> values{ex, berth::extent{2}};
    buffer<berth::located<float>> places{ex, berth::extent{2}};
    ex.reduce_into(
        std::tuple{values.slice(0, 1), values.slice(1, 2), places.slice(0, 1), places.slice(1, 2)},
        extremes, summary, x.extent(), x);
    CHECK(ex.read(values) == std::vector{-1.F, 8.F});
    CHECK(ex.read(places)[0].index == 2);
    CHECK(ex.read(places)[1].index == 1);
  });
}

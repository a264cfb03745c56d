// Indices, loads and stores, control flow, variables and private arrays, on every backend.
#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernel/expected.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"

namespace {

using berth::cast;
using expected::difference;
using std::int64_t;

template <class T, int Rank = 1>
using buffer = berth::buffer<T, test::device, Rank>;

/// A prime, so that lanes of any width leave a tail.
constexpr int items = 101;

template <class T = int, class Function>
std::vector<T> table(int count, Function function) {
  std::vector<T> values;
  for (int i = 0; i < count; ++i) {
    values.push_back(static_cast<T>(function(i)));
  }
  return values;
}

int scrambled(int i) {
  return i * 37 % items;
}

/// Launches `kernel(k, x, out)` with x[i] = scrambled(i). Row i of `out` must be `function(i)`.
template <class Kernel, class Function>
void check_each_item(const Kernel& kernel, Function function) {
  std::vector<int> wanted;
  for (int i = 0; i < items; ++i) {
    const auto row = function(i);
    wanted.insert(wanted.end(), row.begin(), row.end());
  }
  test::on_each_device([&](auto& ex) {
    const buffer<int> x{ex, table(items, scrambled)};
    buffer<int, 2> out{ex, berth::extent{items, wanted.size() / items}};
    ex.launch(kernel, x.extent(), x, out);
    CHECK(difference(ex.read(out), wanted) == "");
  });
}

// clang-format off
inline constexpr berth::kernel saxpy{"saxpy", [](auto k, auto a, auto x, auto y) {
  auto i = k.index();
  y[i] = a * x[i] + y[i];
}};
// clang-format on

auto squared(auto x) {
  return x * x;
}

}  // namespace

TEST_CASE("a launch of any size writes its own elements and no others") {
  std::vector<int> sizes = table(70, [](int i) { return i; });
  sizes.insert(sizes.end(), {127, 128, 129, 255, 257, 1023, 1025, 40001});
  test::on_each_device([&](auto& ex) {
    for (const int size : sizes) {
      CAPTURE(size);
      const buffer<float> x{ex, table<float>(size, [](int i) { return i; })};
      buffer<float> padded{ex, std::vector(static_cast<std::size_t>(size + 70), 1.F)};
      const auto y = padded.slice(3, 3 + size);
      ex.launch(saxpy, y.extent(), 2.F, x, y);
      const auto wanted = [size](int i) { return i >= 3 && i < 3 + size ? 2 * (i - 3) + 1 : 1; };
      CHECK(difference(ex.read(padded), table<float>(size + 70, wanted)) == "");
    }
  });
}

TEST_CASE("a box runs from its origin, which may be negative or far from zero") {
  static constexpr berth::kernel mark("mark", [](auto k, auto first, auto out) {
    auto i = k.index();
    out[i - first] = i / 3 + cast<std::int16_t>(i) + cast<int64_t>(i < 0);
  });
  test::on_each_device([](auto& ex) {
    const int64_t most = expected::limits<int64_t>::max();
    for (const int64_t first :
         std::array<int64_t, 6>{5, -50, 0x7fffffe0, 0xffffffe0, most - items, -most - 1}) {
      CAPTURE(first);
      buffer<int64_t> out{ex, berth::extent{items}};
      ex.launch(mark, berth::box{berth::origin{first}, out.extent()}, first, out);
      const auto wanted = [first](int i) {
        return (first + i) / 3 + static_cast<std::int16_t>(first + i) + (first + i < 0);
      };
      CHECK(difference(ex.read(out), table<int64_t>(items, wanted)) == "");
    }
  });
}

TEST_CASE("a stencil over the interior reads its neighbours, through any strides") {
  static constexpr berth::kernel laplace("laplace", [](auto k, auto u, auto out) {
    auto [row, col] = k.indices();
    out(row, col) = u(row - 1, col) + u(row + 1, col) + u(row, col - 1) + u(row, col + 1);
    out(row, col) -= 4 * u(row, col);
  });
  constexpr int rows = 7;
  constexpr int cols = 71;
  const auto wanted = table(rows * cols, [](int i) {
    if (i / cols % (rows - 1) == 0 || i % cols % (cols - 1) == 0) return 0;
    return scrambled(i - cols) + scrambled(i + cols) + scrambled(i - 1) + scrambled(i + 1) -
           4 * scrambled(i);
  });
  test::on_each_device([&](auto& ex) {
    const buffer<int, 2> u{ex, berth::extent{rows, cols}, table(rows * cols, scrambled)};
    buffer<int, 2> out{ex, u.extent()};
    const berth::box interior{berth::origin{1, 1}, berth::extent{rows - 2, cols - 2}};
    ex.launch(laplace, interior, u, out);
    CHECK(difference(ex.read(out), wanted) == "");

    ex.fill(out, 0);
    const berth::box turned{berth::origin{1, 1}, berth::extent{cols - 2, rows - 2}};
    ex.launch(laplace, turned, u.transpose(), out.transpose());
    CHECK(difference(ex.read(out), wanted) == "");
  });
}

TEST_CASE("ranks 3 and 4 count in row-major order and know their extents") {
  static constexpr berth::kernel cube("cube", [](auto k, auto out) {
    auto [a, b, c] = k.indices();
    out(a, b, c) += (a * out.extent(1) + b) * out.extent(berth::axis<2>) + c + out.size();
  });
  static constexpr berth::kernel batch("batch", [](auto k, auto out) {
    auto [a, b, c, d] = k.indices();
    out(a + 1, b - 2, c, d + 3) += (((a + 1) * 3 + b - 2) * 5 + c) * out.extent(3) + d + 3;
  });
  test::on_each_device([](auto& ex) {
    for (const int last : {1, 3, 64, 67}) {
      CAPTURE(last);
      const int size = 2 * 3 * 5 * last;
      buffer<int64_t, 4> out{ex, berth::extent{2, 3, 5, last}};
      ex.launch(batch, berth::box{berth::origin{-1, 2, 0, -3}, out.extent()}, out);
      const auto flatter = out.reshape(berth::extent{6, 5, last});
      ex.launch(cube, flatter.extent(), flatter);
      CHECK(difference(ex.read(out),
                       table<int64_t>(size, [size](int i) { return 2 * i + size; })) == "");
    }
  });
}

TEST_CASE("a load happens where it is written") {
  static constexpr berth::kernel exchange("exchange", [](auto k, auto x, auto out) {
    auto i = k.index();
    out(i, 0) = x[i];
    auto before = out(i, 0);
    out(i, 0) = 0;
    out(i, 1) = before;
    out(i, 2) = out(i, 0);
    out(i, 2) += squared(out(i, 1));
  });
  check_each_item(exchange, [](int i) {
    return std::array{0, scrambled(i), squared(scrambled(i))};
  });
}

TEST_CASE("any integer value indexes, and load_or guards each axis") {
  static constexpr berth::kernel gather("gather", [](auto k, auto x, auto out) {
    auto i = k.index();
    out(x[i], 0) = cast<int>(i);
    out(i, 1) = x[cast<std::uint8_t>(x[i])] + x[items - 1 - i] + x[i / 2] + x[7];
    out(i, 2) = x.load_or(0, i - 1) + x.load_or(0, i + 1);
    out(i, 3) = x.load_or(x[i], 3 * x[i] - 50) + x.load_or(-1, i + (int64_t{1} << 62));
    out(i, 4) = x.load_or(x[i], x.size()) + x.load_or(-5, 2) + x.load_or(-5, -1);
    out(i, 5) = out.load_or(7, i, -1) + out.load_or(70, i, x[i] + 6);
  });
  const auto x_or = [](int fallback, int i) {
    return i >= 0 && i < items ? scrambled(i) : fallback;
  };
  check_each_item(gather, [&](int i) {
    const int x = scrambled(i);
    return std::array{i * 71 % items,  // 71 is the inverse of 37.
                      scrambled(x) + scrambled(items - 1 - i) + scrambled(i / 2) + scrambled(7),
                      x_or(0, i - 1) + x_or(0, i + 1),
                      x_or(x, 3 * x - 50) - 1,
                      x + scrambled(2) - 5,
                      77};
  });
}

TEST_CASE("when runs one body for each item, and the other touches no memory") {
  static constexpr berth::kernel branches("branches", [](auto k, auto x, auto out) {
    auto i = k.index();
    const int64_t far_away = int64_t{1} << 40;
    k.when(
        x[i] % 2 == 0, [&] { out(i, 0) = 1; },
        [&] { k.when((x[i] > 30) & (i < 70), [&] { out(i, 0) = x[i + 31]; }); });
    k.when(
        x.size() > 5, [&] { out(i, 1) = 2; }, [&] { out(i, 1) = x[far_away]; });
    k.when(x[i] < 0, [&] { out(far_away, 0) = x[far_away]; });
    k.when(i % 5 == 0, [&] { out(i, 2) = x[i + i % 5 * far_away]; });
    k.when(i == 40, [&] { out(40, 3) += 9; });
  });
  check_each_item(branches, [](int i) {
    const int x = scrambled(i);
    const int odd = x > 30 && i < 70 ? scrambled(i + 31) : 0;
    return std::array{x % 2 == 0 ? 1 : odd, 2, i % 5 == 0 ? x : 0, i == 40 ? 9 : 0};
  });
}

TEST_CASE("loop bounds may be uniform, contiguous or varying, and are taken once") {
  static constexpr berth::kernel loops("loops", [](auto k, auto x, auto out) {
    auto i = k.index();
    auto sum = k.var(0);
    k.loop(0, x.size(), [&](auto j) { sum += x[j]; });
    out(i, 0) = sum;
    k.loop(i, berth::min(i + 3, x.size()), [&](auto j) { out(i, 1) += x[j]; });
    k.loop(x[i] - 3, 50, [&](auto j) {
      k.loop(0, j % 4, [&](auto inner) { out(i, 2) += cast<int>(inner + j); });
    });
    auto end = k.var(x[i] % 7);
    k.loop(-2, end, [&](auto) { ++end; });
    out(i, 3) = end;
  });
  check_each_item(loops, [](int i) {
    std::array row{items * (items - 1) / 2, 0, 0, scrambled(i) % 7 * 2 + 2};
    for (int j = i; j < std::min(i + 3, items); ++j) {
      row[1] += scrambled(j);
    }
    for (int j = scrambled(i) - 3; j < 50; ++j) {
      for (int inner = 0; inner < j % 4; ++inner) {
        row[2] += inner + j;
      }
    }
    return row;
  });
}

TEST_CASE("loop_while ends for each item apart, and an inactive item keeps no loop alive") {
  static constexpr berth::kernel collatz("collatz", [](auto k, auto x, auto out) {
    auto i = k.index();
    auto n = k.var(x[i]);
    auto steps = k.var(0);
    k.when(n > 0, [&] {
      const auto goes_on = [&] { return n != 1; };
      k.loop_while(goes_on, [&] {
        n = berth::select(n % 2 == 0, n / 2, 3 * n + 1);
        steps += 1;
      });
    });
    out(i, 0) = steps;
    const auto counts_and_tests = [&] {
      out(i, 1) += 1;
      return out(i, 1) < x[i] % 5;
    };
    k.loop_while(counts_and_tests, [] {});
  });
  check_each_item(collatz, [](int i) {
    int steps = 0;
    for (int n = scrambled(i); n > 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) {
      ++steps;
    }
    return std::array{steps, std::max(scrambled(i) % 5, 1)};
  });
}

TEST_CASE("a copy of a variable is a new variable, and a value keeps what it read") {
  static constexpr berth::kernel copies("copies", [](auto k, auto x, auto out) {
    auto i = k.index();
    auto first = k.var(x[i]);
    auto second = first;
    auto was_odd = k.var(false);
    const auto earlier = first + 0;
    k.when(first % 2 == 1, [&] {
      second = -1;
      was_odd = true;
    });
    k.loop(0, 3, [&](auto) {
      auto fresh = first;
      fresh++;
      first = fresh;
    });
    out(i, 0) = first;
    out(i, 1) = second;
    out(i, 2) = earlier + cast<int>(was_odd);
    first *= 50;
    first /= 3;
    first %= 1000;
    first <<= 4;
    first |= 6;
    first ^= 0x55;
    first &= 0xffe;
    first >>= 1;
    --first;
    out(i, 3) = first;
  });
  check_each_item(copies, [](int i) {
    const int x = scrambled(i);
    const int mixed = (((x + 3) * 50 / 3 % 1000 << 4 | 6) ^ 0x55) & 0xffe;
    return std::array{x + 3, x % 2 == 1 ? -1 : x, x + x % 2, mixed / 2 - 1};
  });
}

TEST_CASE("each item has its own private arrays, which take varying indices") {
  static constexpr berth::kernel digits("digits", [](auto k, auto x, auto out) {
    auto i = k.index();
    auto counts = k.array(berth::constant<4>, 0);
    k.loop(0, 3, [&](auto j) { counts[(x[i] >> 2 * j) & 3] += 1; });
    auto copy = counts;
    auto narrow = k.array(berth::constant<3>, std::int8_t{-1});
    auto seen = k.array(berth::constant<2>, false);
    auto wide = k.array(berth::constant<2>, 0.5);
    k.when(i % 3 != 0, [&] {
      copy[0] = 9;
      narrow[x[i] % 3] = -7;
      seen[x[i] % 2] = true;
      wide[x[i] % 2] *= 6;
    });
    k.loop(0, counts.size(), [&](auto j) { out(i, j) = counts[j]; });
    out(i, 4) = copy[i % 4];
    out(i, 5) = narrow[1] + berth::select(seen[1], 100, 0) + cast<int>(wide[i % 2]);
  });
  check_each_item(digits, [](int i) {
    const int x = scrambled(i);
    const bool changed = i % 3 != 0;
    std::array<int, 6> row{};
    for (int j = 0; j < 3; ++j) {
      ++row[static_cast<std::size_t>(x >> 2 * j & 3)];
    }
    row[4] = changed && i % 4 == 0 ? 9 : row[static_cast<std::size_t>(i % 4)];
    row[5] = changed ? (x % 3 == 1 ? -7 : -1) + x % 2 * 100 + (x % 2 == i % 2 ? 3 : 0) : -1;
    return row;
  });
}

TEST_CASE("a value that escapes its body is refused when the kernel is traced") {
  static constexpr berth::kernel escape("escape", [](auto k, auto x) {
    auto i = k.index();
    std::optional<decltype(i * i)> kept;
    k.when(i >= 0, [&] { kept.emplace(i * i); });
    x[i] = *kept;
  });
  test::on_each_device([](auto& ex) {
    buffer<int64_t> x{ex, berth::extent{4}};
    test::check_error(berth::errc::invalid_kernel, {"'escape'", "outside the body", "k.var"},
                      [&] { ex.launch(escape, x.extent(), x); });
    CHECK(ex.read(x) == std::vector<int64_t>(4));
  });
}

TEST_CASE("reference reports a body that changes C++ state outside it") {
  static constexpr berth::kernel leak("leak", [](auto k, auto x) {
    auto i = k.index();
    int weight = 0;
    k.when(i > 1, [&] { weight = 1; });
    x[i] = weight;
  });
  berth::executor<test::device> ex{"reference"};
  buffer<int> x{ex, berth::extent{4}};
  test::check_error(berth::errc::trace_mismatch, {"'leak'", "is 0 as run, but 1 as traced"}, [&] {
    ex.launch(leak, x.extent(), x);
    ex.wait();
  });
}

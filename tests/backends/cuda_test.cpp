// Kernels from the CUDA generator, run on the host by the stand-in driver.
#include <berth/backends/cuda.hpp>
#include <berth/berth.hpp>

#include <cmath>
#include <cstdint>
#include <random>
#include <tuple>
#include <vector>

#include "group_kernels.hpp"
#include "support/catch.hpp"
#include "support/cuda.hpp"
#include "support/errors.hpp"

namespace {

using berth::extent;
using gpu = berth::affinity<0, berth::cuda>;
using std::int64_t;

template <class T, int Rank = 1>
using buffer = berth::buffer<T, gpu, Rank>;

// clang-format off
constexpr berth::kernel saxpy{"saxpy", [](auto k, auto a, auto x, auto y) {
  auto i = k.index();
  y[i] = a * x[i] + y[i];
}};

constexpr berth::kernel write_then_read{"write then read", [](auto k, auto x, auto y, auto z) {
  auto i = k.index();
  y[i] = y[i] + 1;
  y[i] = y[i] * 3;
  z[i] = x[i] + y[i];
}};

constexpr berth::kernel narrow{"narrow", [](auto k, auto bytes, auto table, auto flags, auto out) {
  auto i = k.index();
  auto found = table[berth::cast<int64_t>(bytes[i]) & 3];
  flags[i] = bytes[i] < 0;
  out[i] = berth::select(flags[i], found, table[0]);
}};

constexpr berth::kernel add_bias{"add bias", [](auto k, auto bias, auto x) {
  auto [row, col] = k.indices();
  x(row, col) += bias[col];
}};

constexpr berth::kernel number{"number", [](auto k, auto x) {
  auto [a, b, c, d] = k.indices();
  x(a, b, c, d) = ((a * x.extent(1) + b) * x.extent(2) + c) * x.extent(3) + d;
}};

constexpr berth::kernel dot{"dot", [](auto k, auto x, auto y) { return x[k.index()] * y[k.index()]; }};

constexpr berth::kernel measures{"measures", [](auto k, auto x) {
  auto [row, col] = k.indices();
  return std::tuple{x(row, col), x(row, col), berth::cast<double>(x(row, col))};
}};

constexpr berth::kernel accumulate{"accumulate", [](auto k, auto x, auto sums, auto olds) {
  olds[k.index()] = k.atomic_add(sums[k.index()], x[k.index()]);
}};
// clang-format on

std::vector<float> random_floats(int64_t count, unsigned seed) {
  std::mt19937 bits{seed};
  std::vector<float> numbers(static_cast<std::size_t>(count));
  for (float& each : numbers) {
    each = static_cast<float>(bits() % (1 << 24)) / 4096 - 2048;
  }
  return numbers;
}

float rounded_product(float a, float b) {
  const volatile float product = a * b;
  return product;
}

/// The tree of docs/kernel-language.md.
template <class T>
T tree_sum(const std::vector<T>& items) {
  std::vector<T> parts;
  for (std::size_t first = 0; first < items.size(); first += 4096) {
    std::vector<T> sums(64, -T{0});
    for (std::size_t i = first; i < items.size() && i < first + 4096; ++i) {
      sums[i % 64] += items[i];
    }
    for (std::size_t step = 32; step > 0; step /= 2) {
      for (std::size_t j = 0; j < step; ++j) {
        sums[j] += sums[j + step];
      }
    }
    parts.push_back(sums[0]);
  }
  for (std::size_t step = 1; step < parts.size(); step *= 2) {
    for (std::size_t j = 0; j + step < parts.size(); j += 2 * step) {
      parts[j] += parts[j + step];
    }
  }
  return parts[0];
}

}  // namespace

TEST_CASE("an element-wise kernel is right at every alignment, and wide at the good ones") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  berth::executor<gpu> ex{"cuda://0"};
  const std::vector<float> xs = random_floats(2100, 1);
  const std::vector<float> ys = random_floats(2100, 2);
  const buffer<float> x{ex, xs};
  std::mt19937 random{3};
  for (unsigned round = 0; round < 128; ++round) {
    const unsigned x_start = round % 4;
    const unsigned y_start = round / 4 % 4;
    const unsigned first = round / 16 % 4;
    const auto count = static_cast<unsigned>(round < 64 ? random() % 12 : 1020 + random() % 1040);
    INFO("from " << x_start << ", " << y_start << " and " << first << ", " << count << " items");
    buffer<float> y{ex, ys};
    const long before = driver->count("wide accesses");
    ex.launch(saxpy, berth::box{berth::origin{first}, extent{count}}, 0.3F,
              x.slice(x_start, x_start + first + count), y.slice(y_start, y_start + first + count));
    std::vector<float> expected = ys;
    for (unsigned i = first; i < first + count; ++i) {
      expected[y_start + i] += rounded_product(0.3F, xs[x_start + i]);
    }
    REQUIRE((ex.read(y) == expected));
    const bool is_aligned = (x_start + first) % 4 == 0 && (y_start + first) % 4 == 0;
    CHECK(driver->count("wide accesses") - before == (is_aligned ? count / 4 * 3 : 0));
  }
  CHECK(berth::queue<gpu>{ex}.kernels_loaded() == 1);
}

TEST_CASE("a view that is passed twice sees its own stores") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  berth::executor<gpu> ex{"cuda://0"};
  buffer<int> x{ex, std::vector(9, 100)};
  buffer<int> y{ex, std::vector(9, 1)};
  buffer<int> z{ex, extent{9}};
  ex.launch(write_then_read, z.extent(), x, y, z);
  CHECK(ex.read(z) == std::vector(9, 106));
  ex.launch(write_then_read, z.extent(), y, y, z);
  CHECK(ex.read(z) == std::vector(9, 42));
  ex.launch(write_then_read, z.extent(), x, z, z);
  CHECK(ex.read(z) == std::vector(9, 229));
}

TEST_CASE("wide accesses mix element sizes, and stand beside gathers") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  berth::executor<gpu> ex{"cuda://0"};
  std::vector<std::int8_t> bytes;
  std::vector<short> expected;
  const std::vector<short> table{-1, 20, -300, 4000};
  for (int i = 0; i < 259; ++i) {
    bytes.push_back(static_cast<std::int8_t>(i * 7));
    expected.push_back(table[bytes.back() < 0 ? static_cast<unsigned>(i * 7) % 4 : 0]);
  }
  buffer<bool> flags{ex, extent{259}};
  buffer<short> out{ex, extent{259}};
  const long before = driver->count("wide accesses");
  ex.launch(narrow, out.extent(), buffer<std::int8_t>{ex, bytes}, buffer<short>{ex, table}, flags,
            out);
  CHECK(ex.read(out) == expected);
  CHECK(driver->count("wide accesses") - before == 259 / 8);
}

TEST_CASE("rows are wide only if all of them are aligned") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  berth::executor<gpu> ex{"cuda://0"};
  for (const unsigned columns : {1U, 4U, 30U, 64U, 1030U, 1032U}) {
    INFO(columns << " columns");
    const std::vector<float> bias = random_floats(columns, 4);
    std::vector<float> expected = random_floats(int64_t{5} * columns, 5);
    buffer<float, 2> x{ex, extent{5, columns}, expected};
    const long before = driver->count("wide accesses");
    ex.launch(add_bias, x.extent(), buffer<float>{ex, bias}, x);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      expected[i] += bias[i % columns];
    }
    CHECK((ex.read(x) == expected));
    CHECK((driver->count("wide accesses") > before) == (columns % 4 == 0));
  }
}

TEST_CASE("a range that passes the limits of a grid takes several") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  const auto check_numbers = [](extent<4> sizes) {
    berth::executor<gpu> ex{"cuda://0"};
    buffer<int64_t, 4> x{ex, sizes};
    ex.launch(number, sizes, x);
    int64_t next = 0;
    for (const int64_t found : ex.read(x)) {
      next += found == next ? 1 : 0;
    }
    CHECK(next == sizes.size());
  };
  check_numbers(extent{7, 10'000, 1, 1});
  driver->now.max_grid_x = 2;
  check_numbers(extent{3, 2, 3, 1202});

  berth::executor<gpu> ex{"cuda://0"};
  buffer<float> x{ex, std::vector(21'000, 1.F)};
  ex.launch(saxpy, x.extent(), 1.F, x, x);
  CHECK(ex.reduce(berth::sum, dot, x.extent(), x, x) == 84'000);
}

TEST_CASE("reductions follow the tree with any number of threads") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  const std::vector<float> xs = random_floats(3 * 4096 + 70, 6);
  for (const char* const uri : {"cuda://0", "cuda://0?max_threads=24"}) {
    berth::executor<gpu> ex{uri};
    const buffer<float> x{ex, xs};
    for (const unsigned start : {0U, 1U, 4U}) {
      for (const unsigned count : {1U, 65U, 4096U, 3 * 4096U + 66}) {
        INFO(uri << ": " << count << " items from " << start);
        std::vector<float> products;
        for (unsigned i = 0; i < count; ++i) {
          products.push_back(rounded_product(xs[start + i], xs[i]));
        }
        const long before = driver->count("wide accesses");
        CHECK(ex.reduce(berth::sum, dot, extent{count}, x.slice(start, start + count), x) ==
              tree_sum(products));
        CHECK(driver->count("wide accesses") - before == (start == 1 ? 0 : count / 4096 * 2048));
      }
    }
  }
}

TEST_CASE("several results of a matrix are reduced in stages") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  berth::executor<gpu> ex{"cuda://0"};
  for (const int columns : {100, 101}) {
    std::vector<float> xs = random_floats(int64_t{90} * columns, 7);
    xs[5000] = xs[8000] = 3000;
    const buffer<float, 2> x{ex, extent{90, columns}, xs};
    const auto [sum, top, wide_sum] =
        ex.reduce(std::tuple{berth::sum, berth::argmax, berth::sum}, measures, x.extent(), x);
    CHECK(sum == tree_sum(xs));
    CHECK(top.index == 5000);
    CHECK(wide_sum == tree_sum(std::vector<double>(xs.begin(), xs.end())));
  }
}

TEST_CASE("an atomic sum of floats keeps subnormals, though the hardware's does not") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  std::vector<float> addends;
  std::vector<float> olds;
  std::vector<float> expected;
  for (int exponent = -149; exponent < -90; ++exponent) {
    for (const float scale : {0.F, 1.F, 1.5F, 1 + 0x1p-23F}) {
      const float addend = std::ldexp(scale, exponent);
      for (const float old : {-0.F, 0x1.fp-127F, -0x1.fp-127F, -std::nextafter(addend, 0.F), 1.F}) {
        addends.push_back(addend);
        olds.push_back(old);
        expected.push_back(old + addend);
      }
    }
  }
  berth::executor<gpu> ex{"cuda://0"};
  buffer<float> sums{ex, olds};
  buffer<float> seen{ex, sums.extent()};
  ex.launch(accumulate, sums.extent(), buffer<float>{ex, addends}, sums, seen);
  CHECK((ex.read(sums) == expected));
  CHECK((ex.read(seen) == olds));
}

TEST_CASE("group kernels run as blocks with barriers") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  berth::executor<gpu> ex{"cuda://0"};
  const std::vector<float> xs = random_floats(int64_t{40} * 70, 8);
  const buffer<float, 2> x{ex, extent{40, 70}, xs};
  buffer<float, 2> y{ex, extent{70, 40}};
  ex.launch(example::transpose, example::tile_shape.cover(x.extent()), x, y);
  std::vector<float> expected;
  for (std::size_t i = 0; i < xs.size(); ++i) {
    expected.push_back(xs[i % 40 * 70 + i / 40]);
  }
  CHECK((ex.read(y) == expected));

  berth::executor<gpu> small{"cuda://0?max_threads=512"};
  buffer<float, 2> in{small, extent{1, 1}};
  buffer<float, 2> out{small, extent{1, 1}};
  test::check_error(berth::errc::unsupported, {"1024 items", "at most 512"}, [&] {
    small.launch(example::transpose, extent{1, 1}, in, out);
  });
}

// Structs, constants, atomics, printing, math functions and random numbers, on every backend.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "kernel/expected.hpp"
#include "support/backends.hpp"

namespace {

using berth::cast;
using expected::difference;
using expected::limits;
using std::int32_t, std::int64_t, std::uint32_t, std::uint64_t;

template <class T, int Rank = 1>
using buffer = berth::buffer<T, test::device, Rank>;

enum class phase : std::uint8_t { solid, liquid };

struct params {
  float dt;
  std::int8_t charge;
  bool is_open;
  phase melts_to;
  double gravity[2];
};

struct particle {
  float height;
  std::int16_t charge;
  phase state;
  bool is_free;
  std::array<double, 2> velocity;

  friend bool operator==(const particle&, const particle&) = default;
};

/// Runs `action`, and gives the lines that it wrote to standard output, sorted.
template <class Action>
std::vector<std::string> printed_by(Action action) {
  std::FILE* const file = std::tmpfile();
  REQUIRE(file != nullptr);
  {
    struct redirection {
      int saved = dup(STDOUT_FILENO);

      ~redirection() {
        std::fflush(stdout);
        dup2(saved, STDOUT_FILENO);
        close(saved);
      }
    } const restore;
    std::fflush(stdout);
    dup2(fileno(file), STDOUT_FILENO);
    action();
  }
  std::rewind(file);
  std::vector<std::string> lines;
  for (char line[200]; std::fgets(line, sizeof line, file) != nullptr;) {
    lines.emplace_back(line);
  }
  std::fclose(file);
  std::sort(lines.begin(), lines.end());
  return lines;
}

}  // namespace

TEST_CASE("a kernel uses the fields of a struct argument and of struct elements") {
  static constexpr berth::kernel fall("fall", [](auto k, auto p, auto x, auto reversed) {
    auto i = k.index();
    x[i][&particle::height] -= p[&params::dt];
    x[i][&particle::velocity][1] += p[&params::gravity][1];
    k.when(x[i][&particle::is_free] & p[&params::is_open], [&] {
      x[i][&particle::charge] *= p[&params::charge];
      x[i][&particle::state] = p[&params::melts_to];
    });
    reversed[x.size() - 1 - i] = x[i];
  });
  std::vector<particle> before;
  std::vector<particle> after;
  for (std::int16_t i = 0; i < 71; ++i) {
    particle next{static_cast<float>(i), i, phase::solid, i % 3 == 0, {1, 2.0 * i}};
    before.push_back(next);
    next.height -= 0.25F;
    next.velocity[1] -= 9.5;
    if (next.is_free) next.charge = static_cast<std::int16_t>(-3 * i);
    if (next.is_free) next.state = phase::liquid;
    after.push_back(next);
  }
  test::on_each_device([&](auto& ex) {
    buffer<particle> x{ex, before};
    buffer<particle> reversed{ex, x.extent()};
    ex.launch(fall, x.extent(), params{0.25F, -3, true, phase::liquid, {5, -9.5}}, x, reversed);
    CHECK(ex.read(x) == after);
    CHECK(ex.read(reversed) == std::vector(after.rbegin(), after.rend()));
  });
}

TEST_CASE("scalar arguments keep their types, and are not baked in") {
  static constexpr berth::kernel echo("echo", [](auto, auto out, auto... scalars) {
    int slot = 0;
    ((out[slot++] = cast<double>(scalars)), ...);
    const auto wraps = [](auto, auto narrow, auto...) { return narrow + narrow; };
    out[slot] = cast<double>(wraps(scalars...));
  });
  test::on_each_device([](auto& ex) {
    buffer<double> out{ex, berth::extent{9}};
    for (int n = 0; n < 20; ++n) {
      ex.launch(echo, berth::extent{1}, out, n % 2 == 1, static_cast<std::int8_t>(-100 - n),
                std::uint16_t{65535}, -n, uint64_t{1} << 63, 0.1F, 0.1 * n, berth::half{0xc000});
      const std::vector wanted{n % 2 * 1.0,  -100.0 - n, 65535.0, -1.0 * n,    0x1p63,
                               double{0.1F}, 0.1 * n,    -2.0,    56.0 - 2 * n};
      CHECK(ex.read(out) == wanted);
    }
  });
}

TEST_CASE("a constant argument is a C++ constant, and each value is another kernel") {
  static constexpr berth::kernel power("power", [](auto k, auto exponent, auto x) {
    auto i = k.index();
    auto product = k.var(x[i]);
    for (int factor = 1; factor < exponent; ++factor) {
      product *= x[i];
    }
    x[i] = product;
  });
  test::on_each_device([](auto& ex) {
    buffer<int> x{ex, std::vector{1, 2, -3}};
    ex.launch(power, x.extent(), berth::constant<3>, x);
    CHECK(ex.read(x) == std::vector{1, 8, -27});
    ex.launch(power, x.extent(), berth::constant<2>, x);
    CHECK(ex.read(x) == std::vector{1, 64, 729});
  });
}

TEST_CASE("16-bit floats pass through variables, arrays, select and load_or unchanged") {
  static constexpr berth::kernel shuffle("shuffle", [](auto k, auto x, auto out) {
    auto i = k.index();
    auto held = k.array(berth::constant<2>, berth::half{0xfc01});
    auto next = k.var(x.load_or(berth::half{0x8000}, i + 1));
    k.when(i % 3 == 0, [&] { held[i % 2] = next; });
    out[i] = berth::select(i < 60, held[0], next);
  });
  std::vector<berth::half> values;
  std::vector<int> wanted;
  for (int i = 0; i < 71; ++i) {
    values.push_back({static_cast<std::uint16_t>(i * 900)});
    wanted.push_back(i % 6 == 0 || i >= 60 ? (i + 1) * 900 : 0xfc01);
  }
  wanted.back() = 0x8000;
  test::on_each_device([&](auto& ex) {
    const buffer<berth::half> x{ex, values};
    buffer<berth::half> out{ex, x.extent()};
    ex.launch(shuffle, x.extent(), x, out);
    std::vector<int> found;
    for (const berth::half number : ex.read(out)) {
      found.push_back(number.bits);
    }
    CHECK(found == wanted);
  });
}

TEST_CASE("a fast_math kernel may fuse a product, and reference accepts either result") {
  static constexpr berth::kernel fuse("fuse", berth::fast_math, [](auto k, auto c, auto x) {
    auto i = k.index();
    x[i] = x[i] * x[i] + c;
  });
  test::on_each_device([](auto& ex) {
    buffer<float> x{ex, std::vector{1 + 0x1p-12F}};
    ex.launch(fuse, x.extent(), -(1 + 0x1p-11F), x);
    const float result = ex.read(x)[0];
    CHECK((result == 0 || result == 0x1p-24F));
  });
}

TEST_CASE("an atomic acts once for each active item") {
  static constexpr berth::kernel histogram("histogram", [](auto k, auto x, auto bins) {
    auto i = k.index();
    k.when(x[i] < bins.size(), [&] { k.atomic_add(bins[x[i]], 1); });
  });
  std::vector<std::uint8_t> values;
  std::vector<int> wanted(10);
  for (std::size_t i = 0; i < 50001; ++i) {
    values.push_back(static_cast<std::uint8_t>(i * i % 13));
    if (values.back() < 10) ++wanted[values.back()];
  }
  test::on_each_device([&](auto& ex) {
    const buffer<std::uint8_t> x{ex, values};
    buffer<int> bins{ex, berth::extent{10}};
    ex.launch(histogram, x.extent(), x, bins);
    CHECK(ex.read(bins) == wanted);
  });
}

TEMPLATE_TEST_CASE("each atomic leaves its result and returns the old value", "", int32_t, uint32_t,
                   int64_t, uint64_t, float, double) {
  using type = TestType;
  static constexpr berth::kernel atomics("atomics", [](auto k, auto x, auto cells, auto old) {
    auto i = k.index();
    old(0, i) = k.atomic_add(cells[0], 1);
    k.atomic_min(cells[1], x[i]);
    k.atomic_max(cells[2], x[i]);
    old(1, i) = k.atomic_exchange(cells[3], x[i]);
    old(2, i) = k.atomic_compare_exchange(cells[4], 0, x[i]);
  });
  constexpr std::size_t count = 1001;
  std::vector<type> tickets(count);
  std::iota(tickets.begin(), tickets.end(), type{0});
  // They have both signs, or lie on both sides of the top bit, and none is 0.
  std::vector<type> values;
  for (int i = 0; i < int{count}; ++i) {
    values.push_back(static_cast<type>(i * 10 % 1001 * 2 - 999));
  }
  const auto sorted = [](std::vector<type> list) {
    std::sort(list.begin(), list.end());
    return list;
  };
  test::on_each_device([&](auto& ex) {
    const buffer<type> x{ex, values};
    buffer<type> cells{ex, std::vector<type>{0, 5, 5, 0, 0}};
    buffer<type, 2> old{ex, berth::extent{3, count}};
    ex.launch(atomics, x.extent(), x, cells, old);
    const std::vector<type> left = ex.read(cells);
    CHECK(left[0] == type{count});
    CHECK(difference(sorted(ex.read(old.slice(0, 1))), tickets) == "");
    CHECK(left[1] == sorted(values).front());
    CHECK(left[2] == sorted(values).back());

    // Exchanges lose nothing: the last value stands in for the first.
    std::vector<type> passed = ex.read(old.slice(1, 2));
    std::replace(passed.begin(), passed.end(), type{0}, left[3]);
    CHECK(difference(sorted(passed), sorted(values)) == "");

    // One item finds the 0, and all others find that item's value.
    const std::vector<type> seen = ex.read(old.slice(2, 3));
    const auto winner = std::find(values.begin(), values.end(), left[4]) - values.begin();
    std::vector<type> wanted(count, left[4]);
    wanted.at(static_cast<std::size_t>(winner)) = 0;
    CHECK(difference(seen, wanted) == "");
  });
}

TEST_CASE("float atomics follow min and max on NaN and zeros, and compare by bits") {
  static constexpr berth::kernel specials("specials", [](auto k, auto x, auto cells) {
    auto i = k.index();
    k.atomic_min(cells(0, i), x[i]);
    k.atomic_max(cells(1, i), x[i]);
    k.atomic_compare_exchange(cells(2, i), x[i], 7);
  });
  const float nan = limits<float>::quiet_NaN();
  const std::vector<float> start{0.F, -0.F, 1, nan, nan};
  test::on_each_device([&](auto& ex) {
    const buffer<float> x{ex, std::vector<float>{-0.F, 0.F, nan, 1, nan}};
    buffer<float, 2> cells{ex, berth::extent{3, 5}};
    for (int row = 0; row < 3; ++row) {
      ex.write(start, cells.slice(row, row + 1));
    }
    ex.launch(specials, x.extent(), x, cells);
    CHECK(difference(ex.read(cells.slice(0, 1)), {-0.F, -0.F, nan, nan, nan}) == "");
    CHECK(difference(ex.read(cells.slice(1, 2)), {0.F, 0.F, nan, nan, nan}) == "");
    CHECK(difference(ex.read(cells.slice(2, 3)), {0.F, -0.F, 1, nan, 7}) == "");
  });
}

TEST_CASE("print writes one line for each active item") {
  static constexpr berth::kernel report("report", [](auto k, auto x) {
    auto i = k.index();
    k.when(x[i] < 0, [&] { k.print("x[{}] is {}", i, x[i]); });
    k.when(i == 0, [&] {
      k.print("100%d \"{}\" \\ {} {} {}", i == 0, cast<std::int8_t>(i - 5), cast<uint64_t>(i - 1),
              0.25);
    });
  });
  const std::vector<std::string> wanted{"100%d \"1\" \\ -5 18446744073709551615 0.25\n",
                                        "x[1] is -1.5\n", "x[3] is -4\n"};
  test::on_each_device([&](auto& ex) {
    const buffer<float> x{ex, std::vector{1.F, -1.5F, 2.F, -4.F}};
    CHECK(printed_by([&] { ex.launch(report, x.extent(), x).wait(); }) == wanted);
  });
}

TEMPLATE_TEST_CASE("math functions give the bits in a kernel that they give on plain numbers", "",
                   float, double) {
  using type = TestType;
  static constexpr auto functions = [](auto x, auto y) {
    return std::array{berth::exp(x),  berth::log(x), berth::sin(x),   berth::cos(x),
                      berth::tanh(x), berth::erf(x), berth::pow(x, y)};
  };
  static constexpr berth::kernel math("math", [](auto k, auto x, auto out) {
    auto i = k.index();
    for (int slot = 0; const auto& result : functions(x[i], x[x.size() - 1 - i])) {
      out(i, slot++) = result;
    }
  });
  // Whole registers of ordinary arguments come first, since one odd lane sends all another way.
  std::mt19937 random{1};
  std::vector<type> values;
  for (int i = 0; i < 1500; ++i) {
    const int reach = i < 1000 ? 4 : limits<type>::max_exponent + 20;
    const int exponent = static_cast<int>(random() % static_cast<unsigned>(2 * reach)) - reach;
    const type magnitude = std::ldexp(static_cast<type>(random()), exponent - 31);
    values.push_back(i > 300 && random() % 3 == 0 ? -magnitude : magnitude);
  }
  for (const type special :
       {type{0}, type{1}, type{3}, type{88}, type{100}, type{720}, limits<type>::denorm_min(),
        limits<type>::infinity(), limits<type>::quiet_NaN()}) {
    values.insert(values.end(), {special, -special});
    values.insert(values.begin(), {special, -special});
  }
  std::vector<type> wanted;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto row = functions(values[i], values[values.size() - 1 - i]);
    wanted.insert(wanted.end(), row.begin(), row.end());
  }
  test::on_each_device([&](auto& ex) {
    const buffer<type> x{ex, values};
    buffer<type, 2> out{ex, berth::extent{values.size(), 7}};
    ex.launch(math, x.extent(), x, out);
    CHECK(difference(ex.read(out), wanted) == "");
  });
}

TEST_CASE("random numbers are the same in a kernel as on plain numbers") {
  static constexpr berth::kernel draw("draw", [](auto k, auto seed, auto bits, auto fractions) {
    auto i = k.index();
    bits[i] = berth::random_bits(seed, i - 50);
    fractions[i] = berth::random_uniform<float>(seed, i);
  });
  const uint64_t seed = 0xfedcba9876543210;
  std::vector<uint64_t> wanted_bits;
  std::vector<float> wanted_fractions;
  for (int i = 0; i < 101; ++i) {
    wanted_bits.push_back(berth::random_bits(seed, i - 50));
    wanted_fractions.push_back(berth::random_uniform<float>(seed, i));
  }
  test::on_each_device([&](auto& ex) {
    buffer<uint64_t> bits{ex, berth::extent{101}};
    buffer<float> fractions{ex, bits.extent()};
    ex.launch(draw, bits.extent(), seed, bits, fractions);
    CHECK(difference(ex.read(bits), wanted_bits) == "");
    CHECK(difference(ex.read(fractions), wanted_fractions) == "");
  });
}

// Seeded random kernels give the bits of a plain C++ interpreter on every backend.
//
// One kernel body walks a random program. The walk is plain C++, so each program is traced as a
// kernel of its own, while the host compiler sees only one.
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <tuple>
#include <utility>
#include <vector>

#include "kernel/expected.hpp"
#include "support/backends.hpp"

namespace {

using std::int64_t;

template <class T, int Rank = 1>
using buffer = berth::buffer<T, test::device, Rank>;

enum class action {
  add,
  subtract,
  multiply,
  divide,
  minimum,
  maximum,
  negate,
  select,
  mingle,
  convert,
  gather,
  neighbour,
  store,
  branch,
  uniform_branch,
  loop,
  loop_while,
};

/// Each item has this many variables of each of four types.
constexpr std::size_t registers = 3;
constexpr std::size_t types = 4;

struct statement {
  action what;
  std::size_t type;
  std::size_t target;
  std::size_t left;
  std::size_t right;
  std::vector<statement> body;
  std::vector<statement> otherwise;
};

using program = std::vector<statement>;

program generate(std::mt19937& random, int length, int depth) {
  program made;
  for (int i = 0; i < length; ++i) {
    const bool nests = depth < 3 && random() % 4 == 0;
    constexpr auto simple = static_cast<unsigned>(action::branch);
    const auto what = static_cast<action>(nests ? simple + random() % 4 : random() % simple);
    statement next{what,
                   random() % types,
                   random() % registers,
                   random() % registers,
                   random() % registers,
                   {},
                   {}};
    if (nests) next.body = generate(random, 3, depth + 1);
    if (nests && what < action::loop) next.otherwise = generate(random, 2, depth + 1);
    made.push_back(next);
  }
  return made;
}

/// Calls `user` with the variables of the statement's type, and with those of the next type.
template <class Banks, class User>
void with_banks(Banks& banks, std::size_t type, User user) {
  if (type == 0) user(std::get<0>(banks), std::get<1>(banks));
  if (type == 1) user(std::get<1>(banks), std::get<2>(banks));
  if (type == 2) user(std::get<2>(banks), std::get<3>(banks));
  if (type == 3) user(std::get<3>(banks), std::get<0>(banks));
}

/// Runs a program for one item in plain C++.
struct plain_machine {
  template <class T>
  using bank = std::array<T, registers>;

  const std::vector<int>& x;
  int64_t i;
  std::tuple<bank<float>, bank<std::int16_t>, bank<double>, bank<std::uint32_t>> banks{};
  double stored = 0;

  [[nodiscard]] int load(int64_t index) const {
    return index < std::ssize(x) ? x[static_cast<std::size_t>(index)] : 3;
  }

  void run(const program& steps) {
    for (const statement& step : steps) {
      with_banks(banks, step.type, [&](auto& own, auto& next) { run(step, own, next); });
    }
  }

  template <class T, class Next>
  void run(const statement& step, bank<T>& own, const Next& next) {
    namespace e = expected;
    const T a = own[step.left];
    const T b = own[step.right];
    T& target = own[step.target];
    const std::uint32_t word = std::get<3>(banks)[step.left];
    switch (step.what) {
      case action::add: target = e::add(a, b); break;
      case action::subtract: target = e::subtract(a, b); break;
      case action::multiply: target = e::add(e::multiply(a, b), target); break;
      case action::divide: target = e::divide(a, b); break;
      case action::minimum: target = e::minimum(a, b); break;
      case action::maximum: target = e::maximum(a, b); break;
      case action::negate: target = e::subtract(T{7}, a); break;
      case action::select: target = next[step.left] <= next[step.right] ? a : b; break;
      case action::mingle:
        if constexpr (e::is_real<T>) {
          target = std::sqrt(std::abs(a)) + std::floor(b);
        } else {
          target = static_cast<T>(e::shift_right(a, b) ^ e::remainder(b, a));
        }
        break;
      case action::convert: target = e::cast<T>(next[step.left]); break;
      case action::gather: target = static_cast<T>(load(word % std::ssize(x))); break;
      case action::neighbour: target = static_cast<T>(load(i + static_cast<int>(step.left))); break;
      case action::store: stored += a; break;
      case action::branch: run(a < b ? step.body : step.otherwise); break;
      case action::uniform_branch:
        run(x.size() % 3 == step.left ? step.body : step.otherwise);
        break;
      case action::loop:
        for (int64_t j = i % 2; j < word % 4; ++j) {
          stored += static_cast<double>(j);
          run(step.body);
        }
        break;
      case action::loop_while:
        for (int round = 0; round < 3 && own[step.left] != own[step.right]; ++round) {
          run(step.body);
        }
    }
  }
};

/// Runs a program as a kernel.
template <class Item, class Input, class Output, class Banks>
struct kernel_machine {
  Item k;
  Input x;
  Output out;
  Banks& banks;

  // The library inlines all that a kernel calls, which a recursive walk cannot be.
  [[gnu::noinline]] void run(const program& steps) {
    for (const statement& step : steps) {
      if (step.what >= action::branch) {
        nest(step);
      } else {
        with_banks(banks, step.type, [&](auto& own, auto& next) { compute(step, own, next); });
      }
    }
  }

  template <class Bank, class Next>
  void compute(const statement& step, Bank& own, Next& next) {
    using type = typename Bank::value_type::value_type;
    const auto i = k.index();
    const auto a = +own[step.left];
    const auto b = +own[step.right];
    auto& target = own[step.target];
    switch (step.what) {
      case action::add: target = a + b; break;
      case action::subtract: target = a - b; break;
      case action::multiply: target += a * b; break;
      case action::divide: target = a / b; break;
      case action::minimum: target = berth::min(a, b); break;
      case action::maximum: target = berth::max(a, b); break;
      case action::negate: target = 7 - a; break;
      case action::select: target = berth::select(next[step.left] <= next[step.right], a, b); break;
      case action::mingle:
        if constexpr (expected::is_real<type>) {
          target = berth::sqrt(berth::abs(a)) + berth::floor(b);
        } else {
          target = (a >> b) ^ (b % a);
        }
        break;
      case action::convert: target = berth::cast<type>(next[step.left]); break;
      case action::gather: target = berth::cast<type>(x[word(step) % x.size()]); break;
      case action::neighbour:
        target = berth::cast<type>(x.load_or(3, i + static_cast<int>(step.left)));
        break;
      default: out(0, i) += berth::cast<double>(a);
    }
  }

  auto& word(const statement& step) { return std::get<3>(banks)[step.left]; }

  void nest(const statement& step) {
    const auto i = k.index();
    const auto body = [&] { run(step.body); };
    const auto otherwise = [&] { run(step.otherwise); };
    const auto holds = [&] {
      auto result = k.var(false);
      with_banks(banks, step.type, [&](auto& own, auto&) {
        const auto& a = own[step.left];
        const auto& b = own[step.right];
        result = step.what == action::branch ? a < b : a != b;
      });
      return +result;
    };
    if (step.what == action::branch) {
      k.when(holds(), body, otherwise);
    } else if (step.what == action::uniform_branch) {
      k.when(x.size() % 3 == step.left, body, otherwise);
    } else if (step.what == action::loop) {
      k.loop(i % 2, word(step) % 4, [&](auto j) {
        out(0, i) += berth::cast<double>(j);
        body();
      });
    } else {
      auto round = k.var(0);
      const auto goes_on = [&] { return (round < 3) & holds(); };
      k.loop_while(goes_on, [&] {
        body();
        ++round;
      });
    }
  }
};

/// Set before the launches of one executor, which traces the kernel anew.
program current;

constexpr berth::kernel walk("walk", [](auto k, auto x, auto out) {
  const auto i = k.index();
  const auto bank = [&]<class T>(T, int first) {
    const auto start = [&](int r) { return k.var(berth::cast<T>(x.load_or(3, i + first + r))); };
    return std::array{start(0), start(1), start(2)};
  };
  std::tuple banks{bank(0.F, 0), bank(std::int16_t{}, 3), bank(0.0, 6), bank(std::uint32_t{}, 9)};
  kernel_machine<decltype(k), decltype(x), decltype(out), decltype(banks)>{k, x, out, banks}.run(
      current);
  int slot = 1;
  for (std::size_t type = 0; type < types; ++type) {
    with_banks(banks, type, [&](auto& own, auto&) {
      for (const auto& variable : own) {
        out(slot++, i) = berth::cast<double>(variable);
      }
    });
  }
});

std::vector<double> plain_results(const std::vector<int>& x) {
  std::vector<double> out((1 + types * registers) * x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    plain_machine machine{x, static_cast<int64_t>(i)};
    const auto each_register = [&machine](auto user) {
      for (std::size_t r = 0; r < types * registers; ++r) {
        with_banks(machine.banks, r / registers,
                   [&](auto& own, auto&) { user(own[r % registers], r); });
      }
    };
    each_register([&]<class T>(T& held, std::size_t r) {
      held = static_cast<T>(machine.load(static_cast<int64_t>(i + r)));
    });
    machine.run(current);
    out[i] = machine.stored;
    each_register([&](auto held, std::size_t r) { out[(1 + r) * x.size() + i] = held; });
  }
  return out;
}

}  // namespace

TEST_CASE("random kernels give the same bits on every backend") {
  const char* const asked = std::getenv("BERTH_TEST_RANDOM_KERNELS");
  const unsigned long count = asked != nullptr ? std::strtoul(asked, nullptr, 10) : 12;
  for (unsigned seed = 1; seed <= count; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    current = generate(random, 14, 0);
    std::vector<int> values(200);
    for (int& value : values) {
      const int bits = static_cast<int>(random());
      value = bits >> random() % 32;
    }
    test::on_each_device([&](auto& ex) {
      for (const int size : {1, 65 + static_cast<int>(seed % 64), 192}) {
        CAPTURE(size);
        const std::vector<int> input(values.begin(), values.begin() + size);
        const buffer<int> x{ex, input};
        buffer<double, 2> out{ex, berth::extent{1 + types * registers, size}};
        ex.launch(walk, x.extent(), x, out);
        CHECK(expected::difference(ex.read(out), plain_results(input)) == "");
      }
    });
  }
}

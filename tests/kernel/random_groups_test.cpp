// Seeded random group kernels give the bits of plain C++ loops on every backend.
//
// One kernel body walks a random program, so each program is traced as a kernel of its own.
#include <berth/backends/cuda.hpp>
#include <berth/kernel/groups.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "kernel/group_tree.hpp"
#include "support/backends.hpp"
#include "support/cuda.hpp"

namespace {

using std::int64_t;
using std::size_t;
using device = berth::affinity<0, berth::any_of<test::any_backend, berth::cuda>>;

enum class action {
  mix,       // Each item takes in its number and the group's variable, up to three times.
  publish,   // Own values go to the shared array, under a guard.
  collect,   // Each item takes in another's element of the shared array.
  exchange,  // The same by way of the buffer.
  sum,       // The rest change the group's variable.
  least,
  peek,
  branch,
  loop,
  loop_while,
};

struct statement {
  action what;
  int64_t number;
  std::vector<statement> body;
  std::vector<statement> otherwise;
};

using program = std::vector<statement>;

program generate(std::mt19937& random, size_t length, int depth) {
  program made(length);
  for (statement& next : made) {
    next.what = static_cast<action>(random() % (depth < 2 ? 10 : 7));
    next.number = static_cast<int64_t>(random() % 97);
    if (next.what >= action::branch) next.body = generate(random, 1 + random() % 3, depth + 1);
    if (next.what == action::branch) next.otherwise = generate(random, random() % 3, depth + 1);
  }
  return made;
}

program current;

/// Keeps a number small, and lets every bit of it matter.
template <class X>
auto wrapped(const X& x) {
  return x * 1.37F - berth::floor(x * 1.37F);
}

/// One group in plain C++.
struct plain_group {
  plain_group(int64_t group_index, size_t items)
      : index(group_index), own(items, 0.25F), tile(items, 0.5F), row(items) {}

  [[nodiscard]] size_t other(size_t item, const statement& step) const {
    return (item * 7 + static_cast<size_t>(step.number)) % own.size();
  }

  void for_items(const std::function<void(size_t)>& body) const {
    for (size_t item = 0; item < own.size(); ++item) {
      body(item);
    }
  }

  void run(const program& steps) {
    for (const statement& step : steps) {
      run(step);
    }
  }

  void run(const statement& step) {
    switch (step.what) {
      case action::mix:
        return for_items([&](size_t i) {
          for (size_t round = 0; round < other(i, step) % 4; ++round) {
            own[i] = wrap(own[i] + level + static_cast<float>(i));
          }
        });
      case action::publish:
        return for_items([&](size_t i) { tile[i] = own[i] < 0.8F ? own[i] : tile[i]; });
      case action::collect:
        return for_items([&](size_t i) { own[i] = wrap(own[i] + tile[other(i, step)]); });
      case action::exchange:
        row = own;
        return for_items([&](size_t i) { own[i] = wrap(own[i] - row[other(i, step)]); });
      case action::sum: level = wrap(level + test::folded(own, std::plus{})); return;
      case action::least: level = wrap(level + *std::min_element(own.begin(), own.end())); return;
      case action::peek: level = wrap(level + tile[other(0, step)]); return;
      case action::branch: return run(level < 0.5F ? step.body : step.otherwise);
      case action::loop:
        for (int64_t round = 0; round < (index + step.number) % 3; ++round) {
          run(step.body);
        }
        return;
      case action::loop_while:
        for (int round = 0; round < 3 && level < 0.8F; ++round) {
          run(step.body);
        }
    }
  }

  /// The product is stored, so that no compiler fuses it into the difference.
  static float wrap(float x) {
    const volatile float product = x * 1.37F;
    return product - std::floor(product);
  }

  int64_t index;
  float level = static_cast<float>(index) / 4;
  std::vector<float> own;
  std::vector<float> tile;
  std::vector<float> row;
};

template <class Group, class Own, class Tile, class Level, class Out>
struct walker {
  void run(const program& steps) {
    for (const statement& step : steps) {
      run(step);
    }
  }

  [[gnu::noinline]] void run(const statement& step) {
    const auto other = [&](auto item) { return (item * 7 + step.number) % Group::size(); };
    switch (step.what) {
      case action::mix:
        return g.phase([&](auto k) {
          k.loop(0, other(k.number()) % 4,
                 [&](auto) { own[k] = wrapped(own[k] + level + berth::cast<float>(k.number())); });
        });
      case action::publish:
        return g.phase([&](auto k) { k.when(own[k] < 0.8F, [&] { tile[k.number()] = own[k]; }); });
      case action::collect:
        return g.phase([&](auto k) { own[k] = wrapped(own[k] + tile[other(k.number())]); });
      case action::exchange:
        g.phase([&](auto k) { out(g.index(), k.number()) = own[k]; });
        return g.phase(
            [&](auto k) { own[k] = wrapped(own[k] - out(g.index(), other(k.number()))); });
      case action::sum: level = wrapped(level + g.reduce(berth::sum, own)); return;
      case action::least: level = wrapped(level + g.reduce(berth::min, own)); return;
      case action::peek: level = wrapped(level + tile[other(0)]); return;
      case action::branch:
        return g.when(
            level < 0.5F, [&] { run(step.body); }, [&] { run(step.otherwise); });
      case action::loop:
        return g.loop(0, (g.index() + step.number) % 3, [&](auto) { run(step.body); });
      case action::loop_while: {
        auto round = g.var(0);
        g.loop_while([&] { return (round < 3) & (level < 0.8F); },
                     [&] {
                       run(step.body);
                       ++round;
                     });
      }
    }
  }

  Group g;
  Own& own;
  Tile& tile;
  Level& level;
  Out out;
};

constexpr auto walk = [](auto g, auto out) {
  auto own = g.per_item(0.25F);
  auto tile = g.shared(berth::array_of<float, decltype(g)::size()>);
  auto level = g.var(berth::cast<float>(g.index()) / 4);
  g.phase([&](auto k) { tile[k.number()] = 0.5F; });
  walker<decltype(g), decltype(own), decltype(tile), decltype(level), decltype(out)>{g, own, tile,
                                                                                     level, out}
      .run(current);
  g.phase([&](auto k) { out(g.index(), k.number()) = own[k] + tile[k.number()] + level; });
};

template <class Shape>
void check_program(Shape shape, const std::vector<std::string>& uris) {
  constexpr int64_t groups = 4;
  std::vector<float> expected;
  for (int64_t index = 0; index < groups; ++index) {
    plain_group plain{index, static_cast<size_t>(Shape::size())};
    plain.run(current);
    plain.for_items(
        [&](size_t i) { expected.push_back(plain.own[i] + plain.tile[i] + plain.level); });
  }
  for (const std::string& uri : uris) {
    CAPTURE(uri);
    const berth::executor<device> ex{uri};
    berth::buffer<float, device, 2> out{ex, berth::extent{groups, Shape::size()}};
    ex.launch(berth::kernel{"walk", shape, walk}, berth::extent{groups}, out);
    CHECK(ex.read(out) == expected);
  }
}

TEST_CASE("random group kernels give the same bits on every backend") {
  const char* const asked = std::getenv("BERTH_TEST_RANDOM_KERNELS");
  const unsigned long count = asked != nullptr ? std::strtoul(asked, nullptr, 10) : 6;
  const test::cuda_stand_in driver;
  std::vector<std::string> uris = test::device_uris();
  if (driver) uris.emplace_back("cuda");
  for (unsigned seed = 1; seed <= count; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    // PoCL has real barriers only in the first two forms: straight code, and one loop.
    current = generate(random, 6, seed % 3 == 0 ? 0 : 2);
    if (seed % 3 == 2) current[2] = {action::loop, seed, generate(random, 4, 2), {}};
    current.insert(current.begin(), {action::mix, 0, {}, {}});
    if (seed % 2 == 0) {
      check_program(berth::group<3, 7>, uris);
    } else {
      check_program(berth::group<300>, uris);
    }
  }
}

}  // namespace

// Group kernels: phases and shared arrays in level 3, and the order of a group's sum in level 4.
#pragma once

#include <berth/kernel/groups.hpp>
#include <berth/testing/conformance/reals.hpp>

#include <cstdint>

namespace berth::detail::conformance {

/// No power of two, and more than one warp or wavefront, in which a missing barrier might not show.
inline constexpr std::int64_t group_items = 96;
inline constexpr auto row_group = berth::group<group_items>;

// clang-format off
namespace kernels {

inline constexpr kernel turn_tiles{"turn_tiles", berth::group<6, 16>, [](auto g, auto x) {
  const auto top = g.index(axis<0>) * 6;
  const auto left = g.index(axis<1>) * 16;
  auto tile = g.shared(array_of<word, 6, 17>, "tile");
  g.phase([&](auto k) {
    tile(k.index(axis<0>), k.index(axis<1>)) = x(top + k.index(axis<0>), left + k.index(axis<1>));
  });
  g.phase([&](auto k) {
    x(top + k.index(axis<0>), left + k.index(axis<1>)) =
        tile(5 - k.index(axis<0>), 15 - k.index(axis<1>));
  });
}};

inline constexpr kernel cooperate{"cooperate", row_group, [](auto g, auto x, auto out) {
  const auto row = g.index();
  auto sums = g.shared(array_of<word, group_items>, "sums");
  auto odd = g.shared(array_of<word, 1>, "odd");
  auto own = g.per_item(word{0});
  g.once([&](auto) { odd[0] = 0; });
  g.phase([&](auto k) {
    own[k] = x(row, k.index());
    k.atomic_add(odd[0], x(row, k.index()) % 2);
  });
  g.loop(0, 7, [&](auto round) {
    g.phase([&](auto k) { sums[k.index()] = own[k]; });
    g.phase([&](auto k) {
      const auto other = k.index() - (std::int64_t{1} << round);
      k.when(other >= 0, [&] { own[k] += sums[other]; });
    });
  });
  const auto greatest = g.reduce(berth::max, own);
  g.phase([&](auto k) { x(row, k.index()) = own[k]; });
  g.once([&](auto) {
    out(row, 0) = odd[0];
    out(row, 1) = greatest;
  });
}};

inline constexpr kernel add_rows{"add_rows", row_group, [](auto g, auto x, auto out) {
  const auto total = g.reduce(berth::sum, [&](auto k) { return x(g.index(), k.index()); });
  g.once([&](auto) { out[g.index()] = total; });
}};

}  // namespace kernels
// clang-format on

template <class B>
void shared_arrays(rig<B>& on) {
  guarded<word, B, 2> x{on.device, "x", extent{5 * 6, 4 * 16}};
  on.device.launch(kernels::turn_tiles, box{origin{1, 1}, extent{4, 3}}, x.all());
  for (std::int64_t row = 6; row < 5 * 6; ++row) {
    for (std::int64_t col = 16; col < 4 * 16 && row % 6 < 3; ++col) {
      std::swap(x(row, col), x(row + 5 - row % 6 * 2, col + 15 - col % 16 * 2));
    }
  }
  x.check(
      {"4x3 groups of 6x16 items, from origin (1, 1), that each turn a tile round in a shared "
       "array"});
}

template <class B>
void cooperation(rig<B>& on) {
  constexpr std::int64_t groups = 11;
  guarded<word, B, 2> x{on.device, "x", extent{groups, group_items}};
  guarded<word, B, 2> out{on.device, "out", extent{groups, 2}};
  on.device.launch(kernels::cooperate, extent{groups}, x.all(), out.all());
  for (std::int64_t row = 0; row < groups; ++row) {
    out(row, 0) = out(row, 1) = 0;
    for (std::int64_t col = 0; col < group_items; ++col) {
      out(row, 0) += x(row, col) % 2;
      if (col > 0) x(row, col) += x(row, col - 1);
      if (x(row, col) > out(row, 1)) out(row, 1) = x(row, col);
    }
  }
  x.check({"groups that make prefix sums, with phases in a loop and values that last across them"});
  out.check({"groups that count with shared atomics (column 0) and reduce (column 1)"});
}

template <class B>
void order_of_a_group_sum(rig<B>& on) {
  constexpr std::int64_t groups = 11;
  guarded<float, B, 2> x{on.device, "x", extent{groups, group_items}};
  guarded<float, B> out{on.device, "out", extent{groups}};
  noise random{9};
  for (std::int64_t at = 0; at < x.size(); ++at) {
    x(at / group_items, at % group_items) = random_real<float>(random);
  }
  x.send();
  on.device.launch(kernels::add_rows, extent{groups}, x.all(), out.all());
  for (std::int64_t row = 0; row < groups; ++row) {
    for (std::int64_t gap = 64; gap > 0; gap /= 2) {
      for (std::int64_t col = 0; col < gap && col + gap < group_items; ++col) {
        x(row, col) += x(row, col + gap);
      }
    }
    out(row) = x(row, 0);
  }
  out.check({"groups that each add up ", group_items, " floats"});
}

template <class B>
rungs<B> group_rungs() {
  return {
      {"groups: phases and shared arrays", shared_arrays<B>,
       "The range of a group kernel counts groups. Each has its own shared arrays, and all its "
       "items end a phase before any begins the next."},
      {"groups: loops, atomics and reductions", cooperation<B>,
       "A barrier follows each phase, also within a loop. An item's values last from one phase to "
       "the next."},
  };
}

template <class B>
rungs<B> group_sum_rungs() {
  return {{"the order of a group's sum", order_of_a_group_sum<B>,
           "Item j + s is added to item j, for s from half the next power of two down to 1."}};
}

}  // namespace berth::detail::conformance

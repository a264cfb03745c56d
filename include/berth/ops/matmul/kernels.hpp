// The portable kernels of a matrix product. Each takes the three views of a `matmul_form`.
#pragma once

#include <berth/kernel/cast.hpp>
#include <berth/kernel/groups.hpp>
#include <berth/kernel/kernel.hpp>
#include <berth/kernel/operators.hpp>

#include <cstdint>
#include <type_traits>

namespace berth::detail {

inline constexpr int matmul_tile = 64;  ///< A group's part of the result, along each axis.
inline constexpr int matmul_side = 16;  ///< Its items along each axis, and the depth of one step.
inline constexpr int matmul_share = matmul_tile / matmul_side;

// clang-format off

/// One item for each element. Its order of arithmetic is the definition of the exact mode.
inline constexpr kernel matmul_by_items{"matmul", [](auto k, auto a, auto b, auto c) {
  auto outer = k.index(axis<0>);
  auto inner = k.index(axis<1>);
  auto row = k.index(axis<2>);
  auto col = k.index(axis<3>);
  using sum_type = type_of<decltype(c(outer, inner, row, col))>;
  auto sum = k.var(sum_type{0});
  k.loop(0, a.extent(3), [&](auto j) {
    sum += cast<sum_type>(a(outer, inner, row, j)) * cast<sum_type>(b(outer, inner, j, col));
  });
  c(outer, inner, row, col) = sum;
}};

/// One group for each tile, in the same order of arithmetic: a sum that starts at +0 is not changed
/// by the zeros past the edge. An operand is turned if neighbours in memory are in one column.
inline constexpr kernel matmul_by_tiles{"matmul_tiles", group<matmul_side, matmul_side>,
                                        [](auto g, auto a, auto b, auto c, auto is_a_turned,
                                           auto is_b_turned) {
  auto outer = g.index(axis<0>);
  auto inner = g.index(axis<1>);
  auto top = g.index(axis<2>) * matmul_tile;
  auto left = g.index(axis<3>) * matmul_tile;
  // The spare column spreads a column of a tile over the banks of a GPU's shared memory.
  auto a_tile = g.shared(array_of<float, matmul_side, matmul_tile + 1>);
  auto b_tile = g.shared(array_of<float, matmul_side, matmul_tile + 1>);
  auto sums = g.per_item(constant<matmul_share * matmul_share>, 0.F);
  g.loop(0, (a.extent(3) + (matmul_side - 1)) / matmul_side, [&](auto step) {
    auto depth = step * matmul_side;
    g.phase([&](auto k) {
      auto slow = k.index(axis<0>);
      auto fast = k.index(axis<1>);
      auto a_depth = select(is_a_turned, slow, fast);
      auto b_depth = select(is_b_turned, fast, slow);
      for (int part = 0; part < matmul_tile; part += matmul_side) {
        auto row = select(is_a_turned, fast, slow) + part;
        auto col = select(is_b_turned, slow, fast) + part;
        a_tile(a_depth, row) = a.load_or(0.F, outer, inner, top + row, depth + a_depth);
        b_tile(b_depth, col) = b.load_or(0.F, outer, inner, depth + b_depth, left + col);
      }
    });
    g.phase([&](auto k) {
      k.loop(0, matmul_side, [&](auto j) {
        for (int down = 0; down < matmul_share; ++down) {
          auto factor = a_tile(j, k.index(axis<0>) + down * matmul_side);
          for (int across = 0; across < matmul_share; ++across) {
            sums(k, down * matmul_share + across) +=
                factor * b_tile(j, k.index(axis<1>) + across * matmul_side);
          }
        }
      });
    });
  });
  g.phase([&](auto k) {
    for (int cell = 0; cell < matmul_share * matmul_share; ++cell) {
      auto row = top + k.index(axis<0>) + cell / matmul_share * matmul_side;
      auto col = left + k.index(axis<1>) + cell % matmul_share * matmul_side;
      k.when((row < c.extent(2)) & (col < c.extent(3)),
             [&] { c(outer, inner, row, col) = sums(k, cell); });
    }
  });
}};

/// One group for each element, so that neighbouring items read neighbours along the summed axis.
inline constexpr kernel matmul_by_dots{"matmul_dots", group<64>,
                                       [](auto g, auto a, auto b, auto c) {
  auto outer = g.index(axis<0>);
  auto inner = g.index(axis<1>);
  auto row = g.index(axis<2>);
  auto col = g.index(axis<3>);
  auto total = g.reduce(sum, [&](auto k) {
    auto own = k.var(0.F);
    k.loop_together(0, a.extent(3),
                    [&](auto j) { own += a(outer, inner, row, j) * b(outer, inner, j, col); });
    return own;
  });
  g.once([&](auto) { c(outer, inner, row, col) = total; });
}};

// clang-format on

}  // namespace berth::detail

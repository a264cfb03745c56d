// Two kernels whose items work together: a tiled transpose and a row softmax.
#pragma once

#include <berth/berth.hpp>
#include <berth/kernel/groups.hpp>

#include <limits>

namespace example {

inline constexpr auto tile_shape = berth::group<32, 32>;

// clang-format off

/// Both buffers are used along their rows, and only the shared tile is read down its columns. Its
/// spare column puts those elements into different banks of a GPU's shared memory.
inline constexpr berth::kernel transpose{"transpose", tile_shape, [](auto g, auto in, auto out) {
  auto top = g.index(berth::axis<0>) * 32;
  auto left = g.index(berth::axis<1>) * 32;
  auto tile = g.shared(berth::array_of<float, 32, 33>, "tile");
  g.phase([&](auto k) {
    auto [row, col] = k.indices();
    tile(row, col) = in.load_or(0.F, top + row, left + col);
  });
  g.phase([&](auto k) {
    auto row = k.index(berth::axis<0>);
    auto col = k.index(berth::axis<1>);
    k.when((left + row < out.extent(0)) & (top + col < out.extent(1)),
           [&] { out(left + row, top + col) = tile(col, row); });
  });
}};

/// One group for each row, of any length.
inline constexpr berth::kernel softmax{"softmax", berth::group<64>, [](auto g, auto x, auto y) {
  auto row = g.index();
  auto columns = x.extent(1);
  auto top = g.reduce(berth::max, [&](auto k) {
    auto own = k.var(-std::numeric_limits<float>::infinity());
    k.loop_together(0, columns, [&](auto j) { own = berth::max(own, x(row, j)); });
    return own;
  });
  auto total = g.reduce(berth::sum, [&](auto k) {
    auto own = k.var(0.F);
    k.loop_together(0, columns, [&](auto j) {
      auto weight = berth::exp(x(row, j) - top);
      y(row, j) = weight;
      own += weight;
    });
    return own;
  });
  auto scale = 1.F / total;
  g.phase([&](auto k) { k.loop_together(0, columns, [&](auto j) { y(row, j) *= scale; }); });
}};

// clang-format on

}  // namespace example

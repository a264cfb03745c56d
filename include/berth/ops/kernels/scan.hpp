// The kernel of running sums.
#pragma once

#include <berth/ops/kernels/ordering.hpp>

namespace berth::detail {

/// Over (outer, stretches, inner). A stretch is `blocks` blocks. With 0, it is one block, of which
/// only the total is stored.
///
/// If `Rows`, it is over (the stretches of all rows, 1). Lanes go along the last axis, so generated
/// code stays scalar, which is several times as fast as lanes that each follow a row of their own.
template <bool Rows>
struct scan_blocks {
  BERTH_DETAIL_THROUGH void operator()(auto k, auto identity, auto length, auto span, auto blocks,
                                       auto x, auto carried, auto out) const {
    const auto scan = [&](auto stretch, const auto& at, const auto& carry_in) BERTH_DETAIL_THROUGH {
      const auto add_block = [&](auto block, const auto& use) BERTH_DETAIL_THROUGH {
        auto running = k.var(identity);
        const auto end = end_of_block(block, scan_block, length, span);
        k.loop(block * scan_block, end, [&](auto j) BERTH_DETAIL_THROUGH {
          running += at(x, j);
          use(j, running.get());
        });
        return running.get();
      };
      k.when(blocks == 0, [&]() BERTH_DETAIL_THROUGH {
        const auto total = add_block(stretch, [](auto, auto) {});
        at(out, stretch) = total;
      });
      auto carry = k.var(carry_in);
      k.loop(0, blocks, [&](auto block) BERTH_DETAIL_THROUGH {
        carry += add_block(stretch + block, [&](auto j, auto running) BERTH_DETAIL_THROUGH {
          at(out, j) = carry + running;
        });
      });
    };
    if constexpr (Rows) {
      const auto stretch = k.index(axis<0>) / x.extent(0);
      const auto row = k.index(axis<0>) % x.extent(0);
      const auto at = [&](const auto& view, auto j) BERTH_DETAIL_THROUGH { return view(row, j); };
      k.when(stretch * scan_block * span < length, [&]() BERTH_DETAIL_THROUGH {
        scan(stretch, at, carried.load_or(identity, row, stretch - 1));
      });
    } else {
      const auto outer = k.index(axis<0>);
      const auto stretch = k.index(axis<1>);
      const auto inner = k.index(axis<2>);
      const auto at = [&](const auto& view, auto j)
                          BERTH_DETAIL_THROUGH { return view(outer, j, inner); };
      scan(stretch, at, carried.load_or(identity, outer, stretch - 1, inner));
    }
  }
};

}  // namespace berth::detail

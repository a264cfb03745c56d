// The kernels that reduce along an axis, and those that find where the extreme is.
#pragma once

#include <berth/ops/kernels/ordering.hpp>

#include <cstdint>

namespace berth::detail {

/// Over (rows, blocks).
template <reduction Op>
struct reduce_rows {
  BERTH_DETAIL_THROUGH void operator()(auto g, auto identity, auto length, auto span, auto x,
                                       auto out) const {
    const auto row = g.index(axis<0>);
    const auto block = g.index(axis<1>);
    const auto end = end_of_block(block, block_items, length, span);
    const auto total = along_row<Op>(g, identity, block * block_items, end,
                                     [&](auto j) BERTH_DETAIL_THROUGH { return x(row, j).get(); });
    g.once([&](auto) BERTH_DETAIL_THROUGH { out(row, block) = total; });
  }
};

/// Over (outer, blocks, strands, inner).
template <reduction Op>
struct reduce_strands {
  BERTH_DETAIL_THROUGH void operator()(auto k, auto identity, auto length, auto span, auto x,
                                       auto out) const {
    const auto outer = k.index(axis<0>);
    const auto block = k.index(axis<1>);
    const auto strand = k.index(axis<2>);
    const auto inner = k.index(axis<3>);
    const auto end = end_of_block(block, block_items, length, span);
    out(outer, block * strand_count + strand, inner) =
        along_strand<Op>(k, identity, block * block_items + strand, end,
                         [&](auto j) BERTH_DETAIL_THROUGH { return x(outer, j, inner).get(); });
  }
};

/// Over (outer, blocks, inner). `x` has 64 strands for each block, or is itself no longer than
/// that.
template <reduction Op>
struct fold_columns {
  BERTH_DETAIL_THROUGH void operator()(auto k, auto identity, auto x, auto out) const {
    const auto outer = k.index(axis<0>);
    const auto block = k.index(axis<1>);
    const auto inner = k.index(axis<2>);
    const auto strand = [&](auto j) BERTH_DETAIL_THROUGH {
      return x(outer, block * strand_count + j, inner).get();
    };
    out(outer, block, inner) = fold_strands<Op>(k, identity, x.extent(1), strand, block * 0);
  }
};

/// Over (rows). The extreme is found first, so that a group need not reduce pairs.
template <reduction Op>
struct locate_in_rows {
  BERTH_DETAIL_THROUGH void operator()(auto g, auto identity, auto x, auto out) const {
    constexpr std::int64_t nowhere = highest<std::int64_t>;
    const auto row = g.index();
    const auto best = along_row<Op>(g, identity, 0, x.extent(1),
                                    [&](auto j) BERTH_DETAIL_THROUGH { return x(row, j).get(); });
    const auto place = [&](auto j) BERTH_DETAIL_THROUGH {
      const auto own = x(row, j).get();
      return select((own == best) | (own != own), j, nowhere);
    };
    const auto first = along_row<reduction::minimum>(g, nowhere, 0, x.extent(1), place);
    g.once([&](auto) BERTH_DETAIL_THROUGH { out[row] = select(first == nowhere, -1, first); });
  }
};

/// Over (outer, 1, inner).
template <reduction Op>
struct locate_in_columns {
  BERTH_DETAIL_THROUGH void operator()(auto k, auto identity, auto x, auto out) const {
    const auto outer = k.index(axis<0>);
    const auto inner = k.index(axis<2>);
    auto best = k.var(identity);
    auto place = k.var((berth::min)(x.extent(1), 1) - 1);
    k.loop(0, x.extent(1), [&](auto j) BERTH_DETAIL_THROUGH {
      const auto own = x(outer, j, inner).get();
      const auto is_beyond = Op == reduction::minimum ? own < best : best < own;
      const auto wins = is_beyond | ((own != own) & (best == best));
      place = select(wins, j, place);
      best = select(wins, own, best);
    });
    out(outer, 0, inner) = place;
  }
};

}  // namespace berth::detail

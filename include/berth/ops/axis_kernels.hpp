// The kernels of the operations along an axis. docs/ops.md gives their order of arithmetic.
//
// A row kernel has a group for each row of a contiguous matrix. A column kernel sees
// (outer, axis, inner) with any strides, and has an item for each column.
#pragma once

#include <berth/kernel/cast.hpp>
#include <berth/kernel/groups.hpp>
#include <berth/kernel/math/exp.hpp>
#include <berth/ops/plan.hpp>

#include <bit>
#include <cstdint>

namespace berth::detail {

template <reduction Op>
inline constexpr auto combining = [] {
  if constexpr (Op == reduction::sum) {
    return berth::sum;
  } else {
    return extremum<operation_of(Op)>{};
  }
}();

template <reduction Op>
struct exactly {
  BERTH_DETAIL_INLINE auto operator()(const auto& a, const auto& b) const {
    return apply<operation_of(Op)>(a, b);
  }
};

/// Combines `term(j)` for each j from `begin` up to `end`, among a group's items.
///
/// In a group of fewer than 64, an item has several accumulators, which take turns by rotating. The
/// tree that folds them gives the same from wherever the rotation stops.
template <reduction Op, class Combine = exactly<Op>, class Group>
BERTH_DETAIL_THROUGH auto along_row(const Group& g, const auto& identity, const auto& begin,
                                    const auto& end, const auto& term) {
  constexpr int owned = strand_count / Group::size();
  return g.reduce(combining<Op>, [&](auto k) BERTH_DETAIL_THROUGH {
    auto own = k.array(constant<owned>, identity);
    k.loop_together(begin, end, [&](auto j) BERTH_DETAIL_THROUGH {
      const auto next = term(j);
      const auto combined = Combine{}(own[0].get(), next);
#pragma GCC unroll 8
      for (int place = 1; place < owned; ++place) {
        own[place - 1] = own[place];
      }
      own[owned - 1] = combined;
    });
#pragma GCC unroll 8
    for (int place = owned - 1; place > 0; --place) {
      // This visits each level of the tree in turn, from the leaves.
      const int half = static_cast<int>(std::bit_floor(static_cast<unsigned>(place)));
      own[place - half] = Combine{}(own[place - half].get(), own[place].get());
    }
    return own[0].get();
  });
}

/// One item combines `strand(j)` for j < `count` as a group would, and needs no array for it.
/// `first` and those a multiple of `Step` further on are one branch of that tree.
template <reduction Op, int Step = 1>
BERTH_DETAIL_THROUGH auto fold_strands(const auto& k, const auto& identity, const auto& count,
                                       const auto& strand, const auto& first) {
  if constexpr (Step == strand_count) {
    return strand(first);
  } else {
    auto both = k.var(identity);
    const auto branches =
        cast<std::int64_t>(first < count) + cast<std::int64_t>(first + Step < count);
    k.loop(0, branches, [&](auto side) BERTH_DETAIL_THROUGH {
      const auto branch =
          fold_strands<Op, 2 * Step>(k, identity, count, strand, first + side * Step);
      both = apply<operation_of(Op)>(both, branch);
    });
    return both.get();
  }
}

/// Combines `term(j)` for `first` and each j that is a multiple of 64 further on, below `end`.
template <reduction Op>
BERTH_DETAIL_THROUGH auto along_strand(const auto& k, const auto& identity, const auto& first,
                                       const auto& end, const auto& term) {
  auto own = k.var(identity);
  k.loop(0, (end - first + (strand_count - 1)) / strand_count,
         [&](auto round) BERTH_DETAIL_THROUGH {
           const auto next = term(first + round * strand_count);
           own = apply<operation_of(Op)>(own, next);
         });
  return own.get();
}

/// A level of a tree has one element for each `span` of the `length` that the axis has.
BERTH_DETAIL_INLINE auto end_of_block(const auto& block, std::int64_t block_size,
                                      const auto& length, const auto& span) {
  return (berth::min)((block + 1) * block_size, (length + span - 1) / span);
}

// The identity is an argument, so that one trace serves every element type.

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

/// Over (outer, inner, as its last of three axes).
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

/// Over (outer, stretches, inner), or if `Rows` over the stretches of all rows, the first ones first.
/// A stretch is `blocks` blocks. With 0, it is one block, of which only the total is stored.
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
      const auto stretch = k.index() / x.extent(0);
      const auto row = k.index() % x.extent(0);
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

/// Passes over a NaN, which softmax meets again in its sum.
struct greater_number {
  BERTH_DETAIL_INLINE auto operator()(const auto& best, const auto& next) const {
    return select(best < next, next, best);
  }
};

/// exp(x) for x <= 0. It saves a quarter of the work, since it cannot overflow, and since it gives 0
/// from just under the least normal number down.
template <class Value>
BERTH_DETAIL_INLINE auto weight_of(const Value& argument) {
  using type = type_of<Value>;
  constexpr type biased_rounder = rounder<type> + exponent_bias<type>;
  const auto x = at_least(argument, by_precision<type>(-88.0F, -709.0));
  const auto shifted = x * log2_e<type> + biased_rounder;
  const auto n = shifted - biased_rounder;
  const auto r = x - n * ln2_head<type> - n * ln2_tail<type>;
  const auto scale = bit_cast<type>(as_bits(shifted) << fraction_width<type>);
  return (expm1_near_zero<true>(r) + type{1}) * scale;
}

/// Over (rows). A row comes from memory once, and the other two passes find it in the cache.
struct softmax_rows {
  template <class X>
  BERTH_DETAIL_THROUGH void operator()(auto g, X x, auto out) const {
    using type = typename X::value_type;
    const auto row = g.index();
    const auto length = x.extent(1);
    const auto top =
        along_row<reduction::maximum, greater_number>(g, identity_of<type>(reduction::maximum), 0, length,
                                      [&](auto j) BERTH_DETAIL_THROUGH { return x(row, j).get(); });
    const auto weigh = [&](auto j) BERTH_DETAIL_THROUGH {
      const auto weight = weight_of(x(row, j) - top);
      out(row, j) = weight;
      return weight;
    };
    const auto share = 1 / along_row<reduction::sum>(g, -type{0}, 0, length, weigh);
    g.phase([&](auto k) BERTH_DETAIL_THROUGH {
      k.loop_together(0, length, [&](auto j) BERTH_DETAIL_THROUGH { out(row, j) *= share; });
    });
  }
};

/// Over (outer, 1, inner).
struct softmax_columns {
  template <class X>
  BERTH_DETAIL_THROUGH void operator()(auto k, X x, auto out) const {
    using type = typename X::value_type;
    const auto outer = k.index(axis<0>);
    const auto inner = k.index(axis<2>);
    const auto length = x.extent(1);
    auto top = k.var(identity_of<type>(reduction::maximum));
    k.loop(0, length,
           [&](auto j) BERTH_DETAIL_THROUGH { top = greater_number{}(top, x(outer, j, inner).get()); });
    const auto weigh = [&](auto j) BERTH_DETAIL_THROUGH {
      const auto weight = weight_of(x(outer, j, inner) - top);
      out(outer, j, inner) = weight;
      return weight;
    };
    const auto strand = [&](auto first) BERTH_DETAIL_THROUGH {
      return along_strand<reduction::sum>(k, -type{0}, first, length, weigh);
    };
    const auto share = 1 / fold_strands<reduction::sum>(k, -type{0}, length, strand, length * 0);
    k.loop(0, length, [&](auto j) BERTH_DETAIL_THROUGH { out(outer, j, inner) *= share; });
  }
};

/// Over (rows). The variance is that of the differences from the mean, which cannot cancel.
struct layer_norm_rows {
  template <class X>
  BERTH_DETAIL_THROUGH void operator()(auto g, auto epsilon, X x, auto scale, auto bias,
                                       auto out) const {
    using type = typename X::value_type;
    const auto row = g.index();
    const auto length = x.extent(1);
    const auto mean_of = [&](const auto& term) BERTH_DETAIL_THROUGH {
      return along_row<reduction::sum>(g, -type{0}, 0, length, term) / cast<type>(length);
    };
    const auto mean = mean_of([&](auto j) BERTH_DETAIL_THROUGH { return x(row, j).get(); });
    const auto variance = mean_of([&](auto j) BERTH_DETAIL_THROUGH {
      const auto difference = x(row, j) - mean;
      return difference * difference;
    });
    const auto factor = 1 / berth::sqrt(variance + epsilon);
    g.phase([&](auto k) BERTH_DETAIL_THROUGH {
      k.loop_together(0, length, [&](auto j) BERTH_DETAIL_THROUGH {
        out(row, j) = (x(row, j) - mean) * factor * scale[j] + bias[j];
      });
    });
  }
};

/// Over (outer, indices, inner), or over (rows, indices) if `Rows`. An empty table gives `zero`.
template <bool Rows>
struct gather_along {
  BERTH_DETAIL_THROUGH void operator()(auto k, auto zero, auto table, auto indices,
                                       auto out) const {
    const auto outer = k.index(axis<0>);
    const auto place = k.index(axis<1>);
    const auto wanted = cast<std::int64_t>(indices[place]);
    const auto taken = (berth::min)((berth::max)(wanted, 0), table.extent(1) - 1);
    if constexpr (Rows) {
      out(outer, place) = table.load_or(zero, outer, taken);
    } else {
      const auto inner = k.index(axis<2>);
      out(outer, place, inner) = table.load_or(zero, outer, taken, inner);
    }
  }
};

}  // namespace berth::detail

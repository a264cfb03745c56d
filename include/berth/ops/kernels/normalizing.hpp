// The kernels of softmax and layer norm.
#pragma once

#include <berth/kernel/math/exp.hpp>
#include <berth/ops/kernels/ordering.hpp>

namespace berth::detail {

/// Passes over a NaN, which softmax meets again in its sum.
struct greater_number {
  BERTH_DETAIL_INLINE auto operator()(const auto& best, const auto& next) const {
    return select(best < next, next, best);
  }
};

/// exp(x) for x <= 0. It saves a quarter of the work, since it cannot overflow, and since it gives
/// 0 from just under the least normal number down.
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
    const auto top = along_row<reduction::maximum, greater_number>(
        g, identity_of<type>(reduction::maximum), 0, length,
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
    k.loop(0, length, [&](auto j) BERTH_DETAIL_THROUGH {
      top = greater_number{}(top, x(outer, j, inner).get());
    });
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

}  // namespace berth::detail

// The kernel that takes elements by their indices.
#pragma once

#include <berth/kernel/cast.hpp>
#include <berth/kernel/item.hpp>

#include <cstdint>

namespace berth::detail {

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

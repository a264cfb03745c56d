// The kernel language. Each kernel is launched, since that is what compiles its body.
#pragma once

#include <berth/berth.hpp>
#include <berth/kernel/groups.hpp>

#include <array>
#include <cstdint>
#include <tuple>

#include "api/pins.hpp"

namespace pins::kernels {

struct params {
  float dt;
  float gravity[2];
};

inline constexpr berth::kernel language{
    "language", [](auto k, auto length, auto p, auto x, auto bins, auto bodies) {
      static_assert(std::same_as<typename decltype(x)::value_type, float> &&
                    decltype(x)::rank == 2);
      auto [row, column] = k.indices();
      auto total = k.var(x.load_or(0.F, k.index(berth::axis<0>) - 1, column));
      auto kept = k.array(length, 0.F);
      k.loop(0, x.extent(1), [&](auto j) { total += x(row, j) * p[&params::dt]; });
      k.loop_while([&] { return (total > 1) & !(total >= 9); }, [&] { total /= 2; });
      k.when((row < x.size()) | (row != 0), [&] { kept[row % 4] = -total; });
      k.when(
          row == column, [&] { ++bins[0]; }, [&] { k.print("{}", kept[0]); });
      x(row, column) = berth::select(total <= 0, berth::min(total, 1), berth::max(total, 2));
      bodies[row][&params::gravity][1] -= berth::sqrt(berth::abs(total));

      auto old = k.atomic_add(bins[row], 1) + k.atomic_exchange(bins[1], 2);
      k.atomic_min(bins[2], (old << 1) ^ (~old >> 1));
      k.atomic_max(bins[3], berth::cast<int>(total));
      k.atomic_compare_exchange(bins[4], 0, berth::bit_cast<int>(total));
    }};

inline constexpr berth::kernel element{"element", berth::fast_math,
                                       [](auto k, auto x) { return x[k.index()]; }};

inline constexpr berth::kernel both{"both", [](auto k, auto x) {
                                      return std::tuple{x[k.index()], k.index()};
                                    }};

inline constexpr berth::kernel together{
    "together", berth::group<8>, [](auto g, auto x) {
      auto tile = g.shared(berth::array_of<float, 8>, "tile");
      auto own = g.per_item(0.F);
      auto several = g.per_item(berth::constant<2>, 0.F);
      auto level = g.var(g.index() * g.size() + g.extent(0));
      g.phase([&](auto k) {
        k.loop_together(0, x.size(), [&](auto j) { own[k] += x[j]; });
        tile[k.number()] = several(k, 1);
      });
      auto sum = g.reduce(berth::sum, own);
      auto top = g.reduce(berth::max, [&](auto k) { return tile[k.index()]; });
      g.loop(0, 2, [&](auto j) { level += j + std::get<0>(g.indices()); });
      g.loop_while([&] { return level > 9; }, [&] { level -= 9; });
      g.when(level > 0, [&] { g.once([&](auto) { x[g.index(berth::axis<0>)] = sum + top; }); });
    }};

inline void launches(const berth::executor<host>& ex, berth::buffer<float, host, 2>& grid,
                     const berth::view<int, host>& bins, const berth::view<params, host>& bodies,
                     const berth::view<float, host>& x) {
  returns<berth::event>(
      ex.launch(language, grid.extent(), berth::constant<4>, params{}, grid, bins, bodies));
  ex.launch(together, berth::group<8>.cover(x.extent()), x);
  returns<float>(ex.reduce(berth::sum, element, x.extent(), x));
  returns<berth::event>(ex.reduce_into(x.slice(0, 1), berth::sum, element, x.extent(), x));
  returns<std::tuple<berth::located<float>, berth::located<std::int64_t>>>(
      ex.reduce(std::tuple{berth::argmin, berth::argmax}, both, x.extent(), x));
}

inline void declarations() {
  constexpr auto body = [](auto, auto) {};
  constexpr berth::kernel plain{"plain", body};
  constexpr berth::kernel quick{"quick", berth::group<2, 2>, berth::fast_math_t{}, body};
  returns<berth::kernel<decltype(plain)::body, true>>(plain);
  returns<const char*>(plain.name());
  static_assert(decltype(plain)::is_exact && !decltype(quick)::is_exact);
  returns<berth::fast_math_t>(berth::fast_math);

  constexpr berth::group_t<2, 3> group = berth::group<2, 3>;
  constexpr berth::array_of_t<float, 2, 3> tile = berth::array_of<float, 2, 3>;
  static_assert(group.rank == 2 && group.rows == 2 && group.columns == 3);
  static_assert(tile.size() == 6 && tile.extent(1) == 3);
  static_assert(std::same_as<decltype(tile)::value_type, float>);
}

inline void functions(float x, double y) {
  returns<float>(berth::select(x > 0, berth::min(x, x), berth::max(x, x)));
  returns<float>(berth::fma(berth::abs(x), berth::floor(x), berth::ceil(x)));
  returns<double>(berth::rint(berth::sqrt(y)));
  returns<float>(berth::pow(berth::exp(x), berth::log(x)));
  returns<float>(berth::sin(x) + berth::cos(x) + berth::tanh(x) + berth::erf(x));
  returns<berth::half>(berth::cast<berth::half>(x));
  returns<std::uint32_t>(berth::bit_cast<std::uint32_t>(x));
  returns<std::array<std::uint32_t, 4>>(berth::philox(0U, 1U, 2U, 3U, 4U, 5U));
  returns<std::uint64_t>(berth::random_bits(1, 2));
  returns<double>(berth::random_uniform<double>(1, 2));
}

}  // namespace pins::kernels

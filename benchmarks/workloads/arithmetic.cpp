// Workloads that arithmetic bounds: GELU, Black-Scholes, Mandelbrot and n-body.
#include <cstdint>

#include "workloads/stage.hpp"

namespace bench {
namespace {

// clang-format off
constexpr berth::kernel gelu{"gelu", [](auto k, auto x, auto out) {
  auto i = k.index();
  auto v = x[i];
  out[i] = 0.5F * v * (1 + berth::tanh(0.7978846F * (v + 0.044715F * v * v * v)));
}};

/// Row 0 of `out` takes the calls' prices, and row 1 the puts'.
constexpr berth::kernel black_scholes{"black_scholes",
                                      [](auto k, auto price, auto strike, auto years, auto out) {
  constexpr float drift = interest + 0.5F * volatility * volatility;
  auto i = k.index();
  auto spread = volatility * berth::sqrt(years[i]);
  auto d1 = (berth::log(price[i] / strike[i]) + drift * years[i]) / spread;
  auto n1 = 0.5F + 0.5F * berth::erf(d1 * 0.70710678F);
  auto n2 = 0.5F + 0.5F * berth::erf((d1 - spread) * 0.70710678F);
  auto discounted = strike[i] * berth::exp(-interest * years[i]);
  auto worth = price[i] * n1 - discounted * n2;
  out(0, i) = worth;
  out(1, i) = worth - price[i] + discounted;
}};

constexpr berth::kernel mandelbrot{"mandelbrot", [](auto k, auto step, auto out) {
  auto row = k.index(berth::axis<0>);
  auto col = k.index(berth::axis<1>);
  auto re = berth::cast<float>(col) * step - 2;
  auto im = berth::cast<float>(row) * step - 1.25F;
  auto x = k.var(0.F);
  auto y = k.var(0.F);
  auto count = k.var(0);
  k.loop_while([&] { return (count < most_iterations) & (x * x + y * y <= 4); }, [&] {
    auto next = x * x - y * y + re;
    y = 2 * x * y + im;
    x = next;
    count += 1;
  });
  out(row, col) = count;
}};

/// The rows of `bodies` are x, y, z and mass. It may fuse products into sums, as the peers do.
constexpr berth::kernel n_body{"n_body", berth::fast_math, [](auto k, auto bodies, auto pull) {
  auto i = k.index();
  auto own_x = bodies(0, i);
  auto own_y = bodies(1, i);
  auto own_z = bodies(2, i);
  auto x = k.var(0.F);
  auto y = k.var(0.F);
  auto z = k.var(0.F);
  k.loop(0, bodies.extent(1), [&](auto j) {
    auto dx = bodies(0, j) - own_x;
    auto dy = bodies(1, j) - own_y;
    auto dz = bodies(2, j) - own_z;
    auto squared = dx * dx + dy * dy + dz * dz + softening;
    auto strength = bodies(3, j) / (squared * berth::sqrt(squared));
    x += dx * strength;
    y += dy * strength;
    z += dz * strength;
  });
  pull(0, i) = x;
  pull(1, i) = y;
  pull(2, i) = z;
}};
// clang-format on

void add_math_peers(const stage& on, trial& work, const host_work& how) {
  on.add_peers(work, how);
  if (on.host != nullptr) on.host->add_libmvec(work, how);
  work.goals = on.goals({{at_least, 8, {"OpenMP"}}, {at_most, 1.5, {"libmvec"}}});
}

void run_gelu(const stage& on) {
  const index n = on.size(1 << 20, 1003);
  if (!on.wants("gelu", n)) return;
  const peer_array<float> host_x{n, numbers_between{-4, 4, 1}};
  outcome<float> out{n};
  out.tolerance = 1e-5;
  narrow_loops().gelu({0, n}, host_x.data(), out.expected());

  const buffer<float> x{on.device, host_x.span()};
  buffer<float> y{on.device, out.values()};
  const auto submit = [&] { on.device.launch(gelu, y.extent(), x, y); };
  const auto round = [&](const loops& build, sharing share) {
    share({n, 16}, [&](part range, int) { build.gelu(range, host_x.data(), out.values().data()); });
  };
  trial work{"gelu", n, 0, {out.on_device(y, submit_and_wait(on.device, submit))}};
  add_math_peers(on, work, {out, round});
  on.add_peers(work, {"gelu", {n}, {raw_buffer(host_x)}}, out);
  on.measure(work, out.values());
}

void run_black_scholes(const stage& on) {
  const index n = on.size(1 << 19, 1003);
  if (!on.wants("black-scholes", n)) return;
  const peer_array<float> host_price{n, numbers_between{5, 30, 1}};
  const peer_array<float> host_strike{n, numbers_between{1, 100, 2}};
  const peer_array<float> host_years{n, numbers_between{0.25F, 10, 3}};
  const auto loop = [&](const loops& build, part range, float* to) {
    build.black_scholes(range, host_price.data(), host_strike.data(), host_years.data(), to,
                        to + n);
  };
  outcome<float> out{2 * n};
  out.tolerance = 1e-4;
  loop(narrow_loops(), {0, n}, out.expected());

  const buffer<float> price{on.device, host_price.span()};
  const buffer<float> strike{on.device, host_strike.span()};
  const buffer<float> years{on.device, host_years.span()};
  buffer<float, 2> worth{on.device, berth::extent{2, n}};
  const auto submit = [&] {
    on.device.launch(black_scholes, price.extent(), price, strike, years, worth);
  };
  const auto round = [&](const loops& build, sharing share) {
    share({n, 16}, [&](part range, int) { loop(build, range, out.values().data()); });
  };
  trial work{"black-scholes", n, 0, {out.on_device(worth, submit_and_wait(on.device, submit))}};
  add_math_peers(on, work, {out, round});
  const std::vector<raw_argument> arguments{interest, volatility, raw_buffer(host_price),
                                            raw_buffer(host_strike), raw_buffer(host_years)};
  on.add_peers(work, {"black_scholes", {n}, arguments}, out);
  on.measure(work, out.values());
}

void run_mandelbrot(const stage& on) {
  const index side = on.size(512, 75);
  if (!on.wants("mandelbrot", side)) return;
  const float step = 2.5F / static_cast<float>(side);
  outcome<std::int32_t> out{side * side};
  // The peers' fused products change the count of some pixels at the set's edge.
  out.most_outliers = out.values().size() / 100;
  narrow_loops().mandelbrot({0, side}, side, step, out.expected());

  buffer<std::int32_t, 2> counts{on.device, berth::extent{side, side}};
  const auto submit = [&] { on.device.launch(mandelbrot, counts.extent(), step, counts); };
  const auto round = [&](const loops& build, sharing share) {
    share({side, 1},
          [&](part rows, int) { build.mandelbrot(rows, side, step, out.values().data()); });
  };
  trial work{"mandelbrot", side, 0, {out.on_device(counts, submit_and_wait(on.device, submit))}};
  on.add_peers(work, {out, round});
  on.add_peers(work, {"mandelbrot", {side, side}, {most_iterations, step}}, out);
  work.goals = on.goals({{at_least, 3, {"OpenMP"}}});
  on.measure(work, out.values());
}

void run_n_body(const stage& on) {
  const index n = on.size(4096, 203);
  if (!on.wants("n-body", n)) return;
  const auto place_or_mass = [n](index i) {
    return numbers_between{0, i < 3 * n ? 1 : 2 / static_cast<float>(n), 1}(i);
  };
  const peer_array<float> host_bodies{4 * n, place_or_mass};
  outcome<float> out{3 * n};
  out.tolerance = 1e-4;
  narrow_loops().n_body({0, n}, n, host_bodies.data(), out.expected());

  const buffer<float, 2> bodies{on.device, berth::extent{4, n}, host_bodies.span()};
  buffer<float, 2> pull{on.device, berth::extent{3, n}};
  const auto submit = [&] { on.device.launch(n_body, berth::extent{n}, bodies, pull); };
  const auto round = [&](const loops& build, sharing share) {
    share({n, 16}, [&](part range, int) {
      build.n_body(range, n, host_bodies.data(), out.values().data());
    });
  };
  trial work{"n-body", n, 0, {out.on_device(pull, submit_and_wait(on.device, submit))}};
  on.add_peers(work, {out, round});
  on.add_peers(work, {"n_body", {n}, {softening, raw_buffer(host_bodies)}}, out);
  work.goals = on.goals({{at_most, 1.05}});
  on.measure(work);
}

}  // namespace

void run_arithmetic(const stage& on) {
  run_gelu(on);
  run_black_scholes(on);
  run_mandelbrot(on);
  run_n_body(on);
}

}  // namespace bench

// Diffusion of heat in the unit cube, on any mesh.
#pragma once

#include <berth/mesh.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <tuple>
#include <vector>

namespace heat {

/// The time step over the square of the spacing. The method is stable up to 1/6.
inline constexpr float rate = 0.125F;

auto mode_at(auto k, auto sines) {
  return sines[k.index(berth::axis<0>)] * sines[k.index(berth::axis<1>)] *
         sines[k.index(berth::axis<2>)];
}

// clang-format off
inline constexpr berth::kernel diffuse{"diffuse", [](auto k, auto u, auto next) {
  auto [z, y, x] = k.indices();
  auto across = u(z - 1, y, x) + u(z + 1, y, x) + u(z, y - 1, x) + u(z, y + 1, x);
  auto around = across + u(z, y, x - 1) + u(z, y, x + 1);
  next(z, y, x) = u(z, y, x) + rate * (around - 6 * u(z, y, x));
}};

inline constexpr berth::kernel set_mode{"set_mode", [](auto k, auto sines, auto u) {
  auto [z, y, x] = k.indices();
  u(z, y, x) = mode_at(k, sines);
}};

inline constexpr berth::kernel compare{"compare", [](auto k, auto amplitude, auto sines, auto u) {
  auto [z, y, x] = k.indices();
  auto mode = mode_at(k, sines);
  return std::tuple{u(z, y, x) * mode, berth::abs(u(z, y, x) - amplitude * mode)};
}};
// clang-format on

/// How a grid compares with the mode sin(pi z) sin(pi y) sin(pi x).
struct likeness {
  double amplitude;
  double largest_error;
};

/// The grid has `size` points a side, faces included. Those keep their values.
template <berth::Affinity Device>
class solver {
public:
  using grid = berth::sharded<float, Device, 3>;

  /// It starts as the mode.
  solver(const berth::mesh<Device>& mesh, std::int64_t size)
      : mesh_(mesh),
        size_(size),
        u_(mesh, berth::extent{size, size, size}, {.halo = 1}),
        next_(mesh, berth::extent{size, size, size}, {.halo = 1}),
        sines_(mesh, berth::extent{size}) {
    // berth's sine has the same bits on every machine.
    std::vector<float> sines(static_cast<std::size_t>(size));
    for (std::size_t at = 1; at + 1 < sines.size(); ++at) {
      const double angle = std::numbers::pi * static_cast<double>(at) * spacing();
      sines[at] = static_cast<float>(berth::sin(angle));
    }
    mesh_.write(sines, sines_);
    mesh_.launch(set_mode, u_.extent(), sines_, u_);
  }

  /// `load(grid)` sets every point.
  template <class Load>
  void start_from(const Load& load) {
    load(u_);
    mesh_.copy(u_, next_);
  }

  berth::mesh_event step() {
    const berth::box inner{berth::origin{1, 1, 1}, berth::extent{size_ - 2, size_ - 2, size_ - 2}};
    berth::mesh_event done = mesh_.launch(diffuse, inner, u_, next_);
    swap(u_, next_);
    return done;
  }

  /// The error is that against `expected` times the mode. Waits.
  [[nodiscard]] likeness measure(double expected) const {
    const auto [product, error] =
        mesh_.reduce(std::tuple{berth::sum, berth::max}, compare, u_.extent(),
                     static_cast<float>(expected), sines_, u_);
    return {product * std::pow(2 * spacing(), 3), error};
  }

  /// The factor by which the heat equation shrinks the mode in the time of that many steps.
  [[nodiscard]] double analytic_decay(std::int64_t steps) const {
    const double time = static_cast<double>(steps) * rate * spacing() * spacing();
    return std::exp(-3 * std::numbers::pi * std::numbers::pi * time);
  }

  [[nodiscard]] const grid& temperatures() const { return u_; }

private:
  [[nodiscard]] double spacing() const { return 1 / static_cast<double>(size_ - 1); }

  berth::mesh<Device> mesh_;
  std::int64_t size_;
  grid u_;
  grid next_;
  berth::replicated<float, Device> sines_;
};

}  // namespace heat

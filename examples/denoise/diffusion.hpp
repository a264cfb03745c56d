// Perona-Malik diffusion of one channel, with its rows split over any number of devices.
#pragma once

#include <berth/mesh.hpp>

#include <span>

namespace denoise {

struct settings {
  float kappa = 0.12F;  ///< Differences well above this are edges. From 1e-18 to 1e18.
  float rate = 0.1F;    ///< Stable up to 0.25.
};

/// One step. `falloff` is -1 / kappa^2.
inline constexpr berth::kernel diffuse{
    "diffuse", [](auto k, auto falloff, auto rate, auto image, auto next) {
      auto row = k.index(berth::axis<0>);
      auto col = k.index(berth::axis<1>);
      auto centre = image(row, col);
      // Past the border the centre stands in for its neighbour, so edges repeat.
      auto flow_from = [&](auto other_row, auto other_col) {
        auto d = image.load_or(centre, other_row, other_col) - centre;
        return d * berth::exp(d * d * falloff);
      };
      auto flow = flow_from(row - 1, col) + flow_from(row + 1, col) + flow_from(row, col - 1) +
                  flow_from(row, col + 1);
      next(row, col) = centre + rate * flow;
    }};

/// Call `write`, then `step` as often as wanted, then `read`. The bits do not depend on the
/// devices.
template <berth::Affinity Device>
class diffusion {
public:
  /// Devices beyond the number of rows stay idle.
  diffusion(const berth::mesh<Device>& mesh, berth::extent<2> size, settings chosen)
      : mesh_(mesh),
        image_(mesh, size, {.halo = 1}, berth::uninitialized),
        next_(mesh, size, {.halo = 1}, berth::uninitialized),
        falloff_(-1 / (chosen.kappa * chosen.kappa)),
        rate_(chosen.rate) {}

  void write(std::span<const float> pixels) { mesh_.write(pixels, image_); }

  /// Does not wait.
  berth::mesh_event step() {
    berth::mesh_event done = mesh_.launch(diffuse, image_.extent(), falloff_, rate_, image_, next_);
    swap(image_, next_);
    return done;
  }

  /// Waits for the steps before it.
  void read(std::span<float> pixels) const { mesh_.read(image_, pixels); }

private:
  using plane = berth::sharded<float, Device, 2>;

  berth::mesh<Device> mesh_;
  plane image_;
  plane next_;
  float falloff_;
  float rate_;
};

}  // namespace denoise

// Perona-Malik diffusion of one channel, with its rows split over any number of devices.
#pragma once

#include <berth/berth.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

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
  template <berth::Executor Ex>
  diffusion(const Ex& ex, berth::extent<2> size, settings chosen)
      : cols_(size[1]), falloff_(-1 / (chosen.kappa * chosen.kappa)), rate_(chosen.rate) {
    const std::vector<berth::queue<Device>> queues = ex.queues(Device{});
    const std::int64_t count = std::min<std::int64_t>(std::ssize(queues), size[0]);
    for (std::int64_t n = 0; n < count; ++n) {
      const berth::queue<Device>& queue = queues[static_cast<std::size_t>(n)];
      const std::int64_t first_row = size[0] * n / count;
      const std::int64_t begin = n > 0 ? 1 : 0;
      const std::int64_t end = begin + size[0] * (n + 1) / count - first_row;
      const berth::extent stored{n + 1 < count ? end + 1 : end, cols_};
      bands_.push_back({queue, first_row, begin, end, plane{queue, stored, berth::uninitialized},
                        plane{queue, stored, berth::uninitialized}});
    }
  }

  void write(std::span<const float> pixels) {
    for (band& part : bands_) {
      part.queue.write(rows_of(part, pixels), part.image.slice(part.begin, part.end));
    }
  }

  /// Does not wait. The event is the last device's.
  berth::event step() {
    std::vector<berth::pending_copy> halos;
    for (std::size_t n = 1; n < bands_.size(); ++n) {
      band& upper = bands_[n - 1];
      band& lower = bands_[n];
      halos.push_back(upper.queue.begin_copy(upper.row(upper.end - 1), lower.row(lower.begin - 1)));
      halos.push_back(lower.queue.begin_copy(lower.row(lower.begin), upper.row(upper.end)));
    }
    // The halos travel while the rows that need none are computed.
    for (band& part : bands_) {
      launch(part, part.inner_begin(), part.inner_end());
    }
    for (berth::pending_copy& halo : halos) {
      halo.end();
    }
    berth::event done;
    for (band& part : bands_) {
      launch(part, part.begin, part.inner_begin());
      done = launch(part, part.inner_end(), part.end);
      swap(part.image, part.next);
    }
    return done;
  }

  /// Waits for the steps before it.
  void read(std::span<float> pixels) const {
    for (const band& part : bands_) {
      part.queue.read(part.image.slice(part.begin, part.end), rows_of(part, pixels));
    }
  }

private:
  using plane = berth::buffer<float, Device, 2>;

  /// One device's rows, from `begin` to `end` of its buffers. Outside them lies a halo: a copy of
  /// the nearest row of each neighbouring band.
  struct band {
    berth::queue<Device> queue;
    std::int64_t first_row;  ///< In the whole picture.
    std::int64_t begin;
    std::int64_t end;
    plane image;
    plane next;

    berth::view<float, Device, 2> row(std::int64_t index) { return image.slice(index, index + 1); }

    // The inner rows touch no halo.
    std::int64_t inner_begin() const { return begin > 0 ? begin + 1 : begin; }
    std::int64_t inner_end() const {
      return std::max(inner_begin(), end < image.extent(0) ? end - 1 : end);
    }
  };

  berth::event launch(band& part, std::int64_t begin, std::int64_t end) const {
    const berth::box rows{berth::origin{begin, 0}, berth::extent{end - begin, cols_}};
    return part.queue.launch(diffuse, rows, falloff_, rate_, part.image, part.next);
  }

  template <class T>
  std::span<T> rows_of(const band& part, std::span<T> pixels) const {
    return pixels.subspan(static_cast<std::size_t>(part.first_row * cols_),
                          static_cast<std::size_t>((part.end - part.begin) * cols_));
  }

  std::int64_t cols_;
  float falloff_;
  float rate_;
  std::vector<band> bands_;
};

}  // namespace denoise

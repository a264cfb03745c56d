// A saxpy so short that its launch is most of its cost.
#pragma once

#include "workloads/stage.hpp"

namespace bench {

/// The data for rounds of `calls` launches each, on the host and on a device.
template <class Affinity>
struct short_saxpy {
  static constexpr float a = 3;

  short_saxpy(const berth::queue<Affinity>& queue, index count)
      : calls(count), device(queue), x(queue, host_x.span()), y(queue, out.values()) {
    narrow_loops().saxpy_calls(calls, size, a, host_x.data(), out.expected());
  }

  template <class Scalar = float>
  void launch(const Scalar& factor = a) {
    device.launch(berth::detail::stream_saxpy, y.extent(), factor, x, y);
  }

  void launch_all() {
    for (index count = calls; count > 0; --count) {
      launch();
    }
  }

  /// berth, doing what `submit` does and waiting for it.
  template <class Submit>
  [[nodiscard]] berth::testing::contender subject(Submit submit) {
    return out.on_device(y, submit_and_wait(device, submit));
  }

  /// Plain calls of the loop, or raw launches.
  void add_peers(const stage& on, trial& work) const {
    on.add_peers(work, {"saxpy", {size}, {a, raw_buffer(host_x)}, raw_step::launch, calls}, out);
    if (on.host == nullptr) return;
    for (const loops* build : on.host->builds()) {
      const auto run = [this, build](index rounds) {
        build->saxpy_calls(rounds * calls, size, a, host_x.data(), out.values().data());
      };
      work.contenders.push_back(out.on_host("loop", build->variant, run));
    }
  }

  index size = 64;
  index calls;
  peer_array<float> host_x{size, small_numbers{1}};
  outcome<float> out{size, small_numbers{2}};
  berth::queue<Affinity> device;
  const berth::buffer<float, Affinity> x;
  berth::buffer<float, Affinity> y;
};

/// Another queue on the stage's processor, with the same options.
inline berth::queue<cpu_device> plain_cpu(const stage& on) {
  return berth::executor<cpu_device>{on.device.uri().to_string()};
}

/// Holds a trial's subject to 12 times the time of the same work at a tenth of the size.
inline void measure_scaling(const stage& on, trial work, berth::testing::contender whole,
                            berth::testing::contender tenth) {
  tenth.name = "a tenth as many";
  work.goals = {{at_most, 12, {tenth.name}}};
  work.contenders = {std::move(whole), std::move(tenth)};
  on.bench.measure(work);
}

}  // namespace bench

// What every workload is given: a device, the harness, and the peers to run beside.
#pragma once

#include <berth/backends/opencl.hpp>
#include <berth/berth.hpp>
#include <berth/testing/benchmark.hpp>
#include <berth/testing/outcome.hpp>
#include <berth/testing/workloads.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "peers/host_peers.hpp"
#include "peers/raw_opencl.hpp"

namespace bench {

using berth::detail::outcome;
using berth::detail::peer_array;
using berth::detail::small_numbers;
using berth::detail::submit_and_wait;
using berth::testing::goal;
using berth::testing::trial;
using enum berth::testing::bound;

/// Workloads are compiled once for both backends.
using any_device = berth::affinity<0, berth::any_of<berth::cpu, berth::opencl>>;

/// Where nanoseconds count, the backend is named at compile time, as an application would do.
using cpu_device = berth::affinity<0, berth::cpu>;

template <class T, int Rank = 1>
using buffer = berth::buffer<T, any_device, Rank>;

/// Evenly spread between two bounds.
struct numbers_between {
  float low;
  float high;
  std::uint32_t seed;

  float operator()(index i) const {
    const float fraction = static_cast<float>(berth::detail::scrambled(i, seed) >> 8) / (1 << 24);
    return low + (high - low) * fraction;
  }
};

/// Of a cpu queue.
inline int threads_of(const berth::queue<any_device>& device) {
  const std::optional<index> chosen = device.uri().number("threads", 1, 1024);
  return chosen ? static_cast<int>(*chosen) : berth::detail::usable_cores();
}

/// cpu runs beside `host`, and opencl beside `raw`. The other is null, and both are for a listing.
struct stage {
  berth::testing::benchmark& bench;
  berth::queue<any_device> device;
  const host_peers* host = nullptr;
  const raw_opencl* raw = nullptr;

  /// If these are set, they stand in for the harness.
  std::function<bool(std::string_view name, index size)> picks{};
  std::function<void(const trial&, std::span<const std::byte> exact)> takes{};

  [[nodiscard]] bool wants(std::string_view name, index size) const {
    return picks ? picks(name, size) : bench.wants(name, size);
  }

  /// Once the subject is checked, `exact` holds bits that every device must give.
  template <class T = std::byte>
  void measure(const trial& work, std::span<T> exact = {}) const {
    takes ? takes(work, std::as_bytes(exact)) : bench.measure(work);
  }

  [[nodiscard]] bool is_cpu() const { return device.uri().backend() == "cpu"; }

  [[nodiscard]] index size(index full, index quick) const {
    return bench.is_quick() ? quick : full;
  }

  /// On opencl, every workload has the same goal.
  [[nodiscard]] std::vector<goal> goals(std::vector<goal> on_cpu) const {
    if (is_cpu()) return on_cpu;
    return {{at_most, 1.15, {"raw OpenCL"}}};
  }

  void add_peers(trial& work, const host_work& how) const {
    if (host == nullptr) return;
    host->add_loop(work, how);
    host->add_threaded(work, how);
  }

  template <class T>
  void add_peers(trial& work, const raw_work& how, const outcome<T>& out) const {
    if (raw != nullptr) raw->add(work, how, out);
  }
};

void run_runtime(const stage& on);
void run_launches(const stage& on);
void run_recordings(const stage& on);
void run_fusion(const stage& on);
void run_streams(const stage& on);
void run_arithmetic(const stage& on);
void run_grids(const stage& on);
void run_irregular(const stage& on);
void run_groups(const stage& on);

/// `on` is a cpu of the kind c. Its peer is the same workload as native code.
void run_generated(const stage& on);

/// Of the device's memory, in bytes a second.
double measure_bandwidth(const stage& on);

}  // namespace bench

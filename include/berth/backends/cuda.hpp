// The backend for NVIDIA GPUs. It opens the driver and NVRTC at run time, so nothing need be
// linked.
#pragma once

#include <berth/backends/cuda/describe.hpp>
#include <berth/backends/cuda/device.hpp>
#include <berth/backends/cuda/graph.hpp>
#include <berth/backends/cuda/operations.hpp>
#include <berth/backends/cuda/peer.hpp>
#include <berth/backends/cuda/program.hpp>
#include <berth/runtime/backend.hpp>
#include <berth/target/cuda_kind.hpp>

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace berth {

/// "cuda://0", "cuda://1", ... in the driver's order, or "cuda://GPU-<uuid>".
struct cuda {};

template <>
struct backend_traits<cuda> {
  static constexpr std::string_view name = "cuda";
  using kind = kinds::cuda;
  using device = detail::cu::opened_device;
  using memory = detail::cu::device_memory;
  using executable = detail::cu::loaded_kernel;
  using fence = detail::cu::fence;
  using prepared = detail::cu::prepared_graph;

  /// Throws `errc::no_device` with the reason if there is none.
  static std::vector<device_info> enumerate() {
    return detail::cu::usable_devices(detail::cu::driver::instance());
  }

  BERTH_DETAIL_COLD static bool answers_to(const device_uri& uri, const device_info& info) {
    return info.uri == detail::text({"cuda://", index_of(detail::cu::driver::instance(), uri)});
  }

  static device open(const device_uri& uri) { return {detail::cu::driver::instance(), uri}; }
  static memory allocate(device& on, std::size_t bytes) { return detail::cu::allocate(on, bytes); }
  static executable load(device& on, const artifact& code) { return {on, code}; }

  /// Blocks for downloads, and so for all that comes before them.
  static fence enqueue(device& on, std::span<const command<cuda>> orders) {
    return {detail::cu::enqueue(on, orders), {}};
  }
  static bool is_reached(device& on, const fence& end) { return end.is_reached(on.line); }
  static void wait(device& on, const fence& end) { end.wait(on.line); }
  static void dispatch(device& on, std::span<const command<cuda>> orders) {
    wait(on, enqueue(on, orders));
  }

  static prepared prepare(device& on, std::span<const command<cuda>> orders) {
    return {on, orders};
  }
  static fence replay(device& on, prepared& steps) { return {steps.replay(on.line), {}}; }

  static void update(device&, prepared& steps, std::size_t index, const command<cuda>& order) {
    steps.update(index, order);
  }

  static bool can_copy(device& from, device& to) { return detail::cu::can_copy(from, to); }

  static fence enqueue_copy(device& from, device& to, const command<cuda>& order) {
    return detail::cu::enqueue_copy(from, order.source->start + order.source_offset, to,
                                    order.destination->start + order.destination_offset,
                                    order.bytes);
  }
};

}  // namespace berth

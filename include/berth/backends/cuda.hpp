// The backend for NVIDIA GPUs. It opens the driver and NVRTC at run time, so nothing need be linked.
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
#include <type_traits>
#include <vector>

namespace berth {

/// "cuda://0", "cuda://1", ... in the driver's order, or "cuda://GPU-<uuid>".
struct cuda {};

/// The same devices, also where there is no NVRTC: for kernels that were compiled ahead.
struct cuda_driver_only {};

namespace detail::cu {

template <class Backend>
struct backend {
  static constexpr std::string_view name = "cuda";
  using kind = kinds::cuda;
  using device = opened_device;
  using memory = device_memory;
  using executable = loaded_kernel;
  using fence = position;
  using prepared = prepared_graph;
  using commands = std::span<const command<Backend>>;

  /// Throws `errc::no_device` with the reason if there is none.
  BERTH_DETAIL_COLD static std::vector<device_info> enumerate() {
    const driver& source = driver::instance();
    const bool needs_compiler = std::is_same_v<Backend, cuda> && !nvrtc::is_turned_off();
    std::vector<device_info> devices;
    std::string reason;
    for (size index = 0; index < source.device_count(); ++index) {
      device_info info = cu::describe(source, index);
      try {
        if (needs_compiler) choose_compiler(source, capability_of(source, index), info.target);
        devices.push_back(std::move(info));
      } catch (const error& absence) {
        // One old card must not hide the others.
        reason = absence.what();
      }
    }
    if (devices.empty()) fail(errc::no_device, {reason});
    return devices;
  }

  BERTH_DETAIL_COLD static bool answers_to(const device_uri& uri, const device_info& info) {
    return info.uri == text({"cuda://", index_of(driver::instance(), uri)});
  }

  static device open(const device_uri& uri) { return {driver::instance(), uri}; }
  static memory allocate(device& on, std::size_t bytes) { return cu::allocate(on, bytes); }
  static executable load(device& on, const artifact& code) { return {on, code}; }

  /// Blocks for downloads, and so for all that comes before them.
  static fence enqueue(device& on, commands orders) { return cu::enqueue(on, orders); }
  static bool is_reached(device& on, const fence& end) { return on.line.is_reached(end); }
  static void wait(device& on, const fence& end) { on.line.wait(end); }
  static void dispatch(device& on, commands orders) { wait(on, enqueue(on, orders)); }

  static prepared prepare(device& on, commands orders) { return {on, orders}; }
  static fence replay(device& on, prepared& steps) { return steps.replay(on.line); }

  static void update(device&, prepared& steps, std::size_t index, const command<Backend>& order) {
    steps.update(index, order);
  }

  static bool can_copy(device& from, device& to) { return cu::can_copy(from, to); }

  static fence enqueue_copy(device& from, device& to, const command<Backend>& order) {
    return cu::enqueue_copy(from, order.source->start + order.source_offset, to,
                            order.destination->start + order.destination_offset, order.bytes);
  }
};

}  // namespace detail::cu

template <>
struct backend_traits<cuda> : detail::cu::backend<cuda> {};

template <>
struct backend_traits<cuda_driver_only> : detail::cu::backend<cuda_driver_only> {};

}  // namespace berth

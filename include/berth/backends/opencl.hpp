// The backend for OpenCL devices. It opens the driver at run time, so nothing need be linked.
#pragma once

#include <berth/backends/opencl/device.hpp>
#include <berth/backends/opencl/program.hpp>
#include <berth/backends/opencl/submission.hpp>
#include <berth/runtime/backend.hpp>
#include <berth/target/opencl_kind.hpp>

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace berth {

/// "opencl://0", "opencl://1", ... are the devices of all platforms, in the loader's order.
struct opencl {};

template <>
struct backend_traits<opencl> {
  static constexpr std::string_view name = "opencl";
  using kind = kinds::opencl;
  using device = detail::cl::opened_device;
  using memory = detail::cl::owned_memory;
  using executable = detail::cl::loaded_kernel;
  using fence = detail::cl::owned_event;

  /// Throws `errc::no_device` with the reason if there is none.
  BERTH_DETAIL_COLD static std::vector<device_info> enumerate() {
    return detail::cl::usable_devices(detail::cl::driver::instance());
  }

  static device open(const device_uri& uri) {
    return {detail::cl::driver::instance(), static_cast<std::size_t>(uri.index())};
  }

  static memory allocate(device& on, std::size_t bytes) { return detail::cl::allocate(on, bytes); }

  static executable load(device& on, const artifact& code) { return {on, code}; }

  /// Blocks for uploads and downloads, and so for all that comes before them.
  static fence enqueue(device& on, std::span<const command<opencl>> commands) {
    detail::cl::submission work{on};
    for_each_command(commands, [&work](const command<opencl>& order) { add(work, order); });
    return work.finish();
  }

  static bool is_reached(device& on, const fence& end) {
    return detail::cl::has_ended(on.driver, end);
  }

  static void wait(device& on, const fence& end) { detail::cl::wait_for(on.driver, end); }

  static void dispatch(device& on, std::span<const command<opencl>> commands) {
    wait(on, enqueue(on, commands));
  }

private:
  static void add(detail::cl::submission& work, const command<opencl>& next) {
    switch (next.type) {
      case command_type::launch: return work.launch(*next.executable, next.range, next.arguments);
      case command_type::fill:
        return work.fill(next.destination->get(), next.destination_offset, next.bytes,
                         next.host_source);
      case command_type::upload:
        return work.upload(next.host_source.data(), next.destination->get(),
                           next.destination_offset, next.bytes);
      case command_type::download:
        return work.download(next.source->get(), next.source_offset, next.host_destination.data(),
                             next.bytes);
      case command_type::copy:
        return work.copy(next.source->get(), next.source_offset, next.destination->get(),
                         next.destination_offset, next.bytes);
    }
  }
};

}  // namespace berth

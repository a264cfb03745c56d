// What an OpenCL device can do, and one queue on it.
#pragma once

#include <berth/backends/opencl/driver.hpp>
#include <berth/runtime/device_info.hpp>
#include <berth/target/emitter/grid.hpp>
#include <berth/target/kernel_cache.hpp>
#include <berth/target/opencl_kind.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth::detail::cl {

inline bool has_extension(std::string_view extensions, std::string_view wanted) {
  while (!extensions.empty()) {
    if (take_until(extensions, ' ') == wanted) return true;
  }
  return false;
}

BERTH_DETAIL_COLD inline device_info describe(const driver& source, size index) {
  const std::string extensions = source.device_text(index, device_extensions);
  const flags floats = source.device_number(index, device_single_fp_config);
  device_info info;
  info.uri = text({"opencl://", index});
  info.name = source.device_text(index, device_name);
  info.memory_bytes = source.device_number(index, device_global_mem_size);
  info.largest_allocation = source.device_number(index, device_max_mem_alloc_size);
  info.shared_memory_bytes = source.device_number(index, device_local_mem_size);
  info.address_bits = static_cast<std::uint32_t>(source.device_number(index, device_address_bits));
  info.has_float64 = has_extension(extensions, "cl_khr_fp64");
  info.has_int64_atomics = has_extension(extensions, "cl_khr_int64_base_atomics");
  info.has_subnormals = (floats & fp_denorm) != 0;
  info.has_exact_division = (floats & fp_correctly_rounded_divide_sqrt) != 0;
  info.target = target::of<kinds::opencl>();
  info.target.set("model", info.name);
  info.target.set("exact_division", info.has_exact_division ? "true" : "false");
  return info;
}

/// Throws `errc::no_device` with the reason if there is none.
BERTH_DETAIL_COLD inline std::vector<device_info> usable_devices(const driver& source) {
  std::vector<device_info> devices;
  std::string reasons;
  for (size index = 0; index < source.device_count(); ++index) {
    // The loader has every function, and would jump through an empty entry of such a platform.
    const std::string version = source.device_text(index, device_version);
    if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) {
      append_listed(reasons, {"opencl://", index, " has only ", version}, "; ");
    } else {
      devices.push_back(describe(source, index));
    }
  }
  if (!devices.empty()) return devices;
  fail(errc::no_device, {reasons, ". Install a driver for OpenCL 1.2 or later"});
}

BERTH_DETAIL_COLD inline group_limits group_limits_of(const driver& source, size index) {
  size sizes[3] = {1, 1, 1};
  source.device_bytes(index, device_max_work_item_sizes)
      .copy(reinterpret_cast<char*>(sizes), sizeof sizes);
  const auto bounded = [](std::uint64_t limit) {
    return static_cast<std::int64_t>(limit < 65536 ? limit : 65536);
  };
  return {bounded(source.device_number(index, device_max_work_group_size)),
          {bounded(sizes[0]), bounded(sizes[1]), bounded(sizes[2])}};
}

/// Nothing in it changes once it is open, so any thread may use it.
struct opened_device {
  /// Throws `errc::no_device` if there is no such device.
  BERTH_DETAIL_COLD opened_device(cl::driver& source, size index) : driver(source) {
    if (index >= source.device_count()) {
      fail(errc::no_device, {"there is no device opencl://", index, ". The last is opencl://",
                             source.device_count() - 1});
    }
    id = source.device_at(index);
    context = source.context_at(index);
    is_cpu = (source.device_number(index, device_type) & device_type_cpu) != 0;
    groups = group_limits_of(source, index);
    sub_buffer_alignment = source.device_number(index, device_mem_base_addr_align) / 8;
    most_parameter_bytes = source.device_number(index, device_max_parameter_size);
    const std::string maker = source.platform_text(index, platform_name);
    is_pocl = maker == "Portable Computing Language";
    identity = cache_key({maker, source.platform_text(index, platform_version),
                          source.device_text(index, device_name),
                          source.device_text(index, device_version),
                          source.device_text(index, driver_version)});
    status result = success;
    queue = {source, source.api.create_command_queue(context, id, 0, &result)};
    check("clCreateCommandQueue", result);
  }

  const cl::driver& driver;
  cl::device id = nullptr;
  cl::context context = nullptr;
  owned_queue queue;

  bool is_cpu = false;
  bool is_pocl = false;
  group_limits groups{};
  std::uint64_t sub_buffer_alignment = 0;  ///< In bytes, though the driver counts bits.
  std::uint64_t most_parameter_bytes = 0;

  std::string identity;  ///< Equal for devices that can run each other's binaries.
  kernel_cache cache{cache_folder_from_environment()};
};

/// A GPU's driver may put the real allocation off until the first use, when it is too late to free
/// pooled memory and try again. Moving the buffer to the device is such a use, and copies nothing.
inline status make_resident(const opened_device& on, const owned_memory& block) {
  if (on.is_cpu) return success;
  const status result = on.driver.api.enqueue_migrate_mem_objects(
      on.queue.get(), 1, &block.get(), migrate_content_undefined, 0, nullptr, nullptr);
  return result == out_of_resources || code_of(result) == errc::out_of_memory ? result : success;
}

inline owned_memory allocate(const opened_device& on, size bytes) {
  on.driver.require_usable();
  status result = success;
  owned_memory made{
      on.driver, on.driver.api.create_buffer(on.context, mem_read_write, bytes, nullptr, &result)};
  if (result == success) result = make_resident(on, made);
  if (result == success) return made;
  fail(result == out_of_resources ? errc::out_of_memory : code_of(result),
       {failure_text("clCreateBuffer", result), " for ", bytes,
        " bytes. Free other buffers, or work on smaller parts"});
}

}  // namespace berth::detail::cl

// What a CUDA device can do, and which compiler serves it. Asking makes no context.
#pragma once

#include <berth/backends/cuda/driver.hpp>
#include <berth/runtime/device_info.hpp>
#include <berth/target/cuda_kind.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::detail::cu {

/// Such as 90 for sm_90.
BERTH_DETAIL_COLD inline int capability_of(const driver& source, size index) {
  return 10 * source.attribute(index, device_capability_major) +
         source.attribute(index, device_capability_minor);
}

/// As nvidia-smi -L prints it.
BERTH_DETAIL_COLD inline std::string uuid_of(const driver& source, size index) {
  uuid id{};
  source.check("cuDeviceGetUuid", source.api.device_uuid(&id, source.device_at(index)));
  std::string name = "GPU";
  for (size at = 0; at < sizeof id.bytes; ++at) {
    if (at == 0 || at == 4 || at == 6 || at == 8 || at == 10) name += '-';
    name += "0123456789abcdef"[id.bytes[at] / 16];
    name += "0123456789abcdef"[id.bytes[at] % 16];
  }
  return name;
}

/// By its number or its UUID. The count of devices if the URI names none.
BERTH_DETAIL_COLD inline size index_of(const driver& source, const device_uri& uri) {
  size index = 0;
  while (index < source.device_count() && uri.path() != text({index}) &&
         lowered(uri.path()) != lowered(uuid_of(source, index))) {
    ++index;
  }
  return index;
}

/// Takes the newest NVRTC whose code this driver loads and that still knows the device, and throws
/// `errc::no_device` if there is none.
BERTH_DETAIL_COLD inline void choose_compiler(const driver& source, int capability, target& into) {
  std::string reasons;
  for (int major = source.major_version(); major >= nvrtc::oldest_major; --major) {
    try {
      const nvrtc::compiler& found = nvrtc::find(major);
      const int known = found.newest_architecture(capability);
      if (known == 0) fail(errc::no_device, {found.name(), " no longer knows sm_", capability});
      // The driver compiles PTX for a GPU that is newer than NVRTC.
      into.set("arch", text({known == capability ? "sm_" : "compute_", known}));
      into.set("nvrtc", text({major}));
      return;
    } catch (const error& absence) {
      const bool is_new = reasons.find(absence.what()) == std::string::npos;
      if (is_new) append_listed(reasons, {absence.what()}, "; ");
    }
  }
  fail(errc::no_device, {"there is no NVRTC for sm_", capability, " and a driver of CUDA ",
                         source.version_text(), ": ", reasons,
                         ". Install one, name its file in BERTH_NVRTC_LIBRARY, or read an artifact "
                         "file before making the executor"});
}

/// The target names the hardware, and no compiler yet.
BERTH_DETAIL_COLD inline device_info describe(const driver& source, size index) {
  char name[256] = {};
  size bytes = 0;
  const device id = source.device_at(index);
  source.check("cuDeviceGetName", source.api.device_name(name, int{sizeof name - 1}, id));
  source.check("cuDeviceTotalMem", source.api.device_memory(&bytes, id));
  device_info info;
  info.uri = text({"cuda://", index});
  info.name = name;
  info.memory_bytes = bytes;
  info.shared_memory_bytes =
      static_cast<std::uint64_t>(source.attribute(index, device_shared_memory));
  info.target = target::of<kinds::cuda>();
  info.target.set("arch", text({"sm_", capability_of(source, index)}));
  info.target.set("max_threads", text({source.attribute(index, device_max_threads)}));
  return info;
}

/// Throws `errc::no_device` with the reason if there is none.
BERTH_DETAIL_COLD inline std::vector<device_info> usable_devices(const driver& source) {
  std::vector<device_info> devices;
  std::string reason;
  for (size index = 0; index < source.device_count(); ++index) {
    device_info info = describe(source, index);
    const int capability = capability_of(source, index);
    try {
      if (!nvrtc::is_turned_off()) choose_compiler(source, capability, info.target);
    } catch (const error& absence) {
      // One old card must not hide the others.
      reason = absence.what();
      if (!has_saved_cuda_code.load()) continue;
    }
    devices.push_back(std::move(info));
  }
  if (devices.empty()) fail(errc::no_device, {reason});
  return devices;
}

}  // namespace berth::detail::cu

// The loaded OpenCL library: its devices, their contexts, its errors, and owners of its objects.
#pragma once

#include <berth/backends/opencl/api.hpp>
#include <berth/core/error.hpp>
#include <berth/core/list.hpp>
#include <berth/os/process.hpp>
#include <berth/os/shared_library.hpp>
#include <berth/os/thread.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace berth::detail::cl {

BERTH_DETAIL_COLD inline std::string failure_text(const char* call, status result) {
  const char* const name = name_of(result);
  return name ? text({call, " failed with CL_", name}) : text({call, " failed with ", result});
}

constexpr errc code_of(status result) {
  switch (result) {
    case mem_object_allocation_failure:
    case out_of_host_memory:
    case invalid_buffer_size: return errc::out_of_memory;
    // A context and a queue that were valid once stop being so only when the device is gone.
    case device_not_available:
    case invalid_context:
    case invalid_command_queue: return errc::device_lost;
    default: return errc::device_failed;
  }
}

[[noreturn]] BERTH_DETAIL_COLD inline void fail_call(const char* call, status result) {
  fail(code_of(result), {failure_text(call, result)});
}

inline void check(const char* call, status result) {
  if (result != success) fail_call(call, result);
}

/// `query(bytes, value, needed)` is one of the clGet...Info functions with its first arguments.
template <class Query>
std::string query_bytes(const char* call, const Query& query) {
  size bytes = 0;
  check(call, query(0, nullptr, &bytes));
  std::string value(bytes, '\0');
  if (bytes != 0) check(call, query(bytes, value.data(), nullptr));
  return value;
}

/// Drivers end their text with a null, and some pad it with spaces.
inline std::string as_text(const std::string& bytes) {
  return text({trimmed(bytes.c_str())});
}

BERTH_DETAIL_COLD inline std::string library_name() {
  const std::string_view chosen = environment_value("BERTH_OPENCL_LIBRARY");
  return text({chosen.empty() ? "libOpenCL.so.1" : chosen});
}

class driver {
public:
  /// Throws `errc::no_device` if the library cannot be loaded.
  BERTH_DETAIL_COLD explicit driver(const std::string& library)
      : library_(library,
                 ". Install an OpenCL driver, or name its loader in BERTH_OPENCL_LIBRARY") {
    api = functions_of(library_);
    // Some drivers start up in the first of these calls, which must not run on two threads.
    word count = 0;
    const status found = api.get_platform_ids(0, nullptr, &count);
    // What is found now is kept for good, so a shortage must not pass for an absence.
    if (found == out_of_host_memory) fail_call("clGetPlatformIDs", found);
    if (found != success || count == 0) {
      absence_ = text({library, " found no platform. Install an OpenCL driver"});
      return;
    }
    list<platform> platforms(count);
    check("clGetPlatformIDs", api.get_platform_ids(count, platforms.data(), nullptr));
    for (const platform each : platforms) {
      add_devices(each);
    }
  }

  /// It is loaded at the first call that succeeds, and never destroyed.
  BERTH_DETAIL_COLD static driver& instance() {
    static driver* const loaded = new driver{library_name()};
    return *loaded;
  }

  [[nodiscard]] bool is_usable() const { return !library_.is_inherited(); }

  void require_usable(errc code = errc::device_lost) const {
    if (is_usable()) return;
    fail(code, {"OpenCL cannot be used in a forked child of a process that had loaded it. Fork "
                "before the first use of OpenCL, or call exec in the child"});
  }

  /// At least 1. Throws `errc::no_device` with the reason if there is none.
  [[nodiscard]] BERTH_DETAIL_COLD size device_count() const {
    require_usable(errc::no_device);
    if (devices_.empty()) fail(errc::no_device, {absence_, ". Check the driver with clinfo"});
    return devices_.size();
  }

  [[nodiscard]] device device_at(size index) const { return devices_[index].device; }

  /// Every queue on the device shares it. It is kept, since making one again can take seconds.
  [[nodiscard]] BERTH_DETAIL_COLD context context_at(size index) {
    const locked making{contexts_};
    listing& entry = devices_[index];
    if (entry.context) return entry.context;
    const std::intptr_t properties[] = {context_platform,
                                        reinterpret_cast<std::intptr_t>(entry.platform), 0};
    status result = success;
    entry.context = api.create_context(properties, 1, &entry.device, nullptr, nullptr, &result);
    check("clCreateContext", result);
    return entry.context;
  }

  [[nodiscard]] std::string platform_text(size index, word what) const {
    return text_of(devices_[index].platform, what);
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string device_bytes(size index, word what) const {
    return query_bytes("clGetDeviceInfo", [&](size bytes, void* value, size* needed) {
      return api.get_device_info(device_at(index), what, bytes, value, needed);
    });
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string device_text(size index, word what) const {
    return as_text(device_bytes(index, what));
  }

  /// An unsigned property of any width.
  [[nodiscard]] BERTH_DETAIL_COLD std::uint64_t device_number(size index, word what) const {
    std::uint64_t number = 0;
    device_bytes(index, what).copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  }

  functions api{};

private:
  struct listing {
    cl::platform platform;
    cl::device device;
    cl::context context;
  };

  [[nodiscard]] BERTH_DETAIL_COLD std::string text_of(platform owner, word what) const {
    return as_text(query_bytes("clGetPlatformInfo", [&](size bytes, void* value, size* needed) {
      return api.get_platform_info(owner, what, bytes, value, needed);
    }));
  }

  /// A platform that fails must not hide the devices of the others.
  BERTH_DETAIL_COLD void add_devices(platform owner) {
    word count = 0;
    status result = api.get_device_ids(owner, device_type_all, 0, nullptr, &count);
    list<device> found(result == success ? count : 0);
    if (!found.empty()) {
      result = api.get_device_ids(owner, device_type_all, count, found.data(), nullptr);
    }
    if (result == out_of_host_memory) fail_call("clGetDeviceIDs", result);
    if (result != success || found.empty()) {
      append_listed(absence_,
                    {"the OpenCL platform '", text_of(owner, platform_name), "' has no device"});
      if (result != success) append(absence_, {" (", failure_text("clGetDeviceIDs", result), ")"});
      return;
    }
    for (const device each : found) {
      devices_.push_back({owner, each, nullptr});
    }
  }

  shared_library library_;
  list<listing> devices_;
  std::string absence_;
  mutex contexts_;
};

/// Holds one reference to an object of the driver, or none.
template <class Handle, status (*functions::*Release)(Handle)>
class owner {
public:
  owner() = default;
  owner(const driver& source, Handle handle) : driver_(&source), handle_(handle) {}

  owner(owner&& other) noexcept
      : driver_(other.driver_), handle_(std::exchange(other.handle_, nullptr)) {}

  owner& operator=(owner&& given) noexcept {
    owner other{std::move(given)};
    std::swap(driver_, other.driver_);
    std::swap(handle_, other.handle_);
    return *this;
  }

  // The status is dropped: a driver that has shut down has released the object already.
  ~owner() {
    if (handle_ && driver_->is_usable()) (driver_->api.*Release)(handle_);
  }

  [[nodiscard]] const Handle& get() const { return handle_; }

private:
  const driver* driver_ = nullptr;
  Handle handle_ = nullptr;
};

using owned_queue = owner<queue, &functions::release_command_queue>;
using owned_memory = owner<memory, &functions::release_mem_object>;
using owned_program = owner<program, &functions::release_program>;
using owned_kernel = owner<kernel, &functions::release_kernel>;
using owned_event = owner<event, &functions::release_event>;

}  // namespace berth::detail::cl

// The loaded CUDA driver: its devices, their primary contexts, its errors, and owners of objects.
#pragma once

#include <berth/backends/cuda/api.hpp>
#include <berth/core/error.hpp>
#include <berth/core/list.hpp>
#include <berth/os/loaded_once.hpp>
#include <berth/os/process.hpp>
#include <berth/os/shared_library.hpp>
#include <berth/os/thread.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace berth::detail::cu {

constexpr errc code_of(status result) {
  for (const status sticky : sticky_errors) {
    if (result == sticky) return errc::device_lost;
  }
  switch (result) {
    case out_of_memory: return errc::out_of_memory;
    case device_unavailable: return errc::no_device;
    default: return errc::device_failed;
  }
}

/// Whether copies may go straight from one device to another.
enum class peer_path : std::uint8_t { untried, works, fails };

class driver {
public:
  /// Throws `errc::no_device` with the reason if the driver cannot be used.
  BERTH_DETAIL_COLD explicit driver(const std::string& library)
      : library_(library,
                 ". Install the NVIDIA driver, or name its library in BERTH_CUDA_LIBRARY") {
    // An old driver also lacks functions, but its age is the reason that helps.
    status (*get_version)(int*) = nullptr;
    library_.bind(get_version, "cuDriverGetVersion");
    if (get_version(&version_) == success && version_ < oldest_version) {
      fail(errc::no_device, {"the NVIDIA driver is too old: it supports CUDA ", version_text(),
                             ", and berth needs 12.0. Install driver 525 or later"});
    }
    api = functions_of(library_);
    int count = 0;
    status result = api.init(0);
    if (result == success) result = api.count_devices(&count);
    if (result == stub_library) {
      fail(errc::no_device, {library,
                             " is the toolkit's stub, and no driver. Take its folder out "
                             "of the library path, and install the NVIDIA driver"});
    }
    if (result == no_device || (result == success && count == 0)) {
      fail(errc::no_device, {"the NVIDIA driver found no GPU. Check nvidia-smi, and the variable "
                             "CUDA_VISIBLE_DEVICES"});
    }
    if (result != success) fail(errc::no_device, {failure_text("cuInit", result)});
    devices_.resize(static_cast<size>(count));
    for (size index = 0; index < devices_.size(); ++index) {
      check("cuDeviceGet", api.get_device(&devices_[index].id, static_cast<int>(index)));
      devices_[index].paths.resize(devices_.size());
    }
  }

  /// It is loaded at the first call that succeeds, and never destroyed.
  BERTH_DETAIL_COLD static driver& instance() {
    const std::string_view chosen = environment_value("BERTH_CUDA_LIBRARY");
    driver& loaded = loaded_once<driver>(text({chosen.empty() ? "libcuda.so.1" : chosen}));
    loaded.require_usable(errc::no_device);
    return loaded;
  }

  [[nodiscard]] bool is_usable() const { return !library_.is_inherited(); }

  void require_usable(errc code = errc::device_lost) const {
    if (is_usable()) return;
    fail(code, {"CUDA cannot be used in a forked child of a process that had loaded it. Fork "
                "before the first use of CUDA, or call exec in the child"});
  }

  void check(const char* call, status result) const {
    if (result != success) fail_call(call, result);
  }

  [[noreturn]] BERTH_DETAIL_COLD void fail_call(const char* call, status result) const {
    const errc code = code_of(result);
    fail(code,
         {failure_text(call, result),
          code == errc::device_lost
              ? ". The cause may be any work on this GPU, which this process can no longer use"
              : ""});
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string failure_text(const char* call, status result) const {
    const char* name = nullptr;
    const char* meaning = nullptr;
    if (api.error_name(result, &name) != success || api.error_text(result, &meaning) != success) {
      return text({call, " failed with ", result});
    }
    return text({call, " failed with ", name, " (", meaning, ")"});
  }

  /// Of the newest CUDA that it supports.
  [[nodiscard]] int major_version() const { return version_ / 1000; }
  [[nodiscard]] int minor_version() const { return version_ % 1000 / 10; }

  [[nodiscard]] std::string version_text() const {
    return text({major_version(), ".", minor_version()});
  }

  /// At least 1.
  [[nodiscard]] size device_count() const { return devices_.size(); }
  [[nodiscard]] device device_at(size index) const { return devices_[index].id; }

  [[nodiscard]] BERTH_DETAIL_COLD int attribute(size index, int what) const {
    int value = 0;
    check("cuDeviceGetAttribute", api.device_attribute(&value, what, device_at(index)));
    return value;
  }

  /// The primary context, which other libraries share. It is retained at its first use and kept,
  /// since the last release would destroy it, and making it again can take a second.
  [[nodiscard]] BERTH_DETAIL_COLD context context_at(size index) {
    const locked retaining{contexts_};
    listing& entry = devices_[index];
    if (entry.primary == nullptr) {
      context retained = nullptr;
      check("cuDevicePrimaryCtxRetain", api.retain_primary_context(&retained, entry.id));
      entry.primary = retained;
    }
    return entry.primary;
  }

  /// `verify()` tells whether the path works, and is asked once for each pair.
  template <class Verify>
  bool has_path(size from, size to, const Verify& verify) {
    const locked verifying{paths_};
    peer_path& path = devices_[from].paths[to];
    if (path == peer_path::untried) path = verify() ? peer_path::works : peer_path::fails;
    return path == peer_path::works;
  }

  functions api{};

private:
  static constexpr int oldest_version = 12000;

  struct listing {
    device id = 0;
    context primary = nullptr;
    list<peer_path> paths;
  };

  shared_library library_;
  int version_ = 0;
  list<listing> devices_;
  mutex contexts_;
  mutex paths_;
};

/// A context, and the driver that it belongs to.
struct place {
  const driver* source = nullptr;
  context primary = nullptr;

  [[nodiscard]] const functions& api() const { return source->api; }
  void check(const char* call, status result) const { source->check(call, result); }
};

/// Makes a context current on this thread for a scope, and then gives the caller's own back.
class current {
public:
  struct if_possible {};

  explicit current(const place& where) : api_(where.api()) {
    where.source->require_usable();
    where.check("cuCtxPushCurrent", enter(where.primary));
  }

  /// For destructors, which must put up with a driver that has shut down.
  current(const place& where, if_possible) noexcept : api_(where.api()) {
    is_entered_ = where.source->is_usable() && enter(where.primary) == success;
  }

  current(const current&) = delete;
  current& operator=(const current&) = delete;

  ~current() {
    context popped = nullptr;
    if (is_pushed_) api_.pop_context(&popped);
  }

  explicit operator bool() const { return is_entered_; }

private:
  status enter(context wanted) noexcept {
    context found = nullptr;
    if (api_.current_context(&found) == success && found == wanted) return success;
    const status result = api_.push_context(wanted);
    is_pushed_ = result == success;
    return result;
  }

  const functions& api_;
  bool is_entered_ = true;
  bool is_pushed_ = false;
};

/// Holds one object of the driver, or none.
template <class Handle, status (*functions::*Release)(Handle)>
class owner {
public:
  owner() = default;

  /// `make(&handle, arguments...)` is the driver's function named `call`. The context is current.
  template <class Function, class... Arguments>
  owner(const place& where, const char* call, Function* make, Arguments... arguments)
      : where_(where) {
    where.check(call, make(&handle_, arguments...));
  }

  owner(const place& where, Handle handle) : where_(where), handle_(handle) {}

  owner(owner&& other) noexcept
      : where_(other.where_), handle_(std::exchange(other.handle_, Handle{})) {}

  owner& operator=(owner&& given) noexcept {
    owner other{std::move(given)};
    std::swap(where_, other.where_);
    std::swap(handle_, other.handle_);
    return *this;
  }

  // The status is dropped: a lost context has nothing left to release.
  ~owner() {
    if (handle_ == Handle{}) return;
    if (const current entered{where_, current::if_possible{}}) (where_.api().*Release)(handle_);
  }

  [[nodiscard]] Handle get() const { return handle_; }

private:
  place where_;
  Handle handle_{};
};

using owned_memory = owner<address, &functions::free_memory>;
using owned_pinned = owner<void*, &functions::free_pinned>;
using owned_stream = owner<stream, &functions::destroy_stream>;
using owned_event = owner<event, &functions::destroy_event>;
using owned_module = owner<code_module, &functions::unload_module>;
using owned_graph = owner<graph, &functions::destroy_graph>;
using owned_executable_graph = owner<executable_graph, &functions::destroy_executable_graph>;

}  // namespace berth::detail::cu

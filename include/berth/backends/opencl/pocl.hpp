// PoCL compiles a kernel when it first runs, on a thread of its own, and crashes if the process has
// begun to exit by then. So such a launch is seen to start, and exit waits for that.
#pragma once

#include <berth/backends/opencl/device.hpp>
#include <berth/os/exit.hpp>
#include <berth/os/waiting.hpp>
#include <berth/target/emitter/grid.hpp>

#include <cstdint>

namespace berth::detail::cl {

/// Holds up the end of the process for a scope. Throws if that has begun.
class compiler_in_use {
public:
  BERTH_DETAIL_COLD compiler_in_use() {
    users.add(1);
    if (is_closed.load()) {
      users.add(-1);
      fail(errc::device_lost, {"the process is ending, and PoCL can compile no more. Wait for the "
                               "queue before main returns"});
    }
    ++users_on_this_thread;
  }

  compiler_in_use(const compiler_in_use&) = delete;
  compiler_in_use& operator=(const compiler_in_use&) = delete;

  ~compiler_in_use() {
    --users_on_this_thread;
    users.add(-1);
  }

  /// After a build, which has made most of the compiler's statics.
  BERTH_DETAIL_COLD static void close_at_exit(const driver& source) {
    loaded.store(&source);
    call_early_at_exit<&close>();
  }

private:
  /// A signal's handler may call `exit` amid a compile, and so does LLVM on a full disk. That
  /// compile never ends, and on one of PoCL's own threads only time can tell.
  static void close() {
    constexpr std::int64_t longest_wait = 30'000'000'000;
    if (is_closed.exchange(true)) return;
    const std::int64_t deadline = now_in_nanoseconds() + longest_wait;
    while (users.load() > users_on_this_thread && loaded.load()->is_usable() &&
           now_in_nanoseconds() < deadline) {
      sleep_briefly();
    }
  }

  // A shared library may have its own, for the kernels that it builds and launches.
  static inline atomic_cell<const driver*> loaded{nullptr};
  static inline atomic_cell<int> users{0};
  static inline constinit thread_local int users_on_this_thread = 0;
  static inline atomic_cell<bool> is_closed{false};
};

/// It counts down to `success` as the command proceeds, and is negative after a failure.
inline status state_of(const driver& source, const owned_event& end) {
  status state = success;
  check("clGetEventInfo", source.api.get_event_info(end.get(), event_command_execution_status,
                                                    sizeof state, &state, nullptr));
  return state;
}

/// The forms of one kernel that PoCL has compiled: one for each shape of group, and for small and
/// large grids.
class compiled_forms {
public:
  /// `enqueue()` launches the kernel, and gives the event of that.
  template <class Enqueue>
  void launch(const opened_device& on, const per_dimension& group, const per_dimension& counts,
              const Enqueue& enqueue) {
    if (!on.is_pocl || is_known(form_of(group, counts))) {
      enqueue();
      return;
    }
    const compiler_in_use compiling;
    forms_.reserve(forms_.size() + 1);
    const owned_event& launched = enqueue();
    check("clFlush", on.driver.api.flush(on.queue.get()));
    while (state_of(on.driver, launched) > running) {
      sleep_briefly();
    }
    forms_.push_back(form_of(group, counts));
  }

private:
  static std::int64_t form_of(const per_dimension& group, const per_dimension& counts) {
    constexpr std::int64_t large_grid = 65535;
    std::int64_t form = 0;
    bool is_large = false;
    for (size dimension = 0; dimension < 3; ++dimension) {
      form = form << 20 | group[dimension];
      is_large |= group[dimension] * counts[dimension] >= large_grid;
    }
    return is_large ? -form : form;
  }

  [[nodiscard]] bool is_known(std::int64_t form) const {
    for (const std::int64_t known : forms_) {
      if (known == form) return true;
    }
    return false;
  }

  list<std::int64_t> forms_;
};

}  // namespace berth::detail::cl

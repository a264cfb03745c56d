// Libraries that are opened at run time, so that programs need not link against them.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/process.hpp>

#include <dlfcn.h>

#include <ctime>
#include <string>
#include <utility>

namespace berth::detail {

/// It is never unloaded: a driver leaves threads and exit handlers behind.
class shared_library {
public:
  /// Throws `errc::no_device` with the system's reason, and `advice` after it.
  BERTH_DETAIL_COLD explicit shared_library(std::string name, const char* advice = "")
      : name_(std::move(name)), handle_(::dlopen(name_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (!handle_) {
      const char* const reason = ::dlerror();
      fail(errc::no_device,
           {name_, " could not be loaded (", reason ? reason : "no reason", ")", advice});
    }
    forks_ = count_forks();
    forks_when_loaded_ = *forks_;
  }

  /// Throws `errc::no_device` if the library lacks the function.
  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(find(symbol));
  }

  /// Whether this process is a fork of the one that loaded it, and so lacks the library's threads.
  [[nodiscard]] bool is_inherited() const { return *forks_ != forks_when_loaded_; }

private:
  /// Reading this costs less than asking the system for the process's id at every launch.
  BERTH_DETAIL_COLD static const unsigned* count_forks() {
    static unsigned forks = 0;
    static ::pthread_once_t once = PTHREAD_ONCE_INIT;
    ::pthread_once(&once, [] { call_in_forked_child([] { ++forks; }); });
    return &forks;
  }

  BERTH_DETAIL_COLD void* find(const char* symbol) const {
    void* const found = ::dlsym(handle_, symbol);
    if (!found) fail(errc::no_device, {name_, " lacks the function ", symbol});
    return found;
  }

  std::string name_;
  void* handle_;
  const unsigned* forks_ = nullptr;
  unsigned forks_when_loaded_ = 0;
};

/// Paces a loop that polls a library for something that it offers no wait for.
inline void sleep_briefly() {
  const std::timespec pause{0, 200'000};
  ::nanosleep(&pause, nullptr);
}

}  // namespace berth::detail

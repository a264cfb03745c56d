// Libraries that are opened at run time, so that programs need not link against them.
#pragma once

#include <berth/core/error.hpp>

#include <dlfcn.h>
#include <pthread.h>

#include <string>
#include <utility>

namespace berth::detail {

/// It is never unloaded: a driver leaves threads and exit handlers behind.
class shared_library {
public:
  /// Throws `errc::no_device` with the system's reason.
  BERTH_DETAIL_COLD explicit shared_library(std::string name)
      : name_(std::move(name)), handle_(::dlopen(name_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_) return;
    const char* const reason = ::dlerror();
    fail(errc::no_device, {name_, " could not be loaded (", reason ? reason : "no reason", ")"});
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
  BERTH_DETAIL_COLD static const unsigned* fork_counter() {
    static unsigned forks = 0;
    [[maybe_unused]] static const int status = ::pthread_atfork(nullptr, nullptr, [] { ++forks; });
    return &forks;
  }

  BERTH_DETAIL_COLD void* find(const char* symbol) const {
    void* const found = ::dlsym(handle_, symbol);
    if (!found) fail(errc::no_device, {name_, " lacks the function ", symbol});
    return found;
  }

  std::string name_;
  void* handle_;
  const unsigned* forks_ = fork_counter();
  unsigned forks_when_loaded_ = *forks_;
};

}  // namespace berth::detail

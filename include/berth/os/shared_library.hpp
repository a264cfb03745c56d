// Libraries that are opened at run time, so that programs need not link against them.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/process.hpp>
#include <berth/os/thread.hpp>

#include <string>
#include <utility>

namespace berth::detail {

/// It is never unloaded: a driver leaves threads and exit handlers behind.
class shared_library {
public:
  /// Throws `errc::no_device` with the system's reason, and `advice` after it. A vendor's library
  /// is named as on Linux.
  BERTH_DETAIL_COLD explicit shared_library(std::string name, const char* advice = "")
      : name_(os::library_name(std::move(name))) {
    // It would bring a second C library, in which a driver crashes as it starts its threads.
    if (os::is_linked_statically()) {
      fail(errc::no_device,
           {name_, " cannot be used by a program that is linked statically. Link without -static"});
    }
    std::string reason;
    handle_ = os::open_library(name_, reason);
    if (!handle_) fail(errc::no_device, {name_, " could not be loaded (", reason, ")", advice});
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
    static atomic_cell<bool> is_counting{false};
    // Threads that come together may each add a handler, which does no harm.
    if (!is_counting.load()) call_in_forked_child([] { ++forks; });
    is_counting.store(true);
    return &forks;
  }

  BERTH_DETAIL_COLD void* find(const char* symbol) const {
    void* const found = os::find_symbol(handle_, symbol);
    if (!found) fail(errc::no_device, {name_, " lacks the function ", symbol});
    return found;
  }

  std::string name_;
  void* handle_ = nullptr;
  const unsigned* forks_ = nullptr;
  unsigned forks_when_loaded_ = 0;
};

/// Paces a loop that polls a library for something that it offers no wait for.
inline void sleep_briefly() {
  os::sleep_nanoseconds(200'000);
}

}  // namespace berth::detail

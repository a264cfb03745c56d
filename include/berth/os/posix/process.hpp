// The system's calls for this process, its clock and its libraries.
#pragma once
#if !defined(_WIN32)

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <string>
#include <string_view>

namespace berth::detail::os {

/// Between the folders of a variable such as PATH.
inline constexpr char list_separator = ':';

/// How the file of a library that is made to be opened at run time ends.
inline constexpr std::string_view module_suffix = ".so";

inline int process_id() {
  return ::getpid();
}

/// Whether it is certain that no process has this id.
inline bool has_ended(int process) {
  return ::getpgid(process) < 0 && errno == ESRCH;
}

/// Null if it is not set.
inline const char* variable(const char* name) {
  return std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
}

inline void call_in_forked_child(void (*handler)()) {
  ::pthread_atfork(nullptr, nullptr, handler);
}

inline std::int64_t steady_nanoseconds() {
  std::timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  return std::int64_t{now.tv_sec} * 1'000'000'000 + now.tv_nsec;
}

inline void yield() {
  ::sched_yield();
}

/// For at least this long, which is less than a second.
inline void sleep_nanoseconds(long time) {
  const std::timespec pause{0, time};
  ::nanosleep(&pause, nullptr);
}

/// What this system calls the library that has this name on Linux.
inline std::string library_name(std::string name) {
#if defined(__APPLE__)
  if (name == "libOpenCL.so.1") return "/System/Library/Frameworks/OpenCL.framework/OpenCL";
  if (name == "libopenblas.so.0") return "libopenblas.0.dylib";
  if (name == "libcblas.so.3") return "/System/Library/Frameworks/Accelerate.framework/Accelerate";
#endif
  return name;
}

/// Such a program has no symbols for the loader to find.
inline bool is_linked_statically() {
  return ::dlsym(RTLD_DEFAULT, "malloc") == nullptr;
}

/// Null on failure, which `reason` then explains.
inline void* open_library(const std::string& name, std::string& reason) {
  void* const library = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) return library;
  const char* const words = ::dlerror();
  reason = words ? words : "no reason";
  return nullptr;
}

inline void* find_symbol(void* library, const char* symbol) {
  return ::dlsym(library, symbol);
}

inline void close_library(void* library) {
  ::dlclose(library);
}

}  // namespace berth::detail::os

#endif

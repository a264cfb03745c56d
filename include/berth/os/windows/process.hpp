// The calls of posix/process.hpp, which describes them, for Windows.
#pragma once
#if defined(_WIN32)

#include <berth/os/loaded_once.hpp>
#include <berth/os/windows/api.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace berth::detail::os {

inline constexpr char list_separator = ';';
inline constexpr std::string_view module_suffix = ".dll";

inline int process_id() {
  return static_cast<int>(windows::process_id());
}

inline bool has_ended(int) {
  return false;
}

/// In UTF-8, which getenv does not give. Each different value is kept for good.
inline const char* variable(const char* name) {
  const std::wstring wide_name = windows::wide(name);
  const std::string value = windows::fetched([&](wchar_t* buffer, windows::word size) {
    return windows::environment_variable(wide_name.c_str(), buffer, size);
  });
  return value.empty() ? nullptr : loaded_once<std::string>(value).c_str();
}

inline void call_in_forked_child(void (*)()) {}

inline std::int64_t steady_nanoseconds() {
  constexpr std::int64_t second = 1'000'000'000;
  std::int64_t ticks = 0, rate = 1;
  windows::ticks(&ticks);
  windows::ticks_in_second(&rate);
  return ticks / rate * second + ticks % rate * second / rate;
}

inline void yield() {
  windows::yield_thread();
}

inline void sleep_nanoseconds(long time) {
  windows::sleep_for(static_cast<windows::word>((time + 999'999) / 1'000'000));
}

inline std::string library_name(std::string name) {
  constexpr const char* names[][2] = {
      {"libOpenCL.so.1", "OpenCL.dll"},        {"libcuda.so.1", "nvcuda.dll"},
      {"libnvrtc.so.12", "nvrtc64_120_0.dll"}, {"libnvrtc.so.13", "nvrtc64_130_0.dll"},
      {"libcublas.so.12", "cublas64_12.dll"},  {"libcublas.so.13", "cublas64_13.dll"},
      {"libopenblas.so.0", "libopenblas.dll"}, {"libcblas.so.3", "libcblas.dll"},
      {"libblas.so.3", "libblas.dll"}};
  for (const auto& [on_linux, here] : names) {
    if (name == on_linux) return here;
  }
  return name;
}

/// Every program shares the system's libraries.
inline bool is_linked_statically() {
  return false;
}

inline void* open_library(const std::string& name, std::string& reason) {
  constexpr windows::word without_dialog = 1;
  std::wstring path = windows::wide(name);
  for (wchar_t& unit : path) {
    if (unit == L'/') unit = L'\\';
  }
  windows::word mode = 0;
  windows::set_error_mode(without_dialog, &mode);
  void* const library = windows::load_library(path.c_str());
  const windows::word cause = windows::last_error();
  windows::set_error_mode(mode, nullptr);
  if (library == nullptr) reason = windows::error_text(cause);
  return library;
}

inline void* find_symbol(void* library, const char* symbol) {
  return windows::find_symbol(library, symbol);
}

inline void close_library(void* library) {
  windows::free_library(library);
}

}  // namespace berth::detail::os

#endif

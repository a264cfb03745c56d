// Finding a program, and the words and variables that it is started with.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/file.hpp>
#include <berth/os/process.hpp>

#if defined(__APPLE__)
#include <crt_externs.h>
#endif
#if !defined(_WIN32)
#include <unistd.h>
#endif

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {
namespace detail {

/// For a message, in a form that can be pasted into a shell.
inline std::string command_text(const std::vector<std::string>& words) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:=@_";
  std::string line;
  for (const std::string& word : words) {
    const bool is_plain = !word.empty() && word.find_first_not_of(plain) == std::string::npos;
    const char* const quote = is_plain ? "" : "'";
    append_listed(line, {quote}, " ");
    for (const char c : word) {
      line += c == '\'' ? std::string_view{"'\\''"} : std::string_view{&c, 1};
    }
    line += quote;
  }
  return line;
}

#if !defined(_WIN32)

/// Where a program of this name could be. An empty entry of PATH is not the working folder here.
inline std::vector<std::string> places_of_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return {os::absolute_path(name)};
  std::string_view folders = environment_value("PATH");
  if (folders.empty()) folders = "/usr/local/bin:/usr/bin:/bin";
  std::vector<std::string> places;
  while (!folders.empty()) {
    const std::string_view folder = take_until(folders, ':');
    if (!folder.empty()) places.push_back(os::absolute_path(text({folder, "/", name})));
  }
  return places;
}

inline std::string why_not_found(const std::string& name) {
  for (const std::string& place : places_of_program(name)) {
    if (os::status(place)) return text({"'", place, "' is not an executable file"});
  }
  if (name.find('/') != std::string::npos) return "there is no such file";
  return "it was not found in PATH. Install it, or give its whole path";
}

/// This process's variables, after each NAME=VALUE is set and each NAME alone is removed.
inline std::vector<std::string> changed_environment(const std::vector<std::string>& changes) {
#if defined(__APPLE__)
  char** entry = *::_NSGetEnviron();
#else
  char** entry = ::environ;
#endif
  std::vector<std::string> variables;
  for (; entry != nullptr && *entry != nullptr; ++entry) {
    variables.emplace_back(*entry);
  }
  for (const std::string& change : changes) {
    const std::string start = change.substr(0, change.find('=')) + '=';
    std::erase_if(variables, [&](const std::string& old) { return old.starts_with(start); });
    if (change.starts_with(start)) variables.push_back(change);
  }
  return variables;
}

/// The array that the system takes. It points into `words`.
inline std::vector<char*> terminated_pointers(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) {
    if (word.find('\0') != std::string::npos) {
      fail(errc::invalid_argument,
           {"a tool's argument or variable cannot hold a null character, as the one that starts "
            "with '",
            word.c_str(), "' does"});
    }
    pointers.push_back(const_cast<char*>(word.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

#endif

}  // namespace detail

/// The absolute path of the program that `run_tool` would start for this name, if there is one.
[[nodiscard]] inline std::optional<std::string> find_tool(
    [[maybe_unused]] const std::string& name) {
#if !defined(_WIN32)
  for (const std::string& place : detail::places_of_program(name)) {
    const std::optional<detail::file_status> status = detail::os::status(place);
    const bool is_file = status && status->kind == detail::file_kind::regular;
    if (is_file && ::access(place.c_str(), X_OK) == 0) return place;
  }
#endif
  return std::nullopt;
}

}  // namespace berth

// Running a part of a test in a forked child.
#pragma once

#include <berth/core/error.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <functional>

namespace test {

/// What the child returns, or -1 if it crashed or hung.
inline int status_of_child(const std::function<int()>& body) {
  std::fflush(nullptr);
  const ::pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    try {
      ::_exit(body());
    } catch (...) {
      ::_exit(99);
    }
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

inline bool blames_fork(const std::function<void()>& use) {
  try {
    use();
  } catch (const berth::error& thrown) {
    return thrown.code() == berth::errc::device_lost &&
           std::strstr(thrown.what(), "fork") != nullptr;
  }
  return false;
}

}  // namespace test

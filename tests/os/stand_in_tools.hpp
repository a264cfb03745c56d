// Scripts that stand in for tools, and ways to see what a tool has left behind.
#pragma once

#include <dirent.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cerrno>
#include <chrono>
#include <fstream>
#include <string>
#include <thread>

#include "io/scratch.hpp"

namespace test {

/// Returns the script's path.
inline std::string script(const scratch_folder& folder, const std::string& name,
                          const std::string& body) {
  std::string path = folder.put(name, "#!/bin/sh\n" + body + "\n");
  ::chmod(path.c_str(), 0700);
  return path;
}

/// Waits up to 20 seconds for it.
template <class Condition>
bool comes_true(Condition&& condition) {
  for (int round = 0; round < 10'000 && !condition(); ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
  return condition();
}

/// The letter that ps would show, or 'X' if there is no such process.
inline char process_state(int id) {
  std::ifstream file{"/proc/" + std::to_string(id) + "/stat"};
  std::string line;
  return std::getline(file, line) ? line[line.rfind(')') + 2] : 'X';
}

/// An orphan stays a zombie in a container whose first process collects none.
inline bool dies(int id) {
  return comes_true([&] {
    const char state = process_state(id);
    return state == 'X' || state == 'Z';
  });
}

inline bool has_children() {
  ::siginfo_t found{};
  return ::waitid(P_ALL, 0, &found, WEXITED | WNOHANG | WNOWAIT) == 0 || errno != ECHILD;
}

inline int open_descriptors() {
  DIR* const folder = ::opendir("/proc/self/fd");
  int count = 0;
  while (::readdir(folder)) {
    ++count;
  }
  ::closedir(folder);
  return count;
}

}  // namespace test

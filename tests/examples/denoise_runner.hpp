// Runs the denoise program in a scratch folder.
#pragma once

#include <berth/os/tool.hpp>

#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

#include "io/scratch.hpp"
#include "support/catch.hpp"

namespace test {

struct outcome {
  int status;
  std::string out;
  std::string errors;
};

/// Spaces separate the `arguments`. ctest gives the program's path in DENOISE.
inline outcome denoise(const scratch_folder& folder, const std::string& arguments,
                       const std::vector<std::string>& environment = {}) {
  const char* const program = std::getenv("DENOISE");
  if (program == nullptr) FAIL("set DENOISE to the program's absolute path");
  std::vector<std::string> command{program};
  std::istringstream rest{arguments};
  for (std::string word; rest >> word;) {
    command.push_back(word);
  }
  const berth::process_result run = berth::run_tool(
      command, {.folder = folder.path(""), .environment = environment, .allows_any_status = true});
  return {*run.end.status, run.output, run.messages};
}

/// Returns what the program printed.
inline std::string denoise_successfully(const scratch_folder& folder, const std::string& arguments,
                                        const std::vector<std::string>& environment = {}) {
  const outcome run = denoise(folder, arguments, environment);
  INFO("denoise " << arguments << "\n" << run.errors);
  REQUIRE(run.status == 0);
  return run.out;
}

inline bool contains(const std::string& text, const std::string& phrase) {
  return text.find(phrase) != std::string::npos;
}

}  // namespace test

// Runs the denoise program in a scratch folder.
#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <string>

#include "io/scratch.hpp"
#include "support/catch.hpp"

namespace test {

struct outcome {
  int status;
  std::string out;
  std::string errors;
};

/// A shell reads `arguments` and `environment`. ctest gives the program's path in DENOISE.
inline outcome denoise(const scratch_folder& folder, const std::string& arguments,
                       const std::string& environment = "") {
  if (std::getenv("DENOISE") == nullptr) FAIL("set DENOISE to the program's absolute path");
  const scratch_folder logs;
  const std::string command = "cd '" + folder.path("") + "' && " + environment + " \"$DENOISE\" " +
                              arguments + " >'" + logs.path("out") + "' 2>'" + logs.path("errors") +
                              "'";
  const int status = std::system(command.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, contents_of(logs.path("out")),
          contents_of(logs.path("errors"))};
}

/// Returns what the program printed.
inline std::string denoise_successfully(const scratch_folder& folder, const std::string& arguments,
                                        const std::string& environment = "") {
  const outcome run = denoise(folder, arguments, environment);
  INFO("denoise " << arguments << "\n" << run.errors);
  REQUIRE(run.status == 0);
  return run.out;
}

inline bool contains(const std::string& text, const std::string& phrase) {
  return text.find(phrase) != std::string::npos;
}

}  // namespace test

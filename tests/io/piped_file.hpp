// A pipe that another process fills with a file's contents.
#pragma once

#include <berth/os/tool.hpp>

#include <sys/stat.h>

#include <stdexcept>
#include <string>

namespace test {

class piped_file {
public:
  explicit piped_file(const std::string& source) : filler_({"cp", "--", source, make_pipe()}) {}

  std::string path() const { return folder_.path("pipe"); }

private:
  std::string make_pipe() const {
    if (::mkfifo(path().c_str(), 0600) != 0) throw std::runtime_error("cannot make " + path());
    return path();
  }

  berth::temporary_folder folder_;
  berth::child_process filler_;
};

}  // namespace test

// Files for a test to read and write.
#pragma once

#include <dirent.h>
#include <ftw.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

namespace test {

inline std::string contents_of(const std::string& path) {
  std::FILE* const file = std::fopen(path.c_str(), "rb");
  if (!file) throw std::runtime_error("cannot read " + path);
  std::string bytes;
  for (int c = std::getc(file); c != EOF; c = std::getc(file)) {
    bytes.push_back(static_cast<char>(c));
  }
  std::fclose(file);
  return bytes;
}

/// An empty folder, which is removed with all that it holds.
class scratch_folder {
public:
  scratch_folder() {
    const char* const parent = std::getenv("TMPDIR");
    root_ = std::string{parent ? parent : "/tmp"} + "/berth-test-XXXXXX";
    if (!::mkdtemp(root_.data())) throw std::runtime_error("cannot make " + root_);
  }

  scratch_folder(const scratch_folder&) = delete;

  ~scratch_folder() {
    const auto remove = [](const char* path, const struct stat*, int, FTW*) {
      return std::remove(path);
    };
    ::nftw(root_.c_str(), remove, 8, FTW_DEPTH | FTW_PHYS);
  }

  std::string path(const std::string& name) const { return root_ + "/" + name; }

  /// Returns the new file's path.
  std::string put(const std::string& name, std::string_view bytes) const {
    // Some file systems flush a file that is truncated and written again.
    std::remove(path(name).c_str());
    std::FILE* const file = std::fopen(path(name).c_str(), "wb");
    if (!file) throw std::runtime_error("cannot write " + path(name));
    std::fwrite(bytes.data(), 1, bytes.size(), file);
    std::fclose(file);
    return path(name);
  }

  /// Counts hidden files too.
  int file_count() const {
    DIR* const folder = ::opendir(root_.c_str());
    int count = -2;  // "." and ".."
    while (::readdir(folder)) {
      ++count;
    }
    ::closedir(folder);
    return count;
  }

private:
  std::string root_;
};

}  // namespace test

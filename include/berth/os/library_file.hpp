// Finding the files of shared libraries, and making sure that the loader can survive them.
#pragma once

#include <berth/core/error.hpp>
#include <berth/core/list.hpp>
#include <berth/os/elf.hpp>
#include <berth/os/file.hpp>

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>

namespace berth::detail {

/// True for a link that leads nowhere too, so that it gets an error of its own.
inline bool has_entry(const std::string& path) {
  struct ::stat status {};
  return ::lstat(path.c_str(), &status) == 0;
}

/// All names in a folder, links included, or none if it cannot be read.
BERTH_DETAIL_COLD inline list<std::string> names_in(const std::string& folder) {
  struct open_folder {
    ~open_folder() {
      if (stream) ::closedir(stream);
    }
    ::DIR* stream;
  };
  list<std::string> names;
  const open_folder opened{::opendir(folder.c_str())};
  while (const ::dirent* const entry = opened.stream ? ::readdir(opened.stream) : nullptr) {
    names.push_back(entry->d_name);
  }
  return names;
}

/// The absolute path of a library's file, which the loader then looks for nowhere else. Throws
/// `errc::no_device`, as `shared_library` does.
BERTH_DETAIL_COLD inline std::string checked_library_path(const std::string& path) {
  const auto refuse = [&path](const char* reason) {
    fail(errc::no_device, {path, " could not be loaded (", reason, ")"});
  };
  if (path.find('\0') != std::string::npos) {
    fail(errc::no_device, {path.c_str(), "... could not be loaded (its name has a zero byte)"});
  }
  char absolute[PATH_MAX];
  struct ::stat status {};
  if (::realpath(path.c_str(), absolute) == nullptr || ::stat(absolute, &status) != 0) {
    refuse(std::strerror(errno));
  }
  if (!S_ISREG(status.st_mode)) refuse("it is no regular file");
  const file_handle file{absolute, O_RDONLY};
  if (!file.is_open()) refuse(std::strerror(errno));
  const auto read = [&](void* destination, std::size_t bytes, std::uint64_t at) {
    if (::pread(file.descriptor(), destination, bytes, static_cast<::off_t>(at)) < 0) {
      refuse(std::strerror(errno));
    }
  };
  if (is_cut_elf(static_cast<std::uint64_t>(status.st_size), read)) refuse("it is cut short");
  return absolute;
}

}  // namespace berth::detail

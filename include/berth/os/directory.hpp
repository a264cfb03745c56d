// Folders that hold files for this user alone.
#pragma once

#include <berth/core/list.hpp>
#include <berth/core/text.hpp>

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <string>

namespace berth::detail {

/// Makes the folder and those above it, for this user alone. Failures show when it is used.
BERTH_DETAIL_COLD inline void make_folders(const std::string& path) {
  for (std::size_t end = 1; end <= path.size(); ++end) {
    if (end == path.size() || path[end] == '/')
      ::mkdir(std::string{path.data(), end}.c_str(), 0700);
  }
}

/// Whether only this user, or the administrator, can have written it.
inline bool is_protected(const struct ::stat& status) {
  const bool is_own = status.st_uid == ::geteuid() || status.st_uid == 0;
  return is_own && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

inline bool is_protected_folder(const std::string& path) {
  struct ::stat status {};
  return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && is_protected(status);
}

/// False for a link too.
inline bool is_protected_file(const std::string& path) {
  struct ::stat status {};
  return ::lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && is_protected(status);
}

inline bool is_writable(const std::string& path) {
  return ::access(path.c_str(), W_OK) == 0;
}

/// Sets the time of the last change to now, if that is allowed.
inline void touch_file(const std::string& path) {
  ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
}

inline void remove_file(const std::string& path) {
  ::unlink(path.c_str());
}

struct listed_file {
  std::string name;
  std::uint64_t bytes;
  std::int64_t changed;  ///< In seconds since 1970.
};

/// The regular files directly in a folder, or none if it cannot be read.
BERTH_DETAIL_COLD inline list<listed_file> list_files(const std::string& folder) {
  struct open_folder {
    ~open_folder() {
      if (stream) ::closedir(stream);
    }
    ::DIR* stream;
  };
  list<listed_file> files;
  const open_folder opened{::opendir(folder.c_str())};
  ::DIR* const stream = opened.stream;
  while (const ::dirent* const entry = stream ? ::readdir(stream) : nullptr) {
    struct ::stat status {};
    if (::fstatat(::dirfd(stream), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (!S_ISREG(status.st_mode)) continue;
    files.push_back({entry->d_name, static_cast<std::uint64_t>(status.st_size), status.st_mtime});
  }
  return files;
}

}  // namespace berth::detail

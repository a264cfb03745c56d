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
#include <string_view>

namespace berth::detail {

inline std::string absolute_path(const std::string& path) {
  char folder[4096];
  if (path.starts_with('/') || ::getcwd(folder, sizeof folder) == nullptr) return path;
  return text({folder, "/", path});
}

/// Makes the folder and those above it, for this user alone. Failures show when it is used.
BERTH_DETAIL_COLD inline void make_folders(const std::string& path) {
  for (std::size_t end = 1; end <= path.size(); ++end) {
    if (end == path.size() || path[end] == '/')
      ::mkdir(std::string{path.data(), end}.c_str(), 0700);
  }
}

/// Whether it belongs to this user or to the administrator.
inline bool has_trusted_owner(const struct ::stat& status) {
  return status.st_uid == ::geteuid() || status.st_uid == 0;
}

inline bool is_open_to_others(const struct ::stat& status) {
  return (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
}

/// Whether only this user, or the administrator, can have written it.
inline bool is_protected(const struct ::stat& status) {
  return has_trusted_owner(status) && !is_open_to_others(status);
}

/// Whether a folder's mode keeps users from renaming each other's entries, as that of /tmp does.
inline bool guards_entries(const struct ::stat& status) {
  return !is_open_to_others(status) || (status.st_mode & S_ISVTX) != 0;
}

/// The folder's path without links and with a final slash, if no other user can write in it, or change where any step on
/// the way to it leads. Otherwise it is empty. `makes_missing` makes folders for this user alone.
BERTH_DETAIL_COLD inline std::string protected_folder(const std::string& path, bool makes_missing) {
  std::string ahead = path.empty() ? path : absolute_path(path);
  if (!ahead.starts_with('/')) return {};
  std::string reached = "/";
  struct ::stat status {};
  for (int links = 0; links <= 40;) {
    if (::lstat(reached.c_str(), &status) != 0 || !has_trusted_owner(status)) return {};
    if (ahead.empty()) return is_protected(status) ? reached : std::string{};
    if (!guards_entries(status)) return {};

    std::string_view rest = ahead;
    const std::string next = text({reached, take_until(rest, '/')});
    ahead = text({rest});
    if (next == reached) continue;
    if (makes_missing) ::mkdir(next.c_str(), 0700);
    if (::lstat(next.c_str(), &status) != 0 || !has_trusted_owner(status)) return {};
    if (!S_ISLNK(status.st_mode)) {
      reached = text({next, "/"});
      continue;
    }
    char link[4096];
    const ::ssize_t length = ::readlink(next.c_str(), link, sizeof link);
    if (length <= 0) return {};
    if (link[0] == '/') reached = "/";
    ahead = text({std::string_view{link, static_cast<std::size_t>(length)}, "/", ahead});
    ++links;
  }
  return {};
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

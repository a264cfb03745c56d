// The system's calls for paths and folders. Where one fails, errno says why.
#pragma once
#if !defined(_WIN32)

#include <berth/core/list.hpp>
#include <berth/core/text.hpp>
#include <berth/os/file_status.hpp>
#include <berth/os/posix/descriptors.hpp>

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

namespace berth::detail::os {

inline constexpr std::string_view path_separators = "/";

inline bool is_absolute(std::string_view path) {
  return path.starts_with('/');
}

inline std::string absolute_path(const std::string& path) {
  char folder[PATH_MAX];
  if (is_absolute(path) || ::getcwd(folder, sizeof folder) == nullptr) return path;
  return text({folder, "/", path});
}

/// Absolute, and with no link in it.
inline std::optional<std::string> real_path(const std::string& path) {
  char found[PATH_MAX];
  if (::realpath(path.c_str(), found) == nullptr) return std::nullopt;
  return found;
}

/// What a symbolic link holds, which may be relative to its folder.
inline std::optional<std::string> link_target(const std::string& path) {
  char target[PATH_MAX];
  const ::ssize_t length = ::readlink(path.c_str(), target, sizeof target);
  if (length <= 0) return std::nullopt;
  return std::string{target, static_cast<std::size_t>(length)};
}

inline file_status described(const struct ::stat& found) {
  file_status status;
  if (S_ISREG(found.st_mode)) status.kind = file_kind::regular;
  if (S_ISDIR(found.st_mode)) status.kind = file_kind::folder;
  if (S_ISLNK(found.st_mode)) status.kind = file_kind::link;
  status.bytes = static_cast<std::uint64_t>(found.st_size);
  status.changed = found.st_mtime;
#if defined(__APPLE__)
  status.changed_nanoseconds = found.st_mtimespec.tv_nsec;
#else
  status.changed_nanoseconds = found.st_mtim.tv_nsec;
#endif
  status.permissions = found.st_mode & 0777U;
  status.is_sticky = (found.st_mode & S_ISVTX) != 0;
  status.is_own = found.st_uid == ::geteuid();
  status.has_trusted_owner = status.is_own || found.st_uid == 0;
  return status;
}

inline std::optional<file_status> status(int file) {
  struct ::stat found {};
  if (::fstat(file, &found) != 0) return std::nullopt;
  return described(found);
}

inline std::optional<file_status> status(const std::string& path) {
  struct ::stat found {};
  if (::stat(path.c_str(), &found) != 0) return std::nullopt;
  return described(found);
}

/// That of a link itself, and not of what it leads to.
inline std::optional<file_status> link_status(const std::string& path) {
  struct ::stat found {};
  if (::lstat(path.c_str(), &found) != 0) return std::nullopt;
  return described(found);
}

inline bool is_writable(const std::string& path) {
  return ::access(path.c_str(), W_OK) == 0;
}

/// Sets the time of the last change to now, if that is allowed.
inline void touch(const std::string& path) {
  ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
}

/// Replaces what is at `to`, in one step.
inline bool rename(const std::string& from, const std::string& to) {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

/// For this user alone.
inline bool make_folder(const std::string& path) {
  return ::mkdir(path.c_str(), 0700) == 0;
}

/// The same under a new name. It replaces the XXXXXX that `path` ends in.
inline bool make_unique_folder(std::string& path) {
  return ::mkdtemp(path.data()) != nullptr;
}

inline std::string usual_temporary_folder() {
  return "/tmp";
}

/// All names in a folder, "." and ".." too, or none if it cannot be read.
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

/// Removes as much as it can of an entry of the open folder `parent`. It follows no link.
inline void remove_tree(const char* name, int parent = AT_FDCWD) noexcept {
  struct ::stat found {};
  if (::fstatat(parent, name, &found, AT_SYMLINK_NOFOLLOW) != 0) return;
  const bool is_folder = S_ISDIR(found.st_mode);
  if (is_folder) {
    if ((found.st_mode & S_IRWXU) != S_IRWXU) ::fchmodat(parent, name, S_IRWXU, 0);
    const int folder = ::openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (::DIR* const stream = folder < 0 ? nullptr : ::fdopendir(folder)) {
      while (const ::dirent* const entry = ::readdir(stream)) {
        const std::string_view inner = entry->d_name;
        if (inner != "." && inner != "..") remove_tree(entry->d_name, folder);
      }
      ::closedir(stream);
    } else if (folder >= 0) {
      ::close(folder);
    }
  }
  ::unlinkat(parent, name, is_folder ? AT_REMOVEDIR : 0);
}

}  // namespace berth::detail::os

#endif

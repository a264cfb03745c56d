// Folders that hold files for this user alone.
#pragma once

#include <berth/core/list.hpp>
#include <berth/core/text.hpp>
#include <berth/os/posix/files.hpp>
#include <berth/os/windows/files.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace berth::detail {

/// Makes the folder and those above it, for this user alone. Failures show when it is used.
BERTH_DETAIL_COLD inline void make_folders(const std::string& path) {
  for (std::size_t end = 1; end <= path.size(); ++end) {
    if (end == path.size() || os::path_separators.find(path[end]) != std::string_view::npos)
      os::make_folder(std::string{path.data(), end});
  }
}

inline bool is_open_to_others(const file_status& status) {
  return (status.permissions & 0022) != 0;
}

/// Whether only this user, or the administrator, can have written it.
inline bool is_protected(const file_status& status) {
  return status.has_trusted_owner && !is_open_to_others(status);
}

/// Whether a folder's mode keeps users from renaming each other's entries, as that of /tmp does.
inline bool guards_entries(const file_status& status) {
  return !is_open_to_others(status) || status.is_sticky;
}

/// The folder's path without links and with a final slash, if no other user can write in it, or
/// change where any step on the way to it leads. Otherwise it is empty. `makes_missing` makes
/// folders for this user alone.
BERTH_DETAIL_COLD inline std::string protected_folder(const std::string& path, bool makes_missing) {
  std::string ahead = path.empty() ? path : os::absolute_path(path);
  if (!ahead.starts_with('/')) return {};
  std::string reached = "/";
  // Below a folder that no other user can enter, modes do not matter. A umask of 002 makes many
  // such.
  bool is_sheltered = false;
  for (int links = 0; links <= 40;) {
    std::optional<file_status> status = os::link_status(reached);
    if (!status || !status->has_trusted_owner) return {};
    if (ahead.empty()) return is_protected(*status) ? reached : std::string{};
    if (!is_sheltered && !guards_entries(*status)) return {};
    is_sheltered |= (status->permissions & 0011) == 0;

    std::string_view rest = ahead;
    const std::string next = text({reached, take_until(rest, '/')});
    ahead = text({rest});
    if (next == reached) continue;
    if (next.ends_with("/..")) is_sheltered = false;
    if (makes_missing) os::make_folder(next);
    status = os::link_status(next);
    if (!status || !status->has_trusted_owner) return {};
    if (status->kind != file_kind::link) {
      reached = text({next, "/"});
      continue;
    }
    const std::optional<std::string> link = os::link_target(next);
    if (!link) return {};
    if (link->starts_with('/')) {
      reached = "/";
      is_sheltered = false;
    }
    ahead = text({*link, "/", ahead});
    ++links;
  }
  return {};
}

/// False for a link too.
inline bool is_protected_file(const std::string& path) {
  const std::optional<file_status> status = os::link_status(path);
  return status && status->kind == file_kind::regular && is_protected(*status);
}

struct listed_file {
  std::string name;
  std::uint64_t bytes;
  std::int64_t changed;  ///< In seconds since 1970.
};

/// The regular files directly in a folder, or none if it cannot be read.
BERTH_DETAIL_COLD inline list<listed_file> list_files(const std::string& folder) {
  list<listed_file> files;
  for (const std::string& name : os::names_in(folder)) {
    const std::optional<file_status> status = os::link_status(text({folder, "/", name}));
    if (status && status->kind == file_kind::regular)
      files.push_back({name, status->bytes, status->changed});
  }
  return files;
}

}  // namespace berth::detail

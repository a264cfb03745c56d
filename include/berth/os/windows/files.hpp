// The calls of posix/files.hpp, which describes them, for Windows. Paths are in UTF-8.
#pragma once
#if defined(_WIN32)

#include <berth/core/list.hpp>
#include <berth/os/file_status.hpp>
#include <berth/os/windows/descriptors.hpp>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <string>
#include <string_view>

namespace berth::detail::windows {

inline constexpr word read_only = 0x1, is_folder = 0x10, is_link = 0x400;

/// A file that is open for a moment, and not for its contents.
struct visited_file {
  explicit visited_file(const std::string& path, word access = 0)
      : file(open(path, access, open_existing, folders_too)) {}
  visited_file(const visited_file&) = delete;
  visited_file& operator=(const visited_file&) = delete;

  ~visited_file() {
    if (file >= 0) close_handle(handle_of(file));
  }

  int file;
};

}  // namespace berth::detail::windows

namespace berth::detail::os {

inline constexpr std::string_view path_separators = "/\\:";

inline bool is_absolute(std::string_view path) {
  const bool has_drive = path.size() > 2 && path[1] == ':' && (path[2] == '/' || path[2] == '\\');
  return has_drive || path.starts_with("\\\\") || path.starts_with("//");
}

inline std::string absolute_path(const std::string& path) {
  const std::wstring name = windows::wide(path);
  const std::string whole = windows::fetched([&](wchar_t* buffer, windows::word size) {
    return windows::full_path(name.c_str(), size, buffer, nullptr);
  });
  return whole.empty() ? path : whole;
}

inline std::optional<std::string> real_path(const std::string& path) {
  const windows::visited_file visited{path};
  if (visited.file < 0) return std::nullopt;
  const std::string found = windows::fetched([&](wchar_t* buffer, windows::word size) {
    return windows::final_path(windows::handle_of(visited.file), buffer, size, 0);
  });
  return found.empty() ? absolute_path(path) : found;
}

/// Access lists are not read, so no owner counts as trusted.
inline std::optional<file_status> status(int file) {
  constexpr windows::word on_disk = 1;
  constexpr std::int64_t ticks_in_second = 10'000'000, seconds_before_1970 = 11'644'473'600;
  file_status found;
  windows::file_facts facts{};
  if (file < 0) return std::nullopt;
  if (windows::file_type(windows::handle_of(file)) != on_disk) return found;
  if (!windows::succeeded(get_file_facts(windows::handle_of(file), &facts))) return std::nullopt;
  found.kind = facts.attributes & windows::is_folder ? file_kind::folder : file_kind::regular;
  found.bytes = std::uint64_t{facts.size_high} << 32 | facts.size_low;
  const std::int64_t ticks = std::int64_t{facts.changed.high} << 32 | facts.changed.low;
  found.changed = ticks / ticks_in_second - seconds_before_1970;
  found.changed_nanoseconds = ticks % ticks_in_second * 100;
  return found;
}

inline std::optional<file_status> status(const std::string& path) {
  // To open a named pipe is to use it up.
  if (path.starts_with(R"(\\.\pipe\)")) return file_status{};
  return status(windows::visited_file{path}.file);
}

inline bool is_link(const std::string& path) {
  const windows::word attributes = windows::attributes(windows::wide(path).c_str());
  return attributes != windows::no_attributes && (attributes & windows::is_link) != 0;
}

inline std::optional<file_status> link_status(const std::string& path) {
  if (is_link(path)) return file_status{.kind = file_kind::link};
  return status(path);
}

inline std::optional<std::string> link_target(const std::string& path) {
  std::optional<std::string> target = is_link(path) ? real_path(path) : std::nullopt;
  // A file of a cloud drive has a link's attribute, and leads to itself.
  return target == path ? std::nullopt : target;
}

inline bool is_writable(const std::string& path) {
  const windows::word attributes = windows::attributes(windows::wide(path).c_str());
  // A device has no attributes, and that of a folder means something else.
  if ((attributes & (windows::read_only | windows::is_folder)) != windows::read_only) return true;
  errno = EACCES;
  return false;
}

inline void touch(const std::string& path) {
  const windows::visited_file visited{path, windows::to_set_times};
  windows::file_time now{};
  get_time(&now);
  if (visited.file >= 0) set_file_times(windows::handle_of(visited.file), nullptr, nullptr, &now);
}

/// It fails while any process has `to` open.
inline bool rename(const std::string& from, const std::string& to) {
  constexpr windows::word replacing = 1;
  const std::wstring old_name = windows::wide(from), new_name = windows::wide(to);
  return windows::succeeded(windows::move_file(old_name.c_str(), new_name.c_str(), replacing));
}

inline bool make_folder(const std::string& path) {
  const std::wstring name = windows::wide(path);
  return windows::succeeded(windows::create_folder(name.c_str(), nullptr));
}

inline bool make_unique_folder(std::string& path) {
  const std::string start = path.substr(0, path.size() - std::string_view{"XXXXXX"}.size());
  for (int attempt = 0;; ++attempt) {
    path = text({start, windows::process_id(), "-", attempt});
    if (make_folder(path)) return true;
    if (errno != EEXIST) return false;
  }
}

inline std::string usual_temporary_folder() {
  std::string folder = windows::fetched(
      [](wchar_t* buffer, windows::word size) { return windows::temporary_path(size, buffer); });
  if (folder.ends_with('\\')) folder.pop_back();
  return folder;
}

BERTH_DETAIL_COLD inline list<std::string> names_in(const std::string& folder) {
  struct open_folder {
    ~open_folder() { windows::end_finding(search); }
    windows::handle search;
  };
  list<std::string> names;
  windows::folder_entry entry{};
  const windows::handle search = find_first(windows::wide(folder + "\\*").c_str(), &entry);
  if (search == windows::handle_of(-1)) return names;
  const open_folder opened{search};
  do {
    names.push_back(windows::narrow(entry.name));
  } while (find_next(search, &entry));
  return names;
}

inline void remove_tree(const char* path) noexcept try {
  const std::wstring name = windows::wide(path);
  const windows::word attributes = windows::attributes(name.c_str());
  if ((attributes & (windows::is_folder | windows::is_link)) == windows::is_folder) {
    for (const std::string& inner : names_in(path)) {
      if (inner != "." && inner != "..") remove_tree(text({path, "\\", inner}).c_str());
    }
  }
  windows::set_attributes(name.c_str(), attributes & ~windows::read_only);
  (attributes & windows::is_folder ? windows::remove_folder : windows::delete_file)(name.c_str());
} catch (const std::bad_alloc&) {
  // The rest stays.
}

}  // namespace berth::detail::os

#endif

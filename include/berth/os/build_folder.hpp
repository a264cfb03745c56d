// Room for a compiler's files, wherever a disk has some.
#pragma once

#include <berth/os/directory.hpp>
#include <berth/os/disk.hpp>
#include <berth/os/library_file.hpp>
#include <berth/os/temporary_folder.hpp>

#if !defined(_WIN32)
#include <fcntl.h>
#include <sys/file.h>
#endif

#include <cerrno>
#include <optional>
#include <string>
#include <string_view>

namespace berth::detail {

/// A temporary folder that is locked while it is in use. So one that a killed process has left can
/// be told apart, and the next that is made beside it removes it.
class build_folder {
public:
  /// Throws `errc::io_failed`, also if other users could swap the files in it.
  BERTH_DETAIL_COLD explicit build_folder(const std::string& parent) {
    const std::optional<file_status> status = os::status(parent);
    if (status && !guards_entries(*status)) {
      fail(errc::io_failed, {"other users can replace the files in '", parent, "'"});
    }
#if defined(_WIN32)
    files_ = temporary_folder{parent, prefix};
#else
    remove_abandoned(parent);
    // Another process may remove it before it is locked.
    do {
      files_ = temporary_folder{parent, prefix};
      lock_ = file_handle{files_->path(), O_RDONLY | O_DIRECTORY};
      while (::flock(lock_.descriptor(), LOCK_EX) != 0 && errno == EINTR) {
      }
    } while (!has_entry(files_->path()));
#endif
  }

  [[nodiscard]] const temporary_folder& files() const { return *files_; }

  /// Whether the disk would take far more than a compiler needs.
  [[nodiscard]] BERTH_DETAIL_COLD bool has_room() const {
    constexpr int ample_bytes = 16 << 20;
    if (!allows_file_length(ample_bytes)) return false;
    const file_handle probe{files_->path("room"), O_WRONLY | O_CREAT, 0600};
    return !is_disk_trouble(probe.is_open() ? os::reserve(probe.descriptor(), ample_bytes) : errno);
  }

private:
  static constexpr std::string_view prefix = ".berth-building-";

#if !defined(_WIN32)
  BERTH_DETAIL_COLD static void remove_abandoned(const std::string& parent) {
    for (const std::string& name : os::names_in(parent)) {
      if (!name.starts_with(prefix)) continue;
      const std::string path = text({parent, "/", name});
      const file_handle folder{path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW};
      const std::optional<file_status> status = os::status(folder.descriptor());
      if (!status || !status->is_own) continue;
      if (::flock(folder.descriptor(), LOCK_EX | LOCK_NB) == 0) os::remove_tree(path.c_str());
    }
  }
#endif

  file_handle lock_;
  std::optional<temporary_folder> files_;
};

/// Gives what `work(const temporary_folder&)` does, in the usual temporary folder. If that is full
/// or cannot be written, it tries others, of which the last is in memory.
template <class Work>
std::string in_build_folder(const Work& work) {
  const std::string usual = usual_temporary_parent();
  std::string first_trouble;
  std::string tried;
  for (const char* const parent : {usual.c_str(), "/tmp", "/var/tmp", "/dev/shm"}) {
    if (parent == usual && !tried.empty()) continue;
    std::optional<build_folder> folder;
    try {
      return work(folder.emplace(parent).files());
    } catch (const error& failure) {
      // A compiler says in its own words that the disk is full.
      if (failure.code() != errc::io_failed && (!folder || folder->has_room())) throw;
      if (tried.empty()) first_trouble = failure.what();
      append_listed(tried, {parent});
    }
  }
  fail(errc::io_failed,
       {"there is no room for a compiler's files in ", tried,
        ". Free some, or set TMPDIR to a folder that has it. In the first, ", first_trouble});
}

}  // namespace berth::detail

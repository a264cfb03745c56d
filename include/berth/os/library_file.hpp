// Finding the files of shared libraries, and making sure that the loader can survive them.
#pragma once

#include <berth/core/error.hpp>
#include <berth/core/list.hpp>
#include <berth/os/file.hpp>

#include <dirent.h>
#include <elf.h>
#include <link.h>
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

/// The loader maps segments unread, so a copy that was cut short would end the process with SIGBUS.
/// Every other fault is left to the loader, which explains it.
BERTH_DETAIL_COLD inline bool is_cut_short(const file_handle& file, std::uint64_t size) {
  const auto read = [&file](auto& part, std::uint64_t offset) {
    return ::pread(file.descriptor(), &part, sizeof part, static_cast<::off_t>(offset)) ==
           static_cast<::ssize_t>(sizeof part);
  };
  ElfW(Ehdr) header{};
  ElfW(Phdr) segment{};
  const bool is_elf = read(header, 0) && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
  if (!is_elf || header.e_phentsize != sizeof segment) return false;
  for (std::uint64_t at = 0; at < header.e_phnum; ++at) {
    if (!read(segment, header.e_phoff + at * sizeof segment)) return true;
    const bool fits = segment.p_offset <= size && segment.p_filesz <= size - segment.p_offset;
    if (segment.p_type == PT_LOAD && !fits) return true;
  }
  return false;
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
  if (is_cut_short(file, static_cast<std::uint64_t>(status.st_size))) refuse("it is cut short");
  return absolute;
}

}  // namespace berth::detail

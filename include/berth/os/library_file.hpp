// Finding the files of shared libraries, and making sure that the loader can survive them.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/elf.hpp>
#include <berth/os/file.hpp>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

namespace berth::detail {

/// True for a link that leads nowhere too, so that it gets an error of its own.
inline bool has_entry(const std::string& path) {
  return os::link_status(path).has_value();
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
  const std::optional<std::string> absolute = os::real_path(path);
  const std::optional<file_status> status = absolute ? os::status(*absolute) : std::nullopt;
  if (!status) refuse(std::strerror(errno));
  if (status->kind != file_kind::regular) refuse("it is no regular file");
  const file_handle file{*absolute, O_RDONLY};
  if (!file.is_open()) refuse(std::strerror(errno));
  const auto read = [&](void* destination, std::size_t bytes, std::uint64_t at) {
    if (os::read_at(file.descriptor(), destination, bytes, at) < 0) refuse(std::strerror(errno));
  };
  if (is_cut_elf(status->bytes, read)) refuse("it is cut short");
  return *absolute;
}

}  // namespace berth::detail

// A file whose parts are mapped into memory, or read, in any order.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/file.hpp>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace berth::detail {

/// Any thread may use it. Failures are `errc::io_failed`.
class mappable_file {
public:
  // Without the flag, opening a pipe would wait for its writer before it could be refused.
  explicit mappable_file(std::string path)
      : path_(std::move(path)), handle_(path_, O_RDONLY | os::without_waiting) {
    if (!handle_.is_open()) fail_file("read", path_, errno);
    const file_kind kind = status().kind;
    if (kind == file_kind::folder) fail_file("read", path_, EISDIR, ". Name a file in it");
    if (kind != file_kind::regular) {
      fail(errc::io_failed,
           {"cannot map '", path_, "': it is a pipe or a device. Save it as a file first"});
    }
  }

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Its length now.
  [[nodiscard]] std::uint64_t size() const { return status().bytes; }

  void read(std::uint64_t offset, void* destination, std::size_t bytes) const {
    for (std::size_t done = 0; done < bytes;) {
      char* const next = static_cast<char*>(destination) + done;
      const std::int64_t got =
          os::read_at(handle_.descriptor(), next, one_transfer(bytes - done), offset + done);
      if (got == 0) fail_shortened();
      if (got < 0 && errno != EINTR) fail_file("read", path_, errno);
      if (got > 0) done += static_cast<std::size_t>(got);
    }
  }

  /// Read-only bytes that outlive this object, or null if the system will not map them.
  [[nodiscard]] std::shared_ptr<const std::byte> map(std::uint64_t offset,
                                                     std::size_t bytes) const {
    // Touching a page past the end would raise SIGBUS.
    if (size() < offset + bytes) fail_shortened();
    const std::size_t lead = offset % os::mapping_unit();
    const std::size_t length = lead + bytes;
    void* const start = os::map(handle_.descriptor(), offset - lead, length);
    if (start == nullptr) return nullptr;
    const auto unmap = [start, length](const std::byte*) { os::unmap(start, length); };
    return {static_cast<const std::byte*>(start) + lead, unmap};
  }

private:
  [[nodiscard]] file_status status() const {
    const std::optional<file_status> found = os::status(handle_.descriptor());
    if (!found) fail_file("read", path_, errno);
    return *found;
  }

  [[noreturn]] void fail_shortened() const {
    fail(errc::io_failed, {"cannot read '", path_, "': it was cut short while it was open"});
  }

  std::string path_;
  file_handle handle_;
};

}  // namespace berth::detail

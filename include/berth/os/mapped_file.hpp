// A file whose parts are mapped into memory, or read, in any order.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/file.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace berth::detail {

/// Any thread may use it. Failures are `errc::io_failed`.
class mappable_file {
public:
  // Without O_NONBLOCK, opening a pipe would wait for its writer before it could be refused.
  explicit mappable_file(std::string path)
      : path_(std::move(path)), handle_(path_, O_RDONLY | O_NONBLOCK) {
    if (!handle_.is_open()) fail_file("read", path_, errno);
    const ::mode_t mode = status().st_mode;
    if (S_ISDIR(mode)) fail_file("read", path_, EISDIR, ". Name a file in it");
    if (!S_ISREG(mode)) {
      fail(errc::io_failed,
           {"cannot map '", path_, "': it is a pipe or a device. Save it as a file first"});
    }
  }

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Its length now.
  [[nodiscard]] std::uint64_t size() const { return static_cast<std::uint64_t>(status().st_size); }

  void read(std::uint64_t offset, void* destination, std::size_t bytes) const {
    for (std::size_t done = 0; done < bytes;) {
      char* const next = static_cast<char*>(destination) + done;
      const ::ssize_t got = ::pread(handle_.descriptor(), next, one_transfer(bytes - done),
                                    static_cast<::off_t>(offset + done));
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
    const std::size_t lead = offset % static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
    const std::size_t length = lead + bytes;
    void* const start = ::mmap(nullptr, length, PROT_READ, MAP_PRIVATE, handle_.descriptor(),
                               static_cast<::off_t>(offset - lead));
    if (start == MAP_FAILED) return nullptr;
    const auto unmap = [start, length](const std::byte*) { ::munmap(start, length); };
    return {static_cast<const std::byte*>(start) + lead, unmap};
  }

private:
  [[nodiscard]] struct ::stat status() const {
    struct ::stat found {};
    if (::fstat(handle_.descriptor(), &found) != 0) fail_file("read", path_, errno);
    return found;
  }

  [[noreturn]] void fail_shortened() const {
    fail(errc::io_failed, {"cannot read '", path_, "': it was cut short while it was open"});
  }

  std::string path_;
  file_handle handle_;
};

}  // namespace berth::detail

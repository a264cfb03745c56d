// The system's calls for open files. Where one fails, errno says why.
#pragma once
#if !defined(_WIN32)

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string>

namespace berth::detail::os {

/// A flag of `open`, without which it waits for a pipe's other end.
inline constexpr int without_waiting = O_NONBLOCK;

/// `flags` are those that every <fcntl.h> has. Returns a descriptor, or -1.
inline int open(const std::string& path, int flags, unsigned permissions) {
  for (;;) {
    const int file = ::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, permissions);
    if (file >= 0 || errno != EINTR) return file;
  }
}

inline bool exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

inline void remove(const std::string& path) {
  ::unlink(path.c_str());
}

inline bool close(int file) {
  return ::close(file) == 0 || errno == EINTR;
}

// These four return how many bytes they moved, or -1.

inline std::int64_t read(int file, void* destination, std::size_t bytes) {
  return ::read(file, destination, bytes);
}

inline std::int64_t read_at(int file, void* destination, std::size_t bytes, std::uint64_t offset) {
  return ::pread(file, destination, bytes, static_cast<::off_t>(offset));
}

inline std::int64_t write(int file, const void* source, std::size_t bytes) {
  return ::write(file, source, bytes);
}

inline std::int64_t write_at(int file, const void* source, std::size_t bytes,
                             std::uint64_t offset) {
  return ::pwrite(file, source, bytes, static_cast<::off_t>(offset));
}

inline bool shorten(int file, std::uint64_t bytes) {
  return ::ftruncate(file, static_cast<::off_t>(bytes)) == 0;
}

/// Has the disk set this much aside for an empty file. Returns 0 or an errno.
inline int reserve(int file, std::uint64_t bytes) {
#if defined(__APPLE__)
  ::fstore_t wanted{F_ALLOCATEALL, F_PEOFPOSMODE, 0, static_cast<::off_t>(bytes), 0};
  return ::fcntl(file, F_PREALLOCATE, &wanted) == 0 ? 0 : errno;
#else
  return ::posix_fallocate(file, 0, static_cast<::off_t>(bytes));
#endif
}

/// Blocks until the disk has all that was written.
inline bool flush(int file) {
  return ::fsync(file) == 0;
}

/// False if the file is claimed already, by another descriptor that is still open. A device
/// never is.
inline bool claim(int file) {
  struct ::stat found {};
  if (::fstat(file, &found) != 0 || !S_ISREG(found.st_mode)) return true;
  return ::flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

inline void set_permissions(int file, unsigned permissions) {
  ::fchmod(file, static_cast<::mode_t>(permissions));
}

/// A mapping begins at a multiple of this.
inline std::size_t mapping_unit() {
  return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
}

/// Read-only, or null.
inline void* map(int file, std::uint64_t offset, std::size_t bytes) {
  void* const start =
      ::mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, static_cast<::off_t>(offset));
  return start == MAP_FAILED ? nullptr : start;
}

inline void unmap(void* start, std::size_t bytes) {
  ::munmap(start, bytes);
}

}  // namespace berth::detail::os

#endif

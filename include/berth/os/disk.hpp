// Telling when a disk will take no more.
#pragma once

#if !defined(_WIN32)
#include <sys/resource.h>
#endif

#include <cerrno>
#include <cstdint>

namespace berth::detail {

inline bool is_disk_full(int cause) {
#if defined(EDQUOT)
  if (cause == EDQUOT) return true;
#endif
  return cause == ENOSPC;
}

/// Whether an errno says that the disk is full or read-only, and not that the path is wrong.
inline bool is_disk_trouble(int cause) {
  return is_disk_full(cause) || cause == EFBIG || cause == EROFS;
}

/// Whether `ulimit -f` allows a file of this length. The system kills a process that writes past
/// it, so writers ask first. If not, errno says so.
inline bool allows_file_length([[maybe_unused]] std::uint64_t bytes) {
#if defined(_WIN32)
  return true;
#else
  struct ::rlimit limit {};
  if (::getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur) return true;
  errno = EFBIG;
  return false;
#endif
}

}  // namespace berth::detail

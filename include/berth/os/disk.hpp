// Telling when a disk will take no more.
#pragma once

#include <sys/resource.h>

#include <cerrno>
#include <cstdint>

namespace berth::detail {

/// Whether an errno says that the disk is full or read-only, and not that the path is wrong.
inline bool is_disk_trouble(int cause) {
  return cause == ENOSPC || cause == EDQUOT || cause == EFBIG || cause == EROFS;
}

/// Whether `ulimit -f` allows a file of this length. The system kills a process that writes past
/// it, so writers ask first. If not, errno says so.
inline bool allows_file_length(std::uint64_t bytes) {
  struct ::rlimit limit {};
  if (::getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur) return true;
  errno = EFBIG;
  return false;
}

}  // namespace berth::detail

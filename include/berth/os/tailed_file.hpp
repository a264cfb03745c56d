// A file that is valid after every append, so that it needs no closing at exit.
#pragma once

#include <berth/os/disk.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace berth::detail {

/// It always ends in a tail, which each append moves along. It is never closed.
class tailed_file {
public:
  /// Begins with `start`, which ends in the tail of `tail_size` characters. On failure errno says
  /// why, and a file that was there stays as it was.
  bool open(const char* path, std::string_view start, std::size_t tail_size) {
    const bool is_new = ::access(path, F_OK) != 0;
    descriptor_ = ::open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ < 0) return false;
    if (!put(start)) {
      const int cause = errno;
      ::close(descriptor_);
      if (is_new) ::unlink(path);
      errno = cause;
      return false;
    }
    cut_after(start);
    process_ = ::getpid();
    tail_size_ = tail_size;
    end_ = static_cast<off_t>(start.size() - tail_size);
    return true;
  }

  /// `entry` ends in the tail. Returns false if it was left out: a forked child writes nothing, and
  /// a full disk keeps what was written so far.
  bool append(std::string_view entry) {
    if (::getpid() != process_) return false;
    if (put(entry)) {
      end_ += static_cast<off_t>(entry.size() - tail_size_);
      return true;
    }
    // The old tail's room is still the file's, so this needs no more of the disk.
    const std::string_view tail = entry.substr(entry.size() - tail_size_);
    put(tail);
    cut_after(tail);
    return false;
  }

private:
  bool put(std::string_view bytes) const {
    if (!allows_file_length(static_cast<std::uint64_t>(end_) + bytes.size())) return false;
    errno = ENOSPC;  // What a short write means.
    return ::pwrite(descriptor_, bytes.data(), bytes.size(), end_) ==
           static_cast<ssize_t>(bytes.size());
  }

  void cut_after(std::string_view last) const {
    // It fails for a device, which has no length.
    [[maybe_unused]] const int result =
        ::ftruncate(descriptor_, end_ + static_cast<off_t>(last.size()));
  }

  int descriptor_ = -1;
  pid_t process_ = 0;
  off_t end_ = 0;
  std::size_t tail_size_ = 0;
};

}  // namespace berth::detail

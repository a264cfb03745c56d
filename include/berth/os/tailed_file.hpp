// A file that is valid after every append, so that it needs no closing at exit.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <string_view>

namespace berth::detail {

/// It always ends in a tail, which each append moves along. It is never closed.
class tailed_file {
public:
  bool open(const char* path) {
    descriptor_ = ::open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    process_ = ::getpid();
    return descriptor_ >= 0;
  }

  /// `entry` ends in the tail, which has `tail_size` characters. A forked child writes nothing, and
  /// a full disk keeps what was written so far.
  void append(std::string_view entry, std::size_t tail_size) {
    if (::getpid() != process_) return;
    if (::pwrite(descriptor_, entry.data(), entry.size(), end_) ==
        static_cast<ssize_t>(entry.size())) {
      end_ += static_cast<off_t>(entry.size() - tail_size);
      return;
    }
    const char* const tail = entry.data() + entry.size() - tail_size;
    if (::ftruncate(descriptor_, end_) != 0 || ::pwrite(descriptor_, tail, tail_size, end_) < 0)
      process_ = 0;
  }

private:
  int descriptor_ = -1;
  pid_t process_ = 0;
  off_t end_ = 0;
};

}  // namespace berth::detail

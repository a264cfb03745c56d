// A file that is valid after every append, so that it needs no closing at exit.
#pragma once

#include <berth/core/text.hpp>
#include <berth/os/disk.hpp>
#include <berth/os/posix/descriptors.hpp>
#include <berth/os/process.hpp>
#include <berth/os/windows/descriptors.hpp>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace berth::detail {

/// It always ends in a tail, which each append moves along. It is never closed.
class tailed_file {
public:
  /// Begins with `start`, which ends in the tail of `tail_size` characters. On failure errno says
  /// why, and a file that was there stays as it was. One that another process or shared library
  /// is writing is left alone, and PATH.2, PATH.3 and so on are tried.
  bool open(const char* path, std::string_view start, std::size_t tail_size) {
    std::string name = text({path});
    bool is_new = false;
    for (int next = 2;; name = text({path, ".", next++})) {
      is_new = !os::exists(name);
      descriptor_ = os::open(name, O_WRONLY | O_CREAT, 0666);
      if (descriptor_ < 0) return false;
      if (os::claim(descriptor_)) break;
      os::close(descriptor_);
    }
    if (!put(start)) {
      const int cause = errno;
      os::close(descriptor_);
      if (is_new) os::remove(name);
      errno = cause;
      return false;
    }
    cut_after(start);
    process_ = os::process_id();
    tail_size_ = tail_size;
    end_ = start.size() - tail_size;
    return true;
  }

  /// `entry` ends in the tail. Returns false if it was left out: a forked child writes nothing, and
  /// a full disk keeps what was written so far.
  bool append(std::string_view entry) {
    if (os::process_id() != process_) return false;
    if (put(entry)) {
      end_ += entry.size() - tail_size_;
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
    if (!allows_file_length(end_ + bytes.size())) return false;
    errno = ENOSPC;  // What a short write means.
    return os::write_at(descriptor_, bytes.data(), bytes.size(), end_) ==
           static_cast<std::int64_t>(bytes.size());
  }

  void cut_after(std::string_view last) const {
    // It fails for a device, which has no length.
    os::shorten(descriptor_, end_ + last.size());
  }

  int descriptor_ = -1;
  int process_ = 0;
  std::uint64_t end_ = 0;
  std::size_t tail_size_ = 0;
};

}  // namespace berth::detail

// Pipes to another process.
#pragma once
#if !defined(_WIN32)

#include <berth/os/file.hpp>

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>
#include <string_view>

namespace berth::detail {

/// A child gets its pipes under the numbers below this one.
inline constexpr int child_descriptors = 4;

struct pipe_ends {
  file_handle reading;
  file_handle writing;
};

/// In an application that has closed a standard stream, a new pipe would take that one's number.
inline file_handle above_child_descriptors(file_handle end) {
  if (end.descriptor() >= child_descriptors) return end;
  return file_handle{::fcntl(end.descriptor(), F_DUPFD_CLOEXEC, child_descriptors)};
}

/// Returns false, and errno says why, if there are no descriptors left.
inline bool open_pipe(pipe_ends& ends) {
  int numbers[2];
#if defined(__APPLE__)
  if (::pipe(numbers) != 0) return false;
  for (const int number : numbers) {
    ::fcntl(number, F_SETFD, FD_CLOEXEC);
  }
  ::fcntl(numbers[1], F_SETNOSIGPIPE, 1);
#else
  if (::pipe2(numbers, O_CLOEXEC) != 0) return false;
#endif
  ends.reading = above_child_descriptors(file_handle{numbers[0]});
  ends.writing = above_child_descriptors(file_handle{numbers[1]});
  return ends.reading.is_open() && ends.writing.is_open();
}

inline void never_block(const file_handle& end) {
  ::fcntl(end.descriptor(), F_SETFL, O_NONBLOCK);
}

/// Reads what is there, without waiting. Closes `end` once nothing more can come.
inline std::size_t read_some(file_handle& end, char* destination, std::size_t bytes) {
  if (!end.is_open()) return 0;
  const ::ssize_t got = ::read(end.descriptor(), destination, one_transfer(bytes));
  if (got > 0) return static_cast<std::size_t>(got);
  if (got == 0 || (errno != EAGAIN && errno != EINTR)) end.close();
  return 0;
}

/// Writes what fits, without waiting. Closes `end` if its reader is gone, and raises no SIGPIPE.
inline std::size_t write_some(file_handle& end, std::string_view bytes) {
#if !defined(__APPLE__)
  ::sigset_t broken_pipe;
  ::sigset_t blocked_before;
  ::sigset_t pending_before;
  ::sigemptyset(&broken_pipe);
  ::sigaddset(&broken_pipe, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &broken_pipe, &blocked_before);
  ::sigpending(&pending_before);
#endif

  const ::ssize_t put = ::write(end.descriptor(), bytes.data(), one_transfer(bytes.size()));
  if (put < 0 && errno != EAGAIN && errno != EINTR) end.close();

#if !defined(__APPLE__)
  // A write that was cut short may have raised it too. One that was pending is the application's.
  if (put != static_cast<::ssize_t>(bytes.size()) && !::sigismember(&pending_before, SIGPIPE)) {
    const std::timespec no_time{};
    ::sigtimedwait(&broken_pipe, nullptr, &no_time);
  }
  ::pthread_sigmask(SIG_SETMASK, &blocked_before, nullptr);
#endif
  return put < 0 ? 0 : static_cast<std::size_t>(put);
}

/// Has the system kill a process group as soon as the pipe's writing end is closed, which happens
/// however this process ends. The group holds the reading end, and need not know of it.
inline void kill_group_when_closed([[maybe_unused]] const file_handle& reading,
                                   [[maybe_unused]] ::pid_t group) {
#if defined(F_SETSIG)
  ::fcntl(reading.descriptor(), F_SETOWN, -group);
  ::fcntl(reading.descriptor(), F_SETSIG, SIGKILL);
  ::fcntl(reading.descriptor(), F_SETFL, O_ASYNC);
#endif
}

}  // namespace berth::detail

#endif

// Starting a program in a process group of its own, ending that group, and learning how it ended.
#pragma once
#if !defined(_WIN32)

#include <berth/os/tool/messages.hpp>
#include <berth/os/tool/pipe.hpp>

#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <optional>

#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 34)
#define BERTH_DETAIL_HAS_CLOSEFROM
#endif

namespace berth::detail {

/// All that starting a program takes, prepared so that `start` allocates nothing.
class spawn_request {
public:
  spawn_request(const char* path, char* const* arguments, char* const* variables)
      : path_(path), arguments_(arguments), variables_(variables) {
    ::posix_spawn_file_actions_init(&actions_);
    ::posix_spawnattr_init(&attributes_);
    // A program inherits ignored and blocked signals, and expects neither.
    ::sigset_t signals;
    sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes_, &signals);
    sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes_, &signals);
    short flags = POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK;
#if defined(__APPLE__)
    flags |= POSIX_SPAWN_CLOEXEC_DEFAULT;
#endif
    ::posix_spawnattr_setflags(&attributes_, flags);
  }

  spawn_request(const spawn_request&) = delete;
  spawn_request& operator=(const spawn_request&) = delete;

  ~spawn_request() {
    ::posix_spawnattr_destroy(&attributes_);
    ::posix_spawn_file_actions_destroy(&actions_);
  }

  /// The program gets these under the numbers from 0 up, and no others.
  void give(const file_handle* const (&ends)[child_descriptors]) {
    for (int number = 0; number < child_descriptors; ++number) {
      note(::posix_spawn_file_actions_adddup2(&actions_, ends[number]->descriptor(), number));
    }
#if defined(BERTH_DETAIL_HAS_CLOSEFROM)
    note(::posix_spawn_file_actions_addclosefrom_np(&actions_, child_descriptors));
#endif
  }

  void work_in(const char* folder) {
    note(::posix_spawn_file_actions_addchdir_np(&actions_, folder));
  }

  /// Returns 0 or an errno.
  int start(::pid_t& id) const {
    if (failure_ != 0) return failure_;
    // A program that was just written is busy while another thread's new child still has it open.
    for (int attempt = 0;; ++attempt) {
      const int cause = ::posix_spawn(&id, path_, &actions_, &attributes_, arguments_, variables_);
      if (cause != ETXTBSY || attempt == 100) return cause;
      ::poll(nullptr, 0, 5);
    }
  }

private:
  void note(int cause) {
    if (cause != 0) failure_ = cause;
  }

  const char* path_;
  char* const* arguments_;
  char* const* variables_;
  ::posix_spawn_file_actions_t actions_{};
  ::posix_spawnattr_t attributes_{};
  int failure_ = 0;
};

/// Waits for a child, and kills what is left of its group while its number still means that group.
inline process_end collect_group(::pid_t id) {
  ::siginfo_t ignored{};
  while (::waitid(P_PID, static_cast<::id_t>(id), &ignored, WEXITED | WNOWAIT) != 0) {
    if (errno != EINTR) return {};
  }
  ::kill(-id, SIGKILL);
  int status = 0;
  struct ::rusage usage {};
  if (::wait4(id, &status, 0, &usage) != id) return {};

  process_end end;
  if (WIFEXITED(status)) end.status = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) end.signal = WTERMSIG(status);
  for (const ::timeval& time : {usage.ru_utime, usage.ru_stime}) {
    end.processor_seconds += double(time.tv_sec) + 1e-6 * double(time.tv_usec);
  }
  end.peak_bytes = static_cast<std::uint64_t>(usage.ru_maxrss);
#if !defined(__APPLE__)
  end.peak_bytes *= 1024;
#endif
  return end;
}

/// A program and all that it starts.
///
/// An application that ignores SIGCHLD, or collects children in a handler, would take the exit
/// status away. There a forked keeper starts the program and reports on it through a pipe. Forking
/// makes every page of a large application fault once more, so it is not done otherwise.
class process_group {
public:
  process_group() = default;
  process_group(const process_group&) = delete;
  process_group& operator=(const process_group&) = delete;

  ~process_group() {
    if (owner_ == ::getpid()) kill();
  }

  /// Returns 0 or an errno.
  int start(const spawn_request& request) {
    const int cause = may_lose_status() ? start_with_keeper(request) : request.start(id_);
    if (cause == 0) owner_ = ::getpid();
    return cause;
  }

  [[nodiscard]] ::pid_t id() const { return id_; }

  /// Whether this is a fork of the process that started it.
  [[nodiscard]] bool is_inherited() const { return owner_ != ::getpid(); }

  /// Does not wait.
  const std::optional<process_end>& end() {
    if (!end_ && has_ended()) collect();
    return end_;
  }

  void kill() {
    if (end()) return;
    ::kill(-id_, SIGKILL);
    ::kill(id_, SIGKILL);  // It may have moved to another group.
    collect();
  }

private:
  struct start_report {
    int cause = ECHILD;
    ::pid_t id = 0;
  };

  static bool may_lose_status() {
    struct ::sigaction action {};
    ::sigaction(SIGCHLD, nullptr, &action);
    return action.sa_handler != SIG_DFL || (action.sa_flags & SA_NOCLDWAIT) != 0;
  }

  int start_with_keeper(const spawn_request& request) {
    pipe_ends reports;
    if (!open_pipe(reports)) return errno;
    // None of the application's handlers may run in the keeper.
    ::sigset_t all;
    ::sigset_t blocked_before;
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &blocked_before);
    keeper_ = ::fork();
    if (keeper_ == 0) keep(request, reports.writing.descriptor());
    const int fork_failure = errno;
    ::pthread_sigmask(SIG_SETMASK, &blocked_before, nullptr);
    if (keeper_ < 0) return fork_failure;

    reports.writing.close();
    reports_ = std::move(reports.reading);
    const auto started = next_report<start_report>();
    id_ = started.id;
    if (started.cause != 0) collect_keeper();
    return started.cause;
  }

  [[noreturn]] static void keep(const spawn_request& request, int reports) {
    struct ::sigaction usual {};
    usual.sa_handler = SIG_DFL;
    ::sigaction(SIGCHLD, &usual, nullptr);
    start_report started;
    started.cause = request.start(started.id);

    // Its copies would keep the application's pipes from ever closing.
    ::dup2(reports, 0);
#if defined(BERTH_DETAIL_HAS_CLOSEFROM)
    ::closefrom(1);
#else
    for (long number = ::sysconf(_SC_OPEN_MAX); number > 0; --number) {
      ::close(static_cast<int>(number));
    }
#endif
    if (::write(0, &started, sizeof started) < 0 || started.cause != 0) ::_exit(1);
    const process_end end = collect_group(started.id);
    ::_exit(::write(0, &end, sizeof end) < 0 ? 1 : 0);
  }

  /// A default one if the keeper was killed.
  template <class Report>
  Report next_report() {
    Report report;
    while (::read(reports_.descriptor(), &report, sizeof report) < 0 && errno == EINTR) {
    }
    return report;
  }

  void collect_keeper() const {
    while (::waitpid(keeper_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  [[nodiscard]] bool has_ended() const {
    if (reports_.is_open()) {
      ::pollfd report{reports_.descriptor(), POLLIN, 0};
      return ::poll(&report, 1, 0) > 0;
    }
    ::siginfo_t found{};
    const int options = WEXITED | WNOWAIT | WNOHANG;
    return ::waitid(P_PID, static_cast<::id_t>(id_), &found, options) != 0 || found.si_pid != 0;
  }

  void collect() {
    end_ = reports_.is_open() ? next_report<process_end>() : collect_group(id_);
    if (reports_.is_open()) collect_keeper();
  }

  ::pid_t id_ = 0;
  ::pid_t owner_ = 0;
  ::pid_t keeper_ = 0;
  file_handle reports_;
  std::optional<process_end> end_;
};

}  // namespace berth::detail

#endif

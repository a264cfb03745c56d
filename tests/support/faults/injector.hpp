// Makes the Nth allocation, driver call, compile or file operation fail. berth_inject_faults links
// a test with what this needs.
#pragma once

#include <cerrno>
#include <functional>
#include <string>

namespace test::faults {

enum class site {
  allocation,  ///< operator new, malloc and its kin, and starting a thread.
  driver,      ///< Whatever asks `strikes`.
  compile,     ///< Starting a tool, which then fails.
  file,        ///< Making, writing, flushing, closing, linking and renaming, within `disk`.
};

enum class span {
  once,
  until_caught,  ///< So unwinding and the handling of the error meet it too.
  for_good,      ///< Until everything has been destroyed, as with a lost device.
  fatal,         ///< The process is killed there.
};

struct plan {
  site where = site::allocation;
  span lasts = span::once;
  long nth = 0;  ///< From 1. With 0 the calls are only counted.

  const char* disk = nullptr;  ///< A folder.
  int cause = ENOSPC;
  bool has_unnamed_files = true;  ///< Network file systems have none.
};

/// Otherwise work with many calls has only some of them fail, evenly spread.
bool is_exhaustive();

void arm(const plan& next);
void disarm();

/// The calls at the plan's site since `arm`, and whether one has failed.
long calls();
bool has_struck();

/// The name of the first call that failed.
const char* struck_call();

/// Counts one call, and tells whether it is to fail.
bool strikes(site where, const char* name);

/// While one lives, this thread's allocations are neither failed nor counted. Nor ever are those
/// of threads that a driver has started.
class exempt {
public:
  exempt();
  exempt(const exempt&) = delete;
  exempt& operator=(const exempt&) = delete;
  ~exempt();

  static void begin();
  static void end();
};

long live_blocks();  ///< From operator new.
long live_threads();
long open_descriptors();

/// While one lives, a hang, a crash or std::terminate ends the process with these words.
class watchdog {
public:
  explicit watchdog(const std::string& doing);
  watchdog(const watchdog&) = delete;
  watchdog& operator=(const watchdog&) = delete;
  ~watchdog();
};

/// Starts a forked child that ends with 0 if `work` returns true. Gives its id.
int start_child(const std::function<bool()>& work);

/// Waits for it. Gives its status, or the negated number of the signal that killed it.
int finish_child(int id);

}  // namespace test::faults

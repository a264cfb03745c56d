// What a test can see and change in the stand-in driver, while no other thread is in it.
#pragma once

#include <cstddef>

namespace stand_in {

enum class peer_path { none, works, loses_data };

struct settings {
  int driver_version = 13000;
  int init_result = 0;
  int capabilities[2] = {90, 75};
  int max_grid_x = 0x7fffffff;
  int max_function_threads = 1024;
  std::size_t memory_bytes = std::size_t{1} << 30;
  peer_path peers = peer_path::works;

  /// If not 0, only so many of a grid's last blocks run, so that a grid may be vast.
  unsigned last_blocks = 0;

  /// Else each query of an event that is not reached runs one more operation.
  bool runs_only_when_awaited = false;

  /// The next call of this function fails with this result.
  const char* failing_call = nullptr;
  int failure = 0;

  /// Every call begins and ends with these. A result other than 0 makes it fail.
  int (*before_call)(const char* name) = nullptr;
  void (*after_call)() = nullptr;
};

struct controls {
  settings now;

  /// How often a function, such as "cuLaunchKernel", has been called. Also "pageable copies",
  /// "spinning waits", and
  /// "wide accesses" for the loads and stores of 16 bytes that kernels have made.
  long (*count)(const char* name);

  /// Memory, streams, events, modules and graphs that have not been released.
  long (*live_objects)();

  /// The rules that have been broken since the last call, one on a line. A process that ends with
  /// any unread fails.
  const char* (*take_violations)();

  /// The next operation that runs on the device fails with a sticky error.
  void (*fault)(int device, int result);

  /// Clears sticky errors, which no real driver can.
  void (*revive)();
};

}  // namespace stand_in

extern "C" stand_in::controls* berth_stand_in_controls();

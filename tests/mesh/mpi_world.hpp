// Starts and ends MPI for the tests, and watches which threads call it.
#pragma once

#include <berth/mesh/mpi.hpp>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include <string_view>
#include <utility>

namespace test {

inline std::string_view thread_level() {
  return berth::detail::environment_value("BERTH_TEST_THREAD_LEVEL");
}

inline bool is_under_mpi() {
  return !thread_level().empty();
}

inline std::atomic<int> longest_message = 0;

inline void start_mpi() {
  static bool has_started = false;
  if (std::exchange(has_started, true)) return;
  const int wanted = thread_level() == "single"       ? MPI_THREAD_SINGLE
                     : thread_level() == "funneled"   ? MPI_THREAD_FUNNELED
                     : thread_level() == "serialized" ? MPI_THREAD_SERIALIZED
                                                      : MPI_THREAD_MULTIPLE;
  int given = 0;
  MPI_Init_thread(nullptr, nullptr, wanted, &given);
  std::atexit([] {
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    if (has_ended == 0) MPI_Finalize();
  });
}

/// Most messages then go in parts, which end within elements.
inline constexpr int largest_message = 4'099;

inline berth::ranks world_ranks() {
  start_mpi();
  return berth::mpi_ranks(MPI_COMM_WORLD,
                          {.largest_message = largest_message, .seconds_before_abort = 120});
}

inline void require_allowed_thread() {
  int level = 0;
  int is_main = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  if (level >= MPI_THREAD_SERIALIZED || is_main != 0) return;
  std::fputs("MPI was called from a thread that may not\n", stderr);
  std::abort();
}

}  // namespace test

// MPI's profiling interface lets a program stand in front of any call. One file includes these.
// NOLINTBEGIN(misc-definitions-in-headers)

int MPI_Isend(const void* bytes, int count, MPI_Datatype type, int peer, int tag,
              MPI_Comm communicator, MPI_Request* request) {
  test::require_allowed_thread();
  if (count > test::longest_message) test::longest_message = count;
  return PMPI_Isend(bytes, count, type, peer, tag, communicator, request);
}

int MPI_Test(MPI_Request* request, int* is_done, MPI_Status* status) {
  test::require_allowed_thread();
  return PMPI_Test(request, is_done, status);
}

int MPI_Iprobe(int peer, int tag, MPI_Comm communicator, int* has_come, MPI_Status* status) {
  test::require_allowed_thread();
  return PMPI_Iprobe(peer, tag, communicator, has_come, status);
}

// NOLINTEND(misc-definitions-in-headers)

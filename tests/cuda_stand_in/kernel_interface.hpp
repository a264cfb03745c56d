// How the stand-in driver calls a kernel that the stand-in NVRTC has compiled for the host.
// Kernels include it too, so it uses no other header.
#pragma once

struct dim3 {
  unsigned x, y, z;
};

namespace stand_in {

struct thread_state {
  dim3 thread, block, block_size, grid_size;
  void (*barrier)();
  void (*check_access)(unsigned long address, unsigned long bytes);
  unsigned long stacks_begin, stacks_end;
};

/// Exported as stand_in_entry_NAME.
struct entry {
  void (*run)(void* const* arguments);
  thread_state* state;
  const unsigned* argument_sizes;
  unsigned argument_count;
  int most_threads;
  bool has_barriers;
};

/// A binary is text: this, the architecture, a space, and a shared object in hexadecimal.
inline constexpr char image_signature[] = "stand-in binary for ";

}  // namespace stand_in

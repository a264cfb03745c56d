// A block's threads are fibers, each of which runs until it ends or meets a barrier.
#include "threads.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include "state.hpp"

namespace stand_in {
namespace {

constexpr unsigned most_threads = 1024;
constexpr std::size_t stack_bytes = 512 << 10;

// swapcontext would make a system call at every switch.
struct fiber {
  void* resume_at[5];
  bool is_started;
  bool has_ended;
};

struct running_grid {
  const entry* kernel;
  CUcontext context;
  void* const* arguments;
  CUresult fault;
  CUdeviceptr last_begin, last_end;
};

fiber fibers[most_threads];
fiber scheduler;
fiber* active = nullptr;
running_grid grid;

char* stacks() {
  static void* const all = ::mmap(nullptr, most_threads * stack_bytes, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return static_cast<char*>(all);
}

void serve();

[[noreturn, gnu::noinline]] void jump_to(fiber& next) {
  if (next.is_started || &next == &scheduler) __builtin_longjmp(next.resume_at, 1);
  next.is_started = true;
  static ucontext_t start;
  ::getcontext(&start);
  start.uc_stack = {stacks() + static_cast<std::size_t>(&next - fibers) * stack_bytes, 0,
                    stack_bytes};
  ::makecontext(&start, serve, 0);
  ::setcontext(&start);
  __builtin_trap();
}

[[gnu::noinline]] void switch_fiber(fiber& from, fiber& to) {
  if (__builtin_setjmp(from.resume_at) == 0) jump_to(to);
}

void barrier() {
  switch_fiber(*active, scheduler);
}

void serve() {
  for (;;) {
    grid.kernel->run(grid.arguments);
    active->has_ended = true;
    barrier();
  }
}

void check_access(unsigned long address, unsigned long bytes) {
  if (address < grid.last_begin || address + bytes > grid.last_end || address + bytes < address) {
    const auto* const found = allocation_at(address, bytes);
    if (found != nullptr && (found->second.context == grid.context || found->second.is_pinned ||
                             grid.context->reaches_peer)) {
      grid.last_begin = found->first;
      grid.last_end = found->first + found->second.bytes;
    } else {
      grid.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    }
  }
  const bool is_one_access = bytes <= 16 && (bytes & (bytes - 1)) == 0;
  if (is_one_access && address % bytes != 0) grid.fault = CUDA_ERROR_MISALIGNED_ADDRESS;
  if (bytes == 16) ++state().wide_accesses;
  if (grid.fault != CUDA_SUCCESS) barrier();
}

dim3 position_in(dim3 size, std::size_t number) {
  return {static_cast<unsigned>(number % size.x), static_cast<unsigned>(number / size.x % size.y),
          static_cast<unsigned>(number / size.x / size.y)};
}

/// Threads run in both orders, so that a missing barrier shows.
void run_block(thread_state& shown, bool is_backward) {
  const unsigned count = shown.block_size.x * shown.block_size.y * shown.block_size.z;
  const bool has_barriers = grid.kernel->has_barriers;
  for (bool is_first = true, is_waiting = true; is_waiting; is_first = false) {
    is_waiting = false;
    for (unsigned turn = 0; turn < count; ++turn) {
      const unsigned thread = is_backward ? count - 1 - turn : turn;
      active = &fibers[has_barriers ? thread : 0];
      if (!is_first && active->has_ended) continue;
      active->has_ended = false;
      shown.thread = position_in(shown.block_size, thread);
      switch_fiber(scheduler, *active);
      if (grid.fault != CUDA_SUCCESS) return;
      is_waiting |= !active->has_ended;
    }
  }
}

}  // namespace

CUresult run_grid(const entry& kernel, CUcontext context, dim3 size, dim3 block,
                  void* const* arguments) {
  static bool is_backward = false;
  grid = {&kernel, context, arguments, CUDA_SUCCESS, 0, 0};
  const auto begin = reinterpret_cast<unsigned long>(stacks());
  *kernel.state = {{},      {},           block, size,
                   barrier, check_access, begin, begin + most_threads * stack_bytes};
  const std::size_t blocks = std::size_t{size.x} * size.y * size.z;
  const std::size_t wanted = state().control.now.last_blocks;
  const std::size_t first = wanted != 0 && wanted < blocks ? blocks - wanted : 0;
  for (std::size_t left = blocks; left-- > first;) {
    kernel.state->block = position_in(size, left);
    is_backward = !is_backward;
    run_block(*kernel.state, is_backward);
    if (grid.fault == CUDA_SUCCESS) continue;
    for (fiber& abandoned : fibers) {
      abandoned.is_started = false;
    }
    break;
  }
  return grid.fault;
}

}  // namespace stand_in

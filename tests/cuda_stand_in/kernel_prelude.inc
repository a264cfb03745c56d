// CUDA C++ for g++. The stand-in NVRTC puts this before each source.
#include "kernel_interface.hpp"

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one at a time.
#define __shared__ static
#define memcpy __builtin_memcpy
#define STAND_IN_UNCHECKED __attribute__((no_sanitize_address))

static stand_in::thread_state stand_in_state;
#define threadIdx stand_in_state.thread
#define blockIdx stand_in_state.block
#define blockDim stand_in_state.block_size
#define gridDim stand_in_state.grid_size

using size_t = unsigned long;
extern "C" int printf(const char*, ...);
struct alignas(16) float4 { float x, y, z, w; };

#define STAND_IN_MATH(name) \
  inline float name##f(float a) { return __builtin_##name##f(a); } \
  inline double name(double a) { return __builtin_##name(a); }
STAND_IN_MATH(fabs)
STAND_IN_MATH(floor)
STAND_IN_MATH(ceil)
STAND_IN_MATH(rint)
STAND_IN_MATH(sqrt)
STAND_IN_MATH(exp)
inline float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }

inline void __syncthreads() { stand_in_state.barrier(); }

// Threads run one at a time. These are the overloads that CUDA has.
#define STAND_IN_ATOMIC(name, T, result) \
  inline T name(T* at, T value) { const T old = *at; *at = result; return old; }
#define STAND_IN_ORDERED(T) \
  STAND_IN_ATOMIC(atomicMin, T, value < old ? value : old) \
  STAND_IN_ATOMIC(atomicMax, T, value > old ? value : old)
#define STAND_IN_WORD(T) \
  STAND_IN_ORDERED(T) \
  STAND_IN_ATOMIC(atomicAdd, T, old + value) \
  STAND_IN_ATOMIC(atomicExch, T, value) \
  inline T atomicCAS(T* at, T expected, T value) { \
    return atomicExch(at, *at == expected ? value : *at); \
  }
STAND_IN_WORD(int)
STAND_IN_WORD(unsigned)
STAND_IN_WORD(unsigned long long)
STAND_IN_ORDERED(long long)
// The hardware flushes the subnormals of this one.
inline float stand_in_flushed(float a) { return fabsf(a) < 0x1p-126f ? a * 0 : a; }
STAND_IN_ATOMIC(atomicAdd, float, stand_in_flushed(stand_in_flushed(old) + stand_in_flushed(value)))
STAND_IN_ATOMIC(atomicAdd, double, old + value)

/// Every thread of the block that is still running must call it.
template <class T>
T __shfl_down_sync(unsigned, T value, unsigned distance) {
  static T values[1024];
  values[threadIdx.x] = value;
  __syncthreads();
  if (threadIdx.x % 32 + distance < 32) value = values[threadIdx.x + distance];
  __syncthreads();
  return value;
}

// With -fsanitize=kernel-address, g++ calls these before each access through a pointer.
extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], _end[];

STAND_IN_UNCHECKED static void stand_in_check(size_t at, size_t bytes) {
  if (at >= stand_in_state.stacks_begin && at < stand_in_state.stacks_end) return;
  if (at >= (size_t)__ehdr_start && at < (size_t)_end) return;
  stand_in_state.check_access(at, bytes);
}

#define STAND_IN_HOOKS(size, parameters, bytes) \
  extern "C" STAND_IN_UNCHECKED __attribute__((visibility("hidden"))) \
  void __asan_load##size##_noabort parameters { stand_in_check((size_t)at, bytes); } \
  extern "C" __attribute__((visibility("hidden"), alias("__asan_load" #size "_noabort"))) \
  void __asan_store##size##_noabort parameters;
STAND_IN_HOOKS(1, (void* at), 1)
STAND_IN_HOOKS(2, (void* at), 2)
STAND_IN_HOOKS(4, (void* at), 4)
STAND_IN_HOOKS(8, (void* at), 8)
STAND_IN_HOOKS(16, (void* at), 16)
STAND_IN_HOOKS(N, (void* at, long count), count)

template <auto Kernel>
struct stand_in_caller;

template <class... Parameters, void (*Kernel)(Parameters...)>
struct stand_in_caller<Kernel> {
  template <unsigned... Index>
  struct indices {
    STAND_IN_UNCHECKED static void run(void* const* arguments) {
      Kernel(*(Parameters*)arguments[Index]...);
    }
  };

  static constexpr unsigned sizes[] = {sizeof(Parameters)..., 0};

  static constexpr stand_in::entry describe(int most_threads, bool has_barriers) {
    return {indices<__integer_pack(sizeof...(Parameters))...>::run, &stand_in_state, sizes,
            sizeof...(Parameters), most_threads, has_barriers};
  }
};

#define STAND_IN_ENTRY(name, most_threads, has_barriers) \
  extern "C" __attribute__((visibility("default"))) const stand_in::entry stand_in_entry_##name = \
      stand_in_caller<name>::describe(most_threads, has_barriers);

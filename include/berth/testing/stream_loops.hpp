// The workloads that only stream through memory, as plain loops.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace berth::detail {

/// saxpy, the five kernels of BabelStream, and the three directions of a transfer.
enum class stream_work { saxpy, copy, mul, add, triad, dot, upload, download, device_copy };

/// Only dot returns anything but 0, and it leaves `out` alone.
using stream_loop = float (*)(std::int64_t n, float a, const float* x, const float* y, float* out);

/// Files that are compiled with different flags each give a `Build` of their own, so that the
/// linker keeps every copy.
template <class Build, stream_work Work>
[[gnu::noinline]] float run_stream_loop(std::int64_t n, [[maybe_unused]] float a,
                                        const float* __restrict x,
                                        [[maybe_unused]] const float* __restrict y,
                                        [[maybe_unused]] float* __restrict out) {
  if constexpr (Work == stream_work::dot) {
    // With one sum, the compiler would have to add in order and could use no vectors.
    constexpr std::int64_t ways = 64;
    float sums[ways] = {};
    std::int64_t i = 0;
    for (; i + ways <= n; i += ways) {
      for (std::int64_t way = 0; way < ways; ++way) {
        sums[way] += x[i + way] * y[i + way];
      }
    }
    float total = 0;
    for (; i < n; ++i) {
      total += x[i] * y[i];
    }
    for (const float part : sums) {
      total += part;
    }
    return total;
  } else if constexpr (Work == stream_work::device_copy) {
    std::memcpy(out, x, static_cast<std::size_t>(n) * sizeof(float));
    return 0;
  } else {
    for (std::int64_t i = 0; i < n; ++i) {
      if constexpr (Work == stream_work::saxpy) out[i] = a * x[i] + out[i];
      if constexpr (Work == stream_work::copy) out[i] = x[i];
      if constexpr (Work == stream_work::mul) out[i] = a * x[i];
      if constexpr (Work == stream_work::add) out[i] = x[i] + y[i];
      if constexpr (Work == stream_work::triad) out[i] = x[i] + a * y[i];
    }
    return 0;
  }
}

template <class Build>
stream_loop stream_loop_for(stream_work work) {
  switch (work) {
    case stream_work::saxpy: return run_stream_loop<Build, stream_work::saxpy>;
    case stream_work::copy: return run_stream_loop<Build, stream_work::copy>;
    case stream_work::mul: return run_stream_loop<Build, stream_work::mul>;
    case stream_work::add: return run_stream_loop<Build, stream_work::add>;
    case stream_work::triad: return run_stream_loop<Build, stream_work::triad>;
    case stream_work::dot: return run_stream_loop<Build, stream_work::dot>;
    default: return run_stream_loop<Build, stream_work::device_copy>;
  }
}

}  // namespace berth::detail

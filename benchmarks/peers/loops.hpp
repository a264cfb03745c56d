// The peers' own code: each workload as a plain loop over a part of its range.
#pragma once

#include <berth/testing/stream_loops.hpp>

#include <cstdint>

namespace bench {

using berth::detail::stream_loop;
using berth::detail::stream_work;
using index = std::int64_t;

struct part {
  index begin;
  index end;
};

struct sparse_matrix {
  const std::int32_t* row_starts;
  const std::int32_t* columns;
  const float* values;
};

// Both berth's kernels and the loops use these.
inline constexpr float interest = 0.02F;
inline constexpr float volatility = 0.3F;
inline constexpr float softening = 0.01F;
inline constexpr std::int32_t most_iterations = 256;
inline constexpr index bin_count = 256;

/// All the loops, as one set of compiler flags made them. The kernels describe the arrays.
struct loops {
  const char* variant;
  stream_loop (*stream)(stream_work);
  /// Calls a saxpy that is not inlined, `calls` times.
  void (*saxpy_calls)(index calls, index n, float a, const float* x, float* y);
  void (*gelu)(part, const float* x, float* out);
  void (*black_scholes)(part, const float* price, const float* strike, const float* years,
                        float* call, float* put);
  void (*mandelbrot)(part rows, index side, float step, std::int32_t* out);
  void (*n_body)(part, index n, const float* bodies, float* pull);
  void (*stencil_2d)(part rows, index side, const float* in, float* out);
  void (*stencil_3d)(part planes, index side, const float* in, float* out);
  void (*denoise)(part rows, index side, float falloff, float rate, const float* in, float* out);
  void (*spmv)(part rows, sparse_matrix, const float* x, float* y);
  void (*spmv_gathering)(part rows, sparse_matrix, const float* x, float* y);
  void (*histogram)(part, const std::uint8_t* samples, std::int32_t* bins);
};

const loops& narrow_loops();     ///< Vectors of at most 256 bits.
const loops& wide_loops();       ///< The widest vectors.
const loops& unrolled_loops();   ///< The widest vectors, and unrolled.
const loops* fast_math_loops();  ///< With libmvec. Null without it.

}  // namespace bench

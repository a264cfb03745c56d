// The loops' definitions. Each file that includes this compiles them with flags of its own.
#pragma once

#include <cmath>
#include <cstdint>

#include "peers/loops.hpp"

namespace bench {

/// `Build` is a type of the including file's own, so that the linker keeps every copy.
template <class Build>
struct loop_bodies {
  [[gnu::noinline]] static void saxpy(index n, float a, const float* __restrict x,
                                      float* __restrict y) {
    for (index i = 0; i < n; ++i) {
      y[i] = a * x[i] + y[i];
    }
  }

  static void saxpy_calls(index calls, index n, float a, const float* x, float* y) {
    for (; calls > 0; --calls) {
      saxpy(n, a, x, y);
    }
  }

  static void gelu(part range, const float* __restrict x, float* __restrict out) {
    for (index i = range.begin; i < range.end; ++i) {
      const float v = x[i];
      out[i] = 0.5F * v * (1 + std::tanh(0.7978846F * (v + 0.044715F * v * v * v)));
    }
  }

  static void black_scholes(part range, const float* __restrict price,
                            const float* __restrict strike, const float* __restrict years,
                            float* __restrict call, float* __restrict put) {
    constexpr float drift = interest + 0.5F * volatility * volatility;
    for (index i = range.begin; i < range.end; ++i) {
      const float spread = volatility * std::sqrt(years[i]);
      const float d1 = (std::log(price[i] / strike[i]) + drift * years[i]) / spread;
      const float n1 = 0.5F + 0.5F * std::erf(d1 * 0.70710678F);
      const float n2 = 0.5F + 0.5F * std::erf((d1 - spread) * 0.70710678F);
      const float discounted = strike[i] * std::exp(-interest * years[i]);
      const float worth = price[i] * n1 - discounted * n2;
      call[i] = worth;
      put[i] = worth - price[i] + discounted;
    }
  }

  static void mandelbrot(part rows, index side, float step, std::int32_t* out) {
    for (index row = rows.begin; row < rows.end; ++row) {
      for (index col = 0; col < side; ++col) {
        const float re = static_cast<float>(col) * step - 2;
        const float im = static_cast<float>(row) * step - 1.25F;
        float x = 0;
        float y = 0;
        std::int32_t count = 0;
        for (; count < most_iterations && x * x + y * y <= 4; ++count) {
          const float next = x * x - y * y + re;
          y = 2 * x * y + im;
          x = next;
        }
        out[row * side + col] = count;
      }
    }
  }

  static void n_body(part range, index n, const float* __restrict bodies, float* __restrict pull) {
    for (index i = range.begin; i < range.end; ++i) {
      float x = 0;
      float y = 0;
      float z = 0;
#pragma omp simd reduction(+ : x, y, z)
      for (index j = 0; j < n; ++j) {
        const float dx = bodies[j] - bodies[i];
        const float dy = bodies[n + j] - bodies[n + i];
        const float dz = bodies[2 * n + j] - bodies[2 * n + i];
        const float squared = dx * dx + dy * dy + dz * dz + softening;
        const float strength = bodies[3 * n + j] / (squared * std::sqrt(squared));
        x += dx * strength;
        y += dy * strength;
        z += dz * strength;
      }
      pull[i] = x;
      pull[n + i] = y;
      pull[2 * n + i] = z;
    }
  }

  /// Rows and planes count from the first inner one.
  static void stencil_2d(part rows, index side, const float* __restrict in, float* __restrict out) {
    for (index row = rows.begin + 1; row <= rows.end; ++row) {
      for (index at = row * side + 1; at < (row + 1) * side - 1; ++at) {
        out[at] = in[at - side] + in[at + side] + in[at - 1] + in[at + 1] - 4 * in[at];
      }
    }
  }

  static void stencil_3d(part planes, index side, const float* __restrict in,
                         float* __restrict out) {
    const index area = side * side;
    for (index plane = planes.begin + 1; plane <= planes.end; ++plane) {
      for (index row = 1; row < side - 1; ++row) {
        const index first = plane * area + row * side;
        for (index at = first + 1; at < first + side - 1; ++at) {
          const float across = in[at - area] + in[at + area] + in[at - side] + in[at + side];
          out[at] = across + in[at - 1] + in[at + 1] - 6 * in[at];
        }
      }
    }
  }

  static void denoise(part rows, index side, float falloff, float rate, const float* __restrict in,
                      float* __restrict out) {
    for (index row = rows.begin; row < rows.end; ++row) {
      const float* const here = in + row * side;
      const float* const above = row > 0 ? here - side : here;
      const float* const below = row + 1 < side ? here + side : here;
      const auto update = [&](index col, index left, index right) {
        const auto flow_from = [&](float other) {
          const float d = other - here[col];
          return d * std::exp(d * d * falloff);
        };
        const float vertical = flow_from(above[col]) + flow_from(below[col]);
        const float flow = vertical + flow_from(here[left]) + flow_from(here[right]);
        out[row * side + col] = here[col] + rate * flow;
      };
      update(0, 0, 1);
      for (index col = 1; col < side - 1; ++col) {
        update(col, col - 1, col + 1);
      }
      update(side - 1, side - 2, side - 1);
    }
  }

  static void spmv(part rows, sparse_matrix a, const float* __restrict x, float* __restrict y) {
    for (index row = rows.begin; row < rows.end; ++row) {
      float sum = 0;
      for (index j = a.row_starts[row]; j < a.row_starts[row + 1]; ++j) {
        sum += a.values[j] * x[a.columns[j]];
      }
      y[row] = sum;
    }
  }

  static void spmv_gathering(part rows, sparse_matrix a, const float* __restrict x,
                             float* __restrict y) {
    for (index row = rows.begin; row < rows.end; ++row) {
      const index end = a.row_starts[row + 1];
      float sum = 0;
#pragma omp simd reduction(+ : sum)
      for (index j = a.row_starts[row]; j < end; ++j) {
        sum += a.values[j] * x[a.columns[j]];
      }
      y[row] = sum;
    }
  }

  /// Adds to bins that no other thread has. Four sets keep equal neighbours from waiting.
  static void histogram(part range, const std::uint8_t* __restrict samples,
                        std::int32_t* __restrict bins) {
    std::int32_t sets[4][bin_count] = {};
    index i = range.begin;
    for (; i + 4 <= range.end; i += 4) {
      for (index set = 0; set < 4; ++set) {
        ++sets[set][samples[i + set]];
      }
    }
    for (; i < range.end; ++i) {
      ++sets[0][samples[i]];
    }
    for (index bin = 0; bin < bin_count; ++bin) {
      bins[bin] += sets[0][bin] + sets[1][bin] + sets[2][bin] + sets[3][bin];
    }
  }

  static constexpr loops table{.variant = Build::variant,
                               .stream = berth::detail::stream_loop_for<Build>,
                               .saxpy_calls = saxpy_calls,
                               .gelu = gelu,
                               .black_scholes = black_scholes,
                               .mandelbrot = mandelbrot,
                               .n_body = n_body,
                               .stencil_2d = stencil_2d,
                               .stencil_3d = stencil_3d,
                               .denoise = denoise,
                               .spmv = spmv,
                               .spmv_gathering = spmv_gathering,
                               .histogram = histogram};
};

}  // namespace bench

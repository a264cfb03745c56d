// The workloads in OpenCL C, as one would write them by hand.
#pragma once

namespace bench {

/// Where a processor and a GPU want different code there are two kernels, and the quicker is kept.
inline constexpr const char* raw_kernels = R"(
#define IN(T) __global const T* restrict
#define OUT(T) __global T* restrict

__kernel void saxpy(float a, IN(float) x, OUT(float) y) {
  size_t i = get_global_id(0);
  y[i] = a * x[i] + y[i];
}

__kernel void copy(IN(float) x, OUT(float) out) {
  size_t i = get_global_id(0);
  out[i] = x[i];
}

__kernel void mul(float a, IN(float) x, OUT(float) out) {
  size_t i = get_global_id(0);
  out[i] = a * x[i];
}

__kernel void add(IN(float) x, IN(float) y, OUT(float) out) {
  size_t i = get_global_id(0);
  out[i] = x[i] + y[i];
}

__kernel void triad(float a, IN(float) x, IN(float) y, OUT(float) out) {
  size_t i = get_global_id(0);
  out[i] = x[i] + a * y[i];
}

__kernel void dot_in_runs(int n, IN(float) x, IN(float) y, OUT(float) parts) {
  long item = get_global_id(0), items = get_global_size(0), vectors = n / 16;
  float16 sums = 0;
  for (long v = vectors * item / items; v < vectors * (item + 1) / items; ++v) {
    sums += vload16(v, x) * vload16(v, y);
  }
  float4 four = sums.lo.lo + sums.lo.hi + sums.hi.lo + sums.hi.hi;
  float sum = four.x + four.y + four.z + four.w;
  for (long i = vectors * 16 + item; i < n; i += items) sum += x[i] * y[i];
  parts[item] = sum;
}

__kernel void dot_in_strides(int n, IN(float) x, IN(float) y, OUT(float) parts) {
  float sum = 0;
  for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) sum += x[i] * y[i];
  parts[get_global_id(0)] = sum;
}

__kernel void gelu(IN(float) x, OUT(float) out) {
  size_t i = get_global_id(0);
  float v = x[i];
  out[i] = 0.5f * v * (1 + tanh(0.7978846f * (v + 0.044715f * v * v * v)));
}

__kernel void black_scholes(float interest, float volatility, IN(float) price, IN(float) strike,
                            IN(float) years, OUT(float) out) {
  size_t i = get_global_id(0);
  float drift = interest + 0.5f * volatility * volatility;
  float spread = volatility * sqrt(years[i]);
  float d1 = (log(price[i] / strike[i]) + drift * years[i]) / spread;
  float n1 = 0.5f + 0.5f * erf(d1 * 0.70710678f);
  float n2 = 0.5f + 0.5f * erf((d1 - spread) * 0.70710678f);
  float discounted = strike[i] * exp(-interest * years[i]);
  float worth = price[i] * n1 - discounted * n2;
  out[i] = worth;
  out[get_global_size(0) + i] = worth - price[i] + discounted;
}

__kernel void mandelbrot(int most_iterations, float step, OUT(int) out) {
  size_t col = get_global_id(0), row = get_global_id(1);
  float re = col * step - 2, im = row * step - 1.25f, x = 0, y = 0;
  int count = 0;
  for (; count < most_iterations && x * x + y * y <= 4; ++count) {
    float next = x * x - y * y + re;
    y = 2 * x * y + im;
    x = next;
  }
  out[row * get_global_size(0) + col] = count;
}

__kernel void n_body(float softening, IN(float) bodies, OUT(float) pull) {
  size_t i = get_global_id(0), n = get_global_size(0);
  float x = 0, y = 0, z = 0;
  for (size_t j = 0; j < n; ++j) {
    float dx = bodies[j] - bodies[i];
    float dy = bodies[n + j] - bodies[n + i];
    float dz = bodies[2 * n + j] - bodies[2 * n + i];
    float squared = dx * dx + dy * dy + dz * dz + softening;
    float strength = bodies[3 * n + j] / (squared * sqrt(squared));
    x += dx * strength;
    y += dy * strength;
    z += dz * strength;
  }
  pull[i] = x;
  pull[n + i] = y;
  pull[2 * n + i] = z;
}

__kernel void stencil_2d(IN(float) in, OUT(float) out) {
  size_t side = get_global_size(0) + 2;
  size_t at = (get_global_id(1) + 1) * side + get_global_id(0) + 1;
  out[at] = in[at - side] + in[at + side] + in[at - 1] + in[at + 1] - 4 * in[at];
}

__kernel void stencil_3d(IN(float) in, OUT(float) out) {
  size_t side = get_global_size(0) + 2, area = side * side;
  size_t at = (get_global_id(2) + 1) * area + (get_global_id(1) + 1) * side + get_global_id(0) + 1;
  float across = in[at - area] + in[at + area] + in[at - side] + in[at + side];
  out[at] = across + in[at - 1] + in[at + 1] - 6 * in[at];
}

float flow_of(float d, float falloff) {
  return d * exp(d * d * falloff);
}

__kernel void denoise(float falloff, float rate, IN(float) in, OUT(float) out) {
  size_t col = get_global_id(0), row = get_global_id(1), side = get_global_size(0);
  size_t at = row * side + col;
  float centre = in[at];
  float flow = flow_of(in[row > 0 ? at - side : at] - centre, falloff) +
               flow_of(in[row + 1 < side ? at + side : at] - centre, falloff) +
               flow_of(in[col > 0 ? at - 1 : at] - centre, falloff) +
               flow_of(in[col + 1 < side ? at + 1 : at] - centre, falloff);
  out[at] = centre + rate * flow;
}

__kernel void spmv(IN(int) row_starts, IN(int) columns, IN(float) values, IN(float) x,
                   OUT(float) y) {
  size_t row = get_global_id(0);
  float sum = 0;
  for (int j = row_starts[row]; j < row_starts[row + 1]; ++j) sum += values[j] * x[columns[j]];
  y[row] = sum;
}

__kernel void histogram_atomic(IN(uchar) samples, __global int* bins) {
  atomic_inc(bins + samples[get_global_id(0)]);
}

__kernel void histogram_private(int n, IN(uchar) samples, __global int* bins) {
  long item = get_global_id(0), items = get_global_size(0);
  int own[256];
  for (int bin = 0; bin < 256; ++bin) own[bin] = 0;
  for (long i = n * item / items; i < n * (item + 1) / items; ++i) ++own[samples[i]];
  for (int bin = 0; bin < 256; ++bin) atomic_add(bins + bin, own[bin]);
}

__kernel void histogram_local(int n, IN(uchar) samples, __global int* bins) {
  __local int own[256];
  size_t first = get_local_id(0), step = get_local_size(0);
  for (size_t bin = first; bin < 256; bin += step) own[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(own + samples[i]);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (size_t bin = first; bin < 256; bin += step) atomic_add(bins + bin, own[bin]);
}

__kernel void transpose_32x32(int rows, int cols, IN(float) in, OUT(float) out) {
  __local float tile[32][33];
  long x = get_local_id(0), y = get_local_id(1);
  long left = get_group_id(0) * 32, top = get_group_id(1) * 32;
  tile[y][x] = top + y < rows && left + x < cols ? in[(top + y) * cols + left + x] : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (left + y < cols && top + x < rows) out[(left + y) * rows + top + x] = tile[x][y];
}

__kernel void transpose_32x8(int rows, int cols, IN(float) in, OUT(float) out) {
  __local float tile[32][33];
  long x = get_local_id(0), left = get_group_id(0) * 32, top = get_group_id(1) * 32;
  for (int part = 0; part < 32; part += 8) {
    long y = get_local_id(1) + part;
    tile[y][x] = top + y < rows && left + x < cols ? in[(top + y) * cols + left + x] : 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int part = 0; part < 32; part += 8) {
    long y = get_local_id(1) + part;
    if (left + y < cols && top + x < rows) out[(left + y) * rows + top + x] = tile[x][y];
  }
}

__kernel void softmax(int cols, IN(float) x, OUT(float) y) {
  __local float parts[256];
  size_t item = get_local_id(0), items = get_local_size(0);
  x += get_group_id(0) * cols;
  y += get_group_id(0) * cols;

  float own = -INFINITY;
  for (size_t j = item; j < cols; j += items) own = fmax(own, x[j]);
  parts[item] = own;
  for (size_t step = items / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < step) parts[item] = fmax(parts[item], parts[item + step]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  float top = parts[0];
  barrier(CLK_LOCAL_MEM_FENCE);

  own = 0;
  for (size_t j = item; j < cols; j += items) own += y[j] = exp(x[j] - top);
  parts[item] = own;
  for (size_t step = items / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < step) parts[item] += parts[item + step];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  float scale = 1 / parts[0];
  for (size_t j = item; j < cols; j += items) y[j] *= scale;
}
)";

}  // namespace bench

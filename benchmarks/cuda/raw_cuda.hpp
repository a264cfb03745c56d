// The peers: CUDA as one writes it by hand for the driver, and cuBLAS.
#pragma once

#include <berth/backends/cuda.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace bench {

namespace cu = berth::detail::cu;

/// With NVRTC's default options, so products fuse. Counts are multiples of 4.
inline constexpr const char* raw_source = R"(
extern "C" __global__ void triad(float a, const float* x, const float* __restrict__ y, float* out,
                                 unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = x[i] + a * y[i];
}

extern "C" __global__ void wide_triad(float a, const float4* x, const float4* __restrict__ y,
                                      float4* out, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count / 4) return;
  const float4 p = x[i], q = y[i];
  out[i] = float4{p.x + a * q.x, p.y + a * q.y, p.z + a * q.z, p.w + a * q.w};
}

__device__ float warp_sum(float sum) {
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(0xffffffff, sum, step);
  return sum;
}

extern "C" __global__ void dot(const float4* __restrict__ x, const float4* __restrict__ y,
                               float* total, unsigned count) {
  __shared__ float sums[32];
  float sum = 0;
#pragma unroll 4
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count / 4;
       i += gridDim.x * blockDim.x) {
    const float4 p = x[i], q = y[i];
    sum += p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w;
  }
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  sum = warp_sum(threadIdx.x < blockDim.x / 32 ? sums[threadIdx.x] : 0.f);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

extern "C" __global__ void rotate(float a, const float* x, float* y, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] = x[(i + 1) & (count - 1)] + a;
}
)";

/// A stream of its own on berth's device. It shares only the pointers to the driver's functions
/// with the backend. The caller makes `where` current.
class raw_cuda {
public:
  raw_cuda(const berth::device_uri& uri, const berth::target& target) {
    cu::driver& source = cu::driver::instance();
    const std::size_t index = cu::index_of(source, uri);
    constexpr int multiprocessor_count = 16;
    multiprocessors = static_cast<unsigned>(source.attribute(index, multiprocessor_count));
    where = {&source, source.context_at(index)};
    const cu::current entered{where};
    stream_ = {where, "cuStreamCreate", api().create_stream, cu::stream_non_blocking};
    const std::string image = berth::detail::compile_cuda(raw_source, "", target);
    module_ = {where, "cuModuleLoadDataEx", api().load_module, image.c_str(), 0U, nullptr, nullptr};
    // Freed with the process, like the context.
    check(api().allocate_pinned(&pinned_, sizeof(float), 0));
  }

  [[nodiscard]] const cu::functions& api() const { return where.api(); }
  [[nodiscard]] cu::stream stream() const { return stream_.get(); }

  void check(cu::status result) const { where.check("a peer's call", result); }
  void wait() const { check(api().synchronize_stream(stream())); }

  [[nodiscard]] cu::function function(const char* name) const {
    cu::function found = nullptr;
    check(api().get_function(&found, module_.get(), name));
    return found;
  }

  void launch(cu::function code, unsigned blocks, unsigned threads, void** arguments) const {
    check(api().launch(code, blocks, 1, 1, threads, 1, 1, 0, stream(), arguments, nullptr));
  }

  [[nodiscard]] cu::owned_memory copy_of(std::span<const float> numbers) const {
    cu::owned_memory made{where, "cuMemAlloc", api().allocate, numbers.size_bytes()};
    write(numbers, made.get());
    return made;
  }

  void write(std::span<const float> numbers, cu::address to) const {
    check(api().upload(to, numbers.data(), numbers.size_bytes(), stream()));
    wait();
  }

  [[nodiscard]] std::vector<float> read(cu::address from, std::size_t count) const {
    std::vector<float> numbers(count);
    check(api().download(numbers.data(), from, count * sizeof(float), stream()));
    wait();
    return numbers;
  }

  [[nodiscard]] float read_one(cu::address from) const {
    check(api().download(pinned_, from, sizeof(float), stream()));
    wait();
    return *static_cast<const float*>(pinned_);
  }

  cu::place where;
  unsigned multiprocessors = 0;

private:
  cu::owned_stream stream_;
  cu::owned_module module_;
  void* pinned_ = nullptr;
};

}  // namespace bench

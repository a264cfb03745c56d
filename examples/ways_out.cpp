// Four ways out of the kernel language, each in the order of a queue. The last three need OpenCL.
#define CL_TARGET_OPENCL_VERSION 120
#include <berth/interop.hpp>

#include <CL/cl.h>

#include <algorithm>
#include <cstdio>
#include <span>
#include <stdexcept>
#include <vector>

using host = berth::affinity<0, berth::cpu>;
using gpu = berth::affinity<1, berth::opencl>;
using floats = std::vector<float>;

bool plain_cpp(const berth::queue<host>& queue) {
  berth::buffer<float, host> x{queue, floats{3, 1, 2}};
  const auto sort = [](std::span<float> all) { std::sort(all.begin(), all.end()); };
  berth::call_on_host(queue, "sort", sort, x);
  return queue.read(x) == floats{1, 2, 3};
}

bool kernel_from_source(const berth::queue<gpu>& queue) {
  const berth::source_kernel<berth::opencl> scale{"scale", R"(
    kernel void scale(global float* x, float factor) { x[get_global_id(0)] *= factor; })"};
  berth::buffer<float, gpu> x{queue, floats{1, 2, 3, 4}};
  berth::launch_source(queue, scale, berth::extent{2}, berth::extent{2}, x, 10.F);
  return queue.read(x) == floats{10, 20, 30, 40};
}

bool native_task(const berth::queue<gpu>& queue) {
  berth::buffer<float, gpu> x{queue, floats{1, 2, 3}};
  const auto fill = [](berth::opencl_queue on, berth::opencl_view<float> to, float value) {
    const auto bytes = sizeof value * static_cast<std::size_t>(to.extent.size());
    const cl_int status = clEnqueueFillBuffer(on.queue, to.memory, &value, sizeof value,
                                              to.byte_offset, bytes, 0, nullptr, nullptr);
    if (status != CL_SUCCESS) throw std::runtime_error{"clEnqueueFillBuffer failed"};
  };
  berth::call_native<berth::opencl>(queue, "fill", fill, x.slice(1, 3), 7.F);
  return queue.read(x) == floats{1, 7, 7};
}

bool adopted_memory(const berth::queue<gpu>& queue) {
  floats first{1, 2, 3};
  cl_context context = berth::native_handles<berth::opencl>(queue).context;
  cl_mem memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 12, first.data(), nullptr);
  const berth::view<float, gpu> x = berth::adopt<float>(queue, memory, berth::extent{3});
  clReleaseMemObject(memory);
  queue.fill(x.slice(0, 1), 9.F);
  return queue.read(x) == floats{9, 2, 3};
}

bool report(const char* way, bool is_right) {
  std::printf("%s: %s\n", way, is_right ? "right" : "WRONG");
  return is_right;
}

int main() try {
  bool is_right = report("plain C++", plain_cpp(berth::executor<host>{"cpu"}));
  if (const berth::device_list found = berth::list_devices<berth::opencl>();
      found.devices.empty()) {
    std::printf("berth skipped: the ways out on OpenCL (%s)\n", found.reason.c_str());
    return is_right ? 0 : 1;
  }
  const berth::executor<gpu> ex{"opencl"};
  is_right &= report("a kernel from source", kernel_from_source(ex));
  is_right &= report("a native task", native_task(ex));
  is_right &= report("adopted memory", adopted_memory(ex));
  return is_right ? 0 : 1;
} catch (const berth::error& error) {
  std::fprintf(stderr, "ways_out: %s\n", error.what());
  return 1;
}

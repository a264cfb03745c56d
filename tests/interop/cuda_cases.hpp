// Source kernels, native tasks, adopted memory and DLPack on the stand-in CUDA driver.
#pragma once

#include <berth/interop/cuda_source.hpp>
#include <berth/interop/dlpack.hpp>

#include <stdexcept>
#include <utility>
#include <vector>

#include "interop/support.hpp"
#include "support/cuda.hpp"

namespace cuda_cases {

namespace cu = berth::detail::cu;
using berth::errc;
using berth::extent;
using test::check_error;
using test::twice;
using ints = std::vector<int>;

using gpu = berth::affinity<0, berth::any_of<berth::opencl, berth::cuda, berth::reference>>;
using executor = berth::executor<gpu>;
using buffer = berth::buffer<int, gpu>;
using source = berth::source_kernel<berth::cuda>;

const berth::source_kernel<berth::cuda> add{"add", R"(
  extern "C" __global__ void add(const int* __restrict__ from, int* to, short addend) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] = from[i] + addend;
  })"};

/// The application's own way into the driver.
inline const cu::functions& api() {
  return cu::driver::instance().api;
}

inline cu::owned_memory make_memory(const berth::queue<gpu>& queue, std::size_t bytes) {
  const cu::place where{&cu::driver::instance(), berth::native_handles<berth::cuda>(queue).context};
  const cu::current entered{where};
  return {where, "cuMemAlloc", api().allocate, bytes};
}

inline void copy_natively(berth::cuda_queue on, berth::cuda_view<const int> from,
                          berth::cuda_view<int> to) {
  const std::size_t bytes = sizeof(int) * static_cast<std::size_t>(from.extent.size());
  if (api().copy(reinterpret_cast<cu::address>(to.data), reinterpret_cast<cu::address>(from.data),
                 bytes, on.stream) != cu::success) {
    throw std::runtime_error{"cuMemcpyDtoDAsync failed"};
  }
}

TEST_CASE("CUDA source and native tasks run in order, and are recorded") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  driver->now.runs_only_when_awaited = true;
  const executor ex{"cuda://1"};
  buffer x{ex, ints{1, 2, 3, 4, 5}};
  buffer y{ex, extent{4}};
  const auto work = [&](const auto& addend) {
    ex.launch(twice, x.extent(), x, x);
    berth::launch_source(ex, add, extent{2}, extent{2}, x.slice(1, 5), y, addend);
    ex.launch(twice, y.extent(), y, y);
    return berth::call_native<berth::cuda>(ex, "copy", copy_natively, y.slice(2, 4), x.slice(0, 2));
  };
  const berth::event done = work(short{1});
  CHECK(done.poll() == berth::event_state::pending);
  CHECK(ex.read(x) == ints{18, 22, 6, 8, 10});

  const berth::slot<short> addend;
  const auto step = ex.record([&] { work(addend); }, addend);
  step(0);
  step(-1);
  CHECK(ex.read(x) == ints{62, 78, 24, 32, 40});
}

TEST_CASE("CUDA source takes options, structs, shared memory and a grid of two axes") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  struct steps {
    int row;
    int column;
  };
  const source mirror{"mirror", R"(
    struct steps { int row; int column; };
    extern "C" __global__ void mirror(int* out, steps by) {
      extern __shared__ int tile[];
      const int x = blockIdx.x * 2 + threadIdx.x;
      tile[threadIdx.x] = BASE + blockIdx.y * by.row + x * by.column;
      __syncthreads();
      out[blockIdx.y * 4 + x] = tile[1 - threadIdx.x];
    })",
                      "-DBASE=100"};
  const executor ex{"cuda"};
  berth::buffer<int, gpu, 2> out{ex, extent{3, 4}};
  berth::launch_source(ex, mirror, extent{3, 2}, extent{1, 2}, out, berth::shared_bytes{8},
                       steps{10, 1});
  // Only a wait, and no query, makes the driver hand over what a kernel has printed.
  const long waits = driver->count("cuEventSynchronize");
  ex.wait();
  CHECK(driver->count("cuEventSynchronize") > waits);
  CHECK(ex.read(out) == ints{101, 100, 103, 102, 111, 110, 113, 112, 121, 120, 123, 122});
}

TEST_CASE("CUDA source that does not fit its launch is refused") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  const executor ex{"cuda"};
  buffer x{ex, ints{1}};
  const extent one{1};
  const auto refused = [&](errc code, const char* phrase, const source& kernel, auto&&... given) {
    check_error(code, {"on device 0", phrase},
                [&] { berth::launch_source(ex, kernel, one, one, given...); });
  };
  refused(errc::compile_failed, "the launch gives 1 arguments", add, x);
  refused(errc::compile_failed, "argument 3 is a value of 4 bytes", add, x, x, 1);
  refused(errc::compile_failed, "argument 2 is const", add, x, std::as_const(x), short{1});
  refused(errc::invalid_argument, "no identifier", {"add); //", add.source}, x);
  refused(errc::compile_failed, "extern \"C\"", {"f", "__global__ void f(int*) {}"}, x);
  const auto too_large = [&](const char* phrase, auto groups, auto group, std::size_t shared = 0) {
    check_error(errc::unsupported, {"kernel 'add'", phrase}, [&] {
      berth::launch_source(ex, add, groups, group, x, x, short{1}, berth::shared_bytes{shared});
    });
  };
  const extent cell{1, 1, 1};
  too_large("65 items along axis 0, but the device allows 64", cell, extent{65, 1, 1});
  too_large("1056 items, but the device runs at most 1024", cell, extent{1, 33, 32});
  too_large("65536 groups along axis 1, but the device allows 65535", extent{1, 65536, 1}, cell);
  too_large("65521 shared bytes, but the device has 65520", cell, cell, 65521);
  CHECK(ex.read(x) == ints{1});

  const executor host{"reference"};
  buffer y{host, ints{1}};
  check_error(errc::unsupported, {"backend cuda", "reference://0"},
              [&] { berth::call_native<berth::cuda>(host, "copy", copy_natively, y, y); });
}

TEST_CASE("a fault in what a native task enqueued is that task's") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  const executor ex{"cuda"};
  buffer x{ex, ints{1, 2}};
  ex.wait();
  driver->fault(0, 700);
  berth::call_native<berth::cuda>(ex, "copy", copy_natively, x.slice(0, 1), x.slice(1, 2));
  check_error(errc::device_lost, {"task 'copy'", "ILLEGAL_ADDRESS"}, [&] { ex.wait(); });
}

// It has a process of its own: the real NVRTC would take a loaded stand-in for the real driver.
TEST_CASE("the real NVRTC holds a kernel's parameters against its arguments", "[.nvrtc]") {
  const std::string library{berth::detail::environment_value("BERTH_NVRTC_LIBRARY")};
  if (library.empty()) return test::skip_cuda("there is no NVRTC");
  const berth::detail::nvrtc::compiler compiler{library};
  const auto compile = [&](auto... given) {
    const std::string check =
        cu::signature_check("add", {berth::detail::describe_argument(given)...});
    return compiler.compile(add.source + check, "--gpu-architecture=sm_90").binary;
  };
  const berth::view<int, gpu> x;
  CHECK(compile(berth::view<const int, gpu>{}, x, short{}).starts_with("\177ELF"));
  check_error(errc::compile_failed,
              {"argument 1 has the type float", "argument 2 is const", "argument 3 is a buffer"},
              [&] { compile(berth::view<float, gpu>{}, berth::view<const int, gpu>{}, x); });
  const std::string misnamed = cu::signature_check("ad", {berth::detail::describe_argument(x)});
  check_error(errc::compile_failed, {"\"ad\"", "\n1 error detected"},
              [&] { return compiler.compile(add.source + misnamed, "--gpu-architecture=sm_90"); });
}

TEST_CASE("an adopted device pointer is used in place, and never freed") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  driver->now.runs_only_when_awaited = true;
  const executor ex{"cuda://1"};
  const berth::queue<gpu> queue = ex;
  const cu::owned_memory block = make_memory(queue, 16);
  int* const pointer = static_cast<int*>(berth::detail::pointer_to(block.get()));
  berth::event last;
  {
    const berth::view<int, gpu> all = berth::adopt(queue, pointer, extent{4});
    const auto part = berth::adopt<int>(queue, block.get() + 4, extent{2});
    ex.fill(all, 3);
    check_error(errc::invalid_argument, {"overlaps"},
                [&] { ex.launch(twice, part.extent(), all, part); });
    last = ex.launch(twice, part.extent(), part, part);
  }
  CHECK(last.poll() == berth::event_state::done);
  CHECK(ex.read(berth::adopt<const int>(queue, pointer, extent{4})) == ints{3, 6, 6, 3});

  int on_host = 0;
  check_error(errc::invalid_argument, {"adopt on device 0", "no memory of a CUDA device"},
              [&] { return berth::adopt(queue, &on_host, extent{1}); });
  check_error(errc::out_of_bounds, {"take 16 bytes", "ends 12 bytes after"},
              [&] { return berth::adopt(queue, pointer + 1, extent{4}); });
  check_error(errc::invalid_argument, {"is on cuda://1"}, [&] {
    return berth::adopt(berth::queue<gpu>{executor{"cuda://0"}}, pointer, extent{1});
  });
}

TEST_CASE("DLPack carries a device pointer between executors on one GPU") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  namespace dlpack = berth::detail::dlpack;
  using strided = berth::strided_view<int, gpu, 2>;
  const executor producer{"cuda://1"};
  buffer x{producer, ints{0, 1, 2, 3, 4}};
  const auto square = x.slice(1, 5).reshape(extent{2, 2}).transpose();
  auto tensor = berth::to_dlpack(square);
  const auto fields = dlpack::read_as<dlpack::versioned>(tensor.get());
  CHECK(fields.described.device.type == 2);
  CHECK(fields.described.device.id == 1);

  const executor consumer{"cuda://1"};
  const auto shared = berth::from_dlpack<strided>(consumer, tensor.release());
  CHECK(consumer.read(shared) == ints{1, 3, 2, 4});
  consumer.fill(shared.take(berth::axis<0>, 0), 9).wait();
  CHECK(producer.read(x) == ints{0, 9, 2, 9, 4});
  check_error(errc::invalid_argument, {"is on CUDA device 1"}, [&] {
    return berth::from_dlpack<strided>(executor{"cuda://0"}, berth::to_dlpack(square).release());
  });
}

}  // namespace cuda_cases

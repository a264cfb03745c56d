// Source kernels, native tasks, adopted memory and DLPack on OpenCL.
#pragma once

#include <berth/interop/dlpack.hpp>
#include <berth/interop/opencl_source.hpp>

#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "interop/support.hpp"
#include "support/backends.hpp"

namespace opencl_cases {

namespace cl = berth::detail::cl;
using berth::errc;
using berth::extent;
using test::check_error;
using test::twice;
using ints = std::vector<int>;

using gpu = berth::affinity<0, berth::any_of<berth::opencl, berth::cuda, berth::reference>>;
using executor = berth::executor<gpu>;
using buffer = berth::buffer<int, gpu>;
using source = berth::source_kernel<berth::opencl>;

const source add{"add", R"(
  kernel void add(global const int* from, global int* to, int addend) {
    to[get_global_id(0)] = from[get_global_id(0)] + addend;
  })"};

/// The application's own way into the driver.
inline const cl::functions& api() {
  return cl::driver::instance().api;
}

inline cl::owned_memory make_memory(cl::context context, std::size_t bytes, cl::flags flags = 0) {
  return {cl::driver::instance(), api().create_buffer(context, flags, bytes, nullptr, nullptr)};
}

inline cl::word references_to(cl::memory block) {
  constexpr cl::word reference_count = 0x1105;
  return cl::memory_fact<cl::word>(cl::driver::instance(), block, reference_count);
}

inline void copy_natively(berth::opencl_queue on, berth::opencl_view<const int> from,
                          berth::opencl_view<int> to) {
  const std::size_t bytes = sizeof(int) * static_cast<std::size_t>(from.extent.size());
  cl::check("copy", api().enqueue_copy_buffer(on.queue, from.memory, to.memory, from.byte_offset,
                                              to.byte_offset, bytes, 0, nullptr, nullptr));
}

TEST_CASE("a source kernel runs in order, on views at any offset") {
  if (!test::has_opencl()) return;
  const executor ex{"opencl"};
  // 256 elements are aligned enough for a sub-buffer, and 1 is not.
  for (const int from : {0, 1, 256}) {
    for (const int to : {0, 3, 512}) {
      INFO("from " << from << " to " << to);
      ints expected(1024);
      std::iota(expected.begin(), expected.end(), 0);
      buffer x{ex, expected};
      buffer y{ex, expected};
      ex.launch(twice, x.extent(), x, x);
      berth::launch_source(ex, add, extent{2}, extent{4}, x.slice(from, from + 8),
                           y.slice(to, to + 8), 5);
      berth::launch_source(ex, add, extent{1}, extent{8}, y.slice(to, to + 8), y.slice(to, to + 8),
                           1);
      for (int at = 0; at < 8; ++at) {
        expected.data()[to + at] = 2 * (from + at) + 6;
      }
      CHECK(ex.read(y) == expected);
    }
  }
  CHECK(ex.queue(gpu{}).kernels_loaded() == 2);
}

TEST_CASE("a sub-buffer is asked for only at the device's alignment, which is in bits") {
  if (!test::has_opencl()) return;
  cl::driver& driver = cl::driver::instance();
  const auto aligned = static_cast<int>(driver.device_number(0, 0x1019) / 32);
  const executor ex{"opencl"};
  buffer x{ex, extent{aligned + 2}};
  static const auto real = driver.api.create_sub_buffer;
  static int made;
  driver.api.create_sub_buffer = [](auto... arguments) { return ++made, real(arguments...); };
  for (const int first : {1, aligned / 2, aligned}) {
    made = 0;
    const auto one = x.slice(first, first + 1);
    berth::launch_source(ex, add, extent{1}, extent{1}, one, one, 5);
    CHECK(ex.read(x.slice(first - 1, first + 2)) == ints{0, 5, 0});
    CHECK(made == (first == aligned ? 1 : 0));
  }
  driver.api.create_sub_buffer = real;
}

TEST_CASE("a source kernel takes options, structs, shared memory and a grid of two axes") {
  if (!test::has_opencl()) return;
  struct steps {
    int row;
    int column;
  };
  const source mirror{"mirror", R"(
    typedef struct { int row; int column; } steps;
    kernel void mirror(global int* out, local int* tile, steps by) {
      const int x = get_local_id(0);
      tile[x] = BASE + get_global_id(1) * by.row + get_global_id(0) * by.column;
      barrier(CLK_LOCAL_MEM_FENCE);
      out[get_global_id(1) * 4 + get_global_id(0)] = tile[1 - x];
    })",
                      "-DBASE=100"};
  const executor ex{"opencl"};
  berth::buffer<int, gpu, 2> out{ex, extent{3, 4}};
  berth::launch_source(ex, mirror, extent{3, 2}, extent{1, 2}, out, berth::shared_bytes{8},
                       steps{10, 1});
  berth::launch_source(ex, mirror, extent{0, 2}, extent{1, 2}, out, berth::shared_bytes{8},
                       steps{});
  CHECK(ex.read(out) == ints{101, 100, 103, 102, 111, 110, 113, 112, 121, 120, 123, 122});
}

TEST_CASE("a source kernel that does not fit its launch is refused") {
  if (!test::has_opencl()) return;
  const executor ex{"opencl"};
  buffer x{ex, ints{1, 2, 3}};
  const extent one{1};
  const auto refused = [&](errc code, const char* phrase, const source& kernel, auto&&... given) {
    check_error(code, {"kernel '" + kernel.entry + "' on device 0", phrase},
                [&] { berth::launch_source(ex, kernel, one, one, given...); });
  };
  refused(errc::compile_failed, "nonsense", {"f", "kernel void f() { nonsense; }"}, x);
  refused(errc::compile_failed, "no kernel of that name", {"other", add.source}, x);
  refused(errc::invalid_argument, "zero byte", {"add", add.source + '\0'}, x);
  refused(errc::invalid_argument, "3 parameters, but the launch gives 1", add, x);
  refused(errc::invalid_argument, "argument 3 is a buffer", add, x, x, x);
  refused(errc::invalid_argument, "argument 3 has the type float", add, x, x, 1.F);
  refused(errc::invalid_argument, "argument 2 is const", add, x, std::as_const(x), 1);
  refused(errc::invalid_argument, "overlaps", add, x.slice(0, 2), x.slice(1, 3), 1);
  check_error(errc::invalid_argument, {"group is empty"},
              [&] { berth::launch_source(ex, add, one, extent{0}, x, x, 1); });

  check_error(errc::unsupported, {"kernel 'add'", "1048576 items along axis 0, but the device"},
              [&] { berth::launch_source(ex, add, one, extent{1 << 20}, x, x, 1); });
  check_error(errc::unsupported, {"16384 items, but the device runs at most"}, [&] {
    berth::launch_source(ex, add, extent{1, 1}, extent{128, 128}, x, x, 1);
  });

  // PoCL would abort the process.
  refused(errc::unsupported, "1073741824 shared bytes, but the device has",
          {"f", "kernel void f(global int* x, local int* y) { y[0] = x[0]; }"}, x,
          berth::shared_bytes{1 << 30});
  CHECK(ex.read(x) == ints{1, 2, 3});
}

TEST_CASE("a native task's commands take its place in the queue") {
  if (!test::has_opencl()) return;
  const executor ex{"opencl"};
  buffer x{ex, ints{1, 2, 3}};
  buffer y{ex, extent{4}};
  ex.launch(twice, x.extent(), x, x);
  berth::call_native<berth::opencl>(ex, "copy", copy_natively, x.slice(1, 3), y.slice(2, 4));
  ex.launch(twice, y.extent(), y, y);
  CHECK(ex.read(y) == ints{0, 0, 8, 12});

  // The event stands for what the task enqueued, too.
  const berth::buffer<int, gpu, 2> large{ex, extent{2048, 2048}};
  ints seen(2048 * 2048, -1);
  const auto fetch = [&seen](berth::opencl_queue on, berth::opencl_view<const int, 2> all) {
    if (all.strides != std::array<std::int64_t, 2>{1, 2048}) throw std::logic_error{"strides"};
    api().enqueue_read_buffer(on.queue, all.memory, 0, 0, 4 * seen.size(), seen.data(), 0, nullptr,
                              nullptr);
  };
  berth::call_native<berth::opencl>(ex, "fetch", fetch, large.transpose()).wait();
  CHECK(seen.back() == 0);

  berth::call_native<berth::opencl>(x.queue(), "wait", [&](berth::opencl_queue) { ex.wait(); });
  check_error(errc::invalid_argument, {"task 'wait'", "own executor"}, [&] { ex.wait(); });
}

TEST_CASE("source kernels and native tasks are recorded") {
  if (!test::has_opencl()) return;
  const executor ex{"opencl"};
  buffer x{ex, ints{1, 2}};
  const berth::slot<int> addend;
  const auto step = ex.record(
      [&] {
        buffer between{ex, extent{2}};
        ex.launch(twice, x.extent(), x, x);
        berth::launch_source(ex, add, extent{2}, extent{1}, x, between, addend);
        ex.launch(twice, x.extent(), between, between);
        berth::call_native<berth::opencl>(ex, "copy", copy_natively, between, x);
      },
      addend);
  step(1);
  step(10);
  CHECK(ex.read(x) == ints{44, 60});
}

TEST_CASE("a checked device follows what outside code writes") {
  if (!test::has_opencl()) return;
  using watched = berth::affinity<0, berth::checked<berth::opencl>>;
  const berth::executor<watched> ex;
  berth::buffer<int, watched> x{ex, ints{1, 2}};
  berth::buffer<int, watched> y{ex, extent{2}, berth::uninitialized};
  berth::launch_source(ex, add, extent{2}, extent{1}, y, x, 1);
  check_error(errc::uninitialized_read, {"kernel 'add'", "argument 1"}, [&] { ex.wait(); });
  berth::launch_source(ex, add, extent{2}, extent{1}, x, y, 1);
  ex.launch(twice, y.extent(), y, y);
  CHECK(ex.read(y) == ints{4, 6});
  check_error(errc::unsupported, {"to_dlpack", "is checked"},
              [&] { static_cast<void>(berth::to_dlpack(x)); });
}

TEST_CASE("under any_of, another backend is an error") {
  const executor ex{"reference"};
  buffer x{ex, ints{1}};
  const auto refused = [](const char* subject, const auto& action) {
    check_error(errc::unsupported, {subject, "backend opencl", "reference://0"}, action);
  };
  refused("kernel 'add'", [&] { berth::launch_source(ex, add, extent{1}, extent{1}, x, x, 1); });
  refused("task 'copy'",
          [&] { berth::call_native<berth::opencl>(ex, "copy", copy_natively, x, x); });
  refused("native_handles", [&] { return berth::native_handles<berth::opencl>(x.queue()); });
  refused("adopt", [&] { return berth::adopt<int>(x.queue(), cl::memory{}, extent{1}); });
}

TEST_CASE("an adopted cl_mem is shared, and held until the queue is done with it") {
  if (!test::has_opencl()) return;
  const executor ex{"opencl"};
  const berth::queue<gpu> queue = ex;
  const berth::opencl_queue native = berth::native_handles<berth::opencl>(queue);
  const cl::owned_memory block = make_memory(native.context, 2048);
  {
    const auto all = berth::adopt<int>(queue, block.get(), extent{512});
    const auto part = berth::adopt<int>(queue, block.get(), extent{2}, 4);
    CHECK(references_to(block.get()) == 3);
    ex.fill(all, 3);
    ex.launch(twice, part.extent(), part, part);
    check_error(errc::invalid_argument, {"overlaps"},
                [&] { ex.launch(twice, part.extent(), all, part); });

    const std::size_t half[] = {1024, 1024};
    const cl::owned_memory tail{
        cl::driver::instance(),
        api().create_sub_buffer(block.get(), 0, cl::buffer_create_type_region, half, nullptr)};
    const auto last = berth::adopt<int>(queue, tail.get(), extent{256});
    berth::launch_source(ex, add, extent{2}, extent{1}, part, last.slice(1, 3), 1);
    CHECK(ex.read(all.slice(256, 260)) == ints{3, 7, 7, 3});
    check_error(errc::invalid_argument, {"overlaps"},
                [&] { ex.launch(twice, extent{2}, all.slice(255, 257), last); });
  }
  CHECK(test::comes_true([&] { return references_to(block.get()) == 1; }));
  ints seen(4);
  api().enqueue_read_buffer(native.queue, block.get(), 1, 0, 16, seen.data(), 0, nullptr, nullptr);
  CHECK(seen == ints{3, 6, 6, 3});
}

TEST_CASE("a cl_mem that does not fit is refused") {
  if (!test::has_opencl(2)) return;
  const berth::queue<gpu> queue = executor{"opencl://0"};
  const berth::queue<gpu> second = executor{"opencl://1"};
  const cl::context context = berth::native_handles<berth::opencl>(queue).context;
  const cl::owned_memory block = make_memory(context, 16);
  const cl::owned_memory fixed = make_memory(context, 16, cl::mem_read_only);
  const auto refused = [](errc code, const char* phrase, const berth::queue<gpu>& on,
                          cl::memory given, std::int64_t count, std::size_t offset) {
    check_error(code, {"adopt", phrase},
                [&] { return berth::adopt<int>(on, given, extent{count}, offset); });
  };
  refused(errc::invalid_argument, "null", queue, nullptr, 1, 0);
  refused(errc::invalid_argument, "another context", second, block.get(), 1, 0);
  refused(errc::out_of_bounds, "has 16 bytes", queue, block.get(), 4, 4);
  refused(errc::invalid_argument, "no multiple of 4", queue, block.get(), 1, 2);
  refused(errc::invalid_argument, "any memory", queue, block.get(), std::int64_t{1} << 62, 0);
  refused(errc::invalid_argument, "read-only", queue, fixed.get(), 1, 0);
  CHECK(berth::adopt<const int>(queue, fixed.get(), extent{4}).size() == 4);
  CHECK(references_to(block.get()) == 1);
}

TEST_CASE("DLPack carries a cl_mem between executors on one device") {
  if (!test::has_opencl(2)) return;
  namespace dlpack = berth::detail::dlpack;
  using strided = berth::strided_view<int, gpu>;
  const executor producer{"opencl://1"};
  buffer x{producer, ints{1, 2, 3, 4}};
  auto tensor = berth::to_dlpack(x.slice(1, 4));
  auto fields = dlpack::read_as<dlpack::versioned>(tensor.get());
  CHECK(fields.described.device.type == 4);
  CHECK(fields.described.device.id == 1);
  CHECK(fields.described.byte_offset == 4);

  // The same cl_mem, backwards.
  std::int64_t stride = -1;
  fields.described.strides = &stride;
  fields.described.byte_offset = 12;
  fields.head.deleter = nullptr;
  const executor consumer{"opencl://1"};
  const auto backwards =
      berth::from_dlpack<strided>(consumer, reinterpret_cast<DLManagedTensorVersioned*>(&fields));
  buffer y{consumer, extent{3}};
  consumer.launch(twice, y.extent(), backwards, y);
  CHECK(consumer.read(y) == ints{8, 6, 4});
  consumer.write(ints{9, 8, 7}, backwards).wait();
  CHECK(producer.read(x) == ints{1, 7, 8, 9});

  check_error(errc::invalid_argument, {"from_dlpack", "another context"}, [&] {
    return berth::from_dlpack<strided>(executor{"opencl://0"}, tensor.release());
  });
}

}  // namespace opencl_cases

// OpenCL's own queue and memory, for native tasks and for adopting a cl_mem.
#pragma once

#include <berth/backends/opencl.hpp>
#include <berth/interop/call.hpp>
#include <berth/interop/foreign_memory.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

namespace berth {

/// The members have the types of CL/cl.h. The queue is in order.
struct opencl_queue {
  ::_cl_context* context;
  ::_cl_device_id* device;
  ::_cl_command_queue* queue;
};

/// A view, as a native task gets it. Other views may share its cl_mem.
template <class T, int Rank = 1>
struct opencl_view {
  ::_cl_mem* memory;  ///< Null if it has no elements.
  std::size_t byte_offset;
  berth::extent<Rank> extent;
  std::array<std::int64_t, Rank> strides;  ///< In elements.

  operator opencl_view<const T, Rank>() const
    requires(!std::is_const_v<T>)
  {
    return {memory, byte_offset, extent, strides};
  }
};

namespace detail {
namespace cl {

class visit {
public:
  explicit visit(const opened_device& opened) : on(opened) { on.driver.require_usable(); }

  /// Enqueues one command behind the last, whose failure so reaches the fence.
  template <class Function, class... Arguments>
  const owned_event& add(const char* call, Function* enqueue, Arguments... middle) {
    const event* const before = last_.get() ? &last_.get() : nullptr;
    event made = nullptr;
    check(call, enqueue(on.queue.get(), middle..., before ? 1 : 0, before, &made));
    last_ = {on.driver, made};
    return last_;
  }

  [[nodiscard]] owned_event finish() {
    if (!last_.get())
      add("clEnqueueMarkerWithWaitList", on.driver.api.enqueue_marker_with_wait_list);
    check("clFlush", on.driver.api.flush(on.queue.get()));
    return std::move(last_);
  }

  const opened_device& on;

private:
  owned_event last_;
};

template <class T>
T memory_fact(const driver& source, memory block, word what) {
  T fact{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  const status result = source.api.get_mem_object_info(block, what, sizeof(T), &fact, nullptr);
  if (result == success) return fact;
  fail(errc::invalid_argument, {"this is no cl_mem: ", failure_text("clGetMemObjectInfo", result)});
}

}  // namespace cl

template <>
struct native<opencl> {
  using way = opencl;
  using visit = cl::visit;

  static void* handle(const cl::owned_memory& block) { return block.get(); }
};

template <>
struct handed<opencl> {
  using queue = opencl_queue;

  static queue queue_of(const cl::opened_device& on) { return {on.context, on.id, on.queue.get()}; }

  static std::tuple<queue> leading(void* visit) {
    return queue_of(static_cast<cl::visit*>(visit)->on);
  }

  template <class T, int Rank>
  static opencl_view<T, Rank> view(const native_argument& given) {
    const std::int64_t offset = given.memory != nullptr ? given.view.offset : 0;
    return {static_cast<cl::memory>(given.memory), static_cast<std::size_t>(offset),
            unchecked_extent<Rank>(given.view.extents), strides_of<Rank>(given.view)};
  }
};

template <>
struct adoption<opencl> {
  static region adopt(device_state& device, const cl::opened_device& on,
                      const foreign_view& given) {
    const cl::driver& driver = on.driver;
    const auto block = static_cast<cl::memory>(given.handle);
    driver.require_usable();
    if (block == nullptr) fail(errc::invalid_argument, {"its cl_mem is null"});
    check_sort(on, block, given.is_const);
    const auto bytes = cl::memory_fact<cl::size>(driver, block, cl::mem_size);
    const byte_span span = bounds_of(given.view);
    if (span.begin < 0 || static_cast<std::uint64_t>(span.end) > bytes) {
      fail(errc::out_of_bounds,
           {"its elements lie from byte ", span.begin, " to ", span.end, ", but the cl_mem has ",
            bytes, " bytes. Give a smaller extent or offset"});
    }
    const auto start = cl::memory_fact<cl::size>(driver, block, cl::mem_offset);
    if ((start + static_cast<cl::size>(span.begin)) % given.alignment != 0) {
      fail(errc::invalid_argument,
           {"its byte offset is no multiple of ", given.alignment, ", which its elements need"});
    }
    // Sub-buffers overlap as parts of their parent.
    const auto parent = cl::memory_fact<cl::memory>(driver, block, cl::mem_associated_memobject);
    const cl::memory whole = parent != nullptr ? parent : block;
    const auto retained = [&] {
      cl::check("clRetainMemObject", driver.api.retain_mem_object(block));
      return cl::owned_memory{driver, block};
    };
    auto* const place = static_cast<std::byte*>(pointer_to(1 + start));
    return {foreign_block(device, bytes, whole, place, retained), given.view};
  }

private:
  static void check_sort(const cl::opened_device& on, cl::memory block, bool is_const) {
    if (cl::memory_fact<cl::context>(on.driver, block, cl::mem_context) != on.context) {
      fail(errc::invalid_argument, {"the cl_mem belongs to another context. Make it in the one "
                                    "that berth::native_handles gives"});
    }
    if (cl::memory_fact<cl::word>(on.driver, block, cl::mem_type) != cl::mem_object_buffer)
      fail(errc::invalid_argument, {"the cl_mem is no buffer. Copy it into one first"});
    const auto flags = cl::memory_fact<cl::flags>(on.driver, block, cl::mem_flags);
    if ((flags & cl::mem_write_only) != 0)
      fail(errc::invalid_argument, {"the cl_mem is write-only. Make it CL_MEM_READ_WRITE"});
    if ((flags & cl::mem_read_only) != 0 && !is_const)
      fail(errc::invalid_argument, {"the cl_mem is read-only. Ask for const elements"});
  }
};

}  // namespace detail

/// A view of the application's cl_mem, with no copy. `T` may be const. It holds a reference to the
/// cl_mem, and the last view of it to go waits for the queue. Work that other OpenCL queues have
/// on it must be done.
template <Element T, Affinity A, int Rank>
[[nodiscard]] view<T, A, Rank> adopt(const queue<A>& device, ::_cl_mem* memory,
                                     const extent<Rank>& sizes, std::size_t byte_offset = 0) {
  return detail::adopt_view<opencl, T>(device, memory, sizes, byte_offset);
}

}  // namespace berth

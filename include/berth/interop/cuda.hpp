// CUDA's own stream and pointers, for native tasks and for adopting device memory.
#pragma once

#include <berth/backends/cuda.hpp>
#include <berth/interop/call.hpp>
#include <berth/interop/foreign_memory.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

namespace berth {

/// The members have the types of cuda.h, and the stream is also a cudaStream_t. The context is the
/// device's primary one, which the CUDA runtime uses too. It is current while a task runs.
struct cuda_queue {
  ::CUctx_st* context;
  int device;
  ::CUstream_st* stream;
};

/// A view, as a native task gets it.
template <class T, int Rank = 1>
struct cuda_view {
  T* data;  ///< The device's address of its first element. Null if it has none.
  berth::extent<Rank> extent;
  std::array<std::int64_t, Rank> strides;  ///< In elements.

  operator cuda_view<const T, Rank>() const
    requires(!std::is_const_v<T>)
  {
    return {data, extent, strides};
  }
};

namespace detail {
namespace cu {

class visit {
public:
  /// The work may print. It may be long, and must not keep that before it from being seen to end.
  explicit visit(opened_device& opened) : on(opened), entered_(opened.where) {
    on.line.expect_output();
    on.line.mark();
  }

  [[nodiscard]] fence finish() { return {on.line.advance(), {}}; }

  opened_device& on;

private:
  current entered_;
};

inline address first_element(const native_argument& given) {
  if (given.memory == nullptr) return 0;
  return reinterpret_cast<std::uintptr_t>(given.memory) + to_bits(given.view.offset);
}

}  // namespace cu

template <>
struct native<cuda> {
  using way = cuda;
  using visit = cu::visit;

  static void* handle(const cu::device_memory& block) { return pointer_to(block.start); }
};

template <>
struct handed<cuda> {
  using queue = cuda_queue;

  static queue queue_of(const cu::opened_device& on) {
    return {on.where.primary, on.driver.device_at(on.index), on.line.get()};
  }

  static std::tuple<queue> leading(void* visit) {
    return queue_of(static_cast<cu::visit*>(visit)->on);
  }

  template <class T, int Rank>
  static cuda_view<T, Rank> view(const native_argument& given) {
    return {static_cast<T*>(pointer_to(cu::first_element(given))),
            unchecked_extent<Rank>(given.view.extents), strides_of<Rank>(given.view)};
  }
};

template <>
struct adoption<cuda> {
  static region adopt(device_state& device, const cu::opened_device& on,
                      const foreign_view& given) {
    const addressed_view found{given};
    check_pointer(on, found.first, found.bytes);
    const auto unowned = [&found] { return cu::device_memory{found.first, {}}; };
    // The host and all devices share one space of addresses.
    return {foreign_block(device, found.bytes, nullptr, found.address(), unowned), found.view};
  }

private:
  /// A bad address in a kernel would lose the device for the whole process.
  static void check_pointer(const cu::opened_device& on, cu::address first, std::size_t bytes) {
    const cu::current entered{on.where};
    const auto ask = [&](int what, void* fact) {
      const cu::status result = on.where.api().pointer_attribute(fact, what, first);
      if (cu::code_of(result) == errc::device_lost) on.where.check("cuPointerGetAttribute", result);
      return result == cu::success;
    };
    int type = 0;
    if (!ask(cu::pointer_memory_type, &type) || type != cu::memory_type_device) {
      fail(errc::invalid_argument, {"its address is in no memory of a CUDA device. Allocate it "
                                    "with cudaMalloc, or copy host elements into a buffer"});
    }
    if (int ordinal = 0;
        ask(cu::pointer_device_ordinal, &ordinal) && static_cast<cu::size>(ordinal) != on.index) {
      fail(errc::invalid_argument, {"its memory is on cuda://", ordinal,
                                    ". Give a queue of that device, and then copy it"});
    }
    // Memory from a pool belongs to no context.
    if (cu::context owner = nullptr;
        ask(cu::pointer_context, &owner) && owner != nullptr && owner != on.where.primary) {
      fail(errc::invalid_argument, {"its memory belongs to another context. Allocate it in the "
                                    "primary one, which berth::native_handles gives"});
    }
    cu::address start = 0;
    cu::size length = 0;
    if (ask(cu::pointer_range_start, &start) && ask(cu::pointer_range_size, &length) &&
        bytes > start + length - first) {
      fail(errc::out_of_bounds,
           {"its elements take ", bytes, " bytes, but their allocation ends ",
            start + length - first, " bytes after the first. Give a smaller extent"});
    }
  }
};

}  // namespace detail

/// A view of the application's memory on a CUDA device, with no copy. `T` may be const. The memory
/// must outlive the views of it and any recording that uses it, and the last of them to go waits
/// for the queue. Work that other streams have on it must be done.
template <Element T, Affinity A, int Rank>
[[nodiscard]] view<T, A, Rank> adopt(const queue<A>& device, T* first, const extent<Rank>& sizes) {
  return detail::adopt_view<cuda, T>(device, first, sizes, 0);
}

/// The same for a CUdeviceptr.
template <Element T, Affinity A, int Rank>
[[nodiscard]] view<T, A, Rank> adopt(const queue<A>& device, unsigned long long first,
                                     const extent<Rank>& sizes) {
  return detail::adopt_view<cuda, T>(device, detail::pointer_to(first), sizes, 0);
}

}  // namespace berth

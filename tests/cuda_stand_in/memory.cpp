// The stand-in driver's memory, copies and fills. No address is ever handed out twice.
#include <sys/mman.h>

#include <cstring>

#include "state.hpp"

using namespace stand_in;

namespace {

constexpr std::size_t page = 4096;

// Allocations are aligned as the driver promises, and no better.
constexpr std::size_t lead = 256;

char* host(CUdeviceptr address) {
  return reinterpret_cast<char*>(address);
}

CUdeviceptr allocate(std::size_t bytes, bool is_pinned) {
  require(bytes != 0, CUDA_ERROR_INVALID_VALUE, "0 bytes cannot be allocated");
  const std::size_t limit = state().control.now.memory_bytes;
  if (!is_pinned && (bytes > limit || current()->used_bytes > limit - bytes)) {
    throw refusal{CUDA_ERROR_OUT_OF_MEMORY};
  }
  void* const mapped = ::mmap(nullptr, lead + bytes + page, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) throw refusal{CUDA_ERROR_OUT_OF_MEMORY};
  const CUdeviceptr start = reinterpret_cast<CUdeviceptr>(mapped) + lead;
  // The driver does not clear memory.
  std::memset(host(start), 0xcd, bytes < (1 << 16) ? bytes : 1 << 16);
  if (!is_pinned) current()->used_bytes += bytes;
  state().allocations[start] = {current(), bytes, is_pinned};
  ++state().live_objects;
  return start;
}

/// The driver may wait for queued work here, but need not.
void deallocate(CUdeviceptr start, bool is_pinned) {
  const auto found = state().allocations.find(start);
  require(found != state().allocations.end() && found->second.is_pinned == is_pinned,
          CUDA_ERROR_INVALID_VALUE, "this is no such allocation");
  require(found->second.context == current(), CUDA_ERROR_INVALID_CONTEXT,
          "the memory belongs to a context that is not current");
  const std::size_t bytes = found->second.bytes;
  if (!is_pinned) current()->used_bytes -= bytes;
  static_cast<void>(::mmap(host(start - lead), lead + bytes + page, PROT_NONE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0));
  state().allocations.erase(found);
  --state().live_objects;
  run_destroyed_streams();
}

void require_device_memory(CUdeviceptr start, std::size_t bytes, CUcontext context) {
  const auto* const found = allocation_at(start, bytes);
  require(found != nullptr && !found->second.is_pinned && found->second.context == context,
          CUDA_ERROR_INVALID_VALUE, "the range is not within an allocation of its context");
}

char* still_there(CUdeviceptr start, std::size_t bytes) {
  require(allocation_at(start, bytes) != nullptr, CUDA_ERROR_ILLEGAL_ADDRESS,
          "memory was freed before a copy or a fill ran");
  return host(start);
}

operation moving(CUdeviceptr destination, CUdeviceptr source, std::size_t bytes) {
  require(destination + bytes <= source || source + bytes <= destination, CUDA_ERROR_INVALID_VALUE,
          "the ranges of a copy overlap");
  return [=] { std::memcpy(still_there(destination, bytes), still_there(source, bytes), bytes); };
}

bool is_pageable(const void* start, std::size_t bytes) {
  const auto* const found = allocation_at(reinterpret_cast<CUdeviceptr>(start), 1);
  if (found == nullptr) return ++state().counts["pageable copies"] != 0;
  require(found->second.is_pinned && allocation_at(reinterpret_cast<CUdeviceptr>(start), bytes),
          CUDA_ERROR_INVALID_VALUE, "the host range is not within pinned memory");
  return false;
}

CUresult set(const char* name, CUdeviceptr start, unsigned value, unsigned size, std::size_t count,
             CUstream stream) {
  return call(name, [&] { submit(stream, setting({start, 0, value, size, count, 1})); });
}

}  // namespace

const std::pair<const CUdeviceptr, allocation>* stand_in::allocation_at(CUdeviceptr start,
                                                                        std::size_t bytes) {
  auto found = state().allocations.upper_bound(start);
  if (found == state().allocations.begin()) return nullptr;
  --found;
  const std::size_t size = found->second.bytes;
  return bytes <= size && start - found->first <= size - bytes ? &*found : nullptr;
}

operation stand_in::setting(const CUDA_MEMSET_NODE_PARAMS& row) {
  const unsigned size = row.elementSize;
  require((size == 1 || size == 2 || size == 4) && row.dst % size == 0, CUDA_ERROR_INVALID_VALUE,
          "a fill takes aligned elements of 1, 2 or 4 bytes");
  require(row.width > 0 && row.height == 1, CUDA_ERROR_INVALID_VALUE, "the stand-in fills one row");
  require_device_memory(row.dst, row.width * size, current());
  return [row, size] {
    char* const start = still_there(row.dst, row.width * size);
    if (size == 1) std::memset(start, static_cast<int>(row.value), row.width);
    for (std::size_t at = 0; size > 1 && at < row.width; ++at) {
      std::memcpy(start + at * size, &row.value, size);
    }
  };
}

operation stand_in::copying(CUdeviceptr destination, CUdeviceptr source, std::size_t bytes) {
  require_device_memory(destination, bytes, current());
  require_device_memory(source, bytes, current());
  return moving(destination, source, bytes);
}

CUresult cuMemAlloc(CUdeviceptr* start, size_t bytes) {
  return call("cuMemAlloc", [&] { *start = allocate(bytes, false); });
}

CUresult cuMemFree(CUdeviceptr start) {
  return call("cuMemFree", needs::context, [&] { deallocate(start, false); });
}

CUresult cuMemHostAlloc(void** start, size_t bytes, unsigned) {
  return call("cuMemHostAlloc", [&] { *start = host(allocate(bytes, true)); });
}

CUresult cuMemFreeHost(void* start) {
  return call("cuMemFreeHost", needs::context,
              [&] { deallocate(reinterpret_cast<CUdeviceptr>(start), true); });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute what, CUdeviceptr address) {
  return call("cuPointerGetAttribute", needs::initialization, [&] {
    const auto* const found = allocation_at(address, 1);
    if (found == nullptr) throw refusal{CUDA_ERROR_INVALID_VALUE};
    const allocation& block = found->second;
    const auto give = [value](auto answer) { *static_cast<decltype(answer)*>(value) = answer; };
    switch (what) {
      case CU_POINTER_ATTRIBUTE_CONTEXT: return give(block.context);
      case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return give(block.is_pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
      case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return give(block.context->device);
      case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return give(found->first);
      case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return give(block.bytes);
      default: violate(CUDA_ERROR_INVALID_VALUE, "the stand-in lacks this attribute");
    }
  });
}

// Pinned memory is read when the copy runs, and pageable memory at once.
CUresult cuMemcpyHtoDAsync(CUdeviceptr destination, const void* source, size_t bytes,
                           CUstream stream) {
  return call("cuMemcpyHtoDAsync", [&] {
    require_device_memory(destination, bytes, current());
    if (!is_pageable(source, bytes)) {
      return submit(stream, moving(destination, reinterpret_cast<CUdeviceptr>(source), bytes));
    }
    submit(stream, [destination, taken = std::string(static_cast<const char*>(source), bytes)] {
      taken.copy(still_there(destination, taken.size()), taken.size());
    });
  });
}

CUresult cuMemcpyDtoHAsync(void* destination, CUdeviceptr source, size_t bytes, CUstream stream) {
  return call("cuMemcpyDtoHAsync", [&] {
    require_device_memory(source, bytes, current());
    if (!is_pageable(destination, bytes)) {
      return submit(stream, moving(reinterpret_cast<CUdeviceptr>(destination), source, bytes));
    }
    submit(stream, [=] { std::memcpy(destination, still_there(source, bytes), bytes); });
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr destination, CUdeviceptr source, size_t bytes,
                           CUstream stream) {
  return call("cuMemcpyDtoDAsync", [&] { submit(stream, copying(destination, source, bytes)); });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr destination, CUcontext to, CUdeviceptr source,
                           CUcontext from, size_t bytes, CUstream stream) {
  return call("cuMemcpyPeerAsync", [&] {
    require_device_memory(destination, bytes, to);
    require_device_memory(source, bytes, from);
    const bool is_lost = state().control.now.peers == peer_path::loses_data;
    submit(stream, is_lost
                       ? operation{[=] { std::memset(still_there(destination, bytes), 0, bytes); }}
                       : moving(destination, source, bytes));
  });
}

CUresult cuMemsetD8Async(CUdeviceptr start, unsigned char value, size_t count, CUstream stream) {
  return set("cuMemsetD8Async", start, value, 1, count, stream);
}

CUresult cuMemsetD16Async(CUdeviceptr start, unsigned short value, size_t count, CUstream stream) {
  return set("cuMemsetD16Async", start, value, 2, count, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr start, unsigned value, size_t count, CUstream stream) {
  return set("cuMemsetD32Async", start, value, 4, count, stream);
}

// The part of the CUDA 12.0 driver API that the backend uses, declared without NVIDIA's headers.
#pragma once

#include <berth/core/compiler.hpp>

#include <cstddef>

// These are the types of cuda.h, so it may come before or after this header.
struct CUctx_st;
struct CUmod_st;
struct CUfunc_st;
struct CUstream_st;
struct CUevent_st;
struct CUgraph_st;
struct CUgraphNode_st;
struct CUgraphExec_st;

namespace berth::detail::cu {

using context = ::CUctx_st*;
using code_module = ::CUmod_st*;
using function = ::CUfunc_st*;
using stream = ::CUstream_st*;
using event = ::CUevent_st*;
using graph = ::CUgraph_st*;
using node = ::CUgraphNode_st*;
using executable_graph = ::CUgraphExec_st*;

using status = int;
using device = int;
using address = unsigned long long;
using size = std::size_t;

inline constexpr status success = 0;
inline constexpr status out_of_memory = 2;
inline constexpr status stub_library = 34;
inline constexpr status device_unavailable = 46;
inline constexpr status no_device = 100;
inline constexpr status no_binary_for_gpu = 209;
inline constexpr status unsupported_ptx_version = 222;
inline constexpr status not_found = 500;
inline constexpr status not_ready = 600;
inline constexpr status peer_access_already_enabled = 704;

/// After one of these, every call in the context fails, until the process ends.
inline constexpr status sticky_errors[] = {4,   214, 226, 700, 702, 709, 710, 714,
                                           715, 716, 717, 718, 719, 721, 810, 911};

inline constexpr int device_max_threads = 1;
inline constexpr int device_max_block_x = 2;  // Those of y and z follow.
inline constexpr int device_max_grid_x = 5;   // Likewise.
inline constexpr int device_shared_memory = 8;
inline constexpr int device_capability_major = 75;
inline constexpr int device_capability_minor = 76;
inline constexpr int device_shared_memory_opt_in = 97;
inline constexpr int function_max_threads = 0;
inline constexpr int function_static_shared = 1;
inline constexpr int function_max_dynamic_shared = 8;
inline constexpr int jit_error_log = 5;
inline constexpr int jit_error_log_bytes = 6;
inline constexpr int memory_type_device = 2;
inline constexpr int pointer_context = 1;
inline constexpr int pointer_memory_type = 2;
inline constexpr int pointer_device_ordinal = 9;
inline constexpr int pointer_range_start = 11;
inline constexpr int pointer_range_size = 12;

inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_blocking_sync = 1;
inline constexpr unsigned event_disable_timing = 2;
inline constexpr unsigned host_memory_portable = 1;

struct uuid {
  unsigned char bytes[16];
};

/// CUDA_KERNEL_NODE_PARAMS_v2
struct kernel_call {
  function code;
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  void** arguments;
  void** extra;
  void* library_kernel;
  context owner;
};

/// CUDA_MEMSET_NODE_PARAMS
struct memory_set {
  address destination;
  size pitch;
  unsigned value;
  unsigned element_size;
  size width;
  size height;
};

/// CUDA_MEMCPY3D
struct memory_copy {
  struct end {
    size position[4];
    int memory_type;
    void* host;
    address memory;
    void* array;
    void* reserved;
    size pitch;
    size height;
  };

  end source;
  end destination;
  size bytes;
  size height;
  size depth;
};

struct functions {
  status (*init)(unsigned);
  status (*error_name)(status, const char**);
  status (*error_text)(status, const char**);
  status (*count_devices)(int*);
  status (*get_device)(device*, int);
  status (*device_name)(char*, int, device);
  status (*device_uuid)(uuid*, device);
  status (*device_memory)(size*, device);
  status (*device_attribute)(int*, int, device);
  status (*can_access_peer)(int*, device, device);

  status (*retain_primary_context)(context*, device);
  status (*current_context)(context*);
  status (*push_context)(context);
  status (*pop_context)(context*);
  status (*enable_peer_access)(context, unsigned);

  status (*allocate)(address*, size);
  status (*free_memory)(address);
  status (*allocate_pinned)(void**, size, unsigned);
  status (*free_pinned)(void*);
  status (*pointer_attribute)(void*, int, address);
  status (*upload)(address, const void*, size, stream);
  status (*download)(void*, address, size, stream);
  status (*copy)(address, address, size, stream);
  status (*copy_peer)(address, context, address, context, size, stream);
  status (*set_8)(address, unsigned char, size, stream);
  status (*set_16)(address, unsigned short, size, stream);
  status (*set_32)(address, unsigned, size, stream);

  status (*create_stream)(stream*, unsigned);
  status (*destroy_stream)(stream);
  status (*synchronize_stream)(stream);
  status (*stream_wait_event)(stream, event, unsigned);
  status (*create_event)(event*, unsigned);
  status (*destroy_event)(event);
  status (*record_event)(event, stream);
  status (*query_event)(event);
  status (*synchronize_event)(event);

  status (*load_module)(code_module*, const void*, unsigned, int*, void**);
  status (*unload_module)(code_module);
  status (*get_function)(function*, code_module, const char*);
  status (*function_attribute)(int*, int, function);
  status (*set_function_attribute)(function, int, int);
  status (*launch)(function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   stream, void**, void**);

  status (*create_graph)(graph*, unsigned);
  status (*destroy_graph)(graph);
  status (*add_kernel_node)(node*, graph, const node*, size, const kernel_call*);
  status (*add_set_node)(node*, graph, const node*, size, const memory_set*, context);
  status (*add_copy_node)(node*, graph, const node*, size, const memory_copy*, context);
  status (*instantiate)(executable_graph*, graph, unsigned long long);
  status (*destroy_executable_graph)(executable_graph);
  status (*update_kernel_node)(executable_graph, node, const kernel_call*);
  status (*update_set_node)(executable_graph, node, const memory_set*, context);
  status (*launch_graph)(executable_graph, stream);
};

/// `library.bind(pointer, name)` is called for each function. A name without its suffix is still
/// exported, with an older ABI, and a later suffix is missing from the drivers of CUDA 12.0.
template <class Library>
BERTH_DETAIL_COLD functions functions_of(const Library& library) {
  functions api{};
  library.bind(api.init, "cuInit");
  library.bind(api.error_name, "cuGetErrorName");
  library.bind(api.error_text, "cuGetErrorString");
  library.bind(api.count_devices, "cuDeviceGetCount");
  library.bind(api.get_device, "cuDeviceGet");
  library.bind(api.device_name, "cuDeviceGetName");
  library.bind(api.device_uuid, "cuDeviceGetUuid_v2");
  library.bind(api.device_memory, "cuDeviceTotalMem_v2");
  library.bind(api.device_attribute, "cuDeviceGetAttribute");
  library.bind(api.can_access_peer, "cuDeviceCanAccessPeer");
  library.bind(api.retain_primary_context, "cuDevicePrimaryCtxRetain");
  library.bind(api.current_context, "cuCtxGetCurrent");
  library.bind(api.push_context, "cuCtxPushCurrent_v2");
  library.bind(api.pop_context, "cuCtxPopCurrent_v2");
  library.bind(api.enable_peer_access, "cuCtxEnablePeerAccess");
  library.bind(api.allocate, "cuMemAlloc_v2");
  library.bind(api.free_memory, "cuMemFree_v2");
  library.bind(api.allocate_pinned, "cuMemHostAlloc");
  library.bind(api.free_pinned, "cuMemFreeHost");
  library.bind(api.pointer_attribute, "cuPointerGetAttribute");
  library.bind(api.upload, "cuMemcpyHtoDAsync_v2");
  library.bind(api.download, "cuMemcpyDtoHAsync_v2");
  library.bind(api.copy, "cuMemcpyDtoDAsync_v2");
  library.bind(api.copy_peer, "cuMemcpyPeerAsync");
  library.bind(api.set_8, "cuMemsetD8Async");
  library.bind(api.set_16, "cuMemsetD16Async");
  library.bind(api.set_32, "cuMemsetD32Async");
  library.bind(api.create_stream, "cuStreamCreate");
  library.bind(api.destroy_stream, "cuStreamDestroy_v2");
  library.bind(api.synchronize_stream, "cuStreamSynchronize");
  library.bind(api.stream_wait_event, "cuStreamWaitEvent");
  library.bind(api.create_event, "cuEventCreate");
  library.bind(api.destroy_event, "cuEventDestroy_v2");
  library.bind(api.record_event, "cuEventRecord");
  library.bind(api.query_event, "cuEventQuery");
  library.bind(api.synchronize_event, "cuEventSynchronize");
  library.bind(api.load_module, "cuModuleLoadDataEx");
  library.bind(api.unload_module, "cuModuleUnload");
  library.bind(api.get_function, "cuModuleGetFunction");
  library.bind(api.function_attribute, "cuFuncGetAttribute");
  library.bind(api.set_function_attribute, "cuFuncSetAttribute");
  library.bind(api.launch, "cuLaunchKernel");
  library.bind(api.create_graph, "cuGraphCreate");
  library.bind(api.destroy_graph, "cuGraphDestroy");
  library.bind(api.add_kernel_node, "cuGraphAddKernelNode_v2");
  library.bind(api.add_set_node, "cuGraphAddMemsetNode");
  library.bind(api.add_copy_node, "cuGraphAddMemcpyNode");
  library.bind(api.instantiate, "cuGraphInstantiateWithFlags");
  library.bind(api.destroy_executable_graph, "cuGraphExecDestroy");
  library.bind(api.update_kernel_node, "cuGraphExecKernelNodeSetParams_v2");
  library.bind(api.update_set_node, "cuGraphExecMemsetNodeSetParams");
  library.bind(api.launch_graph, "cuGraphLaunch");
  return api;
}

}  // namespace berth::detail::cu

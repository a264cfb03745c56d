// Our declarations of CUDA against NVIDIA's headers and libraries, which come after ours here.
#include <berth/backends/cuda.hpp>

#include <cstddef>
#include <string>
#include <type_traits>
#include <vector>

#include "support/catch.hpp"
#include "support/cuda.hpp"
#include "support/errors.hpp"

namespace cu = berth::detail::cu;
namespace nvrtc = berth::detail::nvrtc;

TEST_CASE("the toolkit's libraries export every function, and its stub is no driver") {
  const std::string stub{berth::detail::environment_value("CUDA_STUB")};
  const std::string compiler{berth::detail::environment_value("REAL_NVRTC")};
  if (stub.empty()) return test::skip_cuda("the stub library or NVRTC was not found");
  CHECK_NOTHROW(cu::functions_of(berth::detail::shared_library{stub}));
  CHECK_NOTHROW(nvrtc::functions_of(berth::detail::shared_library{compiler}));
  test::check_error(berth::errc::no_device, {"is the toolkit's stub"}, [&] { cu::driver{stub}; });
}

#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>)
#include <cuda.h>
#include <nvrtc.h>

namespace {

/// Our spelling of one of their types.
template <class T>
struct ours : std::type_identity<T> {};

template <class T>
  requires(std::is_enum_v<T> && sizeof(T) == sizeof(int))
struct ours<T> : std::type_identity<int> {};

template <class T>
struct ours<T*> : std::add_pointer<typename ours<T>::type> {};

template <class T>
struct ours<const T> : std::add_const<typename ours<T>::type> {};

template <class Result, class... Parameters>
struct ours<Result(Parameters...)>
    : std::type_identity<typename ours<Result>::type(typename ours<Parameters>::type...)> {};

template <>
struct ours<CUuuid> : std::type_identity<cu::uuid> {};
template <>
struct ours<CUDA_KERNEL_NODE_PARAMS> : std::type_identity<cu::kernel_call> {};
template <>
struct ours<CUDA_MEMSET_NODE_PARAMS> : std::type_identity<cu::memory_set> {};
template <>
struct ours<CUDA_MEMCPY3D> : std::type_identity<cu::memory_copy> {};

/// In the place of a library, it notes the name that each member is bound to.
struct name_taker {
  template <class Function>
  void bind(Function*& member, const char* symbol) const {
    names.push_back(symbol);
    member = reinterpret_cast<Function*>(names.size());
  }

  template <class Function>
  std::string name_of(Function* member) const {
    return names.at(reinterpret_cast<std::size_t>(member) - 1);
  }

  mutable std::vector<std::string> names;
};

}  // namespace

// cuda.h turns a function's name into that of the symbol which has the declared type.
#define QUOTED(symbol) #symbol
#define HOLD(member, theirs)                                                            \
  static_assert(std::is_same_v<decltype(api.member), ours<decltype(&(theirs))>::type>); \
  CHECK(library.name_of(api.member) == QUOTED(theirs));                                 \
  ++held

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SAME_PLACE(type, member, their_type, their_member)                          \
  static_assert(offsetof(cu::type, member) == offsetof(their_type, their_member) && \
                sizeof(cu::type{}.member) == sizeof(their_type{}.their_member))
// NOLINTEND(bugprone-macro-parentheses)

static_assert(sizeof(cu::uuid) == sizeof(CUuuid));
SAME_PLACE(uuid, bytes, CUuuid, bytes);

static_assert(sizeof(cu::kernel_call) == sizeof(CUDA_KERNEL_NODE_PARAMS));
SAME_PLACE(kernel_call, code, CUDA_KERNEL_NODE_PARAMS, func);
SAME_PLACE(kernel_call, grid[0], CUDA_KERNEL_NODE_PARAMS, gridDimX);
SAME_PLACE(kernel_call, grid[1], CUDA_KERNEL_NODE_PARAMS, gridDimY);
SAME_PLACE(kernel_call, grid[2], CUDA_KERNEL_NODE_PARAMS, gridDimZ);
SAME_PLACE(kernel_call, block[0], CUDA_KERNEL_NODE_PARAMS, blockDimX);
SAME_PLACE(kernel_call, block[1], CUDA_KERNEL_NODE_PARAMS, blockDimY);
SAME_PLACE(kernel_call, block[2], CUDA_KERNEL_NODE_PARAMS, blockDimZ);
SAME_PLACE(kernel_call, shared_bytes, CUDA_KERNEL_NODE_PARAMS, sharedMemBytes);
SAME_PLACE(kernel_call, arguments, CUDA_KERNEL_NODE_PARAMS, kernelParams);
SAME_PLACE(kernel_call, extra, CUDA_KERNEL_NODE_PARAMS, extra);
SAME_PLACE(kernel_call, library_kernel, CUDA_KERNEL_NODE_PARAMS, kern);
SAME_PLACE(kernel_call, owner, CUDA_KERNEL_NODE_PARAMS, ctx);

static_assert(sizeof(cu::memory_set) == sizeof(CUDA_MEMSET_NODE_PARAMS));
SAME_PLACE(memory_set, destination, CUDA_MEMSET_NODE_PARAMS, dst);
SAME_PLACE(memory_set, pitch, CUDA_MEMSET_NODE_PARAMS, pitch);
SAME_PLACE(memory_set, value, CUDA_MEMSET_NODE_PARAMS, value);
SAME_PLACE(memory_set, element_size, CUDA_MEMSET_NODE_PARAMS, elementSize);
SAME_PLACE(memory_set, width, CUDA_MEMSET_NODE_PARAMS, width);
SAME_PLACE(memory_set, height, CUDA_MEMSET_NODE_PARAMS, height);

static_assert(sizeof(cu::memory_copy) == sizeof(CUDA_MEMCPY3D));
SAME_PLACE(memory_copy, source.position[0], CUDA_MEMCPY3D, srcXInBytes);
SAME_PLACE(memory_copy, source.memory_type, CUDA_MEMCPY3D, srcMemoryType);
SAME_PLACE(memory_copy, source.memory, CUDA_MEMCPY3D, srcDevice);
SAME_PLACE(memory_copy, source.pitch, CUDA_MEMCPY3D, srcPitch);
SAME_PLACE(memory_copy, source.height, CUDA_MEMCPY3D, srcHeight);
SAME_PLACE(memory_copy, destination.position[0], CUDA_MEMCPY3D, dstXInBytes);
SAME_PLACE(memory_copy, destination.memory_type, CUDA_MEMCPY3D, dstMemoryType);
SAME_PLACE(memory_copy, destination.memory, CUDA_MEMCPY3D, dstDevice);
SAME_PLACE(memory_copy, destination.pitch, CUDA_MEMCPY3D, dstPitch);
SAME_PLACE(memory_copy, destination.height, CUDA_MEMCPY3D, dstHeight);
SAME_PLACE(memory_copy, bytes, CUDA_MEMCPY3D, WidthInBytes);
SAME_PLACE(memory_copy, height, CUDA_MEMCPY3D, Height);
SAME_PLACE(memory_copy, depth, CUDA_MEMCPY3D, Depth);

static_assert(cu::success == CUDA_SUCCESS);
static_assert(cu::out_of_memory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(cu::stub_library == CUDA_ERROR_STUB_LIBRARY);
static_assert(cu::device_unavailable == CUDA_ERROR_DEVICE_UNAVAILABLE);
static_assert(cu::no_device == CUDA_ERROR_NO_DEVICE);
static_assert(cu::no_binary_for_gpu == CUDA_ERROR_NO_BINARY_FOR_GPU);
static_assert(cu::unsupported_ptx_version == CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
static_assert(cu::not_found == CUDA_ERROR_NOT_FOUND);
static_assert(cu::not_ready == CUDA_ERROR_NOT_READY);
static_assert(cu::peer_access_already_enabled == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
static_assert(cu::device_max_threads == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
static_assert(cu::device_max_block_x == CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
static_assert(cu::device_max_block_x + 1 == CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y);
static_assert(cu::device_max_block_x + 2 == CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
static_assert(cu::device_max_grid_x == CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
static_assert(cu::device_max_grid_x + 1 == CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y);
static_assert(cu::device_max_grid_x + 2 == CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
static_assert(cu::device_shared_memory_opt_in ==
              CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
static_assert(cu::function_static_shared == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
static_assert(cu::device_shared_memory == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
static_assert(cu::device_capability_major == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(cu::device_capability_minor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(cu::function_max_threads == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
static_assert(cu::function_max_dynamic_shared == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
static_assert(cu::jit_error_log == CU_JIT_ERROR_LOG_BUFFER);
static_assert(cu::jit_error_log_bytes == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
static_assert(cu::memory_type_device == CU_MEMORYTYPE_DEVICE);
static_assert(cu::pointer_range_start == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
static_assert(cu::stream_non_blocking == CU_STREAM_NON_BLOCKING);
static_assert(cu::event_blocking_sync == CU_EVENT_BLOCKING_SYNC);
static_assert(cu::event_disable_timing == CU_EVENT_DISABLE_TIMING);
static_assert(cu::host_memory_portable == CU_MEMHOSTALLOC_PORTABLE);
static_assert(cu::pointer_context == CU_POINTER_ATTRIBUTE_CONTEXT);
static_assert(cu::pointer_memory_type == CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
static_assert(cu::pointer_device_ordinal == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
static_assert(cu::pointer_range_size == CU_POINTER_ATTRIBUTE_RANGE_SIZE);
static_assert(nvrtc::success == NVRTC_SUCCESS);
static_assert(nvrtc::out_of_memory == NVRTC_ERROR_OUT_OF_MEMORY);

TEST_CASE("the driver's functions have the types and the symbols of cuda.h") {
  const name_taker library;
  const cu::functions api = cu::functions_of(library);
  std::size_t held = 0;
  HOLD(init, cuInit);
  HOLD(error_name, cuGetErrorName);
  HOLD(error_text, cuGetErrorString);
  HOLD(count_devices, cuDeviceGetCount);
  HOLD(get_device, cuDeviceGet);
  HOLD(device_name, cuDeviceGetName);
  HOLD(device_uuid, cuDeviceGetUuid);
  HOLD(device_memory, cuDeviceTotalMem);
  HOLD(device_attribute, cuDeviceGetAttribute);
  HOLD(can_access_peer, cuDeviceCanAccessPeer);
  HOLD(retain_primary_context, cuDevicePrimaryCtxRetain);
  HOLD(current_context, cuCtxGetCurrent);
  HOLD(push_context, cuCtxPushCurrent);
  HOLD(pop_context, cuCtxPopCurrent);
  HOLD(enable_peer_access, cuCtxEnablePeerAccess);
  HOLD(allocate, cuMemAlloc);
  HOLD(free_memory, cuMemFree);
  HOLD(allocate_pinned, cuMemHostAlloc);
  HOLD(free_pinned, cuMemFreeHost);
  HOLD(pointer_attribute, cuPointerGetAttribute);
  HOLD(upload, cuMemcpyHtoDAsync);
  HOLD(download, cuMemcpyDtoHAsync);
  HOLD(copy, cuMemcpyDtoDAsync);
  HOLD(copy_peer, cuMemcpyPeerAsync);
  HOLD(set_8, cuMemsetD8Async);
  HOLD(set_16, cuMemsetD16Async);
  HOLD(set_32, cuMemsetD32Async);
  HOLD(create_stream, cuStreamCreate);
  HOLD(destroy_stream, cuStreamDestroy);
  HOLD(synchronize_stream, cuStreamSynchronize);
  HOLD(stream_wait_event, cuStreamWaitEvent);
  HOLD(create_event, cuEventCreate);
  HOLD(destroy_event, cuEventDestroy);
  HOLD(record_event, cuEventRecord);
  HOLD(query_event, cuEventQuery);
  HOLD(synchronize_event, cuEventSynchronize);
  HOLD(load_module, cuModuleLoadDataEx);
  HOLD(unload_module, cuModuleUnload);
  HOLD(get_function, cuModuleGetFunction);
  HOLD(function_attribute, cuFuncGetAttribute);
  HOLD(set_function_attribute, cuFuncSetAttribute);
  HOLD(launch, cuLaunchKernel);
  HOLD(create_graph, cuGraphCreate);
  HOLD(destroy_graph, cuGraphDestroy);
  HOLD(add_kernel_node, cuGraphAddKernelNode);
  HOLD(add_set_node, cuGraphAddMemsetNode);
  HOLD(add_copy_node, cuGraphAddMemcpyNode);
  HOLD(instantiate, cuGraphInstantiateWithFlags);
  HOLD(destroy_executable_graph, cuGraphExecDestroy);
  HOLD(update_kernel_node, cuGraphExecKernelNodeSetParams);
  HOLD(update_set_node, cuGraphExecMemsetNodeSetParams);
  HOLD(launch_graph, cuGraphLaunch);
  CHECK(held * sizeof(void*) == sizeof api);
}

TEST_CASE("NVRTC's functions have the types and the symbols of nvrtc.h") {
  const name_taker library;
  const nvrtc::functions api = nvrtc::functions_of(library);
  std::size_t held = 0;
  HOLD(version, nvrtcVersion);
  HOLD(count_architectures, nvrtcGetNumSupportedArchs);
  HOLD(get_architectures, nvrtcGetSupportedArchs);
  HOLD(error_text, nvrtcGetErrorString);
  HOLD(create, nvrtcCreateProgram);
  HOLD(destroy, nvrtcDestroyProgram);
  HOLD(compile, nvrtcCompileProgram);
  HOLD(log_size, nvrtcGetProgramLogSize);
  HOLD(get_log, nvrtcGetProgramLog);
  HOLD(ptx_size, nvrtcGetPTXSize);
  HOLD(get_ptx, nvrtcGetPTX);
  HOLD(cubin_size, nvrtcGetCUBINSize);
  HOLD(get_cubin, nvrtcGetCUBIN);
  CHECK(held * sizeof(void*) == sizeof api);
}

TEST_CASE("the errors after which cuda.h gives a context up lose the device") {
  const std::vector<int> fatal {
    CUDA_ERROR_DEINITIALIZED, CUDA_ERROR_ECC_UNCORRECTABLE,
#if CUDA_VERSION >= 12080
        CUDA_ERROR_CONTAINED,
#endif
        CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_LAUNCH_TIMEOUT, CUDA_ERROR_CONTEXT_IS_DESTROYED,
        CUDA_ERROR_ASSERT, CUDA_ERROR_HARDWARE_STACK_ERROR, CUDA_ERROR_ILLEGAL_INSTRUCTION,
        CUDA_ERROR_MISALIGNED_ADDRESS, CUDA_ERROR_INVALID_ADDRESS_SPACE, CUDA_ERROR_INVALID_PC,
        CUDA_ERROR_LAUNCH_FAILED,
#if CUDA_VERSION >= 12080
        CUDA_ERROR_TENSOR_MEMORY_LEAK,
#endif
        CUDA_ERROR_MPS_CLIENT_TERMINATED, CUDA_ERROR_EXTERNAL_DEVICE
  };
  for (const int result : fatal) {
    CHECK(cu::code_of(result) == berth::errc::device_lost);
  }
  CHECK(cu::code_of(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) == berth::errc::device_failed);
}
#else
TEST_CASE("declarations are those of cuda.h") {
  test::skip_cuda("cuda.h or nvrtc.h was not found");
}
#endif

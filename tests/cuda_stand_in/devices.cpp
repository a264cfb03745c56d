// The stand-in driver: its two devices, their contexts, errors, and the controls of a test.
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "state.hpp"

namespace stand_in {
namespace {

long count(const char* name) {
  const std::lock_guard lock{state().mutex};
  if (std::string_view{name} == "wide accesses") return state().wide_accesses;
  const auto found = state().counts.find(name);
  return found == state().counts.end() ? 0 : found->second;
}

const char* take_violations() {
  static std::string taken;
  taken = std::exchange(state().violations, {});
  return taken.c_str();
}

void revive() {
  for (CUctx_st& context : state().contexts) {
    context.sticky = context.next_fault = CUDA_SUCCESS;
  }
}

[[gnu::destructor]] void fail_if_violated() {
  if (state().violations.empty()) return;
  std::fflush(nullptr);
  std::fprintf(stderr, "rules of the CUDA driver were broken:\n%s", state().violations.c_str());
  ::_exit(70);
}

CUctx_st& context_of(CUdevice device) {
  require(device == 0 || device == 1, CUDA_ERROR_INVALID_DEVICE, "there is no such device");
  return state().contexts[device];
}

int attribute_of(CUdevice device, CUdevice_attribute what) {
  const settings& now = state().control.now;
  const int capability = now.capabilities[context_of(device).device];
  switch (what) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return now.max_grid_x;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return 65535;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return 48 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return 64 << 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 2;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return capability % 10;
    default: violate(CUDA_ERROR_INVALID_VALUE, "the stand-in lacks this attribute");
  }
}

const char* name_of(CUresult result) {
  switch (result) {
#define NAME(code) \
  case code: return #code
    NAME(CUDA_ERROR_INVALID_VALUE);
    NAME(CUDA_ERROR_OUT_OF_MEMORY);
    NAME(CUDA_ERROR_DEINITIALIZED);
    NAME(CUDA_ERROR_INVALID_IMAGE);
    NAME(CUDA_ERROR_INVALID_CONTEXT);
    NAME(CUDA_ERROR_NO_BINARY_FOR_GPU);
    NAME(CUDA_ERROR_INVALID_HANDLE);
    NAME(CUDA_ERROR_NOT_FOUND);
    NAME(CUDA_ERROR_ILLEGAL_ADDRESS);
    NAME(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    NAME(CUDA_ERROR_MISALIGNED_ADDRESS);
    NAME(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
#undef NAME
    default: return nullptr;
  }
}

}  // namespace

driver_state& state() {
  static driver_state* const only = [] {
    auto* const made = new driver_state;
    made->control = {{},
                     count,
                     [] { return state().live_objects; },
                     take_violations,
                     [](int device, int result) {
                       context_of(device).next_fault = static_cast<CUresult>(result);
                     },
                     revive};
    ::pthread_atfork(nullptr, nullptr, [] { state().is_forked = true; });
    return made;
  }();
  return *only;
}

std::vector<CUcontext>& context_stack() {
  // Destructors of globals call the driver after those of thread_local objects have run.
  thread_local std::vector<CUcontext>* stack = nullptr;
  if (stack == nullptr) {
    const auto made = std::make_shared<std::vector<CUcontext>>();
    state().objects.push_back(made);
    stack = made.get();
  }
  return *stack;
}

void violate(CUresult result, const std::string& rule) {
  state().violations += std::string{state().call} + ": " + rule + "\n";
  throw refusal{result};
}

void admit(const char* name, needs what) {
  state().call = name;
  ++state().counts[name];
  settings& now = state().control.now;
  if (now.failing_call != nullptr && std::strcmp(now.failing_call, name) == 0) {
    now.failing_call = nullptr;
    throw refusal{static_cast<CUresult>(now.failure)};
  }
  if (what == needs::nothing) return;
  if (state().is_shut_down) throw refusal{CUDA_ERROR_DEINITIALIZED};
  require(state().is_initialized, CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
  require(!state().is_forked, CUDA_ERROR_NOT_INITIALIZED, "the process is a forked child");
  if (what == needs::initialization) return;
  require(!context_stack().empty(), CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  if (what == needs::healthy_context && current()->sticky != CUDA_SUCCESS) {
    throw refusal{current()->sticky};
  }
}

}  // namespace stand_in

using namespace stand_in;

controls* berth_stand_in_controls() {
  return &state().control;
}

CUresult cuInit(unsigned flags) {
  return call("cuInit", needs::nothing, [&] {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    if (const int result = state().control.now.init_result)
      throw refusal{static_cast<CUresult>(result)};
    if (std::exchange(state().is_initialized, true)) return;

    // The real driver is gone, too, before the statics that are older than its start.
    std::atexit([] {
      const std::lock_guard lock{state().mutex};
      state().is_shut_down = true;
    });
  });
}

CUresult cuDriverGetVersion(int* version) {
  return call("cuDriverGetVersion", needs::nothing,
              [&] { *version = state().control.now.driver_version; });
}

CUresult cuGetErrorName(CUresult result, const char** name) {
  *name = name_of(result);
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult result, const char** text) {
  *text = name_of(result) != nullptr ? "in the stand-in driver" : nullptr;
  return *text != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int* count) {
  return call("cuDeviceGetCount", needs::initialization, [&] { *count = 2; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return call("cuDeviceGet", needs::initialization, [&] { *device = context_of(ordinal).device; });
}

CUresult cuDeviceGetName(char* name, int room, CUdevice device) {
  return call("cuDeviceGetName", needs::initialization, [&] {
    std::snprintf(name, static_cast<std::size_t>(room), "Stand-in %d (no GPU)",
                  context_of(device).device);
  });
}

CUresult cuDeviceGetUuid(CUuuid* id, CUdevice device) {
  return call("cuDeviceGetUuid", needs::initialization, [&] {
    for (int at = 0; at < 16; ++at) {
      id->bytes[at] = static_cast<char>(0xa0 + 16 * context_of(device).device + at);
    }
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) {
  return call("cuDeviceTotalMem", needs::initialization,
              [&] { *bytes = state().control.now.memory_bytes; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute what, CUdevice device) {
  return call("cuDeviceGetAttribute", needs::initialization,
              [&] { *value = attribute_of(device, what); });
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return call("cuDeviceCanAccessPeer", needs::initialization,
              [&] { *can = device != peer && state().control.now.peers != peer_path::none; });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return call("cuDevicePrimaryCtxRetain", needs::initialization, [&] {
    *context = &context_of(device);
    ++(*context)->retained;
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return call("cuCtxGetCurrent", needs::initialization,
              [&] { *context = context_stack().empty() ? nullptr : current(); });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return call("cuCtxPushCurrent", needs::initialization, [&] {
    require(context != nullptr && context->retained > 0, CUDA_ERROR_INVALID_CONTEXT,
            "the context has not been retained");
    context_stack().push_back(context);
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return call("cuCtxPopCurrent", needs::context, [&] {
    if (context != nullptr) *context = current();
    context_stack().pop_back();
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  return call("cuCtxEnablePeerAccess", [&] {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    require(peer != current(), CUDA_ERROR_INVALID_CONTEXT, "a context is no peer of its own");
    require(state().control.now.peers != peer_path::none, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED,
            "these devices cannot reach each other");
    if (std::exchange(current()->reaches_peer, true))
      throw refusal{CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED};
  });
}

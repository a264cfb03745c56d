// The stand-in driver's objects, and the checks that all of its functions make.
#pragma once

#include <cuda.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "controls.hpp"

struct CUctx_st {
  int device = 0;
  int retained = 0;
  bool reaches_peer = false;
  std::size_t used_bytes = 0;
  CUresult sticky = CUDA_SUCCESS;
  CUresult next_fault = CUDA_SUCCESS;
};

namespace stand_in {

/// Ends a call, or an operation that is running, with a result.
struct refusal {
  CUresult result;
};

/// Objects are never freed, so that a stale handle is always recognized.
struct object {
  CUcontext context = nullptr;
  bool is_live = true;
};

/// All the work of a stream up to a count of operations.
struct point {
  CUstream stream = nullptr;
  std::size_t count = 0;
};

using operation = std::function<void()>;

struct allocation {
  CUcontext context;
  std::size_t bytes;
  bool is_pinned;
};

struct driver_state {
  std::mutex mutex;
  controls control;
  bool is_initialized = false;
  bool is_forked = false;
  bool is_shut_down = false;
  CUctx_st contexts[2] = {{.device = 0}, {.device = 1}};
  std::map<CUdeviceptr, allocation> allocations;
  std::vector<CUstream> destroyed_streams;
  std::vector<std::shared_ptr<void>> objects;
  long live_objects = 0;
  long wide_accesses = 0;
  std::map<std::string_view, long> counts;
  std::string violations;
  const char* call = "";
};

driver_state& state();
std::vector<CUcontext>& context_stack();

/// Notes that the caller has broken a rule, and ends the call.
[[noreturn]] void violate(CUresult result, const std::string& rule);

inline void require(bool holds, CUresult result, const char* rule) {
  if (!holds) violate(result, rule);
}

enum class needs { nothing, initialization, context, healthy_context };

/// Throws if the call may not go on.
void admit(const char* name, needs what);

template <class Body>
CUresult call(const char* name, needs what, const Body& body) {
  const std::lock_guard lock{state().mutex};
  const settings& now = state().control.now;
  auto result = static_cast<CUresult>(now.before_call != nullptr ? now.before_call(name) : 0);
  try {
    if (result == CUDA_SUCCESS) {
      admit(name, what);
      body();
    }
  } catch (const refusal& refused) {
    result = refused.result;
  }
  if (now.after_call != nullptr) now.after_call();
  return result;
}

template <class Body>
CUresult call(const char* name, const Body& body) {
  return call(name, needs::healthy_context, body);
}

inline CUcontext current() {
  return context_stack().back();
}

template <class T>
T* make() {
  const auto made = std::make_shared<T>();
  made->context = current();
  state().objects.push_back(made);
  ++state().live_objects;
  return made.get();
}

/// The real driver lets some calls reach into another context, but promises it for few.
template <class T>
T& own(T* handle) {
  require(handle != nullptr && handle->is_live, CUDA_ERROR_INVALID_HANDLE,
          "a handle is null, or has been destroyed");
  require(handle->context == current(), CUDA_ERROR_INVALID_HANDLE,
          "a handle belongs to a context that is not current");
  return *handle;
}

template <class T>
void release(T* handle) {
  own(handle).is_live = false;
  --state().live_objects;
}

/// The live allocation that holds all of these bytes, or null.
const std::pair<const CUdeviceptr, allocation>* allocation_at(CUdeviceptr start, std::size_t bytes);

// Each checks its arguments now, and its memory again when it runs.
operation setting(const CUDA_MEMSET_NODE_PARAMS& row);
operation copying(CUdeviceptr destination, CUdeviceptr source, std::size_t bytes);
operation launching(const CUDA_KERNEL_NODE_PARAMS& call);

/// Nothing runs until somebody waits for it.
void submit(CUstream stream, operation work);
void synchronize(CUstream stream);

/// Destroying a stream does not wait, so its work may meet memory that is freed afterwards.
void run_destroyed_streams();

}  // namespace stand_in

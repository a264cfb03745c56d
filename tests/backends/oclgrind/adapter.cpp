// An OpenCL library that stands between berth and Oclgrind 21.10, and keeps to what that can take.
//
// - Oclgrind has no locks, and with --uninitialized it crashes in any thread but the one that made
//   the context. So one thread makes all calls.
// - After a fill, a copy or a partial write, it takes the rest of the buffer for uninitialized, and
//   a new buffer inherits what it knew of an old one. So those are written whole before a launch.
// - It claims to be every type of device. As a GPU it gets the groups whose items could race.
// - It divides exactly, but does not say so, and could then load no module compiled for `opencl`.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <set>
#include <string_view>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

namespace {

class one_thread {
public:
  /// It is never destroyed, since devices may close while the process exits.
  static one_thread& instance() {
    static one_thread* const made = new one_thread;
    return *made;
  }

  void run(const std::function<void()>& call) {
    const std::lock_guard alone{calling_};
    std::unique_lock lock{mutex_};
    call_ = &call;
    changed_.notify_all();
    changed_.wait(lock, [this] { return call_ == nullptr; });
  }

private:
  one_thread() { std::thread{&one_thread::serve, this}.detach(); }

  void serve() {
    for (std::unique_lock lock{mutex_};;) {
      changed_.wait(lock, [this] { return call_ != nullptr; });
      (*call_)();
      call_ = nullptr;
      changed_.notify_all();
    }
  }

  std::mutex calling_;
  std::mutex mutex_;
  std::condition_variable changed_;
  const std::function<void()>* call_ = nullptr;
};

/// The command `oclgrind` has loaded its library before the program.
void* oclgrind_function(const char* name) {
  void* const library = ::dlopen("liboclgrind-rt.so", RTLD_NOW | RTLD_NOLOAD);
  void* const found = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (found != nullptr) return found;
  std::fprintf(stderr, "Oclgrind's %s is not loaded. Run the program under oclgrind\n", name);
  std::abort();
}

#define REAL(name) (reinterpret_cast<decltype(name)*>(oclgrind_function(#name)))

/// Only the one thread uses it. It retains each buffer.
std::set<cl_mem>& buffers_to_rewrite() {
  static auto* const made = new std::set<cl_mem>;
  return *made;
}

void note_store(cl_command_queue queue, cl_mem buffer) {
  if (queue != nullptr) REAL(clFinish)(queue);
  if (buffer != nullptr && buffers_to_rewrite().insert(buffer).second)
    REAL(clRetainMemObject)(buffer);
}

void rewrite_buffers(cl_command_queue queue) {
  for (cl_mem buffer : std::exchange(buffers_to_rewrite(), {})) {
    std::size_t size = 0;
    REAL(clGetMemObjectInfo)(buffer, CL_MEM_SIZE, sizeof size, &size, nullptr);
    std::vector<char> bytes(size);
    REAL(clEnqueueReadBuffer)(queue, buffer, CL_TRUE, 0, size, bytes.data(), 0, nullptr, nullptr);
    REAL(clEnqueueWriteBuffer)(queue, buffer, CL_TRUE, 0, size, bytes.data(), 0, nullptr, nullptr);
    REAL(clReleaseMemObject)(buffer);
  }
}

void amend_fact(cl_device_info what, void* value) {
  auto* const bits = static_cast<cl_bitfield*>(value);
  if (bits == nullptr) return;
  if (what == CL_DEVICE_TYPE) *bits = CL_DEVICE_TYPE_GPU;
  if (what == CL_DEVICE_SINGLE_FP_CONFIG) *bits |= CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
}

template <const char* Name, class Function>
struct forwarded;

template <const char* Name, class Result, class... Arguments>
struct forwarded<Name, Result(Arguments...)> {
  static Result call(Arguments... arguments) {
    Result result{};
    one_thread::instance().run([&] { result = call_here(arguments...); });
    return result;
  }

  static Result call_here(Arguments... arguments) {
    static const auto real = reinterpret_cast<Result (*)(Arguments...)>(oclgrind_function(Name));
    constexpr std::string_view name = Name;
    [[maybe_unused]] const std::tuple given{arguments...};
    if constexpr (name == "clEnqueueNDRangeKernel") rewrite_buffers(std::get<0>(given));
    const Result result = real(arguments...);
    if constexpr (name == "clCreateBuffer") {
      note_store(nullptr, result);
    } else if constexpr (name == "clEnqueueFillBuffer" || name == "clEnqueueWriteBuffer") {
      note_store(std::get<0>(given), std::get<1>(given));
    } else if constexpr (name == "clEnqueueCopyBuffer") {
      note_store(std::get<0>(given), std::get<2>(given));
    } else if constexpr (name == "clGetDeviceInfo") {
      amend_fact(std::get<1>(given), std::get<3>(given));
    }
    return result;
  }
};

}  // namespace

// An indirect function gives the name to a template, so no parameter list is written again.
#define FORWARD(name)                                     \
  constexpr char name##_text[] = #name;                   \
  extern "C" decltype(name)* name##_resolver() {          \
    return &forwarded<name##_text, decltype(name)>::call; \
  }                                                       \
  extern "C" [[gnu::ifunc(#name "_resolver")]] decltype(name) name

FORWARD(clBuildProgram);
FORWARD(clCreateBuffer);
FORWARD(clCreateCommandQueue);
FORWARD(clCreateContext);
FORWARD(clCreateKernel);
FORWARD(clCreateProgramWithBinary);
FORWARD(clCreateProgramWithSource);
FORWARD(clCreateSubBuffer);
FORWARD(clEnqueueCopyBuffer);
FORWARD(clEnqueueFillBuffer);
FORWARD(clEnqueueMarkerWithWaitList);
FORWARD(clEnqueueMigrateMemObjects);
FORWARD(clEnqueueNDRangeKernel);
FORWARD(clEnqueueReadBuffer);
FORWARD(clEnqueueWriteBuffer);
FORWARD(clFlush);
FORWARD(clGetDeviceIDs);
FORWARD(clGetDeviceInfo);
FORWARD(clGetEventInfo);
FORWARD(clGetKernelArgInfo);
FORWARD(clGetKernelInfo);
FORWARD(clGetKernelWorkGroupInfo);
FORWARD(clGetMemObjectInfo);
FORWARD(clGetPlatformIDs);
FORWARD(clGetPlatformInfo);
FORWARD(clGetProgramBuildInfo);
FORWARD(clGetProgramInfo);
FORWARD(clReleaseCommandQueue);
FORWARD(clReleaseEvent);
FORWARD(clReleaseKernel);
FORWARD(clReleaseMemObject);
FORWARD(clReleaseProgram);
FORWARD(clRetainMemObject);
FORWARD(clSetKernelArg);
FORWARD(clWaitForEvents);

// Stands between berth and the OpenCL library: it fails the Nth call, and counts the objects.
#pragma once

#include <berth/backends/opencl.hpp>

#include <atomic>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "support/faults/injector.hpp"

namespace test::faults {

namespace cl = berth::detail::cl;

inline cl::status planted_status = cl::out_of_resources;
inline std::atomic<long> opencl_objects{0};

template <auto Member, class Result, class... Arguments>
struct forwarded {
  static inline Result (*real)(Arguments...) = nullptr;
  static inline const char* name = nullptr;

  static Result call(Arguments... arguments) {
    const exempt inside;
    [[maybe_unused]] const auto last = std::get<sizeof...(Arguments) - 1>(std::tuple{arguments...});
    const std::string_view own = name;
    const bool fails = strikes(site::driver, name);
    if constexpr (std::is_pointer_v<Result>) {
      if (fails) *last = planted_status;
      const Result made = fails ? nullptr : real(arguments...);
      if (made != nullptr) ++opencl_objects;
      return made;
    } else if (own.starts_with("clRelease")) {
      // Nobody could mend a release that did not happen.
      --opencl_objects;
      const cl::status result = real(arguments...);
      return fails ? planted_status : result;
    } else {
      const cl::status result = fails ? planted_status : real(arguments...);
      if constexpr (std::is_same_v<decltype(last), cl::event* const>) {
        if (result == cl::success && last != nullptr) ++opencl_objects;
      }
      return result;
    }
  }
};

/// For as long as it lives. There must be an OpenCL device.
class opencl_shim {
public:
  opencl_shim() {
    using f = cl::functions;
    wrap<&f::get_platform_info>("clGetPlatformInfo");
    wrap<&f::get_device_info>("clGetDeviceInfo");
    wrap<&f::create_context>("clCreateContext");
    wrap<&f::create_command_queue>("clCreateCommandQueue");
    wrap<&f::create_buffer>("clCreateBuffer");
    wrap<&f::create_program_with_source>("clCreateProgramWithSource");
    wrap<&f::create_program_with_binary>("clCreateProgramWithBinary");
    wrap<&f::build_program>("clBuildProgram");
    wrap<&f::get_program_info>("clGetProgramInfo");
    wrap<&f::get_program_build_info>("clGetProgramBuildInfo");
    wrap<&f::create_kernel>("clCreateKernel");
    wrap<&f::get_kernel_work_group_info>("clGetKernelWorkGroupInfo");
    wrap<&f::set_kernel_arg>("clSetKernelArg");
    wrap<&f::enqueue_nd_range_kernel>("clEnqueueNDRangeKernel");
    wrap<&f::enqueue_fill_buffer>("clEnqueueFillBuffer");
    wrap<&f::enqueue_write_buffer>("clEnqueueWriteBuffer");
    wrap<&f::enqueue_read_buffer>("clEnqueueReadBuffer");
    wrap<&f::enqueue_copy_buffer>("clEnqueueCopyBuffer");
    wrap<&f::flush>("clFlush");
    wrap<&f::wait_for_events>("clWaitForEvents");
    wrap<&f::get_event_info>("clGetEventInfo");
    wrap<&f::release_command_queue>("clReleaseCommandQueue");
    wrap<&f::release_mem_object>("clReleaseMemObject");
    wrap<&f::release_program>("clReleaseProgram");
    wrap<&f::release_kernel>("clReleaseKernel");
    wrap<&f::release_event>("clReleaseEvent");
  }

  opencl_shim(const opencl_shim&) = delete;
  opencl_shim& operator=(const opencl_shim&) = delete;
  ~opencl_shim() { api_ = plain_; }

private:
  template <auto Member>
  void wrap(const char* name) {
    wrap<Member>(name, api_.*Member);
  }

  template <auto Member, class Result, class... Arguments>
  static void wrap(const char* name, Result (*&function)(Arguments...)) {
    using shim = forwarded<Member, Result, Arguments...>;
    shim::name = name;
    shim::real = function;
    function = &shim::call;
  }

  cl::functions& api_ = cl::driver::instance().api;
  cl::functions plain_ = api_;
};

}  // namespace test::faults

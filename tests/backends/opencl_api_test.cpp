// Our declarations of OpenCL against the Khronos headers, and a library that is missing.
#include <berth/backends/opencl.hpp>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <type_traits>

#include "support/catch.hpp"
#include "support/errors.hpp"

namespace cl = berth::detail::cl;

// Nothing in this program loads the real library, which would stay for good.
TEST_CASE("without a usable library there are no devices, and a reason") {
  using traits = berth::backend_traits<berth::opencl>;
  ::setenv("BERTH_OPENCL_LIBRARY", "libberth-absent.so", 1);
  test::check_error(berth::errc::no_device, {"libberth-absent.so could not be loaded"},
                    [] { traits::enumerate(); });
  ::setenv("BERTH_OPENCL_LIBRARY", "libm.so.6", 1);
  test::check_error(berth::errc::no_device, {"libm.so.6 lacks", "clGetPlatformIDs"},
                    [] { traits::open(berth::device_uri{"opencl"}); });
}

#if __has_include(<CL/cl.h>) && __has_include(<CL/cl_ext.h>)
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#define CHECK_TYPE(ours, theirs) \
  static_assert(std::is_same_v<decltype(cl::functions::ours), decltype(&(theirs))>)
#define CHECK_NAME(code) CHECK(std::string{"CL_"} + cl::name_of(code) == #code)

CHECK_TYPE(get_platform_ids, clGetPlatformIDs);
CHECK_TYPE(get_platform_info, clGetPlatformInfo);
CHECK_TYPE(get_device_ids, clGetDeviceIDs);
CHECK_TYPE(get_device_info, clGetDeviceInfo);
CHECK_TYPE(create_context, clCreateContext);
CHECK_TYPE(create_command_queue, clCreateCommandQueue);
CHECK_TYPE(create_buffer, clCreateBuffer);
CHECK_TYPE(create_sub_buffer, clCreateSubBuffer);
CHECK_TYPE(get_mem_object_info, clGetMemObjectInfo);
CHECK_TYPE(retain_mem_object, clRetainMemObject);
CHECK_TYPE(create_program_with_source, clCreateProgramWithSource);
CHECK_TYPE(create_program_with_binary, clCreateProgramWithBinary);
CHECK_TYPE(build_program, clBuildProgram);
CHECK_TYPE(get_program_info, clGetProgramInfo);
CHECK_TYPE(get_program_build_info, clGetProgramBuildInfo);
CHECK_TYPE(create_kernel, clCreateKernel);
CHECK_TYPE(get_kernel_work_group_info, clGetKernelWorkGroupInfo);
CHECK_TYPE(get_kernel_info, clGetKernelInfo);
CHECK_TYPE(get_kernel_arg_info, clGetKernelArgInfo);
CHECK_TYPE(set_kernel_arg, clSetKernelArg);
CHECK_TYPE(enqueue_nd_range_kernel, clEnqueueNDRangeKernel);
CHECK_TYPE(enqueue_fill_buffer, clEnqueueFillBuffer);
CHECK_TYPE(enqueue_write_buffer, clEnqueueWriteBuffer);
CHECK_TYPE(enqueue_read_buffer, clEnqueueReadBuffer);
CHECK_TYPE(enqueue_copy_buffer, clEnqueueCopyBuffer);
CHECK_TYPE(enqueue_marker_with_wait_list, clEnqueueMarkerWithWaitList);
CHECK_TYPE(enqueue_migrate_mem_objects, clEnqueueMigrateMemObjects);
CHECK_TYPE(flush, clFlush);
CHECK_TYPE(wait_for_events, clWaitForEvents);
CHECK_TYPE(get_event_info, clGetEventInfo);
CHECK_TYPE(release_command_queue, clReleaseCommandQueue);
CHECK_TYPE(release_mem_object, clReleaseMemObject);
CHECK_TYPE(release_program, clReleaseProgram);
CHECK_TYPE(release_kernel, clReleaseKernel);
CHECK_TYPE(release_event, clReleaseEvent);

TEST_CASE("constants are those of CL/cl.h") {
  CHECK(cl::success == CL_SUCCESS);
  CHECK(cl::running == CL_RUNNING);
  CHECK(cl::device_not_available == CL_DEVICE_NOT_AVAILABLE);
  CHECK(cl::mem_object_allocation_failure == CL_MEM_OBJECT_ALLOCATION_FAILURE);
  CHECK(cl::out_of_resources == CL_OUT_OF_RESOURCES);
  CHECK(cl::out_of_host_memory == CL_OUT_OF_HOST_MEMORY);
  CHECK(cl::build_program_failure == CL_BUILD_PROGRAM_FAILURE);
  CHECK(cl::invalid_context == CL_INVALID_CONTEXT);
  CHECK(cl::invalid_command_queue == CL_INVALID_COMMAND_QUEUE);
  CHECK(cl::invalid_buffer_size == CL_INVALID_BUFFER_SIZE);
  CHECK(cl::platform_version == CL_PLATFORM_VERSION);
  CHECK(cl::platform_name == CL_PLATFORM_NAME);
  CHECK(cl::device_type == CL_DEVICE_TYPE);
  CHECK(cl::device_max_work_item_sizes == CL_DEVICE_MAX_WORK_ITEM_SIZES);
  CHECK(cl::device_max_work_group_size == CL_DEVICE_MAX_WORK_GROUP_SIZE);
  CHECK(cl::device_address_bits == CL_DEVICE_ADDRESS_BITS);
  CHECK(cl::device_max_mem_alloc_size == CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  CHECK(cl::device_max_parameter_size == CL_DEVICE_MAX_PARAMETER_SIZE);
  CHECK(cl::device_single_fp_config == CL_DEVICE_SINGLE_FP_CONFIG);
  CHECK(cl::device_global_mem_size == CL_DEVICE_GLOBAL_MEM_SIZE);
  CHECK(cl::device_local_mem_size == CL_DEVICE_LOCAL_MEM_SIZE);
  CHECK(cl::device_name == CL_DEVICE_NAME);
  CHECK(cl::driver_version == CL_DRIVER_VERSION);
  CHECK(cl::device_version == CL_DEVICE_VERSION);
  CHECK(cl::device_extensions == CL_DEVICE_EXTENSIONS);
  CHECK(cl::program_binary_sizes == CL_PROGRAM_BINARY_SIZES);
  CHECK(cl::program_binaries == CL_PROGRAM_BINARIES);
  CHECK(cl::program_build_log == CL_PROGRAM_BUILD_LOG);
  CHECK(cl::device_mem_base_addr_align == CL_DEVICE_MEM_BASE_ADDR_ALIGN);
  CHECK(cl::migrate_content_undefined == CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
  CHECK(cl::kernel_local_mem_size == CL_KERNEL_LOCAL_MEM_SIZE);
  CHECK(cl::kernel_work_group_size == CL_KERNEL_WORK_GROUP_SIZE);
  CHECK(cl::event_command_execution_status == CL_EVENT_COMMAND_EXECUTION_STATUS);
  CHECK(cl::context_platform == CL_CONTEXT_PLATFORM);
  CHECK(cl::device_type_cpu == CL_DEVICE_TYPE_CPU);
  CHECK(cl::device_type_all == CL_DEVICE_TYPE_ALL);
  CHECK(cl::fp_denorm == CL_FP_DENORM);
  CHECK(cl::fp_correctly_rounded_divide_sqrt == CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
  CHECK(cl::mem_read_write == CL_MEM_READ_WRITE);
  CHECK(cl::mem_type == CL_MEM_TYPE);
  CHECK(cl::mem_flags == CL_MEM_FLAGS);
  CHECK(cl::mem_size == CL_MEM_SIZE);
  CHECK(cl::mem_context == CL_MEM_CONTEXT);
  CHECK(cl::mem_associated_memobject == CL_MEM_ASSOCIATED_MEMOBJECT);
  CHECK(cl::mem_offset == CL_MEM_OFFSET);
  CHECK(cl::mem_object_buffer == CL_MEM_OBJECT_BUFFER);
  CHECK(cl::mem_write_only == CL_MEM_WRITE_ONLY);
  CHECK(cl::mem_read_only == CL_MEM_READ_ONLY);
  CHECK(cl::buffer_create_type_region == CL_BUFFER_CREATE_TYPE_REGION);
  CHECK(cl::kernel_num_args == CL_KERNEL_NUM_ARGS);
  CHECK(cl::kernel_arg_address_qualifier == CL_KERNEL_ARG_ADDRESS_QUALIFIER);
  CHECK(cl::kernel_arg_type_name == CL_KERNEL_ARG_TYPE_NAME);
  CHECK(cl::kernel_arg_type_qualifier == CL_KERNEL_ARG_TYPE_QUALIFIER);
  CHECK(cl::kernel_arg_address_global == CL_KERNEL_ARG_ADDRESS_GLOBAL);
  CHECK(cl::kernel_arg_address_local == CL_KERNEL_ARG_ADDRESS_LOCAL);
  CHECK(cl::kernel_arg_address_constant == CL_KERNEL_ARG_ADDRESS_CONSTANT);
  CHECK(cl::kernel_arg_type_const == CL_KERNEL_ARG_TYPE_CONST);
}

TEST_CASE("errors have the names of CL/cl.h") {
  CHECK_NAME(CL_DEVICE_NOT_FOUND);
  CHECK_NAME(CL_DEVICE_NOT_AVAILABLE);
  CHECK_NAME(CL_COMPILER_NOT_AVAILABLE);
  CHECK_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
  CHECK_NAME(CL_OUT_OF_RESOURCES);
  CHECK_NAME(CL_OUT_OF_HOST_MEMORY);
  CHECK_NAME(CL_MEM_COPY_OVERLAP);
  CHECK_NAME(CL_BUILD_PROGRAM_FAILURE);
  CHECK_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  CHECK_NAME(CL_INVALID_VALUE);
  CHECK_NAME(CL_INVALID_PLATFORM);
  CHECK_NAME(CL_INVALID_DEVICE);
  CHECK_NAME(CL_INVALID_CONTEXT);
  CHECK_NAME(CL_INVALID_COMMAND_QUEUE);
  CHECK_NAME(CL_INVALID_MEM_OBJECT);
  CHECK_NAME(CL_INVALID_BINARY);
  CHECK_NAME(CL_INVALID_BUILD_OPTIONS);
  CHECK_NAME(CL_INVALID_PROGRAM_EXECUTABLE);
  CHECK_NAME(CL_INVALID_KERNEL_NAME);
  CHECK_NAME(CL_INVALID_ARG_SIZE);
  CHECK_NAME(CL_INVALID_KERNEL_ARGS);
  CHECK_NAME(CL_INVALID_WORK_GROUP_SIZE);
  CHECK_NAME(CL_INVALID_WORK_ITEM_SIZE);
  CHECK_NAME(CL_INVALID_EVENT);
  CHECK_NAME(CL_INVALID_OPERATION);
  CHECK_NAME(CL_INVALID_BUFFER_SIZE);
  CHECK_NAME(CL_INVALID_GLOBAL_WORK_SIZE);
  CHECK_NAME(CL_PLATFORM_NOT_FOUND_KHR);
}
#else
TEST_CASE("constants are those of CL/cl.h") {
  std::puts("berth skipped: declarations of OpenCL (CL/cl.h is not installed)");
}
#endif

// The part of OpenCL 1.2 that the backend uses, declared without the Khronos headers.
#pragma once

#include <berth/os/shared_library.hpp>

#include <cstddef>
#include <cstdint>

// These are the types of CL/cl.h, so it may come before or after this header.
// NOLINTBEGIN(bugprone-reserved-identifier)
struct _cl_platform_id;
struct _cl_device_id;
struct _cl_context;
struct _cl_command_queue;
struct _cl_mem;
struct _cl_program;
struct _cl_kernel;
struct _cl_event;
// NOLINTEND(bugprone-reserved-identifier)

namespace berth::detail::cl {

using platform = ::_cl_platform_id*;
using device = ::_cl_device_id*;
using context = ::_cl_context*;
using queue = ::_cl_command_queue*;
using memory = ::_cl_mem*;
using program = ::_cl_program*;
using kernel = ::_cl_kernel*;
using event = ::_cl_event*;

using status = std::int32_t;
using word = std::uint32_t;
using flags = std::uint64_t;
using size = std::size_t;

inline constexpr status success = 0;
inline constexpr status running = 1;
inline constexpr status device_not_available = -2;
inline constexpr status mem_object_allocation_failure = -4;
inline constexpr status out_of_resources = -5;
inline constexpr status out_of_host_memory = -6;
inline constexpr status build_program_failure = -11;
inline constexpr status invalid_context = -34;
inline constexpr status invalid_command_queue = -36;
inline constexpr status invalid_buffer_size = -61;

inline constexpr word platform_version = 0x0901;
inline constexpr word platform_name = 0x0902;
inline constexpr word device_type = 0x1000;
inline constexpr word device_max_work_item_sizes = 0x1005;
inline constexpr word device_max_work_group_size = 0x1004;
inline constexpr word device_address_bits = 0x100d;
inline constexpr word device_max_mem_alloc_size = 0x1010;
inline constexpr word device_max_parameter_size = 0x1017;
inline constexpr word device_mem_base_addr_align = 0x1019;
inline constexpr word device_single_fp_config = 0x101b;
inline constexpr word device_global_mem_size = 0x101f;
inline constexpr word device_local_mem_size = 0x1023;
inline constexpr word device_name = 0x102b;
inline constexpr word driver_version = 0x102d;
inline constexpr word device_version = 0x102f;
inline constexpr word device_extensions = 0x1030;
inline constexpr word mem_type = 0x1100;
inline constexpr word mem_flags = 0x1101;
inline constexpr word mem_size = 0x1102;
inline constexpr word mem_context = 0x1106;
inline constexpr word mem_associated_memobject = 0x1107;
inline constexpr word mem_offset = 0x1108;
inline constexpr word mem_object_buffer = 0x10f0;
inline constexpr word program_binary_sizes = 0x1165;
inline constexpr word program_binaries = 0x1166;
inline constexpr word program_build_log = 0x1183;
inline constexpr word kernel_num_args = 0x1191;
inline constexpr word kernel_arg_address_qualifier = 0x1196;
inline constexpr word kernel_arg_type_name = 0x1198;
inline constexpr word kernel_arg_type_qualifier = 0x1199;
inline constexpr word kernel_arg_address_global = 0x119b;
inline constexpr word kernel_arg_address_local = 0x119c;
inline constexpr word kernel_arg_address_constant = 0x119d;
inline constexpr word kernel_work_group_size = 0x11b0;
inline constexpr word kernel_local_mem_size = 0x11b2;
inline constexpr word buffer_create_type_region = 0x1220;
inline constexpr word event_command_execution_status = 0x11d3;
inline constexpr std::intptr_t context_platform = 0x1084;

inline constexpr flags device_type_cpu = 1 << 1;
inline constexpr flags device_type_all = 0xffffffff;
inline constexpr flags fp_denorm = 1 << 0;
inline constexpr flags fp_correctly_rounded_divide_sqrt = 1 << 7;
inline constexpr flags mem_read_write = 1 << 0;
inline constexpr flags mem_write_only = 1 << 1;
inline constexpr flags mem_read_only = 1 << 2;
inline constexpr flags migrate_content_undefined = 1 << 1;
inline constexpr flags kernel_arg_type_const = 1 << 0;

/// Such as "CL_OUT_OF_RESOURCES", without the "CL_". Null for a status that is not listed.
BERTH_DETAIL_COLD inline const char* name_of(status result) {
  switch (result) {
    case -1: return "DEVICE_NOT_FOUND";
    case -2: return "DEVICE_NOT_AVAILABLE";
    case -3: return "COMPILER_NOT_AVAILABLE";
    case -4: return "MEM_OBJECT_ALLOCATION_FAILURE";
    case -5: return "OUT_OF_RESOURCES";
    case -6: return "OUT_OF_HOST_MEMORY";
    case -8: return "MEM_COPY_OVERLAP";
    case -11: return "BUILD_PROGRAM_FAILURE";
    case -14: return "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST";
    case -30: return "INVALID_VALUE";
    case -32: return "INVALID_PLATFORM";
    case -33: return "INVALID_DEVICE";
    case -34: return "INVALID_CONTEXT";
    case -36: return "INVALID_COMMAND_QUEUE";
    case -38: return "INVALID_MEM_OBJECT";
    case -42: return "INVALID_BINARY";
    case -43: return "INVALID_BUILD_OPTIONS";
    case -45: return "INVALID_PROGRAM_EXECUTABLE";
    case -46: return "INVALID_KERNEL_NAME";
    case -51: return "INVALID_ARG_SIZE";
    case -52: return "INVALID_KERNEL_ARGS";
    case -54: return "INVALID_WORK_GROUP_SIZE";
    case -55: return "INVALID_WORK_ITEM_SIZE";
    case -58: return "INVALID_EVENT";
    case -59: return "INVALID_OPERATION";
    case -61: return "INVALID_BUFFER_SIZE";
    case -63: return "INVALID_GLOBAL_WORK_SIZE";
    case -1001: return "PLATFORM_NOT_FOUND_KHR";
    default: return nullptr;
  }
}

struct functions {
  status (*get_platform_ids)(word, platform*, word*);
  status (*get_platform_info)(platform, word, size, void*, size*);
  status (*get_device_ids)(platform, flags, word, device*, word*);
  status (*get_device_info)(device, word, size, void*, size*);
  context (*create_context)(const std::intptr_t*, word, const device*,
                            void (*)(const char*, const void*, size, void*), void*, status*);
  queue (*create_command_queue)(context, device, flags, status*);
  memory (*create_buffer)(context, flags, size, void*, status*);
  memory (*create_sub_buffer)(memory, flags, word, const void*, status*);
  status (*get_mem_object_info)(memory, word, size, void*, size*);
  status (*retain_mem_object)(memory);

  program (*create_program_with_source)(context, word, const char**, const size*, status*);
  program (*create_program_with_binary)(context, word, const device*, const size*,
                                        const unsigned char**, status*, status*);
  status (*build_program)(program, word, const device*, const char*, void (*)(program, void*),
                          void*);
  status (*get_program_info)(program, word, size, void*, size*);
  status (*get_program_build_info)(program, device, word, size, void*, size*);
  kernel (*create_kernel)(program, const char*, status*);
  status (*get_kernel_work_group_info)(kernel, device, word, size, void*, size*);
  status (*get_kernel_info)(kernel, word, size, void*, size*);
  status (*get_kernel_arg_info)(kernel, word, word, size, void*, size*);
  status (*set_kernel_arg)(kernel, word, size, const void*);

  status (*enqueue_nd_range_kernel)(queue, kernel, word, const size*, const size*, const size*,
                                    word, const event*, event*);
  status (*enqueue_fill_buffer)(queue, memory, const void*, size, size, size, word, const event*,
                                event*);
  status (*enqueue_write_buffer)(queue, memory, word, size, size, const void*, word, const event*,
                                 event*);
  status (*enqueue_read_buffer)(queue, memory, word, size, size, void*, word, const event*, event*);
  status (*enqueue_copy_buffer)(queue, memory, memory, size, size, size, word, const event*,
                                event*);
  status (*enqueue_migrate_mem_objects)(queue, word, const memory*, flags, word, const event*,
                                        event*);
  status (*enqueue_marker_with_wait_list)(queue, word, const event*, event*);
  status (*flush)(queue);
  status (*wait_for_events)(word, const event*);
  status (*get_event_info)(event, word, size, void*, size*);

  status (*release_command_queue)(queue);
  status (*release_mem_object)(memory);
  status (*release_program)(program);
  status (*release_kernel)(kernel);
  status (*release_event)(event);
};

BERTH_DETAIL_COLD inline functions functions_of(const shared_library& library) {
  functions api{};
  library.bind(api.get_platform_ids, "clGetPlatformIDs");
  library.bind(api.get_platform_info, "clGetPlatformInfo");
  library.bind(api.get_device_ids, "clGetDeviceIDs");
  library.bind(api.get_device_info, "clGetDeviceInfo");
  library.bind(api.create_context, "clCreateContext");
  library.bind(api.create_command_queue, "clCreateCommandQueue");
  library.bind(api.create_buffer, "clCreateBuffer");
  library.bind(api.create_sub_buffer, "clCreateSubBuffer");
  library.bind(api.get_mem_object_info, "clGetMemObjectInfo");
  library.bind(api.retain_mem_object, "clRetainMemObject");
  library.bind(api.create_program_with_source, "clCreateProgramWithSource");
  library.bind(api.create_program_with_binary, "clCreateProgramWithBinary");
  library.bind(api.build_program, "clBuildProgram");
  library.bind(api.get_program_info, "clGetProgramInfo");
  library.bind(api.get_program_build_info, "clGetProgramBuildInfo");
  library.bind(api.create_kernel, "clCreateKernel");
  library.bind(api.get_kernel_work_group_info, "clGetKernelWorkGroupInfo");
  library.bind(api.get_kernel_info, "clGetKernelInfo");
  library.bind(api.get_kernel_arg_info, "clGetKernelArgInfo");
  library.bind(api.set_kernel_arg, "clSetKernelArg");
  library.bind(api.enqueue_nd_range_kernel, "clEnqueueNDRangeKernel");
  library.bind(api.enqueue_fill_buffer, "clEnqueueFillBuffer");
  library.bind(api.enqueue_write_buffer, "clEnqueueWriteBuffer");
  library.bind(api.enqueue_read_buffer, "clEnqueueReadBuffer");
  library.bind(api.enqueue_copy_buffer, "clEnqueueCopyBuffer");
  library.bind(api.enqueue_migrate_mem_objects, "clEnqueueMigrateMemObjects");
  library.bind(api.enqueue_marker_with_wait_list, "clEnqueueMarkerWithWaitList");
  library.bind(api.flush, "clFlush");
  library.bind(api.wait_for_events, "clWaitForEvents");
  library.bind(api.get_event_info, "clGetEventInfo");
  library.bind(api.release_command_queue, "clReleaseCommandQueue");
  library.bind(api.release_mem_object, "clReleaseMemObject");
  library.bind(api.release_program, "clReleaseProgram");
  library.bind(api.release_kernel, "clReleaseKernel");
  library.bind(api.release_event, "clReleaseEvent");
  return api;
}

}  // namespace berth::detail::cl

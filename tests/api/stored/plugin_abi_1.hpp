// Version 1 of the plug-in ABI, as it was released. It never changes.
#pragma once

#include <cstdint>

extern "C" {

inline constexpr std::uint32_t berth_plugin_version = 1;
inline constexpr std::uint32_t berth_plugin_ir_version = 1;

/// Any bytes, with no terminator.
struct berth_plugin_text {
  const char* data;
  std::uint64_t size;
};

/// A function that fails calls `fail` once before it returns. `command` is -1 if none is to blame.
struct berth_plugin_report {
  void* context;
  void (*fail)(void* context, std::uint32_t code, std::int64_t command, berth_plugin_text message);
};

// Devices

enum berth_plugin_attribute_state : std::uint32_t {
  berth_plugin_has_no_value = 0,
  berth_plugin_is_default = 1,
  berth_plugin_is_given = 2,
};

/// One for each attribute that the kind declares, and one for `device_type`.
struct berth_plugin_attribute {
  berth_plugin_text name;
  berth_plugin_text value;
  std::uint32_t state;
};

enum berth_plugin_device_flag : std::uint32_t {
  berth_plugin_is_host = 1,
  berth_plugin_has_float64 = 2,
  berth_plugin_has_int64_atomics = 4,
  berth_plugin_has_subnormals = 8,
  berth_plugin_has_exact_division = 16,
};

struct berth_plugin_device_info {
  berth_plugin_text uri;
  berth_plugin_text name;
  berth_plugin_text options;
  berth_plugin_text kind;  ///< Empty only if the device runs no kernels.
  const berth_plugin_attribute* attributes;
  std::uint64_t attribute_count;
  std::uint64_t memory_bytes;
  std::uint64_t largest_allocation;
  std::uint64_t shared_memory_bytes;
  std::uint32_t copy_alignment;
  std::uint32_t address_bits;
  std::uint32_t flags;
};

/// `add` copies what it is given.
struct berth_plugin_device_sink {
  void* context;
  void (*add)(void* context, const berth_plugin_device_info* info);
};

// Commands

struct berth_plugin_range {
  std::int32_t rank;
  std::int64_t origin[4];
  std::int64_t extents[4];
};

struct berth_plugin_view {
  std::int32_t rank;
  std::int64_t element_size;
  std::int64_t offset;
  std::int64_t extents[4];
  std::int64_t strides[4];
};

struct berth_plugin_argument {
  void* memory;  ///< From `allocate` or `borrow`. For native code, an address in this process.
  std::uint64_t bits;
  berth_plugin_view view;
  std::uint8_t is_read;
  std::uint8_t is_written;
  const char* label;
};

struct berth_plugin_command {
  std::uint32_t type;
  void* executable;
  berth_plugin_range range;
  const berth_plugin_argument* arguments;
  std::uint64_t argument_count;
  void* source;
  std::uint64_t source_offset;
  void* destination;
  std::uint64_t destination_offset;
  std::uint64_t bytes;
  const void* host_source;
  std::uint64_t host_source_bytes;
  void* host_destination;
};

// Kernels

struct berth_plugin_parameter {
  std::int32_t rank;
  std::uint32_t type;
  std::int64_t element_size;
  std::uint32_t is_strided;
  std::int32_t position;
};

struct berth_plugin_instruction {
  std::uint32_t opcode;
  std::uint32_t type;
  std::uint32_t variant;
  std::int32_t parameter;
  std::uint64_t immediate;
  std::uint32_t operand_count;
  std::int32_t operands[8];
};

struct berth_plugin_kernel {
  std::uint32_t version;  ///< `berth_plugin_ir_version`
  std::int32_t rank;
  std::uint32_t fast_math;
  berth_plugin_text name;
  const berth_plugin_parameter* parameters;
  std::uint64_t parameter_count;
  const berth_plugin_instruction* body;
  std::uint64_t instruction_count;
  const berth_plugin_text* formats;
  std::uint64_t format_count;
};

using berth_plugin_run = void (*)(const berth_plugin_argument* arguments,
                                  const berth_plugin_range* range, std::int64_t begin,
                                  std::int64_t end);

/// As the entry point of the `c` kind.
using berth_plugin_run_packed = void (*)(const std::uint64_t* words, std::int64_t begin,
                                         std::int64_t end);

/// The kernel as the program's compiler built it. Only the kind `native` may count on `run`.
struct berth_plugin_native_code {
  berth_plugin_run run;
  berth_plugin_run run_singly;
  berth_plugin_run_packed run_packed;
  std::int64_t grain;
};

// The backend

enum berth_plugin_ability : std::uint32_t {
  berth_plugin_reuses_memory = 1,
  berth_plugin_has_host_address = 2,
  berth_plugin_has_native_queue = 4,
};

/// Devices, memory, executables and fences are handles that only the plug-in looks into.
struct berth_plugin_table {
  std::uint32_t version;  ///< `berth_plugin_version`. If it differs, nothing else is read.
  berth_plugin_text name;

  void (*enumerate)(berth_plugin_device_sink found, berth_plugin_report report);
  /// Also tells `opened` what the device is, given the URI's options, and sets its abilities.
  void* (*open)(berth_plugin_text uri, berth_plugin_device_sink opened, std::uint32_t* abilities,
                berth_plugin_report report);
  void (*close)(void* device);
  void* (*allocate)(void* device, std::uint64_t bytes, berth_plugin_report report);
  void (*release)(void* memory);
  void* (*load)(void* device, const berth_plugin_kernel* kernel,
                const berth_plugin_native_code* native, berth_plugin_report report);
  void (*unload)(void* executable);
  void (*dispatch)(void* device, const berth_plugin_command* commands, std::uint64_t count,
                   berth_plugin_report report);

  // Each of these may be null.
  std::uint32_t (*answers_to)(berth_plugin_text uri, berth_plugin_text listed_uri,
                              berth_plugin_report report);
  void* (*borrow)(void* device, void* first, std::uint64_t bytes, berth_plugin_report report);
  void* (*host_address)(void* memory, berth_plugin_report report);
  berth_plugin_run_packed (*direct_entry)(void* executable, berth_plugin_report report);

  // A native queue: all four, or none.
  void* (*enqueue)(void* device, const berth_plugin_command* commands, std::uint64_t count,
                   berth_plugin_report report);
  std::uint32_t (*is_reached)(void* device, void* fence, berth_plugin_report report);
  void (*wait)(void* device, void* fence, berth_plugin_report report);
  void (*drop_fence)(void* device, void* fence);
};

/// The one symbol of a plug-in. This declaration exports it, whatever the library's visibility.
[[gnu::visibility("default")]] const berth_plugin_table* berth_plugin();

}  // extern "C"

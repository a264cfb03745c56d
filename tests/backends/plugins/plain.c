// A plug-in in C, with declarations of its own, so that a change to version 1 of the ABI shows.
// It holds buffers, and refuses each kernel with the numbers that it was sent.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef VERSION
#define VERSION 1
#endif

#ifndef ALIGNMENT
#define ALIGNMENT 1
#endif

#ifdef WRONG_URI
#define URI "other://0"
#else
#define URI "plain://0"
#endif

typedef struct { const char* data; uint64_t size; } text;
typedef struct { void* context; void (*fail)(void*, uint32_t, int64_t, text); } report;

typedef struct {
  text uri, name, options, kind;
  const void* attributes;
  uint64_t attribute_count, memory_bytes, largest_allocation, shared_memory_bytes;
  uint32_t copy_alignment, address_bits, flags;
} device_info;

typedef struct { void* context; void (*add)(void*, const device_info*); } sink;

typedef struct {
  uint32_t type;
  void* executable;
  struct { int32_t rank; int64_t origin[4], extents[4]; } range;
  const void* arguments;
  uint64_t argument_count;
  char* source;
  uint64_t source_offset;
  char* destination;
  uint64_t destination_offset, bytes;
  const char* host_source;
  uint64_t host_source_bytes;
  char* host_destination;
} command;

typedef struct {
  int32_t rank;
  uint32_t type;
  int64_t element_size;
  uint32_t is_strided;
  int32_t position;
} parameter;

typedef struct {
  uint32_t opcode, type, variant;
  int32_t parameter;
  uint64_t immediate;
  uint32_t operand_count;
  int32_t operands[8];
} instruction;

typedef struct {
  uint32_t version;
  int32_t rank;
  uint32_t fast_math;
  text name;
  const parameter* parameters;
  uint64_t parameter_count;
  const instruction* body;
  uint64_t instruction_count;
  const text* formats;
  uint64_t format_count;
} kernel;

typedef struct {
  uint32_t version;
  text name;
  void (*enumerate)(sink, report);
  void* (*open)(text, sink, uint32_t*, report);
  void (*close)(void*);
  void* (*allocate)(void*, uint64_t, report);
  void (*release)(void*);
  void* (*load)(void*, const kernel*, const void*, report);
  void (*unload)(void*);
  void (*dispatch)(void*, const command*, uint64_t, report);
  void (*optional[8])(void);
} table;

static void enumerate(sink found, report errors) {
  const device_info info = {
      {URI, 9}, {"Plain C", 7}, {0}, {"mine", 4}, NULL, 0, 1 << 20, 0, 0, ALIGNMENT, 64, 2 | 8};
  found.add(found.context, &info);
}

static void* open_device(text uri, sink opened, uint32_t* abilities, report errors) {
  enumerate(opened, errors);
  *abilities = 1;
  return NULL;
}

static void* allocate(void* device, uint64_t bytes, report errors) {
  return malloc(bytes);
}

static void* load(void* device, const kernel* code, const void* native, report errors) {
  char line[1000];
  int size = snprintf(line, 200, "v%u %.*s rank %d", code->version, (int)code->name.size,
                      code->name.data, code->rank);
  for (uint64_t at = 0; at < code->parameter_count && at < 4; ++at) {
    size += sprintf(line + size, " p%u/%d", code->parameters[at].type, code->parameters[at].rank);
  }
  for (uint64_t at = 0; at < code->instruction_count && at < 16; ++at) {
    size += sprintf(line + size, " %u:%u", code->body[at].opcode, code->body[at].type);
  }
  errors.fail(errors.context, 7, -1, (text){line, size});
  return NULL;
}

static void dispatch(void* device, const command* next, uint64_t count, report errors) {
  for (; count > 0; --count, ++next) {
    for (uint64_t at = 0; at < next->bytes; ++at) {
      const char byte = next->type == 1 || next->type == 2
                            ? next->host_source[at % next->host_source_bytes]
                            : next->source[next->source_offset + at];
      if (next->type == 3) next->host_destination[at] = byte;
      if (next->type != 3) next->destination[next->destination_offset + at] = byte;
    }
  }
}

#ifdef LACKS_DISPATCH
#define dispatch NULL
#endif

#ifdef LACKS_ENTRY
#define berth_plugin something_else
#endif

const table* berth_plugin(void) {
  static const table all = {VERSION, {"plain", 5}, enumerate, open_device, free,
                            allocate, free, load, free, dispatch};
  return &all;
}

// A plug-in as a vendor built it for version 1 of the ABI, with every entry of the table. It runs
// the program's native code. The options: `queue` for a native queue, and `fail=N` for that error.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "plugin_abi_1.hpp"

namespace {

struct block {
  std::vector<char> own;
  char* first = nullptr;
};

struct program {
  berth_plugin_native_code code;
  bool fails = false;
};

berth_plugin_text text(std::string_view words) {
  return {words.data(), words.size()};
}

std::string_view words_of(berth_plugin_text given) {
  return {given.data, given.size};
}

char* address(void* memory) {
  return memory != nullptr ? static_cast<block*>(memory)->first : nullptr;
}

template <class... Numbers>
std::string spelled(Numbers... numbers) {
  return (... + (" " + std::to_string(numbers)));
}

void enumerate(berth_plugin_device_sink found, berth_plugin_report) {
  const berth_plugin_attribute type{text("device_type"), text("attic"), berth_plugin_is_given};
  const berth_plugin_device_info info{
      .uri = text("frozen://0"),
      .name = text("Frozen in 1.0"),
      .options = text("queue,fail"),
      .kind = text("native"),
      .attributes = &type,
      .attribute_count = 1,
      .memory_bytes = 1 << 24,
      .largest_allocation = 1 << 22,
      .shared_memory_bytes = 1 << 10,
      .copy_alignment = 4,
      .address_bits = 48,
      .flags = berth_plugin_is_host | berth_plugin_has_int64_atomics | berth_plugin_has_subnormals};
  found.add(found.context, &info);
}

void* open(berth_plugin_text uri, berth_plugin_device_sink opened, std::uint32_t* abilities,
           berth_plugin_report report) {
  const std::string given{words_of(uri)};
  if (const std::size_t at = given.find("fail="); at != std::string::npos) {
    const auto code = static_cast<std::uint32_t>(std::strtoul(&given[at + 5], nullptr, 10));
    report.fail(report.context, code, -1, text("as asked"));
    return nullptr;
  }
  enumerate(opened, report);
  *abilities = berth_plugin_reuses_memory | berth_plugin_has_host_address;
  if (given.find("queue=") != std::string::npos) *abilities = berth_plugin_has_native_queue;
  return new int{};
}

void* allocate(void*, std::uint64_t bytes, berth_plugin_report) {
  auto* const made = new block{std::vector<char>(bytes)};
  made->first = made->own.data();
  return made;
}

std::string listing(const berth_plugin_kernel& kernel) {
  std::string out = "kernel" + spelled(kernel.version, kernel.rank, kernel.fast_math) + "\n";
  for (std::uint64_t at = 0; at < kernel.parameter_count; ++at) {
    const berth_plugin_parameter& each = kernel.parameters[at];
    out += spelled(each.type, each.element_size, each.rank, each.is_strided, each.position) + "\n";
  }
  for (std::uint64_t at = 0; at < kernel.format_count; ++at) {
    out.append(words_of(kernel.formats[at])).append("\n");
  }
  for (std::uint64_t at = 0; at < kernel.instruction_count; ++at) {
    const berth_plugin_instruction& step = kernel.body[at];
    out += spelled(step.opcode, step.type, step.variant, step.parameter, step.immediate);
    for (std::uint32_t operand = 0; operand < step.operand_count; ++operand) {
      out += " %" + std::to_string(step.operands[operand]);
    }
    out += "\n";
  }
  return out;
}

/// A kernel that is named "listed" is refused, with all that was sent of it.
void* load(void*, const berth_plugin_kernel* kernel, const berth_plugin_native_code* native,
           berth_plugin_report report) {
  const std::string_view name = words_of(kernel->name);
  if (name != "listed") return new program{*native, name == "fails"};
  report.fail(report.context, 7, -1, text(listing(*kernel)));
  return nullptr;
}

void launch(const berth_plugin_command& next) {
  std::vector<berth_plugin_argument> given(next.arguments, next.arguments + next.argument_count);
  for (berth_plugin_argument& each : given) {
    each.memory = address(each.memory);
  }
  std::int64_t items = 1;
  for (int axis = 0; axis < next.range.rank; ++axis) {
    items *= next.range.extents[axis];
  }
  static_cast<program*>(next.executable)->code.run(given.data(), &next.range, 0, items);
}

std::string last_argument(const berth_plugin_command& next) {
  const berth_plugin_argument& last = next.arguments[next.argument_count - 1];
  const berth_plugin_view& view = last.view;
  return last.label + spelled(last.is_read, last.is_written, view.rank, view.element_size,
                              view.offset, view.extents[1], view.strides[1], next.range.origin[1],
                              next.arguments[0].bits);
}

void dispatch(void*, const berth_plugin_command* commands, std::uint64_t count,
              berth_plugin_report report) {
  for (std::uint64_t at = 0; at < count; ++at) {
    const berth_plugin_command& next = commands[at];
    char* const to = address(next.destination) + next.destination_offset;
    const char* const from = address(next.source) + next.source_offset;
    if (next.type == 0 && static_cast<program*>(next.executable)->fails) {
      report.fail(report.context, 0, static_cast<std::int64_t>(at), text(last_argument(next)));
      return;
    }
    if (next.type == 0) launch(next);
    for (std::uint64_t done = 0; next.type == 1 && done < next.bytes;
         done += next.host_source_bytes) {
      std::memcpy(to + done, next.host_source, next.host_source_bytes);
    }
    if (next.type == 2) std::memcpy(to, next.host_source, next.bytes);
    if (next.type == 3) std::memcpy(next.host_destination, from, next.bytes);
    if (next.type == 4) std::memcpy(to, from, next.bytes);
  }
}

void* enqueue(void* device, const berth_plugin_command* commands, std::uint64_t count,
              berth_plugin_report report) {
  dispatch(device, commands, count, report);
  return device;
}

}  // namespace

const berth_plugin_table* berth_plugin() {
  using report = berth_plugin_report;
  static const berth_plugin_table table{
      .version = berth_plugin_version,
      .name = text("frozen"),
      .enumerate = enumerate,
      .open = open,
      .close = [](void* device) { delete static_cast<int*>(device); },
      .allocate = allocate,
      .release = [](void* memory) { delete static_cast<block*>(memory); },
      .load = load,
      .unload = [](void* executable) { delete static_cast<program*>(executable); },
      .dispatch = dispatch,
      .answers_to = [](berth_plugin_text uri, berth_plugin_text, report) -> std::uint32_t {
        return words_of(uri).starts_with("frozen://serial") ? 1 : 0;
      },
      .borrow = [](void*, void* first, std::uint64_t, report) -> void* {
        return new block{{}, static_cast<char*>(first)};
      },
      .host_address = [](void* memory, report) -> void* { return address(memory); },
      .direct_entry = [](void* executable,
                         report) { return static_cast<program*>(executable)->code.run_packed; },
      .enqueue = enqueue,
      .is_reached = [](void*, void*, report) -> std::uint32_t { return 1; },
      .wait = [](void*, void*, report) {},
      .drop_fence = [](void*, void*) {}};
  return &table;
}

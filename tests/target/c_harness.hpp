// Runs IR through the c kind and through the interpreter, on memory that is fenced in.
#pragma once

#include <berth/ir/interpret.hpp>
#include <berth/ir/verify.hpp>
#include <berth/target/c_library.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "support/catch.hpp"

namespace test {

using berth::scalar_type;
using berth::ir::opcode;
using berth::ir::value_id;

/// Without the program it reports a skip, or a failure in CI.
inline bool has_tool(const std::string& name) {
  if (berth::find_tool(name)) return true;
  if (!berth::detail::environment_value("CI").empty()) FAIL_CHECK("CI needs " << name);
  std::printf("berth skipped: %s (it is not installed)\n", name.c_str());
  return false;
}

inline berth::target c_target(const std::string& compiler, const std::vector<std::string>& flags) {
  berth::target chosen = berth::target::of<berth::kinds::c>();
  chosen.set("compiler", compiler);
  for (const std::string& flag : flags) {
    chosen.add("flags", flag);
  }
  return chosen;
}

/// Between them they take every path of the generated code that this machine can run. A symbol
/// that the code needs from any library makes the link fail.
inline std::vector<berth::target> c_targets() {
  std::vector<berth::target> targets;
  const auto add = [&](const std::string& compiler, std::vector<std::string> flags) {
    if (compiler != "tcc") flags.insert(flags.end(), {"-nostdlib", "-Wl,-z,defs"});
    if (has_tool(compiler)) targets.push_back(c_target(compiler, flags));
  };
  add("gcc", {"-march=native"});
  add("clang-16", {"-march=native"});
  add("gcc", {"-O1"});
  add("clang-16", {"-O0", "-DBERTH_NO_BUILTINS", "-DBERTH_REGISTER_BYTES=64"});
  add("gcc", {"-march=native", "-DBERTH_REGISTER_BYTES=0"});
  add("tcc", {});
  return targets;
}

/// A kernel that is written instruction by instruction.
struct ir_writer {
  berth::ir::function kernel;

  value_id add(berth::ir::instruction step, const std::vector<value_id>& operands = {}) {
    for (const value_id operand : operands) {
      step.operand[step.operand_count++] = operand;
    }
    kernel.body.push_back(step);
    return static_cast<value_id>(kernel.body.size() - 1);
  }

  value_id constant(scalar_type type, std::uint64_t bits) {
    return add({.type = type, .immediate = berth::detail::truncated(bits, type)});
  }

  value_id number(std::int64_t value) {
    return constant(scalar_type::int64, static_cast<std::uint64_t>(value));
  }

  value_id index(int axis) {
    return add({opcode::index, scalar_type::int64, 0, 0, -1, static_cast<std::uint64_t>(axis)});
  }

  /// A unary or binary operation, or fma.
  value_id apply(opcode code, const std::vector<value_id>& operands) {
    const bool compares = code >= opcode::equal && code <= opcode::less_equal;
    return add({code, compares ? scalar_type::boolean : kernel[operands[0]].type}, operands);
  }

  int parameter(scalar_type type, int rank, bool is_strided = false) {
    const auto size = static_cast<std::int64_t>(size_of(type));
    kernel.parameters.push_back({rank, type, size, is_strided, 1});
    return static_cast<int>(kernel.parameters.size() - 1);
  }

  value_id access(opcode code, int view, const std::vector<value_id>& operands) {
    return add({code, kernel.parameters.data()[view].type, 0, 0, view}, operands);
  }
};

/// One argument, as the bits of each element in the order of memory.
struct host_values {
  std::vector<std::uint64_t> bits;
  berth::detail::per_axis extents{};
  std::int64_t stride = 1;  ///< Of a view of rank 1. With -1 it runs backwards.
};

/// Bytes that begin or end at a page that cannot be touched.
class fenced_bytes {
public:
  fenced_bytes(std::size_t bytes, bool ends_at_fence) : size_((bytes / page + 3) * page) {
    mapped_ = static_cast<std::byte*>(
        ::mmap(nullptr, size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ::mprotect(mapped_ + page, size_ - 2 * page, PROT_READ | PROT_WRITE);
    first_ = ends_at_fence ? mapped_ + size_ - page - bytes : mapped_ + page;
  }

  fenced_bytes(const fenced_bytes&) = delete;
  fenced_bytes& operator=(const fenced_bytes&) = delete;
  ~fenced_bytes() { ::munmap(mapped_, size_); }

  [[nodiscard]] std::byte* data() const { return first_; }

private:
  static constexpr std::size_t page = 64 << 10;

  std::size_t size_;
  std::byte* mapped_;
  std::byte* first_;
};

class host_launch {
public:
  host_launch(const berth::ir::function& kernel, const std::vector<host_values>& given,
              bool ends_at_fence)
      : kernel_(kernel), given_(given) {
    for (std::size_t slot = 0; slot < given.size(); ++slot) {
      const berth::ir::parameter& parameter = kernel.parameters[slot];
      const host_values& values = given[slot];
      const auto size = static_cast<std::size_t>(parameter.element_size);
      memory_.push_back(std::make_unique<fenced_bytes>(values.bits.size() * size, ends_at_fence));
      for (std::size_t i = 0; i < values.bits.size(); ++i) {
        berth::detail::write_bits(memory_.back()->data() + i * size, parameter.type,
                                  values.bits[i]);
      }
      berth::layout view =
          berth::detail::packed({parameter.rank, parameter.element_size, 0, values.extents, {}});
      if (parameter.rank == 1) view.strides[0] = values.stride;
      if (values.stride < 0) view.offset = (view.size() - 1) * view.element_size;
      arguments_.push_back({parameter.rank > 0 ? memory_.back()->data() : nullptr,
                            parameter.rank > 0 ? 0 : values.bits[0], view, true, true, nullptr});
    }
  }

  [[nodiscard]] std::span<const berth::host_argument> arguments() const { return arguments_; }

  [[nodiscard]] std::span<std::byte> bytes(std::size_t slot) const {
    const auto size = static_cast<std::size_t>(kernel_.parameters[slot].element_size);
    return {memory_[slot]->data(), given_[slot].bits.size() * size};
  }

  /// Empty if all elements have the same bits, NaNs aside.
  [[nodiscard]] std::string difference(const host_launch& expected) const {
    namespace detail = berth::detail;
    for (std::size_t slot = 0; slot < given_.size(); ++slot) {
      const scalar_type type = kernel_.parameters[slot].type;
      const std::size_t size = size_of(type);
      for (std::size_t at = 0; at < bytes(slot).size(); at += size) {
        const std::uint64_t got = detail::read_bits(memory_[slot]->data() + at, type);
        const std::uint64_t wanted = detail::read_bits(expected.memory_[slot]->data() + at, type);
        if (detail::same_value(type, got, wanted)) continue;
        return detail::text({"parameter ", slot, " has ", detail::value_text(type, got), " for ",
                             detail::value_text(type, wanted), " at element ", at / size});
      }
    }
    return "";
  }

private:
  const berth::ir::function& kernel_;
  const std::vector<host_values>& given_;
  std::vector<std::unique_ptr<fenced_bytes>> memory_;
  std::vector<berth::host_argument> arguments_;
};

/// Runs each entry point whole and in parts, with a fence after each view and before it.
inline void check_against_interpreter(const berth::ir::function& kernel,
                                      const berth::launch_range& range,
                                      const std::vector<host_values>& given,
                                      const std::vector<berth::target>& targets) {
  berth::ir::verify(kernel);
  const host_launch expected{kernel, given, true};
  berth::ir::interpret(kernel, range, expected.arguments());
  for (const berth::target& chosen : targets) {
    INFO(chosen.to_string());
    const berth::c_library code{berth::generate<berth::kinds::c>(kernel, chosen)};
    const host_launch whole{kernel, given, true};
    code.run(range, whole.arguments());
    CHECK(whole.difference(expected) == "");

    for (const berth::c_entry entry :
         {code.entry(), reinterpret_cast<berth::c_entry>(code.find("_singly"))}) {
      if (entry == nullptr) continue;
      const host_launch in_parts{kernel, given, false};
      std::vector<std::uint64_t> words;
      berth::pack_words(words, kernel, range, in_parts.arguments(),
                        [](std::byte& first) { return &first; });
      const std::int64_t step = berth::grain_of(kernel) == 1 ? 37 : berth::grain_of(kernel);
      for (std::int64_t begin = 0; begin < range.size(); begin += step) {
        entry(words.data(), begin, std::min(begin + step, range.size()));
      }
      CHECK(in_parts.difference(expected) == "");
    }
  }
}

}  // namespace test

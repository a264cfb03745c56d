// A kernel's IR and native code on their way through the plug-in ABI.
#pragma once

#include <berth/backends/plugin/report.hpp>
#include <berth/core/list.hpp>
#include <berth/ir/verify.hpp>
#include <berth/target/artifact.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace berth::detail::abi {

/// It refers to the function's name and formats.
class encoded_kernel {
public:
  BERTH_DETAIL_COLD explicit encoded_kernel(const ir::function& kernel) : kernel_(kernel) {
    for (const ir::parameter& each : kernel.parameters) {
      parameters_.push_back({each.rank, number_in(scalar_types, each.type, "a type"),
                             each.element_size, each.is_strided, each.position});
    }
    for (const ir::instruction& step : kernel.body) {
      body_.push_back(instruction_of(step));
    }
    for (const std::string& format : kernel.formats) {
      formats_.push_back(encoded(format));
    }
  }

  [[nodiscard]] berth_plugin_kernel get() const {
    return {berth_plugin_ir_version, kernel_.rank,       kernel_.fast_math, encoded(kernel_.name),
            parameters_.data(),      parameters_.size(), body_.data(),      body_.size(),
            formats_.data(),         formats_.size()};
  }

private:
  static std::uint32_t variant_of(const ir::instruction& step) {
    if (step.code == ir::opcode::atomic) {
      return number_in(atomic_kinds, ir::atomic_kind{step.variant}, "an atomic");
    }
    if (step.code == ir::opcode::yield) {
      return number_in(reduction_kinds, ir::reduction_kind{step.variant}, "a reduction");
    }
    return step.variant;
  }

  static berth_plugin_instruction instruction_of(const ir::instruction& step) {
    berth_plugin_instruction out{};
    static_assert(std::size(out.operands) == ir::max_operands);
    out.opcode = number_in(opcodes, step.code, "an instruction");
    out.type = number_in(scalar_types, step.type, "a type");
    out.variant = variant_of(step);
    out.parameter = step.parameter;
    out.immediate = step.immediate;
    for (const ir::value_id operand : step.operands()) {
      out.operands[out.operand_count++] = operand;
    }
    return out;
  }

  const ir::function& kernel_;
  list<berth_plugin_parameter> parameters_;
  list<berth_plugin_instruction> body_;
  list<berth_plugin_text> formats_;
};

inline std::uint8_t decoded_variant(ir::opcode code, std::uint32_t variant) {
  if (code == ir::opcode::atomic) {
    return static_cast<std::uint8_t>(numbered(atomic_kinds, variant, "an atomic"));
  }
  if (code == ir::opcode::yield) {
    return static_cast<std::uint8_t>(numbered(reduction_kinds, variant, "a reduction"));
  }
  return variant != 0 ? 1 : 0;
}

inline ir::instruction decoded(const berth_plugin_instruction& given) {
  if (given.operand_count > ir::max_operands) {
    fail(errc::invalid_kernel, {"an instruction has ", given.operand_count, " operands"});
  }
  ir::instruction step;
  step.code = numbered(opcodes, given.opcode, "an opcode");
  step.type = numbered(scalar_types, given.type, "a type");
  step.variant = decoded_variant(step.code, given.variant);
  step.parameter = given.parameter;
  step.immediate = given.immediate;
  for (; step.operand_count < given.operand_count; ++step.operand_count) {
    step.operand[step.operand_count] = given.operands[step.operand_count];
  }
  return step;
}

/// Throws unless the result keeps every rule of the IR.
BERTH_DETAIL_COLD inline ir::function decoded(const berth_plugin_kernel& given) {
  if (given.version != berth_plugin_ir_version) {
    fail(errc::unsupported, {"its IR has version ", given.version,
                             ", but the plug-in reads version ", berth_plugin_ir_version,
                             ". Build the program and the plug-in with one version of berth"});
  }
  constexpr std::uint64_t most = std::uint64_t{1} << 24;
  if (given.parameter_count > most || given.instruction_count > most || given.format_count > most) {
    fail(errc::invalid_kernel,
         {"its IR has more than ", most, " instructions, parameters or formats"});
  }
  ir::function kernel;
  kernel.name = decoded(given.name);
  kernel.rank = given.rank;
  kernel.fast_math = given.fast_math != 0;
  for (std::uint64_t at = 0; at < given.parameter_count; ++at) {
    const berth_plugin_parameter& each = given.parameters[at];
    kernel.parameters.push_back({each.rank, numbered(scalar_types, each.type, "a type"),
                                 each.element_size, each.is_strided != 0, each.position});
  }
  for (std::uint64_t at = 0; at < given.instruction_count; ++at) {
    kernel.body.push_back(decoded(given.body[at]));
  }
  for (std::uint64_t at = 0; at < given.format_count; ++at) {
    kernel.formats.push_back(std::string{decoded(given.formats[at])});
  }
  ir::verify(kernel);
  return kernel;
}

// Native code is a bare function, with nowhere to keep a converter. So the structs that it takes
// must be laid out as the ABI's are.
static_assert(sizeof(launch_range) == sizeof(berth_plugin_range) &&
              offsetof(launch_range, origin) == offsetof(berth_plugin_range, origin) &&
              offsetof(launch_range, extents) == offsetof(berth_plugin_range, extents));
static_assert(sizeof(layout) == sizeof(berth_plugin_view) &&
              offsetof(layout, element_size) == offsetof(berth_plugin_view, element_size) &&
              offsetof(layout, offset) == offsetof(berth_plugin_view, offset) &&
              offsetof(layout, extents) == offsetof(berth_plugin_view, extents) &&
              offsetof(layout, strides) == offsetof(berth_plugin_view, strides));
static_assert(sizeof(host_argument) == sizeof(berth_plugin_argument) &&
              offsetof(host_argument, bits) == offsetof(berth_plugin_argument, bits) &&
              offsetof(host_argument, view) == offsetof(berth_plugin_argument, view) &&
              offsetof(host_argument, is_read) == offsetof(berth_plugin_argument, is_read) &&
              offsetof(host_argument, is_written) == offsetof(berth_plugin_argument, is_written) &&
              offsetof(host_argument, label) == offsetof(berth_plugin_argument, label));

inline berth_plugin_native_code encoded(const native_code& code) {
  return {__builtin_bit_cast(berth_plugin_run, code.run),
          __builtin_bit_cast(berth_plugin_run, code.run_singly), code.run_packed, code.grain};
}

inline native_code decoded(const berth_plugin_native_code& code) {
  using run = decltype(native_code::run);
  return {__builtin_bit_cast(run, code.run), code.grain, __builtin_bit_cast(run, code.run_singly),
          code.run_packed};
}

}  // namespace berth::detail::abi

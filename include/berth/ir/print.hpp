// The IR as text for people. Nothing reads it back.
#pragma once

#include <berth/ir/describe.hpp>
#include <berth/ir/evaluate.hpp>
#include <berth/ir/function.hpp>

#include <span>
#include <string>
#include <string_view>

namespace berth::ir {

constexpr std::string_view name_of(opcode code) {
  constexpr const char* names[] = {
      "constant",    "scalar",   "index",         "extent",     "negate",      "invert",
      "absolute",    "floor",    "ceil",          "rint",       "sqrt",        "add",
      "subtract",    "multiply", "divide",        "remainder",  "minimum",     "maximum",
      "bit_and",     "bit_or",   "bit_xor",       "shift_left", "shift_right", "equal",
      "not_equal",   "less",     "less_equal",    "fma",        "select",      "convert",
      "reinterpret", "load",     "load_or",       "get",        "store",       "atomic",
      "variable",    "set",      "print",         "yield",      "when",        "otherwise",
      "loop",        "repeat",   "exit_unless",   "end",        "item_index",  "shared",
      "per_item",    "phase",    "shared_atomic", "reduce"};
  static_assert(std::size(names) == static_cast<std::size_t>(detail::last_opcode) + 1);
  return names[static_cast<int>(code)];
}

}  // namespace berth::ir

namespace berth::detail {

inline std::string parameter_text(const ir::parameter& parameter) {
  const bool is_struct =
      parameter.element_size != static_cast<std::int64_t>(size_of(parameter.type));
  std::string out =
      is_struct ? text({parameter.element_size, " bytes"}) : text({name_of(parameter.type)});
  if (parameter.rank == 0) return out;
  return text({parameter.is_strided ? "strided_view<" : "view<", out, ", ", parameter.rank, ">"});
}

inline std::string instruction_text(const ir::function& kernel, const ir::instruction& step) {
  constexpr const char* atomics[] = {"add", "min", "max", "exchange", "compare_exchange"};
  constexpr const char* reductions[] = {"sum", "min", "max", "argmin", "argmax"};
  std::string name{ir::name_of(step.code)};
  if (ir::is_atomic(step.code)) append(name, {".", atomics[step.variant]});
  if (step.code == ir::opcode::yield || step.code == ir::opcode::reduce) {
    append(name, {".", reductions[step.variant]});
  }
  if (step.code == ir::opcode::select && step.variant != 0) append(name, {".seldom"});

  std::string details;
  if (step.parameter >= 0) append(details, {"$", step.parameter});
  if (step.code == ir::opcode::constant) {
    append(details, {value_text(step.type, step.immediate)});
  } else if (step.code == ir::opcode::index || step.code == ir::opcode::extent ||
             step.code == ir::opcode::item_index) {
    append_listed(details, {"axis ", step.immediate});
  } else if (step.code == ir::opcode::print) {
    append(details, {"\"", kernel.formats[step.immediate], "\""});
  } else if (step.immediate != 0) {
    append_listed(details, {ir::declares(step.code) ? "length " : "byte ", step.immediate});
  }
  for (const ir::value_id operand : step.operands()) {
    append_listed(details, {"%", operand});
  }
  return text({name, details.empty() ? "" : " ", details});
}

}  // namespace berth::detail

namespace berth::ir {

inline std::string to_string(const function& kernel) {
  std::string parameters;
  for (std::size_t p = 0; p < kernel.parameters.size(); ++p) {
    detail::append_listed(parameters, {"$", p, ": ", detail::parameter_text(kernel.parameters[p])});
  }
  std::string out = detail::text({"kernel '", kernel.name, "' rank ", kernel.rank});
  if (kernel.has_groups()) detail::append(out, {" group ", detail::group_text(kernel.group)});
  detail::append(out, {kernel.fast_math ? " fast_math (" : " (", parameters, ")\n"});
  std::size_t depth = 1;
  for (std::size_t id = 0; id < kernel.body.size(); ++id) {
    const instruction& step = kernel.body[id];
    if (closes_body(step.code)) --depth;
    out.append(2 * depth, ' ');
    if (has_value(step.code))
      detail::append(out, {"%", id, ": ", berth::name_of(step.type), " = "});
    detail::append(out, {detail::instruction_text(kernel, step), "\n"});
    if (opens_body(step.code)) ++depth;
  }
  return out;
}

}  // namespace berth::ir

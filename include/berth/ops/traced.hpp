// The operations' kernels as IR, for element types that are known only at run time.
#pragma once

#include <berth/kernel/trace.hpp>
#include <berth/ops/axis_signatures.hpp>
#include <berth/ops/formulas.hpp>

#include <cstddef>
#include <cstdint>
#include <span>

namespace berth::detail {

template <class T>
using traced_value = value<symbols, T, spread::varying>;

/// For the operations that are written in the kernel language.
template <class T>
symbol trace_math(ops::operation op, symbol first, symbol second) {
  using ops::operation;
  const traced_value<T> x{first};
  switch (op) {
    case operation::exp: return formula<operation::exp, T>(x).raw;
    case operation::log: return formula<operation::log, T>(x).raw;
    case operation::sin: return formula<operation::sin, T>(x).raw;
    case operation::cos: return formula<operation::cos, T>(x).raw;
    case operation::tanh: return formula<operation::tanh, T>(x).raw;
    case operation::erf: return formula<operation::erf, T>(x).raw;
    case operation::gelu: return formula<operation::gelu, T>(x).raw;
    case operation::gelu_tanh: return formula<operation::gelu_tanh, T>(x).raw;
    default: return formula<operation::pow, T>(x, traced_value<T>{second}).raw;
  }
}

BERTH_DETAIL_ROOT
symbol trace_cast(symbol x, scalar_type from, scalar_type to) {
  if (from == to) return x;
  if (to == scalar_type::half) return cast<half>(traced_value<float>{x}).raw;
  if (to == scalar_type::bfloat16) return cast<bfloat16>(traced_value<float>{x}).raw;
  if (!is_storage_only(from)) return symbol_writer::operation(ir::opcode::convert, to, x);
  const symbol widened = from == scalar_type::half ? cast<float>(traced_value<half>{x}).raw
                                                   : cast<float>(traced_value<bfloat16>{x}).raw;
  if (to == scalar_type::float32) return widened;
  return symbol_writer::operation(ir::opcode::convert, to, widened);
}

/// `type` is that of the last operand.
template <class Unused = void>
symbol trace_formula(ops::operation op, const symbol* x, scalar_type type, scalar_type result) {
  using ops::operation;
  using writer = symbol_writer;
  if (is_unary_instruction(op)) return writer::operation(opcode_of(unary_of(op)), result, x[0]);
  if (is_binary_instruction(op))
    return writer::operation(opcode_of(binary_of(op)), result, x[0], x[1]);
  if (op == operation::select) return writer::operation(ir::opcode::select, type, x[0], x[1], x[2]);
  if (op == operation::cast) return trace_cast<Unused>(x[0], type, result);
  if (op == operation::relu) {
    const symbol zero = writer::leaf(x[0].out, ir::opcode::constant, type, 0);
    return writer::operation(ir::opcode::maximum, type, x[0], zero);
  }
  using single = std::conditional_t<std::is_void_v<Unused>, float, Unused>;
  using wide = std::conditional_t<std::is_void_v<Unused>, double, Unused>;
  return (type == scalar_type::float32 ? trace_math<single> : trace_math<wide>)(op, x[0], x[1]);
}

/// `out[i] = op(operands[i]...)`, with a contiguous view of rank 1 for each operand and then for
/// `out`. It has no branches. The types have passed `result_element`.
template <class Unused = void>
ir::function elementwise_ir(ops::operation op, std::span<const scalar_type> operands,
                            scalar_type result) {
  ir::function kernel;
  kernel.name = ops::name_of(op);
  builder out{kernel};
  const ir::value_id index = symbols::index<0, true>(out).id;
  const auto element = [&](scalar_type type) {
    const int position = static_cast<int>(kernel.parameters.size()) + 1;
    const auto size = static_cast<std::int64_t>(size_of(type));
    const int slot = out.add_parameter({1, type, size, false, position});
    return symbol_writer::place{false, slot, 0, 1, {index}};
  };
  symbol loaded[3]{};
  symbol* next = loaded;
  for (const scalar_type type : operands) {
    *next++ = symbol_writer::access(&out, ir::opcode::load, type, element(type), {});
  }
  const symbol made = trace_formula<Unused>(op, loaded, operands.back(), result);
  symbol_writer::access(&out, ir::opcode::store, result, element(result), {made.id});
  canonicalize(kernel);
  return kernel;
}

template <ops::operation Op, class T, class Index = std::int64_t>
void trace_form(ir::function& kernel, axis_form form, bool is_for_host) {
  // The lanes of AVX2, and a whole number of turns for narrower registers.
  constexpr int host_items = 16;
  if (form == axis_form::rows) {
    (is_for_host ? trace<axis_signature<Op, axis_form::rows, T, Index, host_items>>
                 : trace<axis_signature<Op, axis_form::rows, T, Index, strand_count>>)(kernel);
  }
  if constexpr (has_form(Op, axis_form::columns)) {
    if (form == axis_form::columns)
      trace<axis_signature<Op, axis_form::columns, T, Index, 1>>(kernel);
  }
  if constexpr (has_form(Op, axis_form::strands)) {
    if (form == axis_form::strands)
      trace<axis_signature<Op, axis_form::strands, T, Index, 1>>(kernel);
  }
}

/// Only for a kernel that has no constant of float.
inline void replace_floats(ir::function& kernel, scalar_type type) {
  for (ir::parameter& parameter : kernel.parameters) {
    if (parameter.type != scalar_type::float32) continue;
    parameter.type = type;
    parameter.element_size = static_cast<std::int64_t>(size_of(type));
  }
  for (ir::instruction& step : kernel.body) {
    if (step.type == scalar_type::float32) step.type = type;
  }
}

/// The kernel of a `planned_launch`, for operands that have passed `result_element`. Every device
/// runs both kinds to the same bits.
template <class Unused = void>
ir::function axis_ir(ops::operation op, axis_form form, std::span<const scalar_type> operands,
                     bool is_for_host = false) {
  using enum ops::operation;
  using single = std::conditional_t<std::is_void_v<Unused>, float, Unused>;
  using wide = std::conditional_t<std::is_void_v<Unused>, double, Unused>;
  ir::function kernel;
  kernel.name = ops::name_of(op);
  const bool is_wide = operands[0] == scalar_type::float64;
  if (op == softmax) {
    (is_wide ? trace_form<softmax, wide> : trace_form<softmax, single>)(kernel, form, is_for_host);
  }
  if (op == layer_norm) {
    (is_wide ? trace_form<layer_norm, wide> : trace_form<layer_norm, single>)(kernel, form,
                                                                              is_for_host);
  }
  if (op == gather) {
    const bool is_narrow = operands[1] == scalar_type::int32;
    (is_narrow ? trace_form<gather, single, std::int32_t>
               : trace_form<gather, single>)(kernel, form, is_for_host);
  }
  if (op == reduce_sum) trace_form<reduce_sum, single>(kernel, form, is_for_host);
  if (op == reduce_min) trace_form<reduce_min, single>(kernel, form, is_for_host);
  if (op == reduce_max) trace_form<reduce_max, single>(kernel, form, is_for_host);
  if (op == argmin) trace_form<argmin, single>(kernel, form, is_for_host);
  if (op == argmax) trace_form<argmax, single>(kernel, form, is_for_host);
  if (op == scan) trace_form<scan, single>(kernel, form, is_for_host);
  // One trace serves every type, which spares each program dozens of instantiations.
  replace_floats(kernel, operands[0]);
  return kernel;
}

}  // namespace berth::detail

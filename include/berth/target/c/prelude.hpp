// The definitions that stand before a kernel in C: only those that it may need.
#pragma once

#include <berth/ir/function.hpp>
#include <berth/target/c/dialect.hpp>
#include <berth/target/c/reals.hpp>

#include <string>
#include <string_view>

namespace berth::detail {

struct c_needs {
  explicit c_needs(const ir::function& kernel) { add(kernel); }

  /// For a file of several kernels.
  BERTH_DETAIL_COLD void add(const ir::function& kernel) {
    exact |= !kernel.fast_math;
    for (const ir::instruction& step : kernel.body) {
      float32 |= step.type == scalar_type::float32;
      float64 |= step.type == scalar_type::float64;
      sqrt_or_fma |= step.code == ir::opcode::sqrt || step.code == ir::opcode::fma;
      atomics |= step.code == ir::opcode::atomic;
      print |= step.code == ir::opcode::print;
      fields |= ir::touches_view(step.code) && kernel.parameter_of(step).type != step.type;
    }
  }

  bool exact = false;
  bool float32 = false;
  bool float64 = false;
  bool sqrt_or_fma = false;
  bool atomics = false;
  bool print = false;
  bool fields = false;
};

/// Adds a pattern such as `c_real_functions` for each type of float that the kernel has.
BERTH_DETAIL_COLD inline void append_for_reals(std::string& out, const c_needs& needs,
                                               std::string_view pattern) {
  if (needs.float32) out += substitute(pattern, {32, 23, "f", 127, "ps"});
  if (needs.float64) out += substitute(pattern, {64, 52, "", 1023, "pd"});
}

BERTH_DETAIL_COLD inline std::string c_prelude(const c_needs& needs, std::string_view entry) {
  std::string out{c_refuse_fast_math};
  if ((needs.float32 || needs.float64) && needs.exact) out += c_exact_rounding;
  append(out, {c_basics, c_instructions});
  append_for_reals(out, needs, c_real_functions);
  if (needs.sqrt_or_fma) {
    out += c_software_reals;
    append_for_reals(out, needs, c_sqrt_and_fma);
  }
  if (needs.fields || needs.atomics) {
    for (const char* type : {"i16", "i32", "i64", "u16", "u32", "u64", "f32", "f64"}) {
      out += substitute(c_byte_access, {type});
    }
  }
  if (needs.atomics) {
    append(out, {substitute(c_atomic_choice, {entry}), substitute(c_atomics, {"u32"}),
                 substitute(c_atomics, {"u64"})});
  }
  if (needs.print) out += substitute(c_print_hook, {entry});
  return out;
}

}  // namespace berth::detail

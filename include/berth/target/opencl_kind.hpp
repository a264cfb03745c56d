// The code generator that writes OpenCL C 1.2.
#pragma once

#include <berth/core/error.hpp>
#include <berth/target/emitter/emit.hpp>
#include <berth/target/kinds.hpp>

#include <string_view>

namespace berth {
namespace detail {

inline constexpr dialect opencl_dialect{
    .types = {"bool", "char", "short", "int", "long", "uchar", "ushort", "uint", "ulong", "ushort",
              "ushort", "float", "double"},
    .forbid_contraction = "#pragma OPENCL FP_CONTRACT OFF",
    .enable_float64 = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable",
    .enable_int64_atomics = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable",
    // PoCL's own floor, ceil and rint take many instructions where an x86 processor has one.
    .define_functions =
        "#if defined(__clang__) && defined(__FMA__)\n"
        "#define FLOAT_FUNCTION(name) __builtin_##name##f\n"
        "#define DOUBLE_FUNCTION(name) __builtin_##name\n"
        "#else\n"
        "#define FLOAT_FUNCTION(name) name\n"
        "#define DOUBLE_FUNCTION(name) name\n"
        "#endif",
    .entry = "kernel void ",
    .global = "global ",
    .shared = "local ",
    .barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
    .group_id = "get_group_id($0)",
    .group_size = "get_local_size($0)",
    .local_id = "get_local_id($0)",
    .bit_cast = "as_$0($1)",
    .float_function = "FLOAT_FUNCTION($0)($1)",
    .double_function = "DOUBLE_FUNCTION($0)($1)",
    .load_bytes = "as_$0(vload$1(0, $2))",
    .store_bytes = "vstore$1(as_uchar$1($3), 0, $2)",
    // The 64-bit minimum and maximum belong to a further extension.
    .atomics = {{"atomic_add($0, $1)", "atomic_min($0, $1)", "atomic_max($0, $1)",
                 "atomic_xchg($0, $1)", "atomic_cmpxchg($0, $2, $1)"},
                {"atom_add($0, $1)", nullptr, nullptr, "atom_xchg($0, $1)",
                 "atom_cmpxchg($0, $2, $1)"}},
    .print_int64 = "%ld",
    .print_uint64 = "%lu",
    // Without the l, PoCL rounds the number to a float.
    .print_double = "%.17lg",
    // A load would race with other items' atomics. The first exchange finds the value instead.
    .first_guess = "0",
    .unaliased = " restrict",
};

}  // namespace detail

template <>
struct kind_traits<kinds::opencl> {
  /// Throws unless the module has exactly one function.
  BERTH_DETAIL_COLD static artifact compile(const ir::module& code, const target& device) {
    if (code.functions.size() != 1) {
      detail::fail(errc::invalid_argument,
                   {"the opencl kind compiles a module of one function, but this has ",
                    code.functions.size()});
    }
    const ir::function& kernel = code.functions.front();
    artifact made;
    made.source = detail::emit_source(kernel, detail::opencl_dialect);
    made.entry = detail::entry_name(kernel);
    // Some drivers print warnings, and nobody could act on those of generated code.
    made.options = "-w";
    if (kernel.fast_math) {
      made.options += " -cl-mad-enable";
    } else if (device.get("exact_division") != "false") {
      made.options += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    return made;
  }
};

}  // namespace berth

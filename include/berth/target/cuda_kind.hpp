// The code generator that writes CUDA C++, and has NVRTC compile it. It needs no driver.
#pragma once

#include <berth/core/error.hpp>
#include <berth/target/emitter/emit.hpp>
#include <berth/target/emitter/gpu.hpp>
#include <berth/target/emitter/group_limits.hpp>
#include <berth/target/kernel_cache.hpp>
#include <berth/target/kinds.hpp>
#include <berth/target/nvrtc.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace berth {
namespace detail {

inline constexpr dialect cuda_dialect{
    .types = {"bool", "signed char", "short", "int", "long long", "unsigned char", "unsigned short",
              "unsigned", "unsigned long long", "unsigned short", "unsigned short", "float",
              "double"},
    .forbid_contraction = "",
    .enable_float64 = "",
    .enable_int64_atomics = "",
    .define_functions = "",
    .entry = "extern \"C\" __global__ void ",
    .global = "",
    .shared = "__shared__ ",
    .barrier = "__syncthreads();",
    .group_id = "BERTH_ALONG_$0(blockIdx)",
    .group_size = "BERTH_ALONG_$0(blockDim)",
    .local_id = "BERTH_ALONG_$0(threadIdx)",
    .bit_cast = "berth_bits<$0>($1)",
    .float_function = "$0f($1)",
    .double_function = "$0($1)",
    .load_bytes = "berth_load<$0>($2)",
    .store_bytes = "berth_store<$0>($2, $3)",
    // Of the 64-bit functions, only the minimum and maximum take signed numbers.
    .atomics = {{"atomicAdd(berth_plain($0), $1)", "atomicMin(berth_plain($0), $1)",
                 "atomicMax(berth_plain($0), $1)", "atomicExch(berth_plain($0), $1)",
                 "atomicCAS(berth_plain($0), $2, $1)"},
                {"atomicAdd((unsigned long long*)$0, (unsigned long long)($1))",
                 "atomicMin(berth_plain($0), $1)", "atomicMax(berth_plain($0), $1)",
                 "atomicExch((unsigned long long*)$0, (unsigned long long)($1))",
                 "atomicCAS((unsigned long long*)$0, (unsigned long long)($2), "
                 "(unsigned long long)($1))"}},
    .print_int64 = "%lld",
    .print_uint64 = "%llu",
    .print_double = "%.17g",
    .real_atomic_add = "berth_add($0, $1)",
};

/// A loop of compare-and-swap crawls when many threads meet at one element, but the hardware's own
/// sum of floats flushes subnormals. With an addend of 2^-100 or more, that cannot show: a
/// subnormal is less than half of its last place, and what a cancellation leaves is 0 or at least
/// 2^-124. GPUs before sm_60, which NVRTC 12 knows, have no sum of doubles.
inline constexpr const char* cuda_real_atomics = R"(
template <class Word, class T> __device__ T berth_add_in_loop(volatile Word* at, T addend) {
  for (Word found = *at;;) {
    const Word expected = found;
    const Word sum = berth_bits<Word>(berth_bits<T>(expected) + addend);
    if (sum != expected) found = atomicCAS((Word*)at, expected, sum);
    if (found == expected) return berth_bits<T>(expected);
  }
}
__device__ inline double berth_add(volatile unsigned long long* at, double addend) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600
  return berth_add_in_loop(at, addend);
#else
  return atomicAdd((double*)at, addend);
#endif
}
__device__ inline float berth_add(volatile unsigned* at, float addend) {
  if (fabsf(addend) >= 0x1p-100f) return atomicAdd((float*)at, addend);
  return berth_add_in_loop(at, addend);
}

)";

inline constexpr const char* cuda_prelude = R"(#define BERTH_ALONG_0(vector) vector.x
#define BERTH_ALONG_1(vector) vector.y
#define BERTH_ALONG_2(vector) vector.z
template <class T, int N> struct alignas(sizeof(T) * N) berth_wide { T part[N]; };
template <class T> __device__ T* berth_plain(volatile T* at) { return (T*)at; }
template <class To, class From> __device__ To berth_bits(From from) {
  static_assert(sizeof(To) == sizeof(From), "");
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}
template <class T> __device__ T berth_load(const unsigned char* at) {
  T value;
  memcpy(&value, __builtin_assume_aligned(at, sizeof value), sizeof value);
  return value;
}
template <class T> __device__ void berth_store(unsigned char* at, T value) {
  memcpy(__builtin_assume_aligned(at, sizeof value), &value, sizeof value);
}

)";

/// Such as sm_90, sm_90a or compute_75.
struct cuda_architecture {
  BERTH_DETAIL_COLD explicit cuda_architecture(std::string_view name) {
    std::string_view digits = name;
    const std::string_view family = take_until(digits, '_');
    is_virtual = family == "compute";
    is_specific = digits.ends_with('a');
    is_for_family = digits.ends_with('f');
    if (is_specific || is_for_family) digits.remove_suffix(1);
    const std::optional<std::int64_t> parsed = parse_count(digits);
    if ((!is_virtual && family != "sm") || !parsed || *parsed < 10 || *parsed > 9999) {
      fail(errc::invalid_argument, {"'", name, "' is no CUDA architecture. Write one such as sm_90",
                                    ", or compute_90 for PTX"});
    }
    number = static_cast<int>(*parsed);
  }

  int number = 0;
  bool is_virtual = false;
  bool is_specific = false;
  bool is_for_family = false;
};

/// Whether code that was compiled for one architecture runs on a device of another.
BERTH_DETAIL_COLD inline bool cuda_runs_on(std::string_view compiled, std::string_view device) {
  const cuda_architecture code{compiled};
  const int hardware = cuda_architecture{device}.number;
  if (code.is_specific) return code.number == hardware;
  const bool is_portable = code.is_virtual && !code.is_for_family;
  return code.number <= hardware && (is_portable || code.number / 10 == hardware / 10);
}

/// Set once the program has read CUDA code that was compiled ahead. Devices then need no NVRTC.
[[gnu::visibility("default")]] inline constinit atomic_cell<bool> has_saved_cuda_code{false};

/// `given` with the kind's defaults for what it leaves out.
inline target cuda_target(const target& given) {
  const target defaults = target::of<kinds::cuda>();
  return given.kind() == kinds::cuda::name ? given.completed_by(defaults) : defaults;
}

BERTH_DETAIL_COLD inline gpu_shape cuda_shape(const ir::function& kernel, const target& device) {
  const std::int64_t most = cuda_target(device).number("max_threads");
  if (most < 1) {
    fail(errc::invalid_argument, {"max_threads of a cuda target is ", most, ". Give it 1 or more"});
  }
  if (kernel.has_groups()) {
    constexpr std::uint64_t static_shared_bytes = 48 << 10;
    refuse_large_group(kernel, {most, {most, most, 1}}, static_shared_bytes);
    return {kernel.group.size(), 1};
  }
  return {capped(most, 256), wide_plan{kernel}.width()};
}

/// Throws `errc::compile_failed` without NVRTC, and `errc::unsupported` if it lacks the target.
BERTH_DETAIL_COLD inline const nvrtc::compiler& cuda_compiler(const target& device) {
  const std::string_view name = device.get("arch").value_or("");
  const int wanted = cuda_architecture{name}.number;
  const nvrtc::compiler* found = nullptr;
  try {
    found = &nvrtc::find(device.number("nvrtc"));
  } catch (const error& absence) {
    fail(errc::compile_failed, {"compiling for CUDA needs NVRTC, but ", absence.what(),
                                ". Install it, or name its file in BERTH_NVRTC_LIBRARY"});
  }
  if (found->newest_architecture(wanted) == wanted) return *found;
  std::string known;
  for (const int number : found->architectures()) {
    append_listed(known, {"sm_", number});
  }
  fail(errc::unsupported, {found->name(), " cannot compile for ", name, ". It knows ", known});
}

/// The binary for a source, from the disk cache or from NVRTC. `options` lack the architecture.
BERTH_DETAIL_COLD inline std::string compile_cuda(const std::string& source,
                                                  std::string_view options, const target& given) {
  const target device = cuda_target(given);
  const nvrtc::compiler& compiler = cuda_compiler(device);
  const std::string all = text({"--gpu-architecture=", *device.get("arch"), " ", options});
  const std::string key = cache_key({kinds::cuda::name, compiler.identity(), all, source});
  const kernel_cache cache{cache_folder_from_environment()};
  if (std::optional<std::string> kept = cache.find(key)) return std::move(*kept);
  std::string binary = compiler.compile(source, all).binary;
  cache.store(key, binary);
  return binary;
}

BERTH_DETAIL_COLD inline std::string cuda_function(const ir::function& kernel, gpu_shape shape) {
  // The bound keeps the compiler to as few registers as a group of this size can have.
  const std::string head = text({cuda_dialect.entry, "__launch_bounds__(", shape.threads, ") "});
  dialect language = cuda_dialect;
  language.entry = head.c_str();
  if (kernel.has_groups()) return emit_source(kernel, language);
  return gpu_emitter{kernel, language, shape.threads}.emit();
}

/// All of the artifact but its binary.
BERTH_DETAIL_COLD inline artifact write_cuda(const ir::function& kernel, const target& device) {
  const gpu_shape shape = cuda_shape(kernel, device);
  artifact made;
  // NVRTC's defaults keep subnormals, and round quotients and square roots correctly.
  made.options = kernel.fast_math ? "--fmad=true" : "--fmad=false";
  made.entry = gpu_entry_name(kernel, shape);
  const std::string function = cuda_function(kernel, shape);
  const bool adds_reals = function.find(" berth_add((") != std::string::npos;
  made.source = text({"// Compile with ", made.options, "\n", cuda_prelude,
                      adds_reals ? cuda_real_atomics : "", function});
  return made;
}

}  // namespace detail

template <>
struct kind_traits<kinds::cuda> {
  /// Gives the source and its binary: a cubin, or PTX for a `compute_` architecture. Throws unless
  /// the module has exactly one function.
  BERTH_DETAIL_COLD static artifact compile(const ir::module& code, const target& device) {
    if (code.functions.size() != 1) {
      detail::fail(errc::invalid_argument,
                   {"the cuda kind compiles a module of one function, but this has ",
                    code.functions.size()});
    }
    artifact made = detail::write_cuda(code.functions.front(), device);
    made.binary = detail::compile_cuda(made.source, made.options, device);
    return made;
  }
};

}  // namespace berth

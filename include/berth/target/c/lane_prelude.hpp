// C source for SIMD registers, in the vector extensions of GCC and clang.
#pragma once

#include <berth/target/c/prelude.hpp>

#include <string>
#include <string_view>

namespace berth::detail {

/// The preprocessor picks the width, so one source suits every target. A value has two registers
/// of 32-bit lanes or four of 64-bit lanes: GCC turns vectors wider than a register into scalars.
inline constexpr std::string_view c_register_choice = R"(
#if !defined(BERTH_REGISTER_BYTES) && defined(__GNUC__) && defined(__has_builtin)
#if !__has_builtin(__builtin_shufflevector) || !__has_builtin(__builtin_convertvector)
#elif defined(__AVX512F__) && defined(__AVX512DQ__)
#define BERTH_REGISTER_BYTES 64
#elif defined(__AVX2__)
#define BERTH_REGISTER_BYTES 32
#elif defined(__SSE2__) || (defined(__AARCH64EL__) && defined(__ARM_NEON))
#define BERTH_REGISTER_BYTES 16
#endif
#endif
#if BERTH_REGISTER_BYTES == 64
#define EACH64(f, a) f(a, 0), f(a, 1), f(a, 2), f(a, 3), f(a, 4), f(a, 5), f(a, 6), f(a, 7)
#define UPPER(f, a) f(a, 8), f(a, 9), f(a, 10), f(a, 11), f(a, 12), f(a, 13), f(a, 14), f(a, 15)
#elif BERTH_REGISTER_BYTES == 32
#define EACH64(f, a) f(a, 0), f(a, 1), f(a, 2), f(a, 3)
#define UPPER(f, a) f(a, 4), f(a, 5), f(a, 6), f(a, 7)
#elif BERTH_REGISTER_BYTES == 16
#define EACH64(f, a) f(a, 0), f(a, 1)
#define UPPER(f, a) f(a, 2), f(a, 3)
#endif
#if defined(EACH64)
#define LANES (BERTH_REGISTER_BYTES / 2)
#define ALL_LANES (~0u >> (32 - LANES))
#define EACH32(f, a) EACH64(f, a), UPPER(f, a)
#define SAME(a, lane) a
#define TIMES(a, lane) a * lane
#if defined(BERTH_NO_BUILTINS)
#elif BERTH_REGISTER_BYTES == 64 && defined(__AVX512F__) && defined(__AVX512DQ__)
#define ZMM
#elif BERTH_REGISTER_BYTES == 32 && defined(__AVX2__)
#define YMM
#elif BERTH_REGISTER_BYTES == 16 && defined(__SSE2__)
#define XMM
#endif
#if defined(ZMM) || defined(YMM)
#define WIDE_X86
#endif
)";

/// For lanes of type $0, which have $1 bits. $2 is the x86 instruction's suffix for that size.
inline constexpr std::string_view c_register_type = R"(
typedef $0 $0v __attribute__((vector_size(BERTH_REGISTER_BYTES)));
typedef $0 $0h __attribute__((vector_size(BERTH_REGISTER_BYTES / 2)));
typedef $0v $0m __attribute__((may_alias, aligned(1)));
typedef union { $0v part[$1 / 16]; $0 lane[LANES]; } $0_lanes;
HELPER $0v splat_$0($0 a) { return ($0v){EACH$1(SAME, a)}; }
HELPER $0v load_$0(const u8* at, int part) { return ((const $0m*)at)[part]; }
HELPER void store_$0(u8* at, int part, $0v a) { (($0m*)at)[part] = a; }
HELPER $0v pick_$0(i$1v mask, $0v a, $0v b) {
#if defined(YMM)
  typedef f$1 reals __attribute__((vector_size(32)));
  return ($0v)__builtin_ia32_blendv$2256((reals)b, (reals)a, (reals)mask);
#else
  return ($0v)((mask & (i$1v)a) | (~mask & (i$1v)b));
#endif
}
)";

/// For the integer type $0, which is narrower than its lanes of type $1. $2 is its width in bytes,
/// and $3 the x86 instruction that widens it.
inline constexpr std::string_view c_narrow_type = R"(
typedef $0 $0m __attribute__((vector_size(BERTH_REGISTER_BYTES / 4 * $2), may_alias, aligned(1)));
HELPER $1v load_$0(const u8* at, int part) {
#if defined(WIDE_X86)
  $1v a;
  __asm__("$3 %1, %0" : "=v"(a) : "m"(((const $0m*)at)[part]));
  return a;
#else
  return __builtin_convertvector(((const $0m*)at)[part], $1v);
#endif
}
HELPER void store_$0(u8* at, int part, $1v a) {
  typedef $0 pieces __attribute__((vector_size(BERTH_REGISTER_BYTES)));
  (($0m*)at)[part] = __builtin_shufflevector((pieces)a, (pieces)a, EACH32(TIMES, 4 / $2));
}
)";

inline constexpr std::string_view c_lane_functions = R"(
#define CONVERT __builtin_convertvector
#define HALF0(a) __builtin_shufflevector(a, a, EACH64(TIMES, 1))
#define HALF1(a) __builtin_shufflevector(a, a, UPPER(TIMES, 1))
#define JOIN(a, b) __builtin_shufflevector(a, b, EACH32(TIMES, 1))
HELPER i64v widen0(i32v a) { return CONVERT(HALF0(a), i64v); }
HELPER i64v widen1(i32v a) { return CONVERT(HALF1(a), i64v); }
HELPER i32v narrow(i64v a, i64v b) {
  return __builtin_shufflevector((i32v)a, (i32v)b, EACH32(TIMES, 2));
}
HELPER i32v ramp32(u32 first, u32 step, int part) {
  return (i32v)(first + ((u32v){EACH32(TIMES, 1)} + (u32)(part * LANES / 2)) * step);
}
HELPER i64v ramp64(u64 first, u64 step, int part) {
  return (i64v)(first + ((u64v){EACH64(TIMES, 1)} + (u64)(part * LANES / 4)) * step);
}
HELPER u32 sign_bits(i32v mask) {
#if defined(ZMM)
  return __builtin_ia32_cvtd2mask512(mask);
#elif defined(YMM)
  return (u32)__builtin_ia32_movmskps256((f32v)mask);
#elif defined(XMM)
  return (u32)__builtin_ia32_movmskps((f32v)mask);
#else
  u32 bits = 0;
  for (int lane = 0; lane < LANES / 2; ++lane) bits |= (u32)mask[lane] & 1u << lane;
  return bits;
#endif
}
HELPER u32 lane_bits(i32v a, i32v b) { return sign_bits(a) | sign_bits(b) << LANES / 2; }
HELPER int any_lane(i32v a, i32v b) { return sign_bits(a | b) != 0; }
HELPER int is_run(i64v a, i64v b, i64v c, i64v d) {
  const u64 first = (u64)a[0];
  if ((u64)d[LANES / 4 - 1] - first != LANES - 1) return 0;
  const i64v same = (a == ramp64(first, 1, 0)) & (b == ramp64(first, 1, 1)) &
                    (c == ramp64(first, 1, 2)) & (d == ramp64(first, 1, 3));
  return sign_bits(~(i32v)same) == 0;
}
)";

/// For lanes of $0 bits, which x86's builtins call $1, $2 and $3. A lane that is off touches no
/// memory.
inline constexpr std::string_view c_masked_access = R"(
HELPER i$0v load_masked$0(const u8* at, int part, i$0v mask) {
  at += part * BERTH_REGISTER_BYTES;
#if defined(ZMM)
  return __builtin_ia32_loaddqu$3512_mask((const $1*)at, splat_i$0(0),
                                          __builtin_ia32_cvt$22mask512(mask));
#elif defined(YMM)
  return __builtin_ia32_maskload$2256((const i$0v*)at, mask);
#else
  typedef i$0 any __attribute__((may_alias));
  for (int i = 0; i < 16 * LANES / $0; ++i) if (mask[i]) mask[i] = ((const any*)at)[i];
  return mask;
#endif
}
HELPER void store_masked$0(u8* at, int part, i$0v mask, i$0v a) {
  at += part * BERTH_REGISTER_BYTES;
#if defined(ZMM)
  __builtin_ia32_storedqu$3512_mask(($1*)at, a, __builtin_ia32_cvt$22mask512(mask));
#elif defined(YMM)
  __builtin_ia32_maskstore$2256((i$0v*)at, mask, a);
#else
  typedef i$0 any __attribute__((may_alias));
  for (int i = 0; i < 16 * LANES / $0; ++i) if (mask[i]) ((any*)at)[i] = a[i];
#endif
}
)";

/// With the arguments of `c_real_functions`. $4 is the x86 suffix.
inline constexpr std::string_view c_real_lanes = R"(
HELPER f$0v fabs_f$0v(f$0v a) { return (f$0v)((u$0v)a & ~SIGN$0); }
HELPER f$0v lesser_f$0v(f$0v a, f$0v b) {
#if defined(WIDE_X86)
  __asm__("vmin$4 %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
  return a;
#else
  return pick_f$0((i$0v)(a < b), a, b);
#endif
}
/* The two orders differ only for zeros and NaNs. Their bits together then give -0, or a NaN. */
HELPER f$0v min_f$0v(f$0v a, f$0v b) {
  return (f$0v)((u$0v)lesser_f$0v(a, b) | (u$0v)lesser_f$0v(b, a));
}
HELPER f$0v max_f$0v(f$0v a, f$0v b) { return -min_f$0v(-a, -b); }
#if defined(ZMM)
#define ROUND$0(name, a, mode) __asm__("vrndscale$4 %1, %0, %0" : "+v"(a) : "n"(mode))
#elif defined(YMM)
#define ROUND$0(name, a, mode) a = __builtin_ia32_round$4256(a, mode)
#elif defined(XMM) && defined(__SSE4_1__)
#define ROUND$0(name, a, mode) a = __builtin_ia32_round$4(a, mode)
#else
#define ROUND$0(name, a, mode) for (int i = 0; i < 16 * LANES / $0; ++i) a[i] = name(a[i])
#endif
HELPER f$0v rint_f$0v(f$0v a) { ROUND$0(rint_f$0, a, 8); return a; }
HELPER f$0v floor_f$0v(f$0v a) { ROUND$0(floor_f$0, a, 9); return a; }
HELPER f$0v ceil_f$0v(f$0v a) { ROUND$0(ceil_f$0, a, 10); return a; }
)";

inline constexpr std::string_view c_sqrt_and_fma_lanes = R"(
HELPER f$0v sqrt_f$0v(f$0v a) {
#if defined(WIDE_X86)
  __asm__("vsqrt$4 %0, %0" : "+v"(a));
#elif defined(XMM)
  a = __builtin_ia32_sqrt$4(a);
#else
  for (int i = 0; i < 16 * LANES / $0; ++i) a[i] = sqrt_f$0(a[i]);
#endif
  return a;
}
HELPER f$0v fma_f$0v(f$0v a, f$0v b, f$0v c) {
#if defined(WIDE_X86) && defined(__FMA__)
  __asm__("vfmadd231$4 %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
#else
  for (int i = 0; i < 16 * LANES / $0; ++i) c[i] = fma_f$0(a[i], b[i], c[i]);
#endif
  return c;
}
)";

/// All but the first few lines count only if they define LANES.
BERTH_DETAIL_COLD inline std::string c_lane_prelude(const c_needs& needs) {
  std::string out{c_register_choice};
  for (const char* kind : {"i", "u", "f"}) {
    append(out, {substitute(c_register_type, {text({kind, 32}), 32, "ps"}),
                 substitute(c_register_type, {text({kind, 64}), 64, "pd"})});
  }
  append(out, {substitute(c_narrow_type, {"i8", "i32", 1, "vpmovsxbd"}),
               substitute(c_narrow_type, {"u8", "u32", 1, "vpmovzxbd"}),
               substitute(c_narrow_type, {"i16", "i32", 2, "vpmovsxwd"}),
               substitute(c_narrow_type, {"u16", "u32", 2, "vpmovzxwd"}), c_lane_functions,
               substitute(c_masked_access, {32, "int", "d", "si"}),
               substitute(c_masked_access, {64, "long long", "q", "di"})});
  append_for_reals(out, needs, c_real_lanes);
  if (needs.sqrt_or_fma) append_for_reals(out, needs, c_sqrt_and_fma_lanes);
  return out + "#endif\n";
}

}  // namespace berth::detail

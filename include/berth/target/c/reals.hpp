// C source for the operations on floats that <math.h> would give, with no libm and exact results.
#pragma once

#include <string_view>

namespace berth::detail {

/// For every kernel: GCC's -ffast-math also makes a shared object turn off the process's
/// subnormals.
inline constexpr std::string_view c_refuse_fast_math = R"(
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    defined(__NO_SIGNED_ZEROS__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "berth: these flags change arithmetic. Drop -ffast-math, -Ofast and their parts"
#endif
)";

inline constexpr std::string_view c_exact_rounding = R"(
#if defined(__FLT_EVAL_METHOD__) && (__FLT_EVAL_METHOD__ == 2 || __FLT_EVAL_METHOD__ < 0)
#error "berth: this target rounds twice. On 32-bit x86, add the flags -msse2 -mfpmath=sse"
#endif
#if !defined(__GNUC__) || defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#elif !defined(__STRICT_ANSI__)
#pragma GCC optimize("fp-contract=off")
#endif
)";

/// Only where a builtin is sure to become an instruction, and not a call.
inline constexpr std::string_view c_instructions = R"(
#if defined(__GNUC__) && !defined(BERTH_NO_BUILTINS)
#if defined(__aarch64__) || (defined(__riscv_flen) && __riscv_flen >= 64)
#define HAS_FMA
#elif defined(__FMA__) && defined(__SSE2_MATH__)
#define HAS_FMA
#endif
#if (defined(HAS_FMA) || defined(__SSE2_MATH__)) && defined(__NO_MATH_ERRNO__)
#define HAS_SQRT
#endif
#if defined(__aarch64__) || (defined(__SSE4_1__) && defined(__SSE2_MATH__))
#define HAS_ROUNDING
#endif
#endif
)";

/// Integer code for both formats, each of which has `fraction` bits and an exponent `bias`.
inline constexpr std::string_view c_software_reals = R"(
#if !defined(HAS_FMA) || !defined(HAS_SQRT)
/* The magnitude of a finite number other than zero, as 53 bits times 2 to the power *scale. */
APART u64 unpack(u64 bits, int fraction, int bias, int* scale) {
  const int exponent = (int)(bits >> fraction) & (2 * bias + 1);
  u64 digits = (bits & ((1ull << fraction) - 1)) | (u64)(exponent != 0) << fraction;
  *scale = exponent + (exponent == 0) - bias - fraction;
  for (; digits >> 52 == 0; digits <<= 1) --*scale;
  return digits;
}

/* The bits nearest to digits * 2^scale, where 0 < digits < 2^63. */
APART u64 round_to_bits(u64 digits, int scale, int fraction, int bias) {
  for (; digits >> 62 == 0; digits <<= 1) --scale;
  const int exponent = scale + 62 + bias;
  if (exponent > 2 * bias) return (u64)(2 * bias + 1) << fraction;
  const int dropped = 62 - fraction + (exponent < 1 ? 1 - exponent : 0);
  if (dropped > 63) return 0;
  const u64 kept = (digits + (1ull << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
  return kept + ((u64)(exponent < 1 ? 0 : exponent - 1) << fraction);
}

/* Of a positive finite number, one bit at a time. */
APART u64 software_sqrt(u64 bits, int fraction, int bias) {
  int scale;
  u64 digits = unpack(bits, fraction, bias, &scale) << 10;
  if (scale & 1) digits <<= 1, --scale;
  u64 root = 0, rest = 0;
  for (int step = 0; step < 55; ++step, digits <<= 2) {
    rest = rest << 2 | digits >> 62;
    const u64 trial = root << 2 | 1;
    root = root << 1 | (rest >= trial);
    if (rest >= trial) rest -= trial;
  }
  return round_to_bits(root << 1 | (rest != 0), scale / 2 - 29, fraction, bias);
}

/* Shifts 128 bits, low word first. The last bit tells whether any were lost. */
APART void shift_down(u64* wide, int count) {
  for (count = count < 128 ? count : 128; count > 0; count -= 32) {
    const int step = count < 32 ? count : 32;
    wide[0] = wide[0] >> step | wide[1] << (64 - step) | (wide[0] << (64 - step) != 0);
    wide[1] >>= step;
  }
}

/* Of finite numbers other than zero, whose sign is the bit `sign`. */
APART u64 software_fma(u64 a, u64 b, u64 c, int fraction, int bias, u64 sign) {
  int a_scale, b_scale, c_scale;
  const u64 x = unpack(a, fraction, bias, &a_scale) << 10;
  const u64 y = unpack(b, fraction, bias, &b_scale) << 10;
  const u64 low = (u64)(u32)x * (u32)y;
  const u64 middle = (x >> 32) * (u32)y + (y >> 32) * (u32)x + (low >> 32);
  u64 product[2], addend[2];
  product[0] = middle << 32 | (u32)low;
  product[1] = (x >> 32) * (y >> 32) + (middle >> 32);
  addend[0] = 0;
  addend[1] = unpack(c, fraction, bias, &c_scale) << 8;
  const int lead = (a_scale + b_scale - 20) - (c_scale - 72);
  int scale = c_scale - 72 + (lead > 0 ? lead : 0);
  shift_down(lead > 0 ? addend : product, lead > 0 ? lead : -lead);

  const int product_leads =
      product[1] != addend[1] ? product[1] > addend[1] : product[0] > addend[0];
  u64* const sum = product_leads ? product : addend;
  const u64* const other = product_leads ? addend : product;
  if ((a ^ b ^ c) & sign) {
    sum[1] -= other[1] + (sum[0] < other[0]);
    sum[0] -= other[0];
  } else {
    sum[0] += other[0];
    sum[1] += other[1] + (sum[0] < other[0]);
  }
  if ((sum[0] | sum[1]) == 0) return 0;
  for (; sum[1] >> 59 == 0; --scale) sum[1] = sum[1] << 1 | sum[0] >> 63, sum[0] <<= 1;
  const u64 magnitude = round_to_bits(sum[1] | (sum[0] != 0), scale + 64, fraction, bias);
  return magnitude | ((product_leads ? a ^ b : c) & sign);
}
#endif
)";

/// For floats of $0 bits. $1 is the width of their fraction, and $2 the suffix of their builtins.
inline constexpr std::string_view c_real_functions = R"(
typedef union { f$0 real; u$0 bits; } both$0;
HELPER f$0 as_f$0(u$0 a) { both$0 both; both.bits = a; return both.real; }
HELPER u$0 as_u$0(f$0 a) { both$0 both; both.real = a; return both.bits; }
HELPER i$0 as_i$0(f$0 a) { return (i$0)as_u$0(a); }
#define SIGN$0 ((u$0)1 << ($0 - 1))
#if defined(__GNUC__)
HELPER f$0 fabs_f$0(f$0 a) { return __builtin_fabs$2(a); }
#else
HELPER f$0 fabs_f$0(f$0 a) { return as_f$0(as_u$0(a) & ~SIGN$0); }
#endif
#if defined(HAS_ROUNDING)
HELPER f$0 rint_f$0(f$0 a) { return __builtin_rint$2(a); }
HELPER f$0 floor_f$0(f$0 a) { return __builtin_floor$2(a); }
HELPER f$0 ceil_f$0(f$0 a) { return __builtin_ceil$2(a); }
#else
HELPER f$0 signed_like_f$0(f$0 a, f$0 model) {
  return as_f$0(as_u$0(a) | (as_u$0(model) & SIGN$0));
}
HELPER f$0 rint_f$0(f$0 a) {
  const f$0 whole = 0x1p$1$2;
  const f$0 raised = fabs_f$0(a) + whole;
  return fabs_f$0(a) < whole ? signed_like_f$0(raised - whole, a) : a;
}
HELPER f$0 floor_f$0(f$0 a) { const f$0 near = rint_f$0(a); return near > a ? near - 1 : near; }
HELPER f$0 ceil_f$0(f$0 a) {
  const f$0 near = rint_f$0(a);
  return near < a ? signed_like_f$0(near + 1, a) : near;
}
#endif
)";

/// As above. $3 is the exponent's bias.
inline constexpr std::string_view c_sqrt_and_fma = R"(
HELPER int is_ordinary_f$0(f$0 a) { return a != 0 && a - a == 0; }
#if defined(HAS_SQRT)
HELPER f$0 sqrt_f$0(f$0 a) { return __builtin_sqrt$2(a); }
#else
APART f$0 sqrt_f$0(f$0 a) {
  if (a < 0) return as_f$0(~SIGN$0);
  return is_ordinary_f$0(a) ? as_f$0((u$0)software_sqrt(as_u$0(a), $1, $3)) : a;
}
#endif
#if defined(HAS_FMA)
HELPER f$0 fma_f$0(f$0 a, f$0 b, f$0 c) { return __builtin_fma$2(a, b, c); }
#else
APART f$0 fma_f$0(f$0 a, f$0 b, f$0 c) {
  const f$0 product = a * b;
  if (!is_ordinary_f$0(a) || !is_ordinary_f$0(b)) return product + c;
  if (!is_ordinary_f$0(c)) return c == 0 ? product : c;
  return as_f$0((u$0)software_fma(as_u$0(a), as_u$0(b), as_u$0(c), $1, $3, SIGN$0));
}
#endif
)";

}  // namespace berth::detail

// Freestanding C11 as a dialect of the emitter, and the definitions that it counts on.
#pragma once

#include <berth/core/arithmetic.hpp>
#include <berth/target/emitter/dialect.hpp>

#include <string_view>

namespace berth::detail {

/// The members that only a grid of groups needs stay null.
constexpr dialect make_c_dialect(bool has_private_tallies) {
  dialect c{};
  int next = 0;
  for (const char* name : {"_Bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "u16",
                           "u16", "f32", "f64"}) {
    c.types[next++] = name;
  }
  c.global = "";
  c.shared = "ALIGNED ";
  c.bit_cast = "as_$0($1)";
  c.float_function = "$0_f32($1)";
  c.double_function = "$0_f64($1)";
  c.load_bytes = "read_$0($2)";
  c.store_bytes = "write_$0($2, $3)";
  const auto set = [&c](atomic kind, const char* narrow, const char* wide) {
    c.atomics[0][static_cast<int>(kind)] = narrow;
    c.atomics[1][static_cast<int>(kind)] = wide;
  };
  set(atomic::add, "add_u32($0, $1)", "add_u64($0, $1)");
  set(atomic::exchange, "swap_u32($0, $1)", "swap_u64($0, $1)");
  set(atomic::compare_exchange, "swap_if_u32($0, $1, $2)", "swap_if_u64($0, $1, $2)");
  if (has_private_tallies) set(atomic::add, "count_u32($0, $1)", "count_u64($0, $1)");
  c.print_int64 = "%lld";
  c.print_uint64 = "%llu";
  c.print_double = "%.17g";
  return c;
}

inline constexpr dialect c_dialect = make_c_dialect(false);

/// Its atomic additions are plain ones.
inline constexpr dialect c_tally_dialect = make_c_dialect(true);

inline constexpr std::string_view c_basics = R"(#include <stdint.h>

typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef long long i64;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#if defined(__GNUC__)
#define HELPER static inline __attribute__((always_inline, unused))
#define APART static __attribute__((noinline, unused))
#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define ALIGNED __attribute__((aligned(64)))
#define TWO_AT_A_TIME _Pragma("GCC unroll 2")
#else
#define HELPER static inline
#define APART static
#define USUALLY(condition) (condition)
#define ALIGNED
#define TWO_AT_A_TIME
#endif
)";

/// Access to a $0 that may lie anywhere, and alias any type. memcpy might become a call.
inline constexpr std::string_view c_byte_access = R"(
#if defined(__GNUC__)
typedef $0 any_$0 __attribute__((may_alias, aligned(1)));
HELPER $0 read_$0(const u8* at) { return *(const any_$0*)at; }
HELPER void write_$0(u8* at, $0 a) { *(any_$0*)at = a; }
#else
typedef union { $0 value; u8 bytes[sizeof($0)]; } any_$0;
HELPER $0 read_$0(const u8* at) {
  any_$0 both;
  for (unsigned i = 0; i < sizeof both; ++i) both.bytes[i] = at[i];
  return both.value;
}
HELPER void write_$0(u8* at, $0 a) {
  any_$0 both;
  both.value = a;
  for (unsigned i = 0; i < sizeof both; ++i) at[i] = both.bytes[i];
}
#endif
)";

/// $0 is the name of the entry point.
inline constexpr std::string_view c_atomic_choice = R"(
#if !defined(__ATOMIC_RELAXED) && !defined(BERTH_ONE_THREAD)
#define BERTH_ONE_THREAD
#endif
#if defined(BERTH_ONE_THREAD)
const int $0_one_thread = 1;
#endif
)";

/// For the unsigned type $0. Each gives the old value.
inline constexpr std::string_view c_atomics = R"(
HELPER $0 count_$0(volatile void* at, $0 a) { return (*($0*)at += a) - a; }
#if defined(BERTH_ONE_THREAD)
HELPER $0 add_$0(volatile void* at, $0 a) { return (*(volatile $0*)at += a) - a; }
HELPER $0 swap_if_$0(volatile void* at, $0 a, $0 expected) {
  const $0 old = read_$0((const u8*)at);
  if (old == expected) write_$0((u8*)at, a);
  return old;
}
HELPER $0 swap_$0(volatile void* at, $0 a) { return swap_if_$0(at, a, read_$0((const u8*)at)); }
#else
HELPER $0 add_$0(volatile void* at, $0 a) {
  return __atomic_fetch_add((volatile $0*)at, a, __ATOMIC_RELAXED);
}
HELPER $0 swap_if_$0(volatile void* at, $0 a, $0 expected) {
  __atomic_compare_exchange_n((volatile $0*)at, &expected, a, 0, __ATOMIC_RELAXED,
                              __ATOMIC_RELAXED);
  return expected;
}
HELPER $0 swap_$0(volatile void* at, $0 a) {
  return __atomic_exchange_n((volatile $0*)at, a, __ATOMIC_RELAXED);
}
#endif
)";

/// $0 is the name of the entry point.
inline constexpr std::string_view c_print_hook = R"(
int (*$0_print)(const char* format, ...) = 0;
#define printf if ($0_print) $0_print
)";

}  // namespace berth::detail

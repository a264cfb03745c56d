// What the library asks of the optimizer. These macros are not part of the interface.
#pragma once

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define BERTH_DETAIL_THREAD_SANITIZER
#endif
#if __has_feature(address_sanitizer) || __has_feature(undefined_behavior_sanitizer)
#define BERTH_DETAIL_MEMORY_SANITIZER
#endif
#endif
#if defined(__SANITIZE_THREAD__) && !defined(BERTH_DETAIL_THREAD_SANITIZER)
#define BERTH_DETAIL_THREAD_SANITIZER
#endif
#if defined(__SANITIZE_ADDRESS__) && !defined(BERTH_DETAIL_MEMORY_SANITIZER)
#define BERTH_DETAIL_MEMORY_SANITIZER
#endif

// A kernel is fast only as one function with its lanes in registers. Instrumenting such a function
// takes twenty times as long as compiling it, so sanitized builds leave inlining to the compiler.
#if defined(__OPTIMIZE__) && !defined(BERTH_DETAIL_THREAD_SANITIZER) && \
    !defined(BERTH_DETAIL_MEMORY_SANITIZER)
#define BERTH_DETAIL_INLINE __attribute__((always_inline)) inline
#define BERTH_DETAIL_FLATTEN __attribute__((flatten))
// For all that stands between a flattened function and the user's lambdas. clang flattens one level
// only. g++ flattens all levels, but not past a function that has either attribute.
#if defined(__clang__)
#define BERTH_DETAIL_THROUGH __attribute__((always_inline, flatten))
#else
#define BERTH_DETAIL_THROUGH
#endif
#else
#define BERTH_DETAIL_INLINE inline
#define BERTH_DETAIL_THROUGH
#define BERTH_DETAIL_FLATTEN
#endif

#define BERTH_DETAIL_SELDOM(condition) __builtin_expect(!!(condition), 0)

// Before a function that much other code hangs on. As a template, it can be left to one file of a
// build by `extern template`.
#define BERTH_DETAIL_ROOT template <class = void>

// For a small function that makes a virtual call. g++ would otherwise begin to compile every
// override, such as those of recordings, in programs that use none of them.
#if defined(__clang__)
#define BERTH_DETAIL_VIRTUAL_CALL __attribute__((noinline))
#else
#define BERTH_DETAIL_VIRTUAL_CALL __attribute__((noinline, optimize("no-devirtualize")))
#endif

// Code that runs once or on failure. Every program compiles it, so it is kept small and apart.
#define BERTH_DETAIL_COLD __attribute__((cold, noinline))

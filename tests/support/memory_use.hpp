// How much memory this process uses.
#pragma once

#include <berth/core/compiler.hpp>
#include <berth/os/process.hpp>

#include <malloc.h>
#include <unistd.h>

#include <cstddef>
#include <fstream>
#include <string_view>

#if defined(BERTH_DETAIL_THREAD_SANITIZER) || defined(BERTH_DETAIL_MEMORY_SANITIZER)
// Not every compiler has the header that declares it, and UBSan alone does not define it.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();
#endif

namespace test {

/// In bytes.
struct memory_use {
  long long live = 0;      ///< Allocated and not freed, by drivers too.
  long long resident = 0;  ///< 0 under a sanitizer, which holds on to what is freed.

  /// glibc counts the free blocks that each thread keeps as live, unless it is told to keep none.
  long long cached_at_most = 0;
};

inline memory_use memory_in_use() {
#if defined(BERTH_DETAIL_THREAD_SANITIZER) || defined(BERTH_DETAIL_MEMORY_SANITIZER)
  if (&__sanitizer_get_current_allocated_bytes != nullptr)
    return {static_cast<long long>(__sanitizer_get_current_allocated_bytes()), 0};
#endif
  ::malloc_trim(0);
  const struct mallinfo2 heap = ::mallinfo2();
  long long all_pages = 0;
  long long resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> all_pages >> resident_pages;
  const std::string_view tuning = berth::detail::environment_value("GLIBC_TUNABLES");
  const bool caches = tuning.find("glibc.malloc.tcache_count=0") == std::string_view::npos;
  return {static_cast<long long>(heap.uordblks + heap.hblkhd),
          resident_pages * ::sysconf(_SC_PAGESIZE), caches ? 1 << 20 : 0};
}

}  // namespace test

// Replaces `operator new`, to count its calls.
#include "heap.hpp"

#include <atomic>
#include <cstdlib>
#include <new>

#if defined(__GLIBC__)
#include <malloc.h>
#endif

namespace {

// Counting is off at other times, so that peers which allocate do not pay for it.
std::atomic<bool> is_counting{false};
std::atomic<std::int64_t> allocations{0};

void* counted(void* block) {
  if (block == nullptr) throw std::bad_alloc{};
  if (is_counting.load(std::memory_order_relaxed)) ++allocations;
  return block;
}

}  // namespace

void* operator new(std::size_t bytes) {
  return counted(std::malloc(bytes == 0 ? 1 : bytes));
}

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  const auto unit = static_cast<std::size_t>(alignment);
  const std::size_t rounded = (bytes / unit + 1) * unit;
  return counted(rounded > bytes ? std::aligned_alloc(unit, rounded) : nullptr);
}

void operator delete(void* block) noexcept {
  std::free(block);
}

void operator delete(void* block, std::size_t) noexcept {
  std::free(block);
}

void operator delete(void* block, std::align_val_t) noexcept {
  std::free(block);
}

void operator delete(void* block, std::size_t, std::align_val_t) noexcept {
  std::free(block);
}

std::int64_t bench::count_allocations(const std::function<void()>& work) {
  allocations = 0;
  is_counting = true;
  work();
  is_counting = false;
  return allocations;
}

std::optional<double> bench::heap_bytes() {
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 33
  const struct mallinfo2 usage = mallinfo2();
  return static_cast<double>(usage.uordblks + usage.hblkhd);
#else
  return std::nullopt;
#endif
}

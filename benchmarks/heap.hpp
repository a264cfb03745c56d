// What the program takes from the heap.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace bench {

/// How often any thread calls `operator new` while `work` runs.
std::int64_t count_allocations(const std::function<void()>& work);

/// The bytes that are allocated now, where the C library tells.
std::optional<double> heap_bytes();

}  // namespace bench

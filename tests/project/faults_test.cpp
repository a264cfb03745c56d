// Allocations, driver calls, compiles and file operations that fail, each in turn.
#include "project/faults/cache_cases.hpp"
#include "project/faults/device_cases.hpp"
#include "project/faults/disk_cases.hpp"
#include "project/faults/memory_cases.hpp"

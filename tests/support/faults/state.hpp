// What the injector's files share.
#pragma once

#include <atomic>

#include "injector.hpp"

namespace test::faults {

extern std::atomic<bool> is_armed;
extern plan armed;

}  // namespace test::faults

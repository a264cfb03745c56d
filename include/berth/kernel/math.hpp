// The math functions for float and double. They are written in the kernel language, so every device
// gives the same bits. Each stays within 4 ulp, and takes plain numbers too.
#pragma once

#include <berth/kernel/math/exp.hpp>

// The math functions for float and double. They are written in the kernel language, so every device
// gives the same bits. Each stays within 4 ulp, and takes plain numbers too.
#pragma once

#include <berth/kernel/math/erf.hpp>
#include <berth/kernel/math/exp.hpp>
#include <berth/kernel/math/log.hpp>
#include <berth/kernel/math/pow.hpp>
#include <berth/kernel/math/sin_cos.hpp>
#include <berth/kernel/math/tanh.hpp>

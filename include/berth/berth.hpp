// The runtime, the kernel language, and the backends that need no driver.
#pragma once

#include <berth/backends/any_of.hpp>
#include <berth/backends/checked.hpp>
#include <berth/backends/cpu.hpp>
#include <berth/backends/reference.hpp>
#include <berth/kernel/cast.hpp>
#include <berth/kernel/kernel.hpp>
#include <berth/kernel/math.hpp>
#include <berth/kernel/random.hpp>
#include <berth/runtime/executor.hpp>

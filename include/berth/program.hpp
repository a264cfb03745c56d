// Programs: functions that are captured over tensors, compiled ahead of time, and called by name.
#pragma once

#include <berth/program/compile.hpp>
#include <berth/program/load.hpp>
#include <berth/program/module.hpp>
#include <berth/program/tensor_launch.hpp>
#include <berth/program/tensor_ops.hpp>

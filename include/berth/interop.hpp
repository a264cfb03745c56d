// Living beside other code: tasks, source kernels, adopted memory and DLPack. See docs/interop.md.
#pragma once

#include <berth/berth.hpp>
#include <berth/interop/call.hpp>
#include <berth/interop/cuda.hpp>
#include <berth/interop/cuda_source.hpp>
#include <berth/interop/dlpack.hpp>
#include <berth/interop/opencl.hpp>
#include <berth/interop/opencl_source.hpp>

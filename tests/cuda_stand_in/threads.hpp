// Runs a grid on the host.
#pragma once

#include <cuda.h>

#include "kernel_interface.hpp"

namespace stand_in {

/// Gives the fault that ended it, if any. One grid runs at a time.
CUresult run_grid(const entry& kernel, CUcontext context, dim3 grid, dim3 block,
                  void* const* arguments);

}  // namespace stand_in

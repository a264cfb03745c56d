// All operations but matmul. The cases share a program, and so the native code of their kernels.
#include "ops/bits_cases.hpp"
#include "ops/claim_cases.hpp"
#include "ops/eager_cases.hpp"
#include "ops/numpy_cases.hpp"

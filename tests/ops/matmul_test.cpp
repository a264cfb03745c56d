// One program, so that the kernels are compiled once.
#include "ops/matmul_cases.hpp"
#include "ops/op_traits_cases.hpp"
#include "ops/vendor_cases.hpp"

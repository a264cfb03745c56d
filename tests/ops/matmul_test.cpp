// One program, so that the kernels are compiled once.
#include "ops/claim_cases.hpp"
#include "ops/matmul_cases.hpp"
#include "ops/vendor_cases.hpp"

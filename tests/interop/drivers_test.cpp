// What needs a driver or a code generator. They share a program, which compiles those once.
#include "interop/artifacts_cases.hpp"
#include "interop/cuda_cases.hpp"
#include "interop/opencl_cases.hpp"

// The MLIR export and the partitioner. They share a program, which compiles the pipeline once.
#include "support/compiled_once.hpp"

// After that, so that its declarations are seen first.
#include "program/cost_file_cases.hpp"
#include "program/mlir_cases.hpp"
#include "program/partition_cases.hpp"
#include "program/partition_measured_cases.hpp"
#include "program/partition_random_cases.hpp"

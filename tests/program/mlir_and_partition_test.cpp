// The MLIR export and the partitioner. They share a program, which compiles the pipeline once.
#include "program/cost_file_cases.hpp"
#include "program/locale_cases.hpp"
#include "program/mlir_cases.hpp"
#include "program/partition_cases.hpp"
#include "program/partition_measured_cases.hpp"
#include "program/partition_random_cases.hpp"

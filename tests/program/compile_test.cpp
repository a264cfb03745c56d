// From a module to its steps, its code and its file. The cases share one program, which is quicker
// to build.
#include "program/compile/file_cases.hpp"
#include "program/compile/generator_cases.hpp"
#include "program/compile/lowering_cases.hpp"
#include "program/compile/memory_cases.hpp"
#include "program/compile/random_cases.hpp"
#include "program/compile/target_cases.hpp"

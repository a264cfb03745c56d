// The one file that compiles what compiled_once.hpp lists.
#include <berth/backends/cuda.hpp>
#include <berth/backends/plugin.hpp>
#include <berth/target/c_kind.hpp>

#define BERTH_TEST_EXTERN
#include "compiled_once.hpp"

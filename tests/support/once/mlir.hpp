// The MLIR export, which a quick build compiles once.
#pragma once

#include "frontend.hpp"

// After that, so that its declarations are seen first.
#include <berth/program/mlir.hpp>

#ifdef BERTH_QUICK_BUILD
#ifdef BERTH_ONCE_MLIR
#define BERTH_MLIR_EXTERN
#else
#define BERTH_MLIR_EXTERN extern
#endif
BERTH_MLIR_EXTERN template std::string berth::detail::mlir_text<>(const berth::graph::module&);
#endif

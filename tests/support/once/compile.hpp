// Compiling a module, and its file.
#pragma once

#include "frontend.hpp"
#include "matmul.hpp"

// After those, so that their declarations are seen first.
#include <berth/program/compile.hpp>

#ifdef BERTH_QUICK_BUILD
#ifdef BERTH_ONCE_COMPILE
#define BERTH_COMPILE_EXTERN
#else
#define BERTH_COMPILE_EXTERN extern
#endif

// clang-format off
namespace berth::detail::compiled {

BERTH_COMPILE_EXTERN template program build_program<>(const graph::module&, const compile_options&, std::span<const generator>);
BERTH_COMPILE_EXTERN template void save_program<>(const program&, const std::string&);
BERTH_COMPILE_EXTERN template program load_program<>(const std::string&);

}  // namespace berth::detail::compiled
// clang-format on
#endif

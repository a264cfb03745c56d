// Verification and the passes of programs. They fold with the traces of once/ops.hpp.
#pragma once

#include "ops.hpp"

// After the traces, so that their declarations are seen first.
#include <berth/program/frontend.hpp>

#ifdef BERTH_QUICK_BUILD
#ifdef BERTH_ONCE_FRONTEND
#define BERTH_FRONTEND_EXTERN
#else
#define BERTH_FRONTEND_EXTERN extern
#endif

// clang-format off
namespace berth::graph {

BERTH_FRONTEND_EXTERN template void verify<>(const module&);
BERTH_FRONTEND_EXTERN template void verify_contract<>(const module&, const std::vector<lack>&);
BERTH_FRONTEND_EXTERN template void plan_devices<>(module&, int);
BERTH_FRONTEND_EXTERN template module run_frontend<>(module, const frontend_options&);

}  // namespace berth::graph
// clang-format on
#endif

// Verification and the passes of programs. They fold with the traces of once/ops.hpp.
#pragma once

#include "ops.hpp"

// After the traces, so that their declarations are seen first.
#include <berth/program/passes/frontend.hpp>

#ifdef BERTH_QUICK_BUILD
#ifdef BERTH_ONCE_FRONTEND
#define BERTH_FRONTEND_EXTERN
#else
#define BERTH_FRONTEND_EXTERN extern
#endif

// clang-format off
namespace berth {

BERTH_FRONTEND_EXTERN template void graph::verify<>(const graph::module&);
BERTH_FRONTEND_EXTERN template void detail::verify_contract<>(const graph::module&, const std::vector<detail::lack>&);
BERTH_FRONTEND_EXTERN template void detail::plan_devices<>(graph::module&, int);
BERTH_FRONTEND_EXTERN template graph::module detail::run_frontend<>(graph::module, const detail::frontend_options&);

}  // namespace berth
// clang-format on
#endif

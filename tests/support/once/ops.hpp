// The traces of the library's operations.
#pragma once

#include <berth/ops/traced.hpp>

#ifdef BERTH_QUICK_BUILD
#ifdef BERTH_ONCE_OPS
#define BERTH_OPS_EXTERN
#else
#define BERTH_OPS_EXTERN extern
#endif

// clang-format off
namespace berth::detail {

BERTH_OPS_EXTERN template ir::function elementwise_ir<>(ops::operation, std::span<const scalar_type>, scalar_type);
BERTH_OPS_EXTERN template ir::function axis_ir<>(ops::operation, axis_form, std::span<const scalar_type>);

}  // namespace berth::detail
// clang-format on
#endif

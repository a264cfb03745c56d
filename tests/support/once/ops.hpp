// The library's operations: their traces, and all of an eager call that needs no types.
#pragma once

#include <berth/ops/submit.hpp>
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
BERTH_OPS_EXTERN template ir::function axis_ir<>(ops::operation, axis_form, std::span<const scalar_type>, bool);
BERTH_OPS_EXTERN template region make_result<>(const eager_call&, std::size_t);
BERTH_OPS_EXTERN template void check_destination<>(const eager_call&, const region&);
BERTH_OPS_EXTERN template event submit_operation<>(const eager_call&, const region&);
BERTH_OPS_EXTERN template eager_shape shape_of_joined<>(std::span<const eager_operand>, int, const region*);
BERTH_OPS_EXTERN template event submit_joined<>(const eager_kernel&, std::span<const eager_operand>, std::size_t, const region&);

}  // namespace berth::detail
// clang-format on
#endif

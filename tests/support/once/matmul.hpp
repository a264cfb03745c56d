// What a quick build compiles once of matrix products.
#pragma once

#include <berth/ops/matmul.hpp>

#ifdef BERTH_QUICK_BUILD
#ifdef BERTH_ONCE_MATMUL
#define BERTH_MATMUL_EXTERN
#else
#define BERTH_MATMUL_EXTERN extern
#endif

// clang-format off
namespace berth::detail {

BERTH_MATMUL_EXTERN template ir::function matmul_kernel<>(scalar_type, scalar_type, const matmul_variant&);
BERTH_MATMUL_EXTERN template void multiply_on_cpu<>(const crew&, const op_call<host_block>&);
BERTH_MATMUL_EXTERN template event submit_claim<>(const claim&, device_state&, const op_case&, std::span<allocation* const>);
BERTH_MATMUL_EXTERN template event submit_matmul<>(const matmul_means&, const region&, const region&, const region&, const ops::options&);

}  // namespace berth::detail
// clang-format on
#endif

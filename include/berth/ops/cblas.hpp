// Matrix products by the machine's CBLAS, which is opened at run time.
#pragma once

#include <berth/backends/cpu.hpp>
#include <berth/ops/op_traits.hpp>
#include <berth/ops/vendor/blas_call.hpp>
#include <berth/ops/vendor/cblas_functions.hpp>

#include <cstdint>
#include <string_view>

namespace berth {

/// A library for `cpu` devices. It is that in BERTH_CBLAS_LIBRARY, or else OpenBLAS, or else the
/// system's BLAS. Its integers have 32 bits, and it brings its own threads.
struct cblas {};

namespace detail {

template <class Real>
void multiply_by_cblas(const cblas_functions::for_type<Real>& api, const blas_call& sizes,
                       const Real* left, const Real* right, Real* result) {
  constexpr int order = cblas_functions::row_major;
  const auto form = [](bool is_transposed) {
    return is_transposed ? cblas_functions::transposed : cblas_functions::as_stored;
  };
  const auto [rows, columns, depth, a, b, pitch] = sizes;
  // gemm would copy the whole matrix for one row or column.
  if (rows == 1) {
    api.by_vector(order, form(!b.is_transposed), b.is_transposed ? columns : depth,
                  b.is_transposed ? depth : columns, 1, right, b.pitch, left,
                  a.is_transposed ? a.pitch : 1, 0, result, 1);
  } else if (columns == 1) {
    api.by_vector(order, form(a.is_transposed), a.is_transposed ? depth : rows,
                  a.is_transposed ? rows : depth, 1, left, a.pitch, right,
                  b.is_transposed ? 1 : b.pitch, 0, result, pitch);
  } else {
    api.by_matrix(order, form(a.is_transposed), form(b.is_transposed), rows, columns, depth, 1,
                  left, a.pitch, right, b.pitch, 0, result, pitch);
  }
}

}  // namespace detail

template <>
struct op_traits<cblas, ops::operation::matmul> {
  static constexpr std::string_view name = "cblas";
  using backend = cpu;

  static void open() { detail::cblas_functions::get(); }
  static bool supports(const op_case& asked) { return detail::as_blas_call(asked).has_value(); }

  static void run(const op_call<void>& call) {
    const detail::cblas_functions& api = detail::cblas_functions::get();
    if (call.operands[2].element == scalar_type::float32) return run_batch(api.floats, call);
    run_batch(api.doubles, call);
  }

private:
  template <class Real>
  static void run_batch(const detail::cblas_functions::for_type<Real>& api,
                        const op_call<void>& call) {
    using detail::batch_member;
    const detail::blas_call sizes = detail::as_blas_call(call).value();
    const layout& result = call.operands[2].view;
    for (std::int64_t outer = 0; outer < result.extents[0]; ++outer) {
      for (std::int64_t inner = 0; inner < result.extents[1]; ++inner) {
        detail::multiply_by_cblas(api, sizes,
                                  batch_member<Real>(call, sizes.left.operand, outer, inner),
                                  batch_member<Real>(call, sizes.right.operand, outer, inner),
                                  batch_member<Real>(call, 2, outer, inner));
      }
    }
  }
};

}  // namespace berth

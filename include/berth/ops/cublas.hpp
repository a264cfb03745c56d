// Matrix products by cuBLAS, which is opened at run time.
#pragma once

#include <berth/interop/cuda.hpp>
#include <berth/ops/op_traits.hpp>
#include <berth/ops/vendor/blas_call.hpp>
#include <berth/ops/vendor/cublas_functions.hpp>

#include <cstdint>
#include <limits>
#include <string_view>

namespace berth {

/// A library for `cuda` devices. It is that in BERTH_CUBLAS_LIBRARY, or else version 13 or 12.
struct cublas {};

template <>
struct op_traits<cublas, ops::operation::matmul> {
  static constexpr std::string_view name = "cublas";
  using backend = cuda;

  static void open() { detail::cublas_functions::get(); }

  static bool supports(const op_case& asked) {
    return asked.operands[2].view.extents[1] <= (std::numeric_limits<int>::max)() &&
           detail::as_blas_call(asked).has_value();
  }

  op_traits() { api_.check("start", api_.create(&handle_)); }
  op_traits(const op_traits&) = delete;
  op_traits& operator=(const op_traits&) = delete;
  ~op_traits() { api_.destroy(handle_); }

  void run(const cuda_queue& queue, const op_call<void>& call) {
    if (stream_ != queue.stream)
      api_.check("take the stream", api_.set_stream(handle_, queue.stream));
    stream_ = queue.stream;
    if (call.operands[2].element == scalar_type::float32)
      return run_batch<float>(api_.floats, call);
    run_batch<double>(api_.doubles, call);
  }

private:
  using functions = detail::cublas_functions;

  /// cuBLAS is column-major, so it is asked for the transpose: right times left.
  template <class Real>
  void run_batch(functions::gemm<Real>* multiply, const op_call<void>& call) const {
    using detail::batch_member;
    const auto [rows, columns, depth, a, b, pitch] = detail::as_blas_call(call).value();
    const auto form = [](const detail::blas_matrix& matrix) {
      return matrix.is_transposed ? functions::transposed : functions::as_stored;
    };
    const auto step = [&call](std::size_t operand) {
      return call.operands[operand].view.strides[1];
    };
    const Real one = 1;
    const Real zero = 0;
    const layout& result = call.operands[2].view;
    for (std::int64_t outer = 0; outer < result.extents[0]; ++outer) {
      api_.check("multiply",
                 multiply(handle_, form(b), form(a), columns, rows, depth, &one,
                          batch_member<Real>(call, b.operand, outer, 0), b.pitch, step(b.operand),
                          batch_member<Real>(call, a.operand, outer, 0), a.pitch, step(a.operand),
                          &zero, batch_member<Real>(call, 2, outer, 0), pitch, step(2),
                          static_cast<int>(result.extents[1])));
    }
  }

  const functions& api_ = functions::get();
  ::cublasContext* handle_ = nullptr;
  ::CUstream_st* stream_ = nullptr;
};

}  // namespace berth

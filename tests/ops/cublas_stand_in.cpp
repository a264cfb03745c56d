// The few functions of cuBLAS that berth calls, on the stand-in driver's streams. They are defined
// against the real header, and our own declarations are held against that here too.
#include <berth/ops/vendor/cublas_functions.hpp>

#include <algorithm>

#include "cuda_stand_in/state.hpp"
#include "ops/same_call.hpp"

#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>

using ours = berth::detail::cublas_functions;
static_assert(test::same_call<decltype(ours::create), decltype(cublasCreate_v2)>);
static_assert(test::same_call<decltype(ours::destroy), decltype(cublasDestroy_v2)>);
static_assert(test::same_call<decltype(ours::set_stream), decltype(cublasSetStream_v2)>);
static_assert(test::same_call<decltype(ours::status_name), decltype(cublasGetStatusName)>);
static_assert(test::same_call<ours::gemm<float>, decltype(cublasSgemmStridedBatched)>);
static_assert(test::same_call<ours::gemm<double>, decltype(cublasDgemmStridedBatched)>);
static_assert(ours::success == CUBLAS_STATUS_SUCCESS);
static_assert(ours::allocation_failed == CUBLAS_STATUS_ALLOC_FAILED);
static_assert(ours::as_stored == CUBLAS_OP_N && ours::transposed == CUBLAS_OP_T);

struct cublasContext : stand_in::object {
  CUstream stream = nullptr;
};

namespace {

template <class Body>
cublasStatus_t call(const char* name, const Body& body) {
  return stand_in::call(name, body) == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS
                                                    : CUBLAS_STATUS_EXECUTION_FAILED;
}

/// A stack of column-major matrices.
template <class Real>
struct stack {
  Real* first;
  int pitch;
  long long step;
  cublasOperation_t form;

  [[nodiscard]] Real& at(int matrix, long long row, long long column) const {
    return first[matrix * step +
                 (form == CUBLAS_OP_N ? row + column * pitch : column + row * pitch)];
  }

  void check(int count, int rows, int columns) const {
    stand_in::require(pitch >= std::max(1, form == CUBLAS_OP_N ? rows : columns),
                      CUDA_ERROR_INVALID_VALUE, "a leading dimension is too small");
    const auto size = static_cast<std::size_t>(&at(count - 1, rows - 1, columns - 1) + 1 - first);
    const auto* const block =
        stand_in::allocation_at(reinterpret_cast<CUdeviceptr>(first), size * sizeof(Real));
    stand_in::require(block != nullptr, CUDA_ERROR_INVALID_VALUE, "a matrix leaves its allocation");
  }
};

template <class Real>
cublasStatus_t gemm(cublasHandle_t handle, int m, int n, int k, Real alpha, stack<const Real> a,
                    stack<const Real> b, Real beta, stack<Real> c, int count) {
  const auto work = [=] {
    a.check(count, m, k);
    b.check(count, k, n);
    c.check(count, m, n);
    for (int place = 0; place < count * m * n; ++place) {
      const int matrix = place / m / n;
      Real sum = 0;
      for (int j = 0; j < k; ++j) {
        sum += a.at(matrix, place % m, j) * b.at(matrix, j, place / m % n);
      }
      Real& out = c.at(matrix, place % m, place / m % n);
      out = alpha * sum + (beta == 0 ? 0 : beta * out);
    }
  };
  return call("cublasGemm", [&] { stand_in::submit(stand_in::own(handle).stream, work); });
}

}  // namespace

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  return call("cublasCreate", [&] { *handle = stand_in::make<cublasContext>(); });
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  return call("cublasDestroy", [&] { stand_in::release(handle); });
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  return call("cublasSetStream", [&] { stand_in::own(handle).stream = stream; });
}

const char* cublasGetStatusName(cublasStatus_t status) {
  return status == CUBLAS_STATUS_EXECUTION_FAILED ? "CUBLAS_STATUS_EXECUTION_FAILED" : "other";
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t a_form,
                                         cublasOperation_t b_form, int m, int n, int k,
                                         const float* alpha, const float* a, int a_pitch,
                                         long long a_step, const float* b, int b_pitch,
                                         long long b_step, const float* beta, float* c, int c_pitch,
                                         long long c_step, int count) {
  return gemm<float>(handle, m, n, k, *alpha, {a, a_pitch, a_step, a_form},
                     {b, b_pitch, b_step, b_form}, *beta, {c, c_pitch, c_step, CUBLAS_OP_N}, count);
}

cublasStatus_t cublasDgemmStridedBatched(cublasHandle_t handle, cublasOperation_t a_form,
                                         cublasOperation_t b_form, int m, int n, int k,
                                         const double* alpha, const double* a, int a_pitch,
                                         long long a_step, const double* b, int b_pitch,
                                         long long b_step, const double* beta, double* c,
                                         int c_pitch, long long c_step, int count) {
  return gemm<double>(handle, m, n, k, *alpha, {a, a_pitch, a_step, a_form},
                      {b, b_pitch, b_step, b_form}, *beta, {c, c_pitch, c_step, CUBLAS_OP_N},
                      count);
}

#endif

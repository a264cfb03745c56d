// The few functions of cuBLAS that are peers, opened at run time.
#pragma once

#include <berth/backends/cuda/api.hpp>
#include <berth/core/error.hpp>
#include <berth/os/shared_library.hpp>

#include <string>

struct cublasContext;

namespace bench {

struct cublas_functions {
  int (*create)(cublasContext**);
  int (*destroy)(cublasContext*);
  int (*set_stream)(cublasContext*, CUstream_st*);
  int (*axpy)(cublasContext*, int, const float*, const float*, int, float*, int);
  int (*dot)(cublasContext*, int, const float*, int, const float*, int, float*);
};

template <class Library>
cublas_functions cublas_functions_of(const Library& library) {
  cublas_functions api{};
  library.bind(api.create, "cublasCreate_v2");
  library.bind(api.destroy, "cublasDestroy_v2");
  library.bind(api.set_stream, "cublasSetStream_v2");
  library.bind(api.axpy, "cublasSaxpy_v2");
  library.bind(api.dot, "cublasSdot_v2");
  return api;
}

/// The caller makes the stream's context current.
class cublas {
public:
  using address = berth::detail::cu::address;

  /// Throws if the library is missing or does not start.
  cublas(const std::string& library, CUstream_st* stream)
      : api_(cublas_functions_of(berth::detail::shared_library{library})) {
    check(api_.create(&handle_));
    check(api_.set_stream(handle_, stream));
  }

  cublas(const cublas&) = delete;
  cublas& operator=(const cublas&) = delete;
  ~cublas() { api_.destroy(handle_); }

  void axpy(int count, float a, address x, address y) const {
    check(api_.axpy(handle_, count, &a, floats(x), 1, floats(y), 1));
  }

  [[nodiscard]] float dot(int count, address x, address y) const {
    float total = 0;
    check(api_.dot(handle_, count, floats(x), 1, floats(y), 1, &total));
    return total;
  }

private:
  static float* floats(address start) { return reinterpret_cast<float*>(start); }

  static void check(int status) {
    if (status != 0)
      berth::detail::fail(berth::errc::device_failed, {"cuBLAS failed with ", status});
  }

  cublas_functions api_;
  cublasContext* handle_ = nullptr;
};

}  // namespace bench

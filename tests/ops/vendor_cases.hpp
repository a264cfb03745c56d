// CBLAS as it is installed, cuBLAS on a stand-in, and our declarations against the real headers.
#pragma once

#include <berth/ops/cblas.hpp>
#include <berth/ops/cublas.hpp>
#include <berth/program.hpp>

#include <cstdio>
#include <cstdlib>
#include <type_traits>

#include "ops/matmul_support.hpp"
#include "ops/same_call.hpp"
#include "support/cuda.hpp"
#include "support/once/compile.hpp"
#include "support/once/frontend.hpp"
#include "support/once/load.hpp"

#if __has_include(<cblas.h>)
#include <cblas.h>
#endif

namespace vendor_cases {

using namespace berth;
using test::counting;
using test::floats;
using test::host;

inline void skip(const char* what, const char* reason) {
  if (!detail::environment_value("CI").empty()) FAIL_CHECK("CI needs " << what << ": " << reason);
  std::printf("berth skipped: %s (%s)\n", what, reason);
}

TEST_CASE("a missing library is named, with the way to give another") {
  struct functions {
    explicit functions(const std::string& name) { detail::shared_library{name}.bind(gemm, "gemm"); }

    void (*gemm)() = nullptr;
  };
  const auto open = [] {
    detail::vendor_library<functions>("NO_BLAS", {"libnone.so.9", "libm.so.6"});
  };
  test::check_error(
      errc::no_device,
      {"libnone.so.9 could not be loaded", "libm.so.6 lacks the function gemm", "NO_BLAS"}, open);
}

TEST_CASE("our declarations of CBLAS are those of cblas.h") {
#if __has_include(<cblas.h>)
  using ours = detail::cblas_functions;
  STATIC_REQUIRE(test::same_call<ours::gemm<float>, decltype(cblas_sgemm)>);
  STATIC_REQUIRE(test::same_call<ours::gemm<double>, decltype(cblas_dgemm)>);
  STATIC_REQUIRE(test::same_call<ours::gemv<float>, decltype(cblas_sgemv)>);
  STATIC_REQUIRE(test::same_call<ours::gemv<double>, decltype(cblas_dgemv)>);
  STATIC_REQUIRE(ours::row_major == CblasRowMajor);
  STATIC_REQUIRE(ours::as_stored == CblasNoTrans);
  STATIC_REQUIRE(ours::transposed == CblasTrans);
#else
  skip("cblas.h", "install libopenblas-dev");
#endif
}

inline bool has_cblas() {
  try {
    op_traits<cblas, ops::operation::matmul>::open();
    return true;
  } catch (const error& missing) {
    skip("cblas", missing.what());
    return false;
  }
}

TEST_CASE("a program's product goes to the library that it names") {
  if (!has_cblas()) return;
  berth::module m;
  const auto square = [&m](const tensor<float, host, 2>& x) {
    return m.with_toolchain("cblas", [&] { return berth::ops::matmul(x, x); });
  };
  const dimension n{"n", 64};
  m.export_function("square", square, {.shapes = {{n, n}}});
  const compiled_module code = compile(m, {.targets = {target::of<kinds::interpreter>()}});
  const executor<host> ex;
  const auto loaded = berth::load<berth::cblas>(code, ex);
  const auto call = loaded.function<buffer<float, host, 2>(view<const float, host, 2>)>("square");
  CHECK(ex.read(call(counting<host>(ex, extent{2, 2}))) == floats{7, 10, 15, 22});
  CHECK(ex.read(call(counting<host>(ex, extent{1, 1}, 3.F))) == floats{9});
  test::check_error(errc::unsupported, {"'cblas'", "was not given that library"},
                    [&] { (void)load(code, ex); });
}

TEST_CASE("CBLAS multiplies every layout that it has, and leaves the exact mode") {
  if (!has_cblas()) return;
  executor<host> ex;
  const auto a = counting<host>(ex, extent{2, 3});
  const auto product = berth::ops::matmul<berth::cblas>(a, a, {.transpose_right = true});
  CHECK(ex.read(product) == floats{14, 32, 32, 77});
  test::check_error(errc::unsupported, {"'cblas' cannot do the exact matmul"},
                    [&] { (void)ops::matmul<cblas>(a, a.transpose(), {.exact = true}); });
  CHECK(berth::testing::check_claimed_matmul<cblas>(queue<host>{ex}, {400, 20'000}) > 120);

  // The strides of an empty view may be such as BLAS has no way to say.
  const buffer<float, host, 2> no_columns{ex, extent{2, 0}};
  const buffer<float, host, 2> no_rows{ex, extent{0, 3}};
  CHECK(ex.read(ops::matmul<cblas>(no_columns, no_rows)) == floats(6, 0));
  CHECK(ops::matmul<cblas>(a.transpose(), no_columns).extent() == extent{3, 0});
}

TEST_CASE("cuBLAS is called in the stream's order, with one handle for each device") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  if (detail::environment_value("BERTH_CUBLAS_LIBRARY").empty())
    return skip("cublas", "its stand-in needs cublas_v2.h");
  using gpu = affinity<1, cuda>;
  executor<gpu> ex{"cuda://1"};
  CHECK(testing::check_claimed_matmul<cublas>(queue<gpu>{ex}, {200, 3'000}) > 60);
  CHECK(driver->count("cublasCreate") == 1);

  const auto v = counting<gpu>(ex, extent{3});
  driver->now.failing_call = "cublasGemm";
  driver->now.failure = 1;
  test::check_error(errc::device_failed,
                    {"matmul by cublas on device 1 (cuda://1)",
                     "could not multiply: CUBLAS_STATUS_EXECUTION_FAILED"},
                    [&] { (void)ex.read(ops::matmul<cublas>(v, v)); });
  CHECK(ex.read(ops::matmul<cublas>(v, v)) == floats{14});
}

TEST_CASE("without a library, CUDA runs the tiled kernel") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  using gpu = affinity<0, cuda>;
  const auto product_on = [](const auto& device) {
    using place = typename std::remove_cvref_t<decltype(device)>::affinity_type;
    const auto x = counting<place>(device, extent{17, 19}, 0.1F);
    return device.read(ops::matmul(x, x, {.transpose_right = true, .exact = true}));
  };
  CHECK(product_on(queue<gpu>{executor<gpu>{}}) == product_on(queue<host>{executor<host>{}}));
}

}  // namespace vendor_cases

// What the real NVRTC makes of generated source. NVIDIA's headers come before ours here.
#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>)
#include <cuda.h>
#include <nvrtc.h>
#endif

#include <berth/backends/cuda.hpp>
#include <berth/berth.hpp>
#include <berth/target.hpp>
#include <berth/testing/workloads.hpp>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "group_kernels.hpp"
#include "support/catch.hpp"
#include "support/cuda.hpp"
#include "support/errors.hpp"

namespace {

namespace detail = berth::detail;
namespace ir = berth::ir;
using berth::errc;
using gpu = berth::affinity<0, berth::cuda>;
using floats = berth::view<float, gpu>;
using matrix = berth::view<float, gpu, 2>;

// clang-format off
constexpr berth::kernel exact{"exact", [](auto k, auto x, auto y) {
  auto i = k.index();
  y[i] = berth::sqrt(x[i] * x[i] - y[i]) / (y[i] * x[i] + x[i]);
}};

constexpr berth::kernel gelu{"gelu", [](auto k, auto x, auto y) {
  y[k.index()] = 0.5F * x[k.index()] * (1.F + berth::erf(x[k.index()] * 0.70710678F));
}};

constexpr berth::kernel fused{"fused", [](auto k, auto x) {
  x[k.index()] = berth::fma(x[k.index()], x[k.index()], x[k.index()]);
}};

constexpr berth::kernel neighbours{"neighbours", [](auto k, auto x, auto y) {
  y[k.index()] = x[k.index()] + x[k.index() + 1];
}};

constexpr berth::kernel guarded{"guarded", [](auto k, auto x, auto y) {
  k.when(k.index() < x.size(), [&] { y[k.index()] = x[k.index()]; });
}};

constexpr berth::kernel gather{"gather", [](auto k, auto x) { k.atomic_add(x[0], 1.0); }};
// clang-format on

template <class Reductions, int Rank, class... Arguments, class Kernel>
ir::function traced_as(const Kernel&) {
  ir::function code;
  code.name = "sample";
  detail::trace<detail::signature_for<Kernel, berth::extent<Rank>, Reductions, Arguments...>>(code);
  return code;
}

template <class... Arguments, class Kernel>
ir::function traced(const Kernel& kernel) {
  return traced_as<detail::reductions<>, 1, Arguments...>(kernel);
}

ir::function triad() {
  return traced<float, floats, floats, floats>(detail::stream_triad);
}

ir::function dot() {
  return traced_as<detail::reductions<detail::reduction::sum>, 1, floats, floats>(
      detail::stream_dot);
}

bool has_nvrtc() {
  try {
    detail::nvrtc::find();
    return true;
  } catch (const berth::error& absence) {
    test::skip_cuda(absence.what());
    return false;
  }
}

berth::artifact compiled(const ir::function& kernel, const std::string& attributes) {
  return berth::generate<berth::kinds::cuda>(kernel, berth::parse_target("cuda " + attributes));
}

std::string ptx_of(const ir::function& kernel) {
  return compiled(kernel, "-arch=compute_90").binary;
}

int count(const std::string& text, const char* part) {
  int found = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) {
    ++found;
  }
  return found;
}

}  // namespace

TEST_CASE("nothing is fused, approximated or flushed unless the kernel asks for it") {
  if (!has_nvrtc()) return;
  using doubles = berth::view<double, gpu>;
  for (const ir::function& kernel :
       {triad(), dot(), traced<floats, floats>(exact), traced<doubles, doubles>(exact),
        traced<floats, floats>(gelu)}) {
    const std::string ptx = ptx_of(kernel);
    // The assembler may fuse an operation that has no rounding in its name.
    for (const char* const loose :
         {"fma.", "mul.f", "add.f", "sub.f", ".approx", ".full", ".ftz"}) {
      INFO(loose);
      CHECK(count(ptx, loose) == 0);
    }
    CHECK(count(ptx, "mul.rn.f") > 0);
  }
  CHECK(count(ptx_of(traced<floats>(fused)), "fma.rn.f32") > 0);
  ir::function fast = triad();
  fast.fast_math = true;
  CHECK(count(ptx_of(fast), "fma.rn.f32") > 0);
}

TEST_CASE("streams are read and written 16 bytes at a time") {
  if (!has_nvrtc()) return;
  const std::string stream = ptx_of(triad());
  CHECK(count(stream, "ld.global.v4.") == 2);
  CHECK(count(stream, "st.global.v4.") == 1);
  const std::string sum = ptx_of(dot());
  CHECK(count(sum, "ld.global.v4.") == 8);
  CHECK(count(sum, "st.shared.v4.") == 4);
}

TEST_CASE("a later step of a reduction loads its parts with no branch, and stores once") {
  if (!has_nvrtc()) return;
  constexpr berth::kernel combine{"reduce", detail::combine_blocks<detail::reduction::sum>{}};
  const std::string ptx = ptx_of(traced<floats, floats>(combine));
  CHECK(count(ptx, "ld.global.") == detail::combined_at_once);
  CHECK(count(ptx, "st.global.") == 1);
  // The one branch is that of threads with no item.
  CHECK(count(ptx, " bra") == 1);
}

TEST_CASE("a GPU without an atomic sum of doubles compares and swaps") {
  if (!has_nvrtc()) return;
  const std::string source =
      detail::write_cuda(traced<berth::view<double, gpu>>(gather), {}).source;
  const auto native_sums = [](const std::string& text) {
    return count(detail::nvrtc::find().compile(text, "--gpu-architecture=compute_75").binary,
                 ".add.f64");
  };
  CHECK(native_sums(source) == 1);
  CHECK(native_sums("#undef __CUDA_ARCH__\n#define __CUDA_ARCH__ 520\n" + source) == 0);
}

TEST_CASE("a kernel whose accesses would spread out keeps one item for each thread") {
  const auto width = [](const ir::function& kernel) { return detail::wide_plan{kernel}.width(); };
  using bytes = berth::view<std::uint8_t, gpu>;
  CHECK(width(traced<bytes, bytes>(detail::stream_copy)) == 16);
  CHECK(width(traced<floats, floats>(gelu)) == 4);
  CHECK(width(traced<berth::strided_view<float, gpu>, floats>(detail::stream_copy)) == 1);
  CHECK(width(traced<floats, floats>(neighbours)) == 1);
  CHECK(width(traced<floats, floats>(guarded)) == 1);
}

TEST_CASE("the benchmarks' kernels keep everything in registers") {
  if (!has_nvrtc()) return;
  const std::vector<ir::function> kernels{
      triad(),
      dot(),
      traced<float, floats, floats>(detail::stream_saxpy),
      traced<floats, floats>(gelu),
      traced_as<detail::reductions<>, 2, matrix, matrix>(example::transpose),
      traced<matrix, matrix>(example::softmax)};
  for (const ir::function& kernel : kernels) {
    const berth::artifact code = detail::write_cuda(kernel, {});
    for (const char* const architecture : {"sm_75", "sm_90"}) {
      const std::string options =
          code.options + " --ptxas-options=-v --gpu-architecture=" + architecture;
      const std::string log = detail::nvrtc::find().compile(code.source, options).log;
      INFO(log);
      CHECK(count(log, " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads") == 1);
    }
  }
}

TEST_CASE("a cubin is kept on disk for its source, options and architecture") {
  if (!has_nvrtc()) return;
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() /
      detail::text({"berth-cubins-", detail::now_in_nanoseconds()});
  const std::string usual = detail::cache_folder_from_environment();
  ::setenv("BERTH_CACHE_DIR", folder.c_str(), 1);
  const berth::artifact first = compiled(triad(), "-arch=sm_90");
  CHECK(first.binary.starts_with("\177ELF"));
  CHECK(count(first.binary, first.entry.c_str()) > 0);
  CHECK(!detail::is_cut_elf(first.binary));
  CHECK(detail::is_cut_elf(first.binary.substr(0, first.binary.size() - 1)));
  CHECK(detail::is_cut_elf(first.binary.substr(0, 20)));

  // Only the cache can give what stands in its entry.
  const detail::kernel_cache cache{folder.string()};
  const std::string key =
      detail::cache_key({"cuda", detail::nvrtc::find().identity(),
                         "--gpu-architecture=sm_90 --fmad=false", first.source});
  CHECK((cache.find(key) == first.binary));
  cache.store(key, "kept");
  CHECK(compiled(triad(), "-arch=sm_90").binary == "kept");
  CHECK(compiled(triad(), "-arch=sm_75").binary.starts_with("\177ELF"));
  ::setenv("BERTH_CACHE_DIR", usual.c_str(), 1);
  std::filesystem::remove_all(folder);
}

TEST_CASE("a target or a source that NVRTC cannot serve is refused with the reason") {
  if (!has_nvrtc()) return;
  test::check_error(errc::unsupported, {"cannot compile for sm_91", "sm_75, "},
                    [] { compiled(triad(), "-arch=sm_91"); });
  for (const std::string name : {"90", "sm_", "gfx_90", "'sm_90 --use_fast_math'"}) {
    test::check_error(errc::invalid_argument, {"no CUDA architecture"},
                      [&] { compiled(triad(), "-arch=" + name); });
  }
  test::check_error(errc::invalid_argument, {"max_threads"},
                    [] { compiled(triad(), "-max_threads=0"); });
  test::check_error(errc::compile_failed, {"needs NVRTC"}, [] { compiled(triad(), "-nvrtc=99"); });
  test::check_error(errc::compile_failed, {"NVRTC_ERROR_COMPILATION", "\"nonsense\" is undefined"},
                    [] { detail::compile_cuda("__global__ void f() { nonsense(); }", "", {}); });
}

TEST_CASE("a cubin runs within its major architecture, and PTX on all that is newer") {
  CHECK(detail::cuda_runs_on("sm_80", "sm_86"));
  CHECK(!detail::cuda_runs_on("sm_86", "sm_80"));
  CHECK(!detail::cuda_runs_on("sm_86", "sm_90"));
  CHECK(detail::cuda_runs_on("compute_75", "sm_120"));
  CHECK(!detail::cuda_runs_on("compute_90", "sm_89"));
  CHECK(!detail::cuda_runs_on("sm_100a", "sm_103"));
  CHECK(!detail::cuda_runs_on("compute_100f", "sm_120"));
}

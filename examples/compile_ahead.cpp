// Compiles a program's kernels on one machine, and runs them on another that has no compiler.
//
//   compile_ahead save kernels.berth 'cuda -arch=sm_90' c opencl
//   compile_ahead run kernels.berth 'cpu://?kind=c'
#include <berth/backends/cpu_c.hpp>
#include <berth/backends/cuda.hpp>
#include <berth/backends/opencl.hpp>
#include <berth/berth.hpp>
#include <berth/interop/compile_ahead.hpp>
#include <berth/interop/use_artifacts.hpp>

#include <cstdio>
#include <span>
#include <string>
#include <string_view>

using backend = berth::any_of<berth::cuda, berth::opencl, berth::cpu, berth::dry_run>;
using device = berth::affinity<0, backend>;

// clang-format off
inline constexpr berth::kernel ramp{"ramp", [](auto k, auto step, auto x) {
  x[k.index()] = step * berth::cast<float>(k.index() % 4);
}};

inline constexpr berth::kernel polynomial{"polynomial", [](auto k, auto x, auto y) {
  auto i = k.index();
  y[i] = (x[i] + 1.F) * (x[i] + 2.F) - berth::min(x[i] * 3.F, x[i] + 4.F);
}};

inline constexpr berth::kernel element{"element", [](auto k, auto y) { return y[k.index()]; }};
// clang-format on

/// The application: a recording whose two launches fuse, and a reduction.
float work(const berth::executor<device>& ex) {
  berth::buffer<float, device> y{ex, berth::extent{10'000}};
  const berth::slot<float> step;
  const auto both = [&] {
    berth::buffer<float, device> x{ex, y.extent()};
    ex.launch(ramp, x.extent(), step, x);
    ex.launch(polynomial, x.extent(), x, y);
  };
  ex.record(both, step)(1.F);
  return ex.reduce(berth::sum, element, y.extent(), y);
}

void save(const std::string& path, std::span<char*> targets) {
  const berth::executor<device> ex{"dry-run"};
  work(ex);
  berth::artifact_file file;
  for (const char* const target : targets) {
    berth::compile_ahead(ex, target, file);
  }
  file.save(path);
  for (const berth::saved_kernel& kernel : file.kernels()) {
    std::printf("%s: %s\n", kernel.target.c_str(), kernel.name.c_str());
  }
}

bool run(const std::string& path, std::string_view uri) {
  const berth::artifact_file file = berth::artifact_file::load(path);
  const berth::executor<device> ex{uri};
  berth::use_artifacts(ex, file, berth::if_missing::refuse);
  const float sum = work(ex);
  std::printf("%g on %s\n", sum, ex.queue(device{}).info().uri.c_str());
  return sum == 2'500 * (2 + 3 + 6 + 13);
}

int main(int count, char** words) try {
  const std::span<char*> arguments{words, static_cast<std::size_t>(count)};
  const std::string_view verb = count >= 4 ? arguments[1] : "";
  if (verb == "run" && count == 4) return run(arguments[2], arguments[3]) ? 0 : 1;
  if (verb == "save") {
    save(arguments[2], arguments.subspan(3));
    return 0;
  }
  std::fputs("usage: compile_ahead save FILE TARGET...\n       compile_ahead run FILE URI\n",
             stderr);
  return 2;
} catch (const berth::error& error) {
  std::fprintf(stderr, "compile_ahead: %s\n", error.what());
  return 1;
}

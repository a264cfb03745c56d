// Compiles the kernels that an executor has met for a target, with no such device at hand.
#pragma once

#include <berth/backends/dry_run.hpp>
#include <berth/interop/use_artifacts.hpp>
#include <berth/target/c_kind.hpp>
#include <berth/target/cuda_kind.hpp>
#include <berth/target/opencl_kind.hpp>
#include <berth/target/parse.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth {
namespace detail {

using generator = artifact (*)(const ir::function&, const target&);

template <Kind... Kinds>
generator generator_named(const std::string& kind) {
  generator found = nullptr;
  std::string names;
  ((found = Kinds::name == kind && !found ? &generate<Kinds> : found), ...);
  (append_listed(names, {Kinds::name}), ...);
  if (found != nullptr) return found;
  fail(errc::invalid_argument,
       {"kind '", kind, "' has no code to compile ahead. The kinds that have: ", names});
}

BERTH_DETAIL_COLD inline void collect_kernels(device_state& device,
                                              std::vector<ir::function>& kernels) {
  device.line.refuse_if_inherited();
  const locked lock{device.kernels.adding()};
  device.kernels.for_each([&kernels](const loaded_kernel& each) {
    // Neither cpu's tiles nor a source kernel is IR that another device would look for.
    if (!each.program) kernels.push_back(each.built.kernel);
  });
}

BERTH_DETAIL_COLD inline void add_compiled(artifact_file& file,
                                           const std::vector<ir::function>& kernels,
                                           const target& wanted, generator make) {
  if (kernels.empty()) {
    fail(errc::invalid_argument,
         {"there is nothing to compile ahead, since the executor has met no "
          "kernel. Launch or record them first, on berth::dry_run"});
  }
  artifact_file grown = file;
  for (const ir::function& kernel : kernels) {
    try {
      grown.add(kernel, make(kernel, wanted));
    } catch (...) {
      rethrow_at({"kernel '", kernel.name, "' for '", wanted.to_string(), "': "});
    }
  }
  file = std::move(grown);
}

}  // namespace detail

/// Adds to `file` every kernel that `ex` has been given so far, fused ones too, compiled for a
/// target such as "cuda -arch=sm_90". `Own` are kinds from outside the library. If one kernel does
/// not compile, it throws and adds none.
template <Kind... Own, Executor Ex>
void compile_ahead(const Ex& ex, std::string_view target_text, artifact_file& file) {
  const target wanted = parse_target<Own...>(target_text);
  const detail::generator make =
      detail::generator_named<Own..., kinds::c, kinds::cuda, kinds::opencl>(wanted.kind());
  std::vector<ir::function> kernels;
  detail::for_each_device(
      ex, [&kernels](detail::device_state& each) { detail::collect_kernels(each, kernels); });
  detail::add_compiled(file, kernels, wanted, make);
}

}  // namespace berth

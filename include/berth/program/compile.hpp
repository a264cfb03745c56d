// Compiles a captured module ahead of time. docs/compiling.md describes it.
#pragma once

#include <berth/program/backend/pipeline.hpp>
#include <berth/program/compile_options.hpp>
#include <berth/program/compiled_module.hpp>
#include <berth/program/graph/graph_of.hpp>
#include <berth/program/rewrite.hpp>
#include <berth/runtime/executor.hpp>
#include <berth/target/parse.hpp>

#include <array>
#include <concepts>
#include <type_traits>
#include <utility>

namespace berth {
namespace detail {

BERTH_DETAIL_COLD inline virtual_device virtual_device_of(const device_state& device) {
  target wanted = device.info.target;
  if (wanted.kind().empty())
    wanted =
        device.backend->takes_native ? target::of<kinds::native>() : target::undeclared("none");
  return virtual_device{{}, device.ordinal, std::move(wanted)};
}

}  // namespace detail

/// Takes a `berth::module` or a `graph::module`. `Own` are the kinds from outside the library whose
/// generators it may run. It needs the targets' compilers, and no device.
template <Kind... Own, detail::has_graph Module>
[[nodiscard]] compiled_module compile(const Module& captured, const compile_options& options = {}) {
  constexpr std::array<detail::compiled::generator, sizeof...(Own)> own{
      detail::compiled::generator_of<Own>()...};
  return detail::compiled::module_of(
      detail::compiled::build_program(detail::graph_of(captured), options, own));
}

/// For the devices that the executor has bound, and for the options' targets as well.
template <Kind... Own, detail::has_graph Module, Affinity First, Affinity... Others>
[[nodiscard]] compiled_module compile(const Module& captured, const executor<First, Others...>& ex,
                                      compile_options options = {}) {
  for (const detail::bound_device& bound : detail::insider::devices_of(ex)) {
    options.targets.push_back(detail::virtual_device_of(*bound.device));
  }
  return berth::compile<Own...>(captured, options);
}

}  // namespace berth

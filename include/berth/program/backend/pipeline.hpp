// All the stages from a captured module to a compiled program, in their order.
#pragma once

#include <berth/program/backend/code.hpp>
#include <berth/program/backend/listing.hpp>
#include <berth/program/backend/lower.hpp>
#include <berth/program/backend/outside.hpp>
#include <berth/program/compile_options.hpp>
#include <berth/program/passes/frontend.hpp>
#include <berth/target/c_kind.hpp>
#include <berth/target/cuda_kind.hpp>
#include <berth/target/opencl_kind.hpp>

#include <algorithm>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace berth::detail::compiled {

/// Whether some function that will be lowered has a call, or a value with no device.
inline bool needs_placing(const graph::module& code) {
  const auto is_left = [](const graph::node& step) {
    return step.kind == graph::node_kind::call || step.kind == graph::node_kind::on ||
           step.ordinal == graph::open;
  };
  const auto is_open = [](const graph::global& each) { return each.ordinal == graph::open; };
  return std::ranges::any_of(code.globals, is_open) ||
         std::ranges::any_of(code.functions, [&](const graph::function& each) {
           return std::ranges::any_of(each.nodes, is_left);
         });
}

class stages {
public:
  stages(const compile_options& options, const target_set& targets,
         std::span<const generator> generators)
      : options_(options), targets_(targets), generators_(generators) {
    for (const generator& each : generators) {
      if (each.lacks.empty()) continue;
      const std::string kind{each.kind->name};
      const std::vector<ops::operation> operations{each.lacks.begin(), each.lacks.end()};
      lacks_.push_back({graph::open, kind, operations, kind});
      for (const virtual_device& device : targets.devices()) {
        if (each.kind->is_external || device.target()->kind() != kind) continue;
        lacks_.push_back({device.ordinal().value_or(graph::open), kind, operations});
      }
    }
  }

  template <class Stage>
  void show(std::string_view name, const Stage& code) const {
    if (!options_.debug && options_.keep.empty()) return;
    const std::string words = to_string(code);
    if (options_.debug) options_.debug(name, words);
    if (!options_.keep.empty()) keep_text(options_.keep, text({name, ".txt"}), words);
  }

  /// What it gives meets the contract, and has no calls.
  [[nodiscard]] BERTH_DETAIL_COLD graph::module frontend(graph::module code) const {
    constexpr std::string_view flattening = "plan-devices,inline-all,plan-devices";
    show("input", code);
    if (const std::set<std::string> kinds = rewriting_kinds(code, generators_); !kinds.empty()) {
      std::ranges::for_each(code.functions, tag_nodes);
      code = run(std::move(code), "plan-devices,inline,plan-devices,decompose,dce");
      verify_contract(code, lacks_);
      run_outside_generators(code, kinds, targets_, generators_);
      show("generators", code);
    }
    const auto is_outlined = [](const graph::function& each) { return !each.toolchain.empty(); };
    if (std::ranges::any_of(code.functions, is_outlined)) {
      code = run(std::move(code), flattening);
      std::ranges::for_each(code.functions, tag_nodes);
    }
    code = run(std::move(code), options_.pipeline.value_or(text({default_pipeline})));
    if (needs_placing(code)) code = run(std::move(code), flattening);
    verify_contract(code, lacks_);
    show("frontend", code);
    return code;
  }

private:
  static void tag_nodes(graph::function& whole) {
    for (graph::node& step : whole.nodes) {
      if (step.toolchain.empty() && !step.operands.empty()) step.toolchain = whole.toolchain;
    }
  }

  [[nodiscard]] graph::module run(graph::module code, std::string_view pipeline) const {
    frontend_options given{std::string{pipeline}, options_.default_ordinal.value_or(graph::open),
                           lacks_};
    if (options_.debug) {
      given.debug = [this](std::string_view stage, std::string_view words) {
        if (stage != "input") options_.debug(stage, words);
      };
    }
    return run_frontend(std::move(code), given);
  }

  const compile_options& options_;
  const target_set& targets_;
  std::span<const generator> generators_;
  std::vector<lack> lacks_;
};

template <class Unused = void>
BERTH_DETAIL_COLD program build_program(const graph::module& captured,
                                        const compile_options& options,
                                        std::span<const generator> own) {
  std::vector<generator> generators{own.begin(), own.end()};
  generators.insert(generators.end(), {generator_of<kinds::c>(), generator_of<kinds::opencl>(),
                                       generator_of<kinds::cuda>()});
  target_set targets{options.targets, captured};
  const stages stage{options, targets, generators};
  const graph::module placed = stage.frontend(captured);

  program made;
  made.globals = placed.globals;
  lowering_context context{placed, targets, generators,
                           library_kernels{std::type_identity<Unused>{}}};
  for (const graph::function& each : placed.functions) {
    if (each.is_exported) made.functions.push_back(function_lowering{context, each}.lower());
  }
  code_maker{made, targets, generators, options.keep}.run(context.kernels);
  stage.show("backend", made);
  return made;
}

}  // namespace berth::detail::compiled

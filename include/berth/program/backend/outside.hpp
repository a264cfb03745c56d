// Gives the functions that are tagged with a kind to that kind's generator, which rewrites them.
#pragma once

#include <berth/program/backend/generator.hpp>
#include <berth/program/backend/outline.hpp>
#include <berth/program/backend/target_set.hpp>
#include <berth/program/graph/verify.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::compiled {

/// The kinds with a hook on graphs that the module names.
BERTH_DETAIL_COLD inline std::set<std::string> rewriting_kinds(
    const graph::module& code, std::span<const generator> generators) {
  std::set<std::string> kinds;
  const auto note = [&](const std::string& kind) {
    const generator* const found = kind.empty() ? nullptr : find_generator(generators, kind);
    if (found != nullptr && (found->lower_function || found->lower_module)) kinds.insert(kind);
  };
  for (const graph::function& each : code.functions) {
    note(each.toolchain);
    for (const graph::node& step : each.nodes) {
      note(step.toolchain);
    }
  }
  return kinds;
}

/// The module has been placed, so each function's target is known.
class outside_lowering {
public:
  outside_lowering(graph::module& code, const target_set& targets, const generator& hooks)
      : code_(code), targets_(targets), hooks_(hooks), kind_(hooks.kind->name) {}

  BERTH_DETAIL_COLD void run() && {
    std::map<std::string, signature> before;
    for (const graph::function& each : code_.functions) {
      before[each.name] = signature_of(each);
    }
    try {
      if (hooks_.lower_module != nullptr) lower_module();
      for (graph::function& each : code_.functions) {
        if (hooks_.lower_function == nullptr || each.toolchain != kind_) continue;
        const target::scope open{target_of(each)};
        hooks_.lower_function(each);
      }
      graph::verify(code_);
      for (graph::function& each : code_.functions) {
        if (const auto old = before.extract(each.name)) restore(each, old.mapped());
        settle_toolchains(each);
      }
      for (const auto& [name, old] : before) {
        if (old.is_exported)
          fail(errc::invalid_argument, {"it has removed the function '", name, "'"});
      }
    } catch (const error& cause) {
      fail(cause.code(), {"the code generator '", kind_, "': ", cause.what()});
    }
  }

private:
  struct signature {
    std::vector<tensor_type> parameters;
    std::vector<tensor_type> results;
    std::vector<int> ordinals;
    bool is_exported = false;
  };

  static signature signature_of(const graph::function& whole) {
    signature made;
    made.is_exported = whole.is_exported;
    for (graph::value_id id = 0; id < whole.parameter_count; ++id) {
      made.parameters.push_back(whole[id].type);
      made.ordinals.push_back(whole[id].ordinal);
    }
    for (const graph::value_id id : whole.results) {
      made.results.push_back(whole[id].type);
    }
    return made;
  }

  /// That of the device where it begins to compute, or else the kind's defaults.
  [[nodiscard]] target target_of(const graph::function& whole) const {
    const auto first = std::find_if(whole.nodes.begin(), whole.nodes.end(), computes);
    const int ordinal = first != whole.nodes.end() ? first->ordinal : graph::open;
    const target defaults{*hooks_.kind};
    const std::optional<target> configured = targets_.of_kind(kind_, ordinal);
    return configured ? configured->completed_by(defaults) : defaults;
  }

  void lower_module() {
    std::optional<target> chosen;
    for (const graph::function& each : code_.functions) {
      if (each.toolchain != kind_) continue;
      const target own = target_of(each);
      if (chosen && own != *chosen) {
        fail_at(each,
                {"its target is '", own.to_string(), "', and another's '", chosen->to_string(),
                 "', but a pass over the module runs once. Give the kind one target"});
      }
      chosen = own;
    }
    if (!chosen) return;
    const target::scope open{*chosen};
    hooks_.lower_module(code_);
  }

  static void restore(graph::function& whole, const signature& old) {
    const signature now = signature_of(whole);
    if (now.parameters != old.parameters || now.results != old.results)
      fail_at(whole, {"the types of its parameters or results have changed. Keep them"});
    whole.is_exported = old.is_exported;
    for (graph::value_id id = 0; id < whole.parameter_count; ++id) {
      whole[id].ordinal = old.ordinals.data()[id];
    }
  }

  /// What is left goes to the kind's `compile`, or else to the device's ordinary target.
  void settle_toolchains(graph::function& whole) const {
    if (hooks_.generate != nullptr) return;
    if (whole.toolchain == kind_) whole.toolchain.clear();
    for (graph::node& step : whole.nodes) {
      if (step.toolchain == kind_) step.toolchain.clear();
    }
  }

  graph::module& code_;
  const target_set& targets_;
  const generator& hooks_;
  std::string kind_;
};

BERTH_DETAIL_COLD inline void run_outside_generators(graph::module& code,
                                                     const std::set<std::string>& kinds,
                                                     const target_set& targets,
                                                     std::span<const generator> generators) {
  std::set<std::string> names;
  for (const graph::function& each : code.functions) {
    names.insert(each.name);
  }
  for (const graph::function& each : std::exchange(code.functions, {})) {
    outliner{each, kinds, names, code.functions}.run();
  }
  for (const std::string& kind : kinds) {
    outside_lowering{code, targets, *find_generator(generators, kind)}.run();
  }
}

}  // namespace berth::detail::compiled

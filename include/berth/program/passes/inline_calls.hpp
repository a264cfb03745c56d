// Replaces calls by the bodies of their functions.
#pragma once

#include <berth/program/graph/name_index.hpp>
#include <berth/program/graph/per_value.hpp>
#include <berth/program/graph/splice.hpp>

#include <cstddef>
#include <utility>
#include <vector>

namespace berth::detail {

/// A function with a toolchain was outlined for that toolchain, and stays unless `takes_outlined`.
/// Callees come first, so each is flat by the time that it is used.
inline void inline_calls(graph::module& all, bool takes_outlined) {
  const name_index functions{all.functions};
  for (graph::function& whole : all.functions) {
    // An inlined call's value is -1 less the position of its results here.
    std::vector<std::vector<graph::value_id>> results;
    remake_nodes(whole, [&](graph::node& step, graph::value_id) {
      if (step.kind == graph::node_kind::result && step.operands[0] < 0) {
        const auto call = static_cast<std::size_t>(-1 - step.operands[0]);
        return results[call][static_cast<std::size_t>(step.index)];
      }
      if (step.kind != graph::node_kind::call) return whole.add(std::move(step));
      const graph::function& callee = all.functions[functions[step.name]];
      if (!callee.toolchain.empty() && !takes_outlined) return whole.add(std::move(step));
      results.push_back(splice(whole, step, callee));
      return -static_cast<graph::value_id>(results.size());
    });
  }
}

}  // namespace berth::detail

// What the user has said about where a function's values are.
#pragma once

#include <berth/program/graph/node_rules.hpp>

#include <cstddef>
#include <vector>

namespace berth::detail::partitioning {

constexpr std::size_t at(graph::value_id id) {
  return static_cast<std::size_t>(id);
}

/// `on` and `copy` give no new value. They fix the devices of the nodes around them.
struct placement {
  std::vector<graph::value_id> root;  ///< For each node, the one whose value it has.
  std::vector<int> ordinal;           ///< Where it must be, or `graph::open`.

  explicit placement(const graph::function& whole) {
    using enum graph::node_kind;
    for (graph::value_id id = 0; id < whole.size(); ++id) {
      const graph::node& step = whole[id];
      const bool is_alias = step.kind == on || step.kind == copy;
      root.push_back(is_alias ? root[at(step.operands[0])] : id);
      ordinal.push_back(step.ordinal);
      if (is_alias) fix(whole, root.back(), step.kind == on ? step.ordinal : step.source_ordinal);
    }
    for (graph::value_id id = 0; id < whole.size(); ++id) {
      if (!computes(whole[id])) continue;
      for (const graph::value_id operand : whole[id].operands) {
        if (whole[operand].kind == copy) fix(whole, id, whole[operand].ordinal);
      }
    }
  }

private:
  void fix(const graph::function& whole, graph::value_id id, int wanted) {
    if (whole[id].kind == graph::node_kind::result) id = whole[id].operands[0];
    if (ordinal[at(id)] == graph::open) ordinal[at(id)] = wanted;
  }
};

}  // namespace berth::detail::partitioning

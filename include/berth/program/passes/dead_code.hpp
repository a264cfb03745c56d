// Removes the nodes and the private functions that nothing needs.
#pragma once

#include <berth/program/graph/name_index.hpp>
#include <berth/program/graph/per_value.hpp>

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace berth::detail {

inline bool prints(const ir::function& kernel) {
  return std::any_of(kernel.body.begin(), kernel.body.end(),
                     [](const ir::instruction& step) { return step.code == ir::opcode::print; });
}

/// `printers` says for each earlier function whether it prints. Returns that for this one.
inline bool remove_dead_nodes(graph::function& whole, const name_index& functions,
                              const std::vector<bool>& printers) {
  using kind = graph::node_kind;
  per_value<bool> is_live{whole, false};
  for (const graph::value_id id : whole.results) {
    is_live[id] = true;
  }
  for (const graph::update& each : whole.updates) {
    is_live[each.value] = true;
  }
  bool has_printer = false;
  for (graph::value_id id = whole.size() - 1; id >= 0; --id) {
    const graph::node& step = whole[id];
    const bool is_printer = step.kind == kind::call
                                ? printers[functions[step.name]]
                                : step.kind == kind::kernel && prints(*step.kernel);
    has_printer = has_printer || is_printer;
    is_live[id] = is_live[id] || is_printer || step.kind == kind::parameter;
    for (const graph::value_id operand : step.operands) {
      is_live[operand] = is_live[operand] || is_live[id];
    }
  }
  remake_nodes(whole, [&](graph::node& step, graph::value_id id) {
    // A kernel that stays needs a place for all that it writes.
    const bool stays = step.kind == kind::result ? step.operands[0] >= 0 : is_live[id];
    return stays ? whole.add(std::move(step)) : -1;
  });
  return has_printer;
}

/// Globals stay, since they are part of what a module offers.
inline void remove_dead_code(graph::module& all) {
  const name_index functions{all.functions};
  std::vector<bool> printers;
  for (graph::function& whole : all.functions) {
    printers.push_back(remove_dead_nodes(whole, functions, printers));
  }
  std::vector<bool> is_called(all.functions.size());
  std::vector<graph::function> kept;
  for (std::size_t i = all.functions.size(); i-- > 0;) {
    if (!all.functions[i].is_exported && !is_called[i]) continue;
    for (const graph::node& step : all.functions[i].nodes) {
      if (step.kind == graph::node_kind::call) is_called[functions[step.name]] = true;
    }
    kept.push_back(std::move(all.functions[i]));
  }
  std::reverse(kept.begin(), kept.end());
  all.functions = std::move(kept);
}

}  // namespace berth::detail

// Replaces a function's operations by others: what most outside code generators begin with.
#pragma once

#include <berth/program/builder.hpp>
#include <berth/program/graph/splice.hpp>

#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace berth::graph {

/// Makes, of the operands, what is to stand for the node, or returns nothing to keep the node.
using rewrite_rule = std::function<std::optional<value_id>(builder& out, const node& old,
                                                           std::span<const value_id> operands)>;

/// Asks the rule about each operation, in order. New nodes get the old one's device and source
/// line. If the rule throws, or gives another type, the function is left as it was.
BERTH_DETAIL_COLD inline void rewrite(function& whole, const rewrite_rule& rule) {
  function made = whole;
  made.nodes.clear();
  detail::value_map now{whole};
  for (value_id id = 0; id < whole.size(); ++id) {
    node old = whole[id];
    graph::module none;
    builder out{none, whole.name};
    std::vector<value_id> operands;
    std::optional<value_id> found;
    if (old.kind == node_kind::operation) {
      for (const value_id used : old.operands) {
        operands.push_back(out.parameter(whole[used].type));
      }
      found = rule(out, old, operands);
    }
    now.apply(old.operands);
    if (!found) {
      now[id] = made.add(std::move(old));
      continue;
    }
    function part = out.so_far();
    if (*found < 0 || *found >= part.size() || part[*found].type != old.type)
      detail::fail_at(old, {"what replaces it must be a ", old.type.to_string(), " too"});
    part.results = {*found};
    const value_id first = made.size();
    now[id] = detail::splice(made, old, part)[0];
    for (value_id added = first; added < made.size(); ++added) {
      made[added].ordinal = old.ordinal;
      made[added].where = old.where;
    }
  }
  now.apply_to_ends(made);
  whole = std::move(made);
}

}  // namespace berth::graph

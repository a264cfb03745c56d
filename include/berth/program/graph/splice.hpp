// Puts a function's body in the place of a call.
#pragma once

#include <berth/program/graph/node_rules.hpp>
#include <berth/program/graph/per_value.hpp>
#include <berth/program/graph/size_binding.hpp>

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail {

/// The same value, whose users run on `ordinal`. Planning drops the node if nothing must move.
inline graph::value_id held_on(graph::function& whole, graph::value_id id, int ordinal,
                               const graph::source_line& where) {
  const bool is_there = whole[id].ordinal == ordinal && whole[id].kind != graph::node_kind::on;
  if (ordinal == graph::open || is_there) return id;
  graph::node made;
  made.kind = graph::node_kind::copy;
  made.operands = {id};
  made.type = whole[id].type;
  made.ordinal = ordinal;
  made.source_ordinal = ordinal;
  made.where = where;
  return whole.add(std::move(made));
}

inline graph::update* find_update(graph::function& whole, const std::string& name) {
  const int position = position_of_name(whole.updates, name);
  return position < 0 ? nullptr : &whole.updates[static_cast<std::size_t>(position)];
}

inline void set_update(graph::function& whole, const std::string& name, graph::value_id id) {
  if (graph::update* earlier = find_update(whole, name)) {
    earlier->value = id;
  } else {
    whole.updates.push_back({name, id});
  }
}

/// Appends the callee's nodes, and returns its results. It sees the updates that `into` has made so
/// far, and adds its own. The operands of `call` are values of `into`.
inline std::vector<graph::value_id> splice(graph::function& into, const graph::node& call,
                                           const graph::function& callee) {
  const size_binding sized{into, call, callee};
  const std::string& toolchain = callee.toolchain.empty() ? call.toolchain : callee.toolchain;
  value_map now{callee};
  for (graph::value_id id = 0; id < callee.size(); ++id) {
    graph::node step = callee[id];
    const bool is_global = step.kind == graph::node_kind::global;
    if (step.kind == graph::node_kind::parameter) {
      now[id] =
          held_on(into, call.operands[static_cast<std::size_t>(id)], step.ordinal, call.where);
    } else if (const graph::update* kept = is_global ? find_update(into, step.name) : nullptr) {
      now[id] = kept->value;
    } else {
      now.apply(step.operands);
      step.type = sized(step.type);
      step.sizes = sized(std::move(step.sizes));
      step.group = 0;
      if (step.toolchain.empty() && is_built(step.kind)) step.toolchain = toolchain;
      // With the caller's sizes, a slice may turn out not to fit.
      if (step.kind == graph::node_kind::operation) step.type = inferred_type(into, step);
      now[id] = into.add(std::move(step));
    }
  }
  for (const graph::update& each : callee.updates) {
    set_update(into, each.name, now[each.value]);
  }
  std::vector<graph::value_id> results;
  for (const graph::value_id id : callee.results) {
    const bool is_fixed = callee[id].kind == graph::node_kind::on;
    results.push_back(
        held_on(into, now[id], is_fixed ? callee[id].ordinal : graph::open, call.where));
  }
  return results;
}

}  // namespace berth::detail

// How long a function needs each of its values.
#pragma once

#include <berth/program/graph.hpp>

#include <vector>

namespace berth::detail::compiled {

/// For each node, its last user: -1 if it has none, and the function's size if that gives or keeps
/// it.
inline std::vector<graph::value_id> last_uses_in(const graph::function& whole) {
  std::vector<graph::value_id> last(whole.nodes.size(), -1);
  for (graph::value_id id = 0; id < whole.size(); ++id) {
    for (const graph::value_id used : whole[id].operands) {
      last.data()[used] = id;
    }
  }
  for (const graph::value_id id : whole.results) {
    last.data()[id] = whole.size();
  }
  for (const graph::update& each : whole.updates) {
    last.data()[each.value] = whole.size();
  }
  return last;
}

}  // namespace berth::detail::compiled

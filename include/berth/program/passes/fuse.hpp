// Gathers element-wise operations into groups, each of which becomes one kernel.
#pragma once

#include <berth/program/graph/node_rules.hpp>
#include <berth/program/graph/per_value.hpp>

#include <algorithm>

#include <utility>
#include <vector>

namespace berth::detail {

inline constexpr int most_fused_nodes = 64;

inline bool can_fuse(const graph::node& a, const graph::node& b) {
  return is_elementwise_node(a) && is_elementwise_node(b) && a.ordinal == b.ordinal &&
         a.toolchain == b.toolchain && a.type.shape == b.type.shape;
}

/// A group runs in the place of its last node. Each node joins the group of its earliest user, so
/// all its other users come later, and no path can leave a group and come back.
inline void fuse_elementwise(graph::function& whole) {
  const graph::value_id none = whole.size();
  per_value<graph::value_id> earliest_user{whole, none};
  per_value<graph::value_id> last{whole, none};
  per_value<int> members{whole, 0};
  graph::value_id next_kernel = none;
  for (graph::value_id id = whole.size() - 1; id >= 0; --id) {
    // Past a kernel, a node could keep alive the old value of what that writes in place.
    const graph::value_id user = earliest_user[id];
    const bool joins =
        user < next_kernel && members[user] < most_fused_nodes && can_fuse(whole[id], whole[user]);
    last[id] = joins ? user : id;
    ++members[last[id]];
    for (const graph::value_id operand : whole[id].operands) {
      earliest_user[operand] = (std::min)(earliest_user[operand], last[id]);
    }
    if (whole[id].kind == graph::node_kind::kernel) next_kernel = id;
  }

  per_value<graph::value_id> next_place{whole, 0};
  per_value<int> number{whole, 0};
  graph::value_id place = 0;
  int groups = 0;
  for (graph::value_id id = 0; id < none; ++id) {
    next_place[id] = std::exchange(place, place + members[id]);
    if (members[id] > 1) number[id] = ++groups;
  }

  value_map now{whole};
  graph::function old;
  old.nodes = std::exchange(whole.nodes, std::vector<graph::node>(whole.nodes.size()));
  for (graph::value_id id = 0; id < none; ++id) {
    now[id] = next_place[last[id]]++;
    now.apply(old[id].operands);
    old[id].group = number[last[id]];
    whole[now[id]] = std::move(old[id]);
  }
  now.apply_to_ends(whole);
}

}  // namespace berth::detail

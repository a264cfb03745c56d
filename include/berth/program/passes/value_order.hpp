// How device planning walks a function, and sees through the nodes that only place values.
#pragma once

#include <berth/program/graph/per_value.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace berth::detail {

constexpr bool only_places(graph::node_kind kind) {
  return kind == graph::node_kind::on || kind == graph::node_kind::copy;
}

/// For each value, the one that has the same elements and is neither an `on` nor a copy.
inline value_map originals_of(const graph::function& whole) {
  value_map originals{whole};
  for (graph::value_id id = 0; id < whole.size(); ++id) {
    originals[id] = only_places(whole[id].kind) ? originals[whole[id].operands[0]] : id;
  }
  return originals;
}

/// Each node after its operands, and those from left to right. The nodes' own order would let the
/// C++ compiler decide the plan: g++ captures the right operand of `a - b` first, and clang the
/// left.
inline std::vector<graph::value_id> reading_order(const graph::function& whole) {
  std::vector<graph::value_id> order;
  per_value<bool> is_seen{whole, false};
  std::vector<std::pair<graph::value_id, std::size_t>> path;
  const auto enter = [&](graph::value_id id) {
    if (!std::exchange(is_seen[id], true)) path.emplace_back(id, 0);
  };
  const auto visit = [&](graph::value_id root) {
    for (enter(root); !path.empty();) {
      const graph::value_id id = path.back().first;
      if (const std::size_t next = path.back().second++; next < whole[id].operands.size()) {
        enter(whole[id].operands[next]);
      } else {
        order.push_back(id);
        path.pop_back();
      }
    }
  };
  std::for_each(whole.results.begin(), whole.results.end(), visit);
  for (const graph::update& each : whole.updates) {
    visit(each.value);
  }
  for (graph::value_id id = 0; id < whole.size(); ++id) {
    visit(id);
  }
  return order;
}

constexpr std::uint64_t value_on_device(graph::value_id id, int ordinal) {
  return std::uint64_t{to_bits(id)} << 32 | to_bits(ordinal);
}

}  // namespace berth::detail

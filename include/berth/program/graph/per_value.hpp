// What a pass knows of each node of a function.
#pragma once

#include <berth/program/graph.hpp>

#include <cstddef>
#include <utility>
#include <vector>

namespace berth::detail {

template <class T>
class per_value {
public:
  per_value(const graph::function& whole, T initial) : facts_(whole.nodes.size(), {initial}) {}

  T& operator[](graph::value_id id) { return facts_[static_cast<std::size_t>(id)].fact; }
  const T& operator[](graph::value_id id) const {
    return facts_[static_cast<std::size_t>(id)].fact;
  }

private:
  // A vector of plain bool has no references to give.
  struct entry {
    T fact;
  };

  std::vector<entry> facts_;
};

/// For each node of an old function, the value of the new one that stands for it.
class value_map : public per_value<graph::value_id> {
public:
  explicit value_map(const graph::function& old) : per_value(old, -1) {}

  void apply(std::vector<graph::value_id>& ids) const {
    for (graph::value_id& id : ids) {
      id = (*this)[id];
    }
  }

  /// To what the function gives and keeps.
  void apply_to_ends(graph::function& whole) const {
    apply(whole.results);
    for (graph::update& each : whole.updates) {
      each.value = (*this)[each.value];
    }
  }
};

/// Makes the function's nodes anew, in order. `replace(node, old id)` is given each with its new
/// operands, adds what it likes to `whole`, and returns the value that stands for it.
template <class Replace>
void remake_nodes(graph::function& whole, Replace replace) {
  value_map now{whole};
  std::vector<graph::node> old = std::exchange(whole.nodes, {});
  whole.nodes.reserve(old.size());
  graph::value_id id = 0;
  for (graph::node& step : old) {
    now.apply(step.operands);
    now[id] = replace(step, id);
    ++id;
  }
  now.apply_to_ends(whole);
}

}  // namespace berth::detail

// All of a module's functions and globals as one list of tasks.
#pragma once

#include <berth/program/graph/constants.hpp>
#include <berth/program/graph/origin.hpp>
#include <berth/program/partition/placement.hpp>
#include <berth/program/partition/problem.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::partitioning {

inline std::uint64_t bytes_of(const tensor_type& type) {
  std::uint64_t bytes = size_of(type.element);
  for (const dimension& axis : type.shape) {
    bytes *= static_cast<std::uint64_t>(axis.most());
  }
  return bytes;
}

/// A task stands for a node, for a global (with no function), or for a delivery (with no node).
struct task_origin {
  std::size_t function = none;
  graph::value_id node = -1;
  std::size_t global = none;  ///< Also of a value that takes the place of state.
};

class task_list {
public:
  problem whole;
  std::vector<task_origin> origins;
  std::vector<std::vector<std::size_t>> users;
  std::vector<placement> placements;  ///< Of each function.
  std::vector<int> ordinals;          ///< Of each device.

  /// The module has no calls, and must outlive this.
  task_list(const graph::module& code, std::vector<int> device_ordinals)
      : ordinals(std::move(device_ordinals)), code_(code), homes_(code.globals.size(), none) {
    for (std::size_t g = 0; g < code.globals.size(); ++g) {
      globals_[code.globals[g].name] = g;
      global_ordinals_.push_back(code.globals[g].ordinal);
    }
    for (const graph::function& each : code.functions) {
      read_function(each);
    }
    for (const auto& [place, step] : interleaved()) {
      add_node(step.function, step.node);
    }
    for (std::size_t f = 0; f < code.functions.size(); ++f) {
      for (graph::value_id id = 0; id < code.functions[f].size(); ++id) {
        task_for(f, id);
      }
    }
    for (std::size_t g = 0; g < code.globals.size(); ++g) {
      home_of(g);
    }
  }

  [[nodiscard]] std::size_t size() const { return origins.size(); }

  /// Null unless the task stands for a node.
  [[nodiscard]] const graph::node* node_of(std::size_t id) const {
    const task_origin& from = origins[id];
    return from.node < 0 ? nullptr : &code_.functions[from.function][from.node];
  }

  [[nodiscard]] bool is_computed(std::size_t id) const {
    return node_of(id) != nullptr && computes(*node_of(id));
  }

  /// None for a value that every device can make for nothing.
  [[nodiscard]] std::size_t find(std::size_t f, graph::value_id id) const {
    return tasks_[f][at(placements[f].root[at(id)])];
  }

  /// Such as "matmul at model.cpp:12".
  [[nodiscard]] std::string describe(std::size_t id) const {
    if (const graph::node* const step = node_of(id)) return graph::origin_of(*step);
    if (origins[id].function != none) {
      return text({"a result of '", code_.functions[origins[id].function].name, "'"});
    }
    const graph::global& held = code_.globals[origins[id].global];
    return text({held.is_state ? "state '" : "weight '", held.name, "'"});
  }

private:
  /// A value is wanted on an ordinal, or in a global, or wherever it is.
  struct delivery {
    int ordinal = graph::open;
    std::size_t global = none;
  };

  void read_function(const graph::function& whole_function) {
    const placement& placed = placements.emplace_back(whole_function);
    tasks_.emplace_back(whole_function.nodes.size(), none);
    std::multimap<graph::value_id, delivery>& wanted = deliveries_.emplace_back();
    for (const graph::value_id id : whole_function.results) {
      const bool is_fixed = placed.root[at(id)] != id;
      wanted.insert({placed.root[at(id)], {is_fixed ? whole_function[id].ordinal : graph::open}});
    }
    for (const graph::update& each : whole_function.updates) {
      wanted.insert({placed.root[at(each.value)], {graph::open, globals_.at(each.name)}});
    }
    for (graph::value_id id = 0; id < whole_function.size(); ++id) {
      if (whole_function[id].kind != graph::node_kind::global) continue;
      int& ordinal = global_ordinals_[globals_.at(whole_function[id].name)];
      if (ordinal == graph::open) ordinal = placed.ordinal[at(id)];
    }
  }

  /// Uses of one global by several functions come together, so that the search weighs them
  /// together.
  [[nodiscard]] std::multimap<std::size_t, task_origin> interleaved() const {
    std::multimap<std::size_t, task_origin> order;
    std::map<std::string, std::size_t> first_use;
    for (std::size_t f = 0; f < code_.functions.size(); ++f) {
      const graph::function& each = code_.functions[f];
      std::size_t place = 0;
      for (graph::value_id id = 0; id < each.size(); ++id) {
        if (!computes(each[id]) && each[id].kind != graph::node_kind::result) continue;
        if (f == 0) ++place;
        for (const graph::value_id operand : each[id].operands) {
          if (each[operand].kind != graph::node_kind::global) continue;
          place = (std::max)(place, first_use.try_emplace(each[operand].name, place).first->second);
        }
        order.insert({place, {f, id}});
      }
    }
    return order;
  }

  std::size_t add(task made, const task_origin& from, int ordinal) {
    const std::size_t id = size();
    origins.push_back(from);
    users.emplace_back();
    for (const std::size_t operand : made.operands) {
      users[operand].push_back(id);
    }
    const auto found = std::ranges::find(ordinals, ordinal);
    if (found != ordinals.end()) {
      made.device = static_cast<std::size_t>(found - ordinals.begin());
    } else if (ordinal != graph::open) {
      fail(errc::invalid_argument, {describe(id), " is placed on device ", ordinal,
                                    ", which has no target to partition for. Add one"});
    }
    whole.tasks.push_back(std::move(made));
    return id;
  }

  std::size_t home_of(std::size_t g) {
    if (homes_[g] != none) return homes_[g];
    task made;
    made.resident = bytes_of(code_.globals[g].type);
    return homes_[g] = add(made, {none, -1, g}, global_ordinals_[g]);
  }

  /// What computes nothing is added just before its first use.
  std::size_t task_for(std::size_t f, graph::value_id id) {
    id = placements[f].root[at(id)];
    const graph::node& step = code_.functions[f][id];
    const bool is_free = is_fill(step) || step.kind == graph::node_kind::size;
    if (!is_free && tasks_[f][at(id)] == none) add_node(f, id);
    return tasks_[f][at(id)];
  }

  void add_node(std::size_t f, graph::value_id id) {
    using enum graph::node_kind;
    const graph::node& step = code_.functions[f][id];
    int ordinal = placements[f].ordinal[at(id)];
    task_origin from{f, id};
    task made;
    if (step.kind != kernel) made.bytes = bytes_of(step.type);
    for (const graph::value_id operand : step.operands) {
      if (const std::size_t found = task_for(f, operand); found != none) {
        made.operands.push_back(found);
      }
    }
    if (step.kind == parameter) made.resident = made.bytes;
    if (step.kind == operation) made.passing = made.bytes;
    if (step.kind == constant) {
      made.is_repeated = true;
      ordinal = ordinals[0];
    } else if (step.kind == global) {
      from.global = globals_.at(step.name);
      made.beside = {home_of(from.global)};
      ordinal = graph::open;
    } else if (step.kind == result) {
      made.beside = made.operands;
      from.global = keep_beside_state(made.operands[0], step.index);
      if (from.global == none) made.passing = made.bytes;
    }
    tasks_[f][at(id)] = add(std::move(made), from, ordinal);
    deliver(f, id);
  }

  /// A kernel that is not placed goes to the state that it writes. Returns that global, or none.
  std::size_t keep_beside_state(std::size_t kernel, int operand) {
    const std::size_t written =
        find(origins[kernel].function, node_of(kernel)->operands[at(operand)]);
    if (written == none || origins[written].global == none) return none;
    const std::size_t g = origins[written].global;
    const std::size_t device = whole.tasks[kernel].device;
    const bool is_there = device == none || device == whole.tasks[homes_[g]].device;
    if (!code_.globals[g].is_state || !is_there) return none;
    whole.tasks[kernel].beside.push_back(written);
    return g;
  }

  void deliver(std::size_t f, graph::value_id id) {
    const std::size_t value = tasks_[f][at(id)];
    for (auto [each, end] = deliveries_[f].equal_range(id); each != end; ++each) {
      whole.tasks[value].is_kept = true;
      const delivery& wanted = each->second;
      if (wanted.ordinal == graph::open && wanted.global == none) continue;
      task made;
      made.operands = {value};
      if (wanted.global != none) made.beside = {home_of(wanted.global)};
      add(std::move(made), {f}, wanted.ordinal);
    }
  }

  const graph::module& code_;
  std::map<std::string, std::size_t> globals_;
  std::vector<int> global_ordinals_;
  std::vector<std::size_t> homes_;
  std::vector<std::vector<std::size_t>> tasks_;  ///< Of each node of each function.
  std::vector<std::multimap<graph::value_id, delivery>> deliveries_;
};

}  // namespace berth::detail::partitioning

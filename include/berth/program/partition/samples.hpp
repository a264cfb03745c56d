// The modules that are timed: a candidate or a function alone, with its sizes fixed.
#pragma once

#include <berth/program/partition/options.hpp>
#include <berth/program/partition/tasks.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::partitioning {

/// Gives each unknown its value in `sizes`, or else its bound.
inline graph::module with_fixed_sizes(graph::module code,
                                      const std::map<std::string, std::int64_t>& sizes) {
  std::set<std::string> used;
  const auto value_of = [&](const dimension::unknown& size) {
    const auto given = sizes.find(size.name);
    if (given == sizes.end()) return size.most;
    used.insert(size.name);
    if (given->second >= 0 && given->second <= size.most) return given->second;
    fail(errc::invalid_argument, {"cannot partition with the size '", size.name, "' at ",
                                  given->second, ". Give it a value from 0 to ", size.most});
  };
  for (graph::function& each : code.functions) {
    for (graph::node& step : each.nodes) {
      for (std::vector<dimension>* const list : {&step.type.shape, &step.sizes}) {
        for (dimension& size : *list) {
          if (!size.is_fixed()) size = size.evaluate(value_of);
        }
      }
      if (std::ranges::any_of(step.type.shape, [](const dimension& n) { return n.most() < 0; })) {
        fail_at(step, {"it is ", step.type.to_string(), " at the sizes to plan for. Give others"});
      }
    }
  }
  for (const auto& [name, value] : sizes) {
    if (used.contains(name)) continue;
    fail(errc::invalid_argument,
         {"cannot partition with the size '", name, "', which the module lacks. Leave it out"});
  }
  return code;
}

/// One function, with the globals that it uses.
inline graph::module function_alone(const graph::module& code, const graph::function& wanted) {
  std::set<std::string> used;
  for (const graph::node& step : wanted.nodes) {
    if (step.kind == graph::node_kind::global) used.insert(step.name);
  }
  for (const graph::update& each : wanted.updates) {
    used.insert(each.name);
  }
  graph::module alone{code.globals, {wanted}, code.devices};
  std::erase_if(alone.globals,
                [&](const graph::global& each) { return !used.contains(each.name); });
  return alone;
}

/// A candidate as a function of what it reads, with no device or toolchain yet.
class candidate_sample {
public:
  /// `fixed` is the tasks' module with its sizes fixed.
  candidate_sample(const task_list& tasks, const graph::module& fixed, const task_set& group)
      : tasks_(tasks), f_(tasks.origins[group.first].function), source_(fixed.functions[f_]) {
    made_.name = "candidate";
    const std::vector<std::size_t> members = group.list();
    const std::vector<std::size_t> written = results_of_kernel(group.first);
    for (const std::size_t member : members) {
      for (const std::size_t operand : tasks.whole.tasks[member].operands) {
        if (!group.has(operand) && !is_kept_in_state(operand, written)) add_parameter(operand);
      }
    }
    for (const std::size_t member : members) {
      const graph::value_id id = add(tasks.origins[member].node);
      const auto is_outside = [&group](std::size_t user) { return !group.has(user); };
      const bool is_needed =
          tasks.whole.tasks[member].is_kept || std::ranges::any_of(tasks.users[member], is_outside);
      if (is_needed && written.empty()) made_.results.push_back(id);
    }
    for (const std::size_t result : written) {
      const graph::value_id id = add(tasks.origins[result].node);
      const graph::node& before = made_[made_[made_[id].operands[0]].operands[at(made_[id].index)]];
      if (before.kind == graph::node_kind::global) {
        made_.updates.push_back({before.name, id});
      } else {
        made_.results.push_back(id);
      }
    }
  }

  graph::module take() && { return {std::move(state_), {std::move(made_)}, {}}; }

private:
  [[nodiscard]] std::vector<std::size_t> results_of_kernel(std::size_t id) const {
    if (tasks_.node_of(id)->kind != graph::node_kind::kernel) return {};
    return tasks_.users[id];
  }

  /// State is written in place, and an argument would be copied first. Integers are copied all the
  /// same, since a counter that no other kernel resets could lead out of bounds.
  [[nodiscard]] bool is_kept_in_state(std::size_t operand,
                                      const std::vector<std::size_t>& written) const {
    const std::size_t g = tasks_.origins[operand].global;
    const auto replaces_it = [&](std::size_t result) { return tasks_.origins[result].global == g; };
    return g != none && !is_integer(tasks_.node_of(operand)->type.element) &&
           std::ranges::any_of(written, replaces_it);
  }

  void add_parameter(std::size_t operand) {
    const graph::value_id id = tasks_.origins[operand].node;
    if (now_.contains(id)) return;
    graph::node made;
    made.kind = graph::node_kind::parameter;
    made.type = source_[id].type;
    made.index = made_.parameter_count++;
    now_[id] = made_.add(std::move(made));
  }

  /// What is neither a parameter nor a member is a number, or else state.
  graph::value_id operand_for(graph::value_id id) {
    id = tasks_.placements[f_].root[at(id)];
    if (now_.contains(id)) return now_[id];
    if (tasks_.find(f_, id) == none) return add(id);
    graph::node made;
    made.kind = graph::node_kind::global;
    made.type = source_[id].type;
    made.name = text({"state ", state_.size()});
    state_.push_back({made.name, made.type, graph::open, true, nullptr});
    return now_[id] = made_.add(std::move(made));
  }

  graph::value_id add(graph::value_id id) {
    graph::node made = source_[id];
    made.ordinal = graph::open;
    made.toolchain.clear();
    made.group = 0;
    for (graph::value_id& operand : made.operands) {
      operand = operand_for(operand);
    }
    return now_[id] = made_.add(std::move(made));
  }

  const task_list& tasks_;
  std::size_t f_;
  const graph::function& source_;
  graph::function made_;
  std::vector<graph::global> state_;
  std::map<graph::value_id, graph::value_id> now_;
};

inline graph::module placed_on(graph::module sample, const partition_target& target) {
  for (graph::global& each : sample.globals) {
    each.ordinal = target.ordinal;
  }
  for (graph::node& step : sample.functions[0].nodes) {
    step.ordinal = target.ordinal;
    if (!step.operands.empty()) step.toolchain = target.toolchain;
  }
  return sample;
}

}  // namespace berth::detail::partitioning

// A module's tasks with all their candidates, and the price of each candidate and copy.
#pragma once

#include <berth/program/partition/costs.hpp>
#include <berth/program/partition/groups.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace berth::detail::partitioning {

inline double calls_of(const partition_options& options, const graph::function& each) {
  const auto given = options.calls.find(each.name);
  return given == options.calls.end() ? 1 : given->second;
}

inline std::vector<int> ordinals_of(const std::vector<partition_target>& targets) {
  std::vector<int> ordinals;
  for (const partition_target& each : targets) {
    if (std::ranges::count(ordinals, each.ordinal) == 0) ordinals.push_back(each.ordinal);
  }
  return ordinals;
}

class priced_tasks {
public:
  task_list tasks;
  candidate_table candidates;
  std::vector<std::size_t> device_of_target;
  std::vector<std::uint64_t> typical_bytes;  ///< Of each task, at the sizes that are planned for.

  /// `fixed` is `code` at those sizes. Throws if no target can run some operation.
  priced_tasks(const graph::module& code, const graph::module& fixed,
               const partition_options& options, costs& known)
      : tasks(code, ordinals_of(options.targets)),
        candidates(tasks.size()),
        typical_bytes(tasks.size()),
        fixed_(fixed),
        options_(options) {
    for (const int ordinal : tasks.ordinals) {
      const auto limit = options.memory.find(ordinal);
      tasks.whole.memory.push_back(limit == options.memory.end() ? unlimited : limit->second);
    }
    std::vector<group_finder> finders;
    for (const partition_target& each : options.targets) {
      const auto found = std::ranges::find(tasks.ordinals, each.ordinal);
      device_of_target.push_back(static_cast<std::size_t>(found - tasks.ordinals.begin()));
      finders.emplace_back(tasks, each, device_of_target.back());
    }
    for (std::size_t id = 0; id < tasks.size(); ++id) {
      if (tasks.is_computed(id)) {
        price_groups(id, finders, known);
      } else {
        offer_devices(id);
      }
      price_copies(id, known);
    }
  }

  [[nodiscard]] double seconds_on(std::size_t target, const task_set& group) const {
    for (const candidate& each : candidates[group.first]) {
      if (each.target == target && each.tasks == group) return each.seconds;
    }
    return impossible;
  }

  /// The target's own candidates, and others only for what it cannot run.
  [[nodiscard]] candidate_table only_for(std::size_t target) const {
    std::vector<bool> can_run;
    for (std::size_t id = 0; id < tasks.size(); ++id) {
      can_run.push_back(seconds_on(target, {id, 1}) != impossible);
    }
    candidate_table kept = candidates;
    for (std::vector<candidate>& beginning : kept) {
      std::erase_if(beginning, [&](const candidate& each) {
        const auto belongs_to_target = [&](std::size_t id) {
          const bool is_placed = tasks.whole.tasks[id].device != none;
          return can_run[id] || (!is_placed && each.device != device_of_target[target]);
        };
        return each.target != none && each.target != target &&
               std::ranges::any_of(each.tasks.list(), belongs_to_target);
      });
    }
    return kept;
  }

private:
  [[nodiscard]] double calls_at(std::size_t id) const {
    return calls_of(options_, fixed_.functions[tasks.origins[id].function]);
  }

  void offer_devices(std::size_t id) {
    const std::size_t placed = tasks.whole.tasks[id].device;
    for (std::size_t d = 0; d < tasks.ordinals.size(); ++d) {
      if (placed == none || placed == d) candidates[id].push_back({{id, 1}, d});
    }
  }

  void price_groups(std::size_t id, std::vector<group_finder>& finders, costs& known) {
    std::map<std::uint64_t, std::vector<std::size_t>> takers;
    for (std::size_t t = 0; t < finders.size(); ++t) {
      for (const task_set& group : finders[t].beginning_with(id, options_.grouping)) {
        takers[group.members].push_back(t);
      }
    }
    std::string failures;
    for (const auto& [members, targets] : takers) {
      const graph::module sample = candidate_sample{tasks, fixed_, {id, members}}.take();
      const std::uint64_t key = fingerprint(sample.functions[0]);
      for (const std::size_t t : targets) {
        const double seconds = known.of_candidate(sample, key, t);
        if (seconds != impossible) {
          candidates[id].push_back({{id, members}, device_of_target[t], t, seconds * calls_at(id)});
        } else if (members == 1) {
          append(failures, {"\n  ", options_.targets[t].to_string(), ": ", known.failure(key, t)});
        }
      }
    }
    for (const candidate& each : candidates[id]) {
      for (const std::size_t member : each.tasks.list()) {
        coverable_.insert(member);
      }
    }
    if (coverable_.contains(id)) return;
    known.save();
    const std::string& wanted = tasks.node_of(id)->toolchain;
    fail_at(*tasks.node_of(id),
            {"no target can run it. Add one that does",
             wanted.empty() ? "" : text({", with the toolchain '", wanted, "'"}), failures},
            errc::unsupported);
  }

  void price_copies(std::size_t id, costs& known) {
    task& moved = tasks.whole.tasks[id];
    if (moved.bytes == 0 || moved.is_repeated || tasks.users[id].empty()) return;
    const task_origin& from = tasks.origins[id];
    typical_bytes[id] = bytes_of(fixed_.functions[from.function][from.node].type);
    for (const int source : tasks.ordinals) {
      for (const int destination : tasks.ordinals) {
        moved.copy_seconds.push_back(known.of_copy(source, destination, typical_bytes[id]) *
                                     calls_at(id));
      }
    }
  }

  const graph::module& fixed_;
  const partition_options& options_;
  std::set<std::size_t> coverable_;
};

}  // namespace berth::detail::partitioning

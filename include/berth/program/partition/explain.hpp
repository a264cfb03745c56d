// A cover as the steps of a plan: their inputs, the parts that they merge into, and the reasons.
#pragma once

#include <berth/program/partition/plan.hpp>
#include <berth/program/partition/priced.hpp>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::partitioning {

/// Joins neighbouring steps of one target, wherever no other path runs between them.
class part_merger {
public:
  explicit part_merger(std::vector<partition_plan::step>& steps)
      : steps_(steps), leader_(steps.size()), sources_(steps.size()) {
    std::iota(leader_.begin(), leader_.end(), std::size_t{0});
    for (std::size_t s = 0; s < steps.size(); ++s) {
      for (const partition_plan::input& input : steps[s].inputs) {
        if (steps[input.step].part != 0) sources_[s].insert(input.step);
      }
    }
  }

  /// Numbers the steps whose part is not 0.
  void run() {
    while (merge_some()) {
    }
    std::map<std::size_t, int> numbers;
    for (std::size_t s = 0; s < steps_.size(); ++s) {
      if (steps_[s].part == 0) continue;
      const int next = static_cast<int>(numbers.size()) + 1;
      steps_[s].part = numbers.try_emplace(leader_of(s), next).first->second;
    }
  }

private:
  std::size_t leader_of(std::size_t s) {
    while (leader_[s] != s) {
      s = leader_[s] = leader_[leader_[s]];
    }
    return s;
  }

  bool merge_some() {
    bool has_merged = false;
    for (std::size_t s = 0; s < steps_.size(); ++s) {
      for (const partition_plan::input& input : steps_[s].inputs) {
        const partition_plan::step& before = steps_[input.step];
        if (steps_[s].part == 0 || before.part == 0 || before.target != steps_[s].target) continue;
        const std::size_t from = leader_of(input.step);
        const std::size_t to = leader_of(s);
        if (from == to || has_detour(from, to)) continue;
        leader_[to] = from;
        for (const std::size_t source : std::exchange(sources_[to], {})) {
          if (leader_of(source) != from) sources_[from].insert(leader_of(source));
        }
        has_merged = true;
      }
    }
    return has_merged;
  }

  bool has_detour(std::size_t from, std::size_t to) {
    std::vector<bool> is_seen(steps_.size());
    is_seen[to] = true;
    for (std::vector<std::size_t> pending{to}; !pending.empty();) {
      const std::size_t user = pending.back();
      pending.pop_back();
      for (const std::size_t source : sources_[user]) {
        const std::size_t part = leader_of(source);
        if (part == from && user != to) return true;
        if (part == from || is_seen[part]) continue;
        is_seen[part] = true;
        pending.push_back(part);
      }
    }
    return false;
  }

  std::vector<partition_plan::step>& steps_;
  std::vector<std::size_t> leader_;
  std::vector<std::set<std::size_t>> sources_;
};

class explanation {
public:
  /// `regardless` is the best cover if memory were no limit.
  explanation(const priced_tasks& priced, const cover& regardless, bool is_overruled)
      : priced_(priced),
        tasks_(priced.tasks),
        preferred_(devices_of(regardless, tasks_.size())),
        is_overruled_(is_overruled),
        step_of_(tasks_.size(), none) {}

  std::vector<partition_plan::step> steps_of(const cover& found) {
    for (const candidate& each : found.chosen) {
      add_step(each);
    }
    std::set<std::pair<std::size_t, std::size_t>> copied;
    const std::vector<std::size_t> device = devices_of(found, tasks_.size());
    for (std::size_t id = 0; id < tasks_.size(); ++id) {
      for (const std::size_t operand : tasks_.whole.tasks[id].operands) {
        if (step_of_[operand] == none || step_of_[operand] == step_of_[id]) continue;
        const bool moves =
            device[operand] != device[id] && copied.emplace(operand, device[id]).second;
        std::vector<partition_plan::input>& inputs = steps_[step_of_[id]].inputs;
        const auto same =
            std::ranges::find(inputs, step_of_[operand], &partition_plan::input::step);
        if (!moves && same != inputs.end()) continue;
        inputs.push_back(
            {step_of_[operand], priced_.typical_bytes[operand], moves,
             moves ? tasks_.whole.copy_seconds(operand, device[operand], device[id]) : 0});
      }
    }
    part_merger{steps_}.run();
    return std::move(steps_);
  }

private:
  void add_step(const candidate& chosen) {
    const task& first = tasks_.whole.tasks[chosen.tasks.first];
    if (first.is_repeated) return;
    const bool is_node = tasks_.node_of(chosen.tasks.first) != nullptr;
    if (is_node && chosen.target == none && !first.beside.empty()) {
      // A result is shown as its kernel, and the reading of a global as that global.
      step_of_[chosen.tasks.first] = step_of_[first.beside[0]];
      return;
    }
    partition_plan::step& made = steps_.emplace_back();
    made.ordinal = tasks_.ordinals[chosen.device];
    for (const std::size_t member : chosen.tasks.list()) {
      step_of_[member] = steps_.size() - 1;
      made.operations.push_back(tasks_.describe(member));
    }
    if (chosen.target == none) return;
    made.part = 1;
    made.target = chosen.target;
    for (std::size_t t = 0; t < priced_.device_of_target.size(); ++t) {
      made.seconds.push_back(t == chosen.target ? chosen.seconds : seconds_on(t, chosen.tasks));
    }
    made.reason = reason(chosen, made.seconds);
  }

  /// As one unit, or one by one.
  [[nodiscard]] double seconds_on(std::size_t target, const task_set& group) const {
    double apart = 0;
    for (const std::size_t member : group.list()) {
      apart += priced_.seconds_on(target, {member, 1});
    }
    return (std::min)(apart, priced_.seconds_on(target, group));
  }

  [[nodiscard]] std::string reason(const candidate& chosen,
                                   const std::vector<double>& seconds) const {
    const auto fastest =
        static_cast<std::size_t>(std::ranges::min_element(seconds) - seconds.begin());
    const std::size_t id = chosen.tasks.first;
    if (std::ranges::count(seconds, impossible) + 1 == std::ssize(seconds)) {
      for (const std::size_t member : chosen.tasks.list()) {
        if (tasks_.whole.tasks[member].device != none) return "placed by the program";
        if (!tasks_.node_of(member)->toolchain.empty()) return "placed by the program";
      }
      return "no other target can run it";
    }
    if (chosen.seconds <= seconds[fastest]) return "fastest";
    if (is_overruled_) return "one target did as well in whole calls";
    if (preferred_[id] != chosen.device) {
      return text({"device ", tasks_.ordinals[preferred_[id]], " has no room"});
    }
    if (priced_.device_of_target[fastest] == chosen.device) return "its neighbours gain more";
    return tasks_.whole.tasks[id].beside.empty() ? "copies would cost more" : "its state is here";
  }

  const priced_tasks& priced_;
  const task_list& tasks_;
  std::vector<std::size_t> preferred_;
  bool is_overruled_;
  std::vector<std::size_t> step_of_;
  std::vector<partition_plan::step> steps_;
};

}  // namespace berth::detail::partitioning

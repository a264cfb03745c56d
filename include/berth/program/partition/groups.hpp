// The sets of operations that one target could run as one unit.
#pragma once

#include <berth/program/partition/options.hpp>
#include <berth/program/partition/tasks.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace berth::detail::partitioning {

class group_finder {
public:
  group_finder(const task_list& tasks, const partition_target& target, std::size_t device)
      : tasks_(tasks), target_(target), is_taken_(tasks.size()), is_grouped_(tasks.size()) {
    for (std::size_t id = 0; id < tasks.size(); ++id) {
      if (!tasks.is_computed(id)) continue;
      const graph::node& step = *tasks.node_of(id);
      const std::size_t placed = tasks.whole.tasks[id].device;
      const bool is_offered = step.toolchain.empty() ? !target.takes || target.takes(step)
                                                     : step.toolchain == target.toolchain;
      is_taken_[id] = is_offered && (placed == none || placed == device);
    }
  }

  /// Those whose first task is `first`. It is to be asked for each task in turn.
  std::vector<task_set> beginning_with(std::size_t first, partition_grouping wanted) {
    if (!is_taken_[first]) return {};
    std::vector<task_set> found{{first, 1}};
    if (wanted == partition_grouping::every) found = smallest_from(first);
    if (is_grouped_[first]) return found;
    const task_set largest = largest_from(first);
    if (std::ranges::find(found, largest) == found.end()) found.push_back(largest);
    return found;
  }

private:
  [[nodiscard]] bool is_full(const task_set& group) const {
    return std::cmp_greater_equal(group.size(), target_.most_operations);
  }

  [[nodiscard]] bool can_join(const graph::node& a, const graph::node& b) const {
    if (a.kind != graph::node_kind::operation || b.kind != a.kind) return false;
    if (!target_.toolchain.empty() && target_.takes) return true;
    return ops::is_elementwise(a.op) && ops::is_elementwise(b.op) && a.type.shape == b.type.shape;
  }

  /// The operands and users that the group could grow by, as its members are given.
  [[nodiscard]] std::uint64_t neighbours(const task_set& group) const {
    std::uint64_t found = 0;
    for (const std::size_t member : group.list()) {
      for (const auto* linked : {&tasks_.whole.tasks[member].operands, &tasks_.users[member]}) {
        for (const std::size_t id : *linked) {
          if (id - group.first >= window || !is_taken_[id] || group.has(id)) continue;
          if (can_join(*tasks_.node_of(member), *tasks_.node_of(id)))
            found |= bit(id - group.first);
        }
      }
    }
    return found;
  }

  /// No path leaves it and comes back.
  [[nodiscard]] bool is_convex(const task_set& group) const {
    task_set left{group.first, 0};
    for (std::size_t offset = 1; offset < window && group.members >> offset != 0; ++offset) {
      const bool is_member = (group.members & bit(offset)) != 0;
      for (const std::size_t operand : tasks_.whole.tasks[group.first + offset].operands) {
        if (is_member && left.has(operand)) return false;
        if (!is_member && (left.has(operand) || group.has(operand))) left.members |= bit(offset);
      }
    }
    return true;
  }

  task_set largest_from(std::size_t first) {
    task_set group{first, 1};
    for (std::uint64_t untried = neighbours(group); untried != 0 && !is_full(group);) {
      const auto offset = static_cast<std::size_t>(std::countr_zero(untried));
      untried &= untried - 1;
      const task_set grown{first, group.members | bit(offset)};
      if (is_grouped_[first + offset] || !is_convex(grown)) continue;
      group = grown;
      is_grouped_[first + offset] = true;
      untried = neighbours(group);
    }
    return group;
  }

  /// A set that is not convex may still grow into one that is.
  [[nodiscard]] std::vector<task_set> smallest_from(std::size_t first) const {
    constexpr std::size_t most = 256;
    std::vector<task_set> seen{{first, 1}};
    for (std::size_t next = 0; next < seen.size() && !is_full(seen[next]); ++next) {
      std::uint64_t more = seen.size() < most ? neighbours(seen[next]) : 0;
      for (; more != 0 && seen.size() < most; more &= more - 1) {
        const task_set grown{first, seen[next].members | (more & (0 - more))};
        if (std::ranges::find(seen, grown) == seen.end()) seen.push_back(grown);
      }
    }
    std::erase_if(seen, [this](const task_set& group) { return !is_convex(group); });
    return seen;
  }

  const task_list& tasks_;
  const partition_target& target_;
  std::vector<bool> is_taken_;
  std::vector<bool> is_grouped_;
};

}  // namespace berth::detail::partitioning

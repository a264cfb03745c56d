// The partitioner's stages in order: check, price, search, confirm, place and explain.
#pragma once

#include <berth/program/partition/explain.hpp>
#include <berth/program/partition/plan_text.hpp>
#include <berth/program/partition/search.hpp>
#include <berth/program/passes/frontend.hpp>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail {
namespace partitioning {

inline void check_request(const graph::module& code, const partition_options& options,
                          const cost_estimator& estimator) {
  const auto refuse = [](text_pieces reason) {
    fail(errc::invalid_argument, {"cannot partition: ", text(reason)});
  };
#if __FINITE_MATH_ONLY__
  fail(errc::unsupported, {"cannot partition: the search counts on infinite costs, which "
                           "-ffast-math rules out. Build this file without it"});
#endif
  const std::vector<int> ordinals = ordinals_of(options.targets);
  if (!estimator.run) refuse({"the estimator has no `run`. Give it one, or give an executor"});
  if (ordinals.empty()) refuse({"there are no targets. Give at least one"});
  if (ordinals.size() > 64) refuse({"there are ", ordinals.size(), " devices. Give at most 64"});
  for (const partition_target& each : options.targets) {
    const std::string name = each.to_string();
    if (each.ordinal < 0) refuse({"there is no ", name, ": ordinals are from 0 up"});
    if (each.most_operations < 1) refuse({"most_operations of ", name, " must be at least 1"});
    if (std::ranges::count(options.targets, name, &partition_target::to_string) > 1) {
      refuse({"the target ", name, " is given twice. Leave one out"});
    }
  }
  for (const auto& [ordinal, bytes] : options.memory) {
    if (std::ranges::count(ordinals, ordinal) != 0) continue;
    refuse({"memory is given for device ", ordinal, ", which has no target. Leave it out"});
  }
  for (const auto& [name, count] : options.calls) {
    if (position_of_name(code.functions, name) < 0) {
      refuse({"calls are given for '", name, "', but the module exports ",
              quoted_names(code.functions)});
    }
    if (!(count > 0) || std::isinf(count)) refuse({"the calls of '", name, "' must be above 0"});
  }
}

class planner {
public:
  planner(const graph::module& code, const partition_options& options,
          const cost_estimator& estimator)
      : code_(code),
        options_(options),
        estimator_(estimator),
        fixed_(with_fixed_sizes(code, options.sizes)),
        known_(options, estimator),
        priced_(code, fixed_, options, known_) {
    known_.save();
  }

  partition_plan run() {
    const problem& whole = priced_.tasks.whole;
    auto [regardless, best] = cheapest_covers(whole, priced_.candidates);
    plan_.is_optimal = best.is_optimal;
    for (std::size_t t = 0; t < options_.targets.size(); ++t) {
      const bool is_only = options_.targets.size() == 1;
      singles_.push_back(is_only ? best : cheapest_covers(whole, priced_.only_for(t)).fitting);
      plan_.single_targets.push_back({singles_[t].seconds});
      // A search that was cut short may have missed it.
      if (singles_[t].seconds < best.seconds) best = singles_[t];
    }
    if (!best.exists()) refuse(regardless, best);
    const bool is_overruled = estimator_.run_placed && confirm(best);
    known_.save();

    plan_.graph = placed(best);
    plan_.seconds = best.seconds;
    plan_.is_optimal &= !is_overruled;
    plan_.measurements = known_.measurements();
    plan_.targets = options_.targets;
    plan_.steps = explanation{priced_, regardless, is_overruled}.steps_of(best);
    for (std::size_t d = 0; d < whole.memory.size(); ++d) {
      plan_.devices.push_back({priced_.tasks.ordinals[d], best.memory[d], whole.memory[d]});
    }
    return std::move(plan_);
  }

private:
  [[noreturn]] void refuse(const cover& regardless, const cover& fitting) const {
    const task_list& tasks = priced_.tasks;
    const std::string stuck = tasks.describe(fitting.stuck_at);
    if (!regardless.exists()) {
      fail(errc::unsupported,
           {"cannot partition: ", stuck, " can run on no device that its inputs can be copied to"});
    }
    std::string limits;
    for (std::size_t d = 0; d < tasks.ordinals.size(); ++d) {
      if (tasks.whole.memory[d] == unlimited) continue;
      append_listed(limits,
                    {"device ", tasks.ordinals[d], " has ", bytes_text(tasks.whole.memory[d])});
    }
    fail(errc::out_of_memory, {"cannot partition: no room is left for ", stuck, " (", limits,
                               "). Add a device or memory, or lower the sizes' bounds"});
  }

  /// For each task, its target or else its device.
  [[nodiscard]] std::vector<std::pair<std::size_t, std::size_t>> choices(const cover& found) const {
    std::vector<std::pair<std::size_t, std::size_t>> all(priced_.tasks.size());
    for (const candidate& each : found.chosen) {
      for (const std::size_t member : each.tasks.list()) {
        all[member] = {each.device, each.target};
      }
    }
    return all;
  }

  [[nodiscard]] graph::module placed(const cover& found) const {
    graph::module code = code_;
    const auto chosen = choices(found);
    for (std::size_t id = 0; id < chosen.size(); ++id) {
      const auto [device, target] = chosen[id];
      const task_origin& from = priced_.tasks.origins[id];
      const int ordinal = priced_.tasks.ordinals[device];
      if (from.function == none) code.globals[from.global].ordinal = ordinal;
      if (from.node < 0 || priced_.tasks.whole.tasks[id].is_repeated) continue;
      graph::function& whole = code.functions[from.function];
      graph::node& step = whole[from.node];
      step.ordinal = ordinal;
      if (target != none) step.toolchain = options_.targets[target].toolchain;
      if (step.kind == graph::node_kind::result) step.toolchain = whole[step.operands[0]].toolchain;
    }
    return run_frontend(std::move(code), {.pipeline = "plan-devices,dce,fuse",
                                          .default_ordinal = priced_.tasks.ordinals[0]});
  }

  double timed(const cover& found) {
    const graph::module code = with_fixed_sizes(placed(found), options_.sizes);
    double seconds = 0;
    for (const graph::function& each : code.functions) {
      seconds += known_.of_placed(function_alone(code, each)) * calls_of(options_, each);
    }
    return seconds;
  }

  /// A sum misses what parts do to each other, in caches and in contests for cores. So a plan that
  /// does not clearly beat a single target in whole calls gives way to it. Returns whether it did.
  bool confirm(cover& best) {
    constexpr double within = 2;
    constexpr double noise = 1.03;
    const auto own = choices(best);
    const auto same =
        std::ranges::find_if(singles_, [&](const cover& each) { return choices(each) == own; });
    const auto own_target = static_cast<std::size_t>(same - singles_.begin());
    const bool is_plain = same != singles_.end() && options_.targets[own_target].toolchain.empty();
    std::size_t winner = none;
    double to_beat = 0;
    for (std::size_t t = 0; t < singles_.size(); ++t) {
      if (singles_[t].seconds > within * best.seconds || choices(singles_[t]) == own) continue;
      if (plan_.timed_seconds == 0) {
        plan_.timed_seconds = timed(best);
        to_beat = plan_.timed_seconds * (is_plain ? 1 / noise : noise);
        if (same != singles_.end())
          plan_.single_targets[own_target].timed_seconds = plan_.timed_seconds;
      }
      const double seconds = plan_.single_targets[t].timed_seconds = timed(singles_[t]);
      if (seconds >= to_beat) continue;
      winner = t;
      plan_.timed_seconds = to_beat = seconds;
    }
    if (winner != none) best = singles_[winner];
    return winner != none;
  }

  const graph::module& code_;
  const partition_options& options_;
  const cost_estimator& estimator_;
  graph::module fixed_;
  costs known_;
  priced_tasks priced_;
  std::vector<cover> singles_;
  partition_plan plan_;
};

}  // namespace partitioning

BERTH_DETAIL_ROOT partition_plan plan_partition(const graph::module& captured,
                                                const partition_options& options,
                                                const cost_estimator& estimator) {
  const graph::module code = run_frontend(captured, {.pipeline = "inline-all,fold,cse,dce"});
  partitioning::check_request(code, options, estimator);
  return partitioning::planner{code, options, estimator}.run();
}

}  // namespace berth::detail

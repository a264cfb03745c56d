// The search, held against trying every cover of small random graphs.
#pragma once

#include <algorithm>
#include <array>
#include <random>
#include <set>
#include <vector>

#include "program/partition_support.hpp"

namespace test::partition {

inline graph::module random_graph(std::mt19937& bits, int operations) {
  const auto below = [&bits](int count) {
    return static_cast<int>(bits() % static_cast<unsigned>(count));
  };
  graph::module code;
  add_global(code, {"w", floats({4, 8}), below(3) - 1, false, nullptr});
  graph::builder made{code, "f"};
  std::vector<value_id> values{made.parameter(floats({8}), below(3) - 1), made.global("w")};
  std::set<value_id> unused;
  const auto recent = [&] {
    const value_id id = values.end()[-1 - below(std::min(4, static_cast<int>(values.size())))];
    unused.erase(id);
    return id;
  };
  for (int i = 0; i < operations; ++i) {
    constexpr op choices[] = {op::add, op::subtract, op::divide, op::exp, op::sin, op::scan};
    const int choice = below(6);
    std::vector<value_id> operands{recent()};
    if (choice < 3) operands.push_back(recent());
    values.push_back(made.apply(choices[choice], operands));
    unused.insert(values.back());
  }
  // So that both are used.
  unused.insert(values.begin(), values.begin() + 2);
  made.finish({unused.begin(), unused.end()});
  return berth::detail::run_frontend(code, {.pipeline = "fold,cse,dce"});
}

/// Two devices, of which 0 has an external toolchain too.
struct random_costs {
  std::array<std::array<double, 64>, 3> of_operation{};
  std::array<double, 2> latency{};
  std::vector<partition_target> targets;

  explicit random_costs(std::mt19937& bits) {
    for (std::array<double, 64>& row : of_operation) {
      std::ranges::generate(row, [&bits] { return static_cast<double>(1 + bits() % 40); });
    }
    std::ranges::generate(latency, [&bits] { return static_cast<double>(bits() % 12); });
    const auto takes = [](const graph::node& step) { return step.op != op::sin; };
    targets = {{0, "", {}, 4}, {1, "", {}, 2}, {0, "external", takes, 3}};
  }

  [[nodiscard]] double run(std::size_t target, const std::vector<op>& all) const {
    double sum = 0;
    for (const op each : all) {
      sum += of_operation[target][static_cast<std::size_t>(each)];
    }
    return sum * std::pow(0.7, static_cast<double>(all.size() - 1));
  }

  [[nodiscard]] double copy(int from, std::uint64_t bytes) const {
    return latency[static_cast<std::size_t>(from)] + static_cast<double>(bytes) / 32;
  }

  [[nodiscard]] berth::cost_estimator estimator() const {
    return {[this](const graph::module& part, const partition_target& on) {
              const std::size_t target =
                  on.toolchain.empty() ? static_cast<std::size_t>(on.ordinal) : 2;
              return run(target, operations_of(part.functions[0]));
            },
            [this](int from, int, std::uint64_t bytes) { return copy(from, bytes); }};
  }
};

/// Nodes 0 and 1 are the argument and the weight. Sets of nodes are bits.
class brute_force {
public:
  double best = never;

  brute_force(const graph::function& whole, const random_costs& costs, std::uint64_t room_on_1)
      : nodes_(whole.nodes),
        costs_(costs),
        room_(room_on_1),
        reads_(nodes_.size()),
        device_(nodes_.size()) {
    for (std::size_t id = 0; id < nodes_.size(); ++id) {
      for (const value_id operand : nodes_[id].operands) {
        reads_[id] |= 1U << operand;
      }
      bytes_.push_back(4 * static_cast<std::uint64_t>(nodes_[id].type.size().most()));
    }
    for (const value_id id : whole.results) {
      results_ |= 1U << id;
    }
    for (const int homes : {0, 1, 2, 3}) {
      device_[0] = homes & 1;
      device_[1] = homes >> 1;
      if (nodes_[0].ordinal != 1 - device_[0] && nodes_[1].ordinal != 1 - device_[1]) extend(3, 0);
    }
  }

private:
  static bool is_in(unsigned set, std::size_t id) { return (set >> id & 1) != 0; }

  /// Any set whose inputs are done may run next, which rules out cycles.
  void extend(unsigned done, double seconds) {
    const unsigned rest = (1U << nodes_.size()) - 1 - done;
    if (seconds >= best) return;
    if (rest == 0) finish(seconds);
    for (unsigned set = rest; set != 0; set = (set - 1) & rest) {
      for (std::size_t target = 0; target < 3; ++target) {
        std::vector<op> members;
        if (!can_run(set, done, costs_.targets[target], members)) continue;
        extend(done | set, seconds + costs_.run(target, members));
      }
    }
  }

  bool can_run(unsigned set, unsigned done, const partition_target& on, std::vector<op>& members) {
    if (std::popcount(set) > on.most_operations) return false;
    const graph::node& first = nodes_[static_cast<std::size_t>(std::countr_zero(set))];
    for (std::size_t id = 0; id < nodes_.size(); ++id) {
      if (!is_in(set, id)) continue;
      const bool fuses = nodes_[id].op != op::scan && nodes_[id].type == first.type;
      const bool is_taken = on.takes ? on.takes(nodes_[id]) : fuses || std::has_single_bit(set);
      if (!is_taken || (reads_[id] & ~(done | set)) != 0) return false;
      members.push_back(nodes_[id].op);
      device_[id] = on.ordinal;
    }
    unsigned joined = set & (0 - set);
    for (std::size_t step = 0; step < members.size() * nodes_.size(); ++step) {
      const std::size_t id = step % nodes_.size();
      const unsigned near = (1U << id | reads_[id]) & set;
      if (is_in(set, id) && (near & joined) != 0) joined |= near;
    }
    return joined == set;
  }

  void finish(double seconds) {
    std::vector<std::uint64_t> held(nodes_.size());
    for (std::size_t id = 0; id < nodes_.size(); ++id) {
      std::size_t arrives = nodes_.size();
      std::size_t last_use = is_in(results_, id) ? nodes_.size() - 1 : id;
      for (std::size_t user = nodes_.size() - 1; user > id; --user) {
        if (!is_in(reads_[user], id)) continue;
        last_use = std::max(last_use, user);
        if (device_[user] != device_[id]) arrives = user;
      }
      if (arrives != nodes_.size()) seconds += costs_.copy(device_[id], bytes_[id]);
      if (device_[id] == 1) arrives = id < 2 ? 0 : id;
      for (std::size_t time = arrives; time <= last_use; ++time) {
        held[time] += bytes_[id];
      }
    }
    if (std::ranges::max(held) <= room_) best = std::min(best, seconds);
  }

  const std::vector<graph::node>& nodes_;
  const random_costs& costs_;
  std::uint64_t room_;
  std::vector<unsigned> reads_;
  std::vector<int> device_;
  std::vector<std::uint64_t> bytes_;
  unsigned results_ = 0;
};

TEST_CASE("the search finds what brute force finds") {
  std::mt19937 bits{2026};
  int limited = 0;
  for (int round = 0; round < 80; ++round) {
    const graph::module code = random_graph(bits, 3 + round % 4);
    const random_costs costs{bits};
    const std::uint64_t room = 160 + bits() % 400;
    const partition_plan plan = berth::partition(code, costs.estimator(),
                                                 {.targets = costs.targets,
                                                  .memory = {{1, room}},
                                                  .grouping = berth::partition_grouping::every});
    INFO("round " << round << "\n" << to_string(code) << plan.table());
    const double expected = brute_force{code.functions[0], costs, room}.best;
    INFO("expected " << expected);
    CHECK(plan.is_optimal);
    REQUIRE(is_close(plan.seconds, expected));
    limited += has(plan.table(), "has no room") ? 1 : 0;
  }
  CHECK(limited >= 5);
}

TEST_CASE("two groups that would wait for each other are not both chosen") {
  graph::module code;
  graph::builder made{code, "f"};
  const value_id x = made.parameter(floats({8}));
  const value_id a = made.apply(op::exp, {x});
  const value_id b = made.apply(op::sin, {x});
  made.finish({made.apply(op::add, {a, b}), made.apply(op::subtract, {b, a})});
  const auto cost = [](const graph::module& part, const partition_target&) {
    const std::vector<op> all = operations_of(part.functions[0]);
    const bool is_cheap =
        all == std::vector{op::exp, op::add} || all == std::vector{op::sin, op::subtract};
    return is_cheap ? 1 : 10 * static_cast<double>(all.size());
  };
  const berth::partition_options options{.targets = {{0}},
                                         .grouping = berth::partition_grouping::every};
  CHECK(berth::partition(code, {.run = cost}, options).seconds == 21);
}

TEST_CASE("a large graph's plan beats each single target, and is charged for each of its copies") {
  std::mt19937 bits{5};
  const graph::module code = random_graph(bits, 300);
  const random_costs costs{bits};
  const partition_plan plan = berth::partition(code, costs.estimator(), {.targets = costs.targets});
  double sum = 0;
  for (const partition_plan::step& each : plan.steps) {
    if (each.part != 0) sum += each.seconds[each.target];
  }
  for (const graph::node& step : plan.graph.functions[0].nodes) {
    if (step.kind != graph::node_kind::copy) continue;
    sum += costs.copy(step.source_ordinal, 4 * static_cast<std::uint64_t>(step.type.size().most()));
  }
  CHECK(is_close(plan.seconds, sum));
  for (const partition_plan::single_target& alone : plan.single_targets) {
    CHECK(plan.seconds < alone.seconds);
  }
}

}  // namespace test::partition

// What the partitioner chose, and why.
#pragma once

#include <berth/program/graph.hpp>
#include <berth/program/partition/options.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace berth {

/// Times are in seconds, summed over all calls. What cannot be done takes infinity.
struct partition_plan {
  struct input {
    std::size_t step = 0;
    std::uint64_t bytes = 0;
    bool is_copied = false;  ///< Only for the first step that needs it on its device.
    double seconds = 0;
  };

  /// A chosen candidate, or else an argument, a global or a result.
  struct step {
    std::vector<std::string> operations;  ///< Such as "matmul at model.cpp:12".
    int ordinal = 0;
    std::vector<input> inputs;

    // Of a candidate.
    int part = 0;  ///< From 1 up. Neighbours of one target share it, unless that makes a cycle.
    std::size_t target = 0;
    std::vector<double> seconds;  ///< Of these operations, on each target.
    std::string reason;
  };

  struct device {
    int ordinal = 0;
    std::uint64_t bytes = 0;  ///< The most that it holds.
    std::uint64_t limit = 0;  ///< All ones for none.
  };

  /// All work on one target, but what it does not take or the user has placed elsewhere.
  struct single_target {
    double seconds = 0;
    double timed_seconds = 0;  ///< Of whole calls, or 0 if they were not timed.
  };

  /// The module to compile: everything placed, copies inserted, and neighbours fused.
  graph::module graph;

  double seconds = 0;        ///< The sum of its candidates and copies.
  double timed_seconds = 0;  ///< Of whole calls, or 0 if they were not timed.
  bool is_optimal = true;    ///< The search was complete, and no timing overruled it.
  int measurements = 0;      ///< How many costs were not known before.

  std::vector<partition_target> targets;
  std::vector<single_target> single_targets;  ///< One for each of `targets`.
  std::vector<device> devices;
  std::vector<step> steps;

  /// Plain text: each choice beside its alternatives, then the copies, the memory and the totals.
  [[nodiscard]] std::string table() const;

  /// For Graphviz's `dot`.
  [[nodiscard]] std::string graphviz() const;
};

}  // namespace berth

// Partitioning reduced to numbers: tasks in one order, and priced ways to run them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace berth::detail::partitioning {

inline constexpr double impossible = std::numeric_limits<double>::infinity();
inline constexpr std::size_t none = ~std::size_t{0};
inline constexpr std::uint64_t unlimited = ~std::uint64_t{0};

/// A set of tasks lies within this many of its first, so that one word holds it.
inline constexpr std::size_t window = 64;

constexpr std::uint64_t bit(std::size_t position) {
  return std::uint64_t{1} << position;
}

constexpr std::uint64_t saturated_sum(std::uint64_t a, std::uint64_t b) {
  return b > unlimited - a ? unlimited : a + b;
}

/// Anything that needs a device: an operation, an argument, a global, or a place to deliver to.
struct task {
  std::vector<std::size_t> operands;  ///< Earlier tasks, whose values must come to its device.
  std::vector<std::size_t> beside;    ///< Earlier tasks whose device it must share.
  std::size_t device = none;          ///< Where the user has placed it.

  std::uint64_t bytes = 0;     ///< Of its value, and so of each copy.
  std::uint64_t resident = 0;  ///< What it takes on its own device at all times.
  std::uint64_t passing = 0;   ///< What it takes there until its last use.
  bool is_repeated = false;    ///< Each device that uses it holds it for good, and nothing moves.
  bool is_kept = false;        ///< It lasts to the end of the call.

  /// Of moving its value, at `from * devices + to`. Empty if that is free.
  std::vector<double> copy_seconds;
};

struct task_set {
  std::size_t first = 0;
  std::uint64_t members = 1;  ///< Bit n stands for the task `first + n`.

  [[nodiscard]] std::size_t size() const {
    return static_cast<std::size_t>(std::popcount(members));
  }

  [[nodiscard]] bool has(std::size_t id) const {
    return id - first < window && (members & bit(id - first)) != 0;
  }

  [[nodiscard]] std::vector<std::size_t> list() const {
    std::vector<std::size_t> ids;
    for (std::uint64_t rest = members; rest != 0; rest &= rest - 1) {
      ids.push_back(first + static_cast<std::size_t>(std::countr_zero(rest)));
    }
    return ids;
  }

  friend bool operator==(const task_set&, const task_set&) = default;
};

struct candidate {
  task_set tasks;
  std::size_t device = 0;
  std::size_t target = none;  ///< None for a task that computes nothing.
  double seconds = 0;
};

/// For each task, the candidates that begin with it.
using candidate_table = std::vector<std::vector<candidate>>;

struct problem {
  std::vector<task> tasks;
  std::vector<std::uint64_t> memory;  ///< Of each device. There are at most 64.

  [[nodiscard]] double copy_seconds(std::size_t id, std::size_t from, std::size_t to) const {
    const std::vector<double>& all = tasks[id].copy_seconds;
    return all.empty() ? 0 : all[from * memory.size() + to];
  }
};

struct cover {
  std::vector<candidate> chosen;      ///< In the order of their first tasks.
  double seconds = impossible;        ///< With the copies.
  std::vector<std::uint64_t> memory;  ///< The most that each device holds.
  bool is_optimal = true;             ///< No partial cover was dropped for lack of time.
  std::size_t stuck_at = 0;           ///< If there is no cover, the task that found no place.

  [[nodiscard]] bool exists() const { return seconds != impossible; }
};

/// The device of each task.
inline std::vector<std::size_t> devices_of(const cover& found, std::size_t tasks) {
  std::vector<std::size_t> devices(tasks);
  for (const candidate& each : found.chosen) {
    for (const std::size_t member : each.tasks.list()) {
      devices[member] = each.device;
    }
  }
  return devices;
}

}  // namespace berth::detail::partitioning

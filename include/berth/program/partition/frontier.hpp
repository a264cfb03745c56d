// A partial cover, reduced to what the remaining tasks can tell of it.
#pragma once

#include <berth/program/partition/problem.hpp>

#include <algorithm>
#include <compare>
#include <cstdint>
#include <vector>

namespace berth::detail::partitioning {

// A chosen candidate is open until its last task is reached. Its mark is a bit that the position of
// that task gives. Only open candidates gain inputs, so only they can close a cycle.

/// A value that a later task uses.
struct live_value {
  std::size_t home = 0;
  std::uint64_t devices = 0;   ///< Those that hold it.
  std::uint64_t mark = 0;      ///< Of its candidate, while that is open.
  std::uint64_t upstream = 0;  ///< The marks of all open candidates that its own waits for.

  friend auto operator<=>(const live_value&, const live_value&) = default;
};

struct open_candidate {
  std::uint64_t remaining = 0;  ///< Bit 0 stands for the next task.
  std::size_t device = 0;
  std::uint64_t mark = 0;
  std::uint64_t upstream = 0;

  friend auto operator<=>(const open_candidate&, const open_candidate&) = default;
};

struct memory_use {
  std::uint64_t resident = 0;
  std::uint64_t passing = 0;
  std::uint64_t peak = 0;  ///< Of `passing`.

  [[nodiscard]] std::uint64_t total() const { return saturated_sum(resident, peak); }
};

/// What is the same for all partial covers at one task.
struct stage {
  std::size_t id = 0;
  std::vector<std::size_t> live;      ///< The tasks behind `frontier::values`.
  std::vector<std::size_t> operands;  ///< Positions in `live`.
  std::vector<std::size_t> beside;    ///< Likewise.
  std::vector<std::size_t> dying;     ///< Likewise, descending. The task's own value is at the end.
};

class frontier {
public:
  std::vector<live_value> values;
  std::vector<open_candidate> open;
  std::vector<memory_use> memory;  ///< Empty if it is not counted.
  double seconds = 0;
  double excess = 0;       ///< `seconds`, less the least that the covered tasks could cost.
  std::size_t device = 0;  ///< Of the latest task.
  std::size_t history = none;

  /// Bit 0 stands for the next task.
  [[nodiscard]] std::uint64_t covered() const {
    std::uint64_t all = 0;
    for (const open_candidate& each : open) {
      all |= each.remaining;
    }
    return all;
  }

  void choose(const candidate& next, double least) {
    const std::size_t span =
        window - static_cast<std::size_t>(std::countl_zero(next.tasks.members));
    open.push_back(
        {next.tasks.members, next.device, bit((next.tasks.first + span - 1) % window), 0});
    seconds += next.seconds;
    excess += next.seconds - least;
  }

  /// Passes a task that an open candidate covers. False if that breaks a rule.
  bool advance(const problem& whole, const stage& at) {
    const auto own = std::ranges::find_if(
        open, [](const open_candidate& each) { return (each.remaining & 1) != 0; });
    device = own->device;
    for (const std::size_t position : at.beside) {
      if (values[position].home != device) return false;
    }
    for (const std::size_t position : at.operands) {
      if (!wait_for(*own, values[position])) return false;
      fetch(whole, at.live[position], values[position]);
    }
    const std::uint64_t holders = whole.tasks[at.id].is_repeated ? 0 : bit(device);
    values.push_back({device, holders, own->mark, own->upstream});
    if (!memory.empty() && !count_memory(whole, at)) return false;
    for (const std::size_t position : at.dying) {
      values.erase(values.begin() + static_cast<std::ptrdiff_t>(position));
    }
    if (own->remaining == 1) close(own);
    for (open_candidate& each : open) {
      each.remaining >>= 1;
    }
    std::ranges::sort(open);
    return seconds != impossible;
  }

  /// Alike ones have the same future, but for their memory.
  [[nodiscard]] bool is_like(const frontier& other) const {
    return values == other.values && open == other.open;
  }

  [[nodiscard]] std::uint64_t hash() const {
    std::uint64_t mixed = 0;
    const auto mix = [&mixed](std::uint64_t word) {
      mixed = (std::rotl(mixed, 29) ^ word) * 0x9e3779b97f4a7c15;
    };
    for (const live_value& each : values) {
      mix(each.home + (each.devices << 8));
      mix(each.upstream ^ std::rotl(each.mark, 32));
    }
    for (const open_candidate& each : open) {
      mix(each.remaining);
      mix(each.device + std::rotl(each.upstream, 8));
    }
    return mixed;
  }

  [[nodiscard]] bool needs_no_more_than(const frontier& other, const problem& whole) const {
    for (std::size_t d = 0; d < memory.size(); ++d) {
      const bool needs_more =
          memory[d].resident > other.memory[d].resident || memory[d].peak > other.memory[d].peak;
      if (needs_more && whole.memory[d] != unlimited) return false;
    }
    return true;
  }

private:
  bool wait_for(open_candidate& user, const live_value& operand) {
    if (operand.mark == user.mark) return true;
    if ((operand.upstream & user.mark) != 0) return false;
    const std::uint64_t gained = operand.upstream | operand.mark;
    if (gained == 0) return true;
    const auto pass_on = [gained, mark = user.mark](auto& each) {
      if (((each.upstream | each.mark) & mark) != 0) each.upstream |= gained;
    };
    std::ranges::for_each(values, pass_on);
    std::ranges::for_each(open, pass_on);
    return true;
  }

  void fetch(const problem& whole, std::size_t id, live_value& operand) {
    if ((operand.devices & bit(device)) != 0) return;
    operand.devices |= bit(device);
    const double copying = whole.copy_seconds(id, operand.home, device);
    seconds += copying;
    excess += copying;
    if (memory.empty()) return;
    const task& moved = whole.tasks[id];
    std::uint64_t& held = moved.is_repeated ? memory[device].resident : memory[device].passing;
    held = saturated_sum(held, moved.bytes);
  }

  bool count_memory(const problem& whole, const stage& at) {
    memory_use& here = memory[device];
    here.resident = saturated_sum(here.resident, whole.tasks[at.id].resident);
    here.passing = saturated_sum(here.passing, whole.tasks[at.id].passing);
    here.peak = (std::max)(here.peak, here.passing);
    if (here.total() > whole.memory[device]) return false;
    for (const std::size_t position : at.dying) {
      const task& ended = whole.tasks[position < at.live.size() ? at.live[position] : at.id];
      if (ended.is_repeated || ended.is_kept) continue;
      for (std::size_t d = 0; d < memory.size(); ++d) {
        if ((values[position].devices & bit(d)) == 0) continue;
        memory[d].passing -= d == values[position].home ? ended.passing : ended.bytes;
      }
    }
    return true;
  }

  void close(std::vector<open_candidate>::iterator finished) {
    const std::uint64_t others = ~finished->mark;
    open.erase(finished);
    for (live_value& each : values) {
      each.mark &= others;
      each.upstream &= others;
    }
    for (open_candidate& each : open) {
      each.upstream &= others;
    }
  }
};

}  // namespace berth::detail::partitioning

// The cheapest way to cover each task once. It goes through the tasks in order, and of partial
// covers with the same future keeps the best. Where too many remain, it keeps the most promising.
#pragma once

#include <berth/program/partition/frontier.hpp>

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

namespace berth::detail::partitioning {

class search {
public:
  search(const problem& whole, const candidate_table& candidates, bool counts_memory)
      : whole_(whole), candidates_(candidates), frontiers_(1) {
    if (counts_memory) frontiers_[0].memory.resize(whole.memory.size());
    last_use_.resize(whole.tasks.size());
    least_.assign(whole.tasks.size(), impossible);
    for (std::size_t id = 0; id < whole.tasks.size(); ++id) {
      last_use_[id] = id;
      for (const std::size_t operand : whole.tasks[id].operands) {
        last_use_[operand] = id;
      }
      for (const std::size_t neighbour : whole.tasks[id].beside) {
        last_use_[neighbour] = id;
      }
      for (const candidate& each : candidates[id]) {
        const double share = each.seconds / static_cast<double>(each.tasks.size());
        for (const std::size_t member : each.tasks.list()) {
          least_[member] = (std::min)(least_[member], share);
        }
      }
    }
  }

  cover run() {
    for (std::size_t id = 0; id < whole_.tasks.size(); ++id) {
      enter(id);
      narrow();
      extend();
      found_.stuck_at = id;
      if (frontiers_.empty()) return found_;
      drop_dominated();
    }
    const frontier& best = *std::ranges::min_element(frontiers_, {}, &frontier::seconds);
    found_.seconds = best.seconds;
    for (const memory_use& each : best.memory) {
      found_.memory.push_back(each.total());
    }
    for (std::size_t at = best.history; at != none; at = history_[at].first) {
      found_.chosen.push_back(*history_[at].second);
    }
    std::ranges::reverse(found_.chosen);
    return found_;
  }

private:
  /// How many partial covers one search may make, which takes a fraction of a second.
  static constexpr std::size_t effort = 1'000'000;
  static constexpr std::size_t least_width = 24;

  void enter(std::size_t id) {
    if (id > 0) at_.live.push_back(at_.id);
    for (const std::size_t position : at_.dying) {
      at_.live.erase(at_.live.begin() + static_cast<std::ptrdiff_t>(position));
    }
    const auto positions_of = [this](std::vector<std::size_t> ids) {
      for (std::size_t& each : ids) {
        each =
            static_cast<std::size_t>(std::ranges::lower_bound(at_.live, each) - at_.live.begin());
      }
      return ids;
    };
    at_.id = id;
    at_.beside = positions_of(whole_.tasks[id].beside);
    at_.operands = positions_of(whole_.tasks[id].operands);
    at_.dying.clear();
    if (last_use_[id] == id) at_.dying.push_back(at_.live.size());
    for (std::size_t position = at_.live.size(); position-- > 0;) {
      if (last_use_[at_.live[position]] == id) at_.dying.push_back(position);
    }
  }

  /// Its device, and how full each device is in sixteenths.
  [[nodiscard]] std::uint64_t family_of(const frontier& each) const {
    std::uint64_t family = each.device;
    for (std::size_t d = 0; d < each.memory.size(); ++d) {
      family = family * 67 + each.memory[d].total() / (whole_.memory[d] / 16 + 1);
    }
    return family;
  }

  /// Each family keeps its best. Otherwise a cover that has paid to reach a faster device, or has
  /// left room for a later weight, would be lost before that pays off.
  void narrow() {
    const std::size_t work = (candidates_[at_.id].size() + 1) * (1 + at_.live.size() / 16);
    const std::size_t width = (std::max)(least_width, effort / whole_.tasks.size() / work);
    if (frontiers_.size() <= width) return;
    found_.is_optimal = false;
    std::vector<std::pair<double, std::size_t>> by_cost;
    for (std::size_t i = 0; i < frontiers_.size(); ++i) {
      by_cost.emplace_back(frontiers_[i].excess, i);
    }
    std::ranges::sort(by_cost);
    std::unordered_map<std::uint64_t, std::size_t> members;
    for (const frontier& each : frontiers_) {
      members[family_of(each)] = 0;
    }
    const std::size_t share = (std::max<std::size_t>)(width / members.size(), 1);
    std::vector<frontier> kept;
    for (const auto& [excess, i] : by_cost) {
      const bool is_wanted = members[family_of(frontiers_[i])]++ < share || kept.size() < width / 2;
      if (is_wanted && kept.size() < 8 * width) kept.push_back(std::move(frontiers_[i]));
    }
    frontiers_ = std::move(kept);
  }

  void extend() {
    const std::vector<candidate>& choices = candidates_[at_.id];
    std::vector<double> least;
    for (const candidate& each : choices) {
      least.push_back(0);
      for (const std::size_t member : each.tasks.list()) {
        least.back() += least_[member];
      }
    }
    std::vector<frontier> longer;
    for (frontier& before : frontiers_) {
      const std::uint64_t covered = before.covered();
      if ((covered & 1) != 0) {
        if (before.advance(whole_, at_)) longer.push_back(std::move(before));
        continue;
      }
      for (std::size_t i = 0; i < choices.size(); ++i) {
        if ((choices[i].tasks.members & covered) != 0 || choices[i].seconds == impossible) continue;
        frontier after = before;
        after.choose(choices[i], least[i]);
        if (!after.advance(whole_, at_)) continue;
        after.history = history_.size();
        history_.emplace_back(before.history, &choices[i]);
        longer.push_back(std::move(after));
      }
    }
    frontiers_ = std::move(longer);
  }

  void drop_dominated() {
    std::vector<std::pair<std::uint64_t, std::pair<double, std::size_t>>> order;
    for (std::size_t i = 0; i < frontiers_.size(); ++i) {
      order.push_back({frontiers_[i].hash(), {frontiers_[i].seconds, i}});
    }
    std::ranges::sort(order);
    std::vector<frontier> kept;
    std::size_t first_alike = 0;
    for (std::size_t at = 0; at < order.size(); ++at) {
      if (at > 0 && order[at].first != order[at - 1].first) first_alike = kept.size();
      frontier& next = frontiers_[order[at].second.second];
      const auto is_better = [&](const frontier& cheaper) {
        return cheaper.needs_no_more_than(next, whole_) && cheaper.is_like(next);
      };
      const auto rivals = kept.begin() + static_cast<std::ptrdiff_t>(first_alike);
      if (std::none_of(rivals, kept.end(), is_better)) kept.push_back(std::move(next));
    }
    frontiers_ = std::move(kept);
  }

  const problem& whole_;
  const candidate_table& candidates_;
  std::vector<std::size_t> last_use_;
  std::vector<double> least_;  ///< Each task's least share of a candidate's time.
  stage at_;
  std::vector<frontier> frontiers_;
  std::vector<std::pair<std::size_t, const candidate*>> history_;  ///< The entry before, a choice.
  cover found_;
};

/// The best cover if memory were no limit, and the best that fits.
struct covers {
  cover regardless;
  cover fitting;
};

/// Counting memory keeps far more partial covers apart, so it is done only where it matters.
inline covers cheapest_covers(const problem& whole, const candidate_table& candidates) {
  const cover regardless = search{whole, candidates, false}.run();
  if (!regardless.exists()) return {regardless, regardless};
  candidate_table same(candidates.size());
  for (const candidate& each : regardless.chosen) {
    same[each.tasks.first] = {each};
  }
  cover counted = search{whole, same, true}.run();
  counted.is_optimal = regardless.is_optimal;
  return {regardless, counted.exists() ? counted : search{whole, candidates, true}.run()};
}

}  // namespace berth::detail::partitioning

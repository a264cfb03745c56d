// Runs trials, holds them against their targets, and keeps the results.
#pragma once

#include <berth/core/error.hpp>
#include <berth/testing/result.hpp>
#include <berth/testing/result_text.hpp>
#include <berth/testing/sampling.hpp>
#include <berth/testing/trial.hpp>

#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::detail {

inline void print_now(std::string_view lines) {
  std::fwrite(lines.data(), 1, lines.size(), stdout);
  std::fflush(stdout);
}

inline testing::verdict judge(const testing::result& found, const testing::goal& wanted) {
  std::string peers;
  for (const std::string& name : wanted.peers) {
    append_listed(peers, {name});
  }
  if (wanted.peers.empty()) peers = "the best peer";
  if (wanted.peers.size() > 1) peers = "the best of " + peers;

  std::optional<double> value = found.ratio(wanted.peers);
  const bool is_speed = wanted.side == testing::bound::at_least;
  if (value && is_speed) value = 1 / *value;
  return {text({is_speed ? "speed over " : "time over ", peers}), value, wanted.side, wanted.limit};
}

}  // namespace berth::detail

namespace berth::testing {

struct benchmark_options {
  bool is_quick = false;    ///< Small sizes, and no timing.
  bool only_lists = false;  ///< Prints labels, and runs nothing.
  std::string filter{};  ///< Texts between commas, one of which a label must hold. Empty for all.
  std::string prefix{};  ///< Goes before each name, to tell devices apart.
  std::function<void(std::string_view)> print = detail::print_now;
};

/// The measurements of one device.
class benchmark {
public:
  explicit benchmark(benchmark_options options = {}) : options_(std::move(options)) {}

  /// Whether sizes should be small, since only correctness counts.
  [[nodiscard]] bool is_quick() const { return options_.is_quick; }

  /// Whether to run this workload. Ask once, before preparing it.
  [[nodiscard]] bool wants(std::string_view name, std::int64_t size) {
    const std::string label = detail::text({options_.prefix, name, "/", size});
    bool matches = options_.filter.empty();
    for (std::string_view rest = options_.filter; !rest.empty() && !matches;) {
      const std::string_view part = detail::take_until(rest, ',');
      matches = !part.empty() && label.find(part) != std::string::npos;
    }
    if (!matches || !options_.only_lists) return matches;
    options_.print(label + '\n');
    return false;
  }

  /// `probe` gives the memory's bytes a second. It is called once, when a trial first has bytes.
  void set_bandwidth_probe(std::function<double()> probe) { probe_ = std::move(probe); }

  /// Checks and times each contender, and prints the result. Throws `errc::wrong_result` if one is
  /// wrong. A missed target is only reported.
  void measure(const trial& work) {
    require_complete(work);
    result found{options_.prefix + work.name, work.size, work.bytes};
    if (is_quick()) {
      for (const contender& one : work.contenders) {
        detail::check_contender(work, one);
      }
      return keep(std::move(found));
    }
    if (work.bytes > 0 && probe_) bandwidth_ = std::exchange(probe_, nullptr)();
    if (work.bytes > 0) found.bandwidth = bandwidth_;
    found.timings = detail::time_contenders(work, {});
    for (const goal& wanted : work.goals) {
      found.verdicts.push_back(detail::judge(found, wanted));
    }
    keep(std::move(found));
  }

  /// Reports a figure that is no time, such as a count of allocations.
  void note(std::string_view name, std::int64_t size, verdict figure) {
    result found{detail::text({options_.prefix, name}), size};
    found.verdicts.push_back(std::move(figure));
    keep(std::move(found));
  }

  [[nodiscard]] const std::vector<result>& results() const { return results_; }

private:
  static void require_complete(const trial& work) {
    bool is_complete = !work.contenders.empty();
    for (const contender& one : work.contenders) {
      is_complete = is_complete && one.run && one.is_right;
    }
    if (is_complete) return;
    detail::fail(errc::invalid_argument,
                 {"the trial '", work.name, "' needs contenders, each with `run` and `is_right`"});
  }

  void keep(result found) {
    options_.print(to_string(found));
    results_.push_back(std::move(found));
  }

  benchmark_options options_;
  std::function<double()> probe_;
  double bandwidth_ = 0;
  std::vector<result> results_;
};

}  // namespace berth::testing

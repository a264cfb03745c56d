// What each candidate and copy costs: from the file, or else from the estimator, asked once.
#pragma once

#include <berth/program/partition/cost_file.hpp>
#include <berth/program/partition/fingerprint.hpp>
#include <berth/program/partition/samples.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::partitioning {

class costs {
public:
  costs(const partition_options& options, const cost_estimator& estimator)
      : options_(options), estimator_(estimator) {
    for (const partition_target& each : options.targets) {
      names_.push_back(name_of(each));
    }
    if (!options.cost_file.empty()) table_ = read_costs(options.cost_file);
  }

  /// `key` is the sample's fingerprint.
  double of_candidate(const graph::module& sample, std::uint64_t key, std::size_t target) {
    const partition_target& on = options_.targets[target];
    return find(names_[target], key, [&](std::string& note) {
      note = summary(sample.functions[0]);
      return estimator_.run(placed_on(sample, on), on);
    });
  }

  double of_placed(const graph::module& sample) {
    std::string all;
    for (std::size_t t = 0; t < names_.size(); ++t) {
      append_listed(all, {options_.targets[t].ordinal, ": ", names_[t]}, "; ");
    }
    return find(all, fingerprint(sample.functions[0]), [&](std::string& note) {
      note = text({"a plan for '", sample.functions[0].name, "'"});
      return estimator_.run_placed(sample);
    });
  }

  /// On the line through the two nearest measured sizes, which are powers of 4 up to 64 MiB.
  double of_copy(int from, int to, std::uint64_t bytes) {
    if (from == to || bytes == 0 || !estimator_.copy) return 0;
    std::uint64_t upper = 1024;
    while (upper < bytes && upper < (64 << 20)) {
      upper *= 4;
    }
    const std::uint64_t lower = upper == 1024 ? 4 : upper / 4;
    const double high = of_measured_copy(from, to, upper);
    const double low = of_measured_copy(from, to, lower);
    if (high == impossible || low == impossible) return impossible;
    const double slope = (std::max)(high - low, 0.0) / static_cast<double>(upper - lower);
    return (std::max)(high + slope * (static_cast<double>(bytes) - static_cast<double>(upper)),
                      0.0);
  }

  void save() {
    if (has_news_ && !options_.cost_file.empty()) add_costs(options_.cost_file, table_);
    has_news_ = false;
  }

  /// How often the estimator was asked.
  [[nodiscard]] int measurements() const { return measurements_; }

  /// The estimator's error, if it threw for this candidate.
  [[nodiscard]] const std::string& failure(std::uint64_t key, std::size_t target) {
    return table_[names_[target]][key].note;
  }

private:
  [[nodiscard]] std::string name_of(const partition_target& target) const {
    return plain_line(estimator_.name ? estimator_.name(target) : target.to_string());
  }

  double of_measured_copy(int from, int to, std::uint64_t bytes) {
    std::string& route = routes_[{from, to}];
    if (route.empty()) route = text({"from ", name_of({from}), " to ", name_of({to})});
    return find(route, bytes, [&](std::string& note) {
      note = text({"a copy of ", bytes, " bytes"});
      return estimator_.copy(from, to, bytes);
    });
  }

  double find(const std::string& target, std::uint64_t key,
              const std::function<double(std::string& note)>& measure) {
    std::map<std::uint64_t, known_cost>& section = table_[target];
    if (const auto known = section.find(key); known != section.end()) return known->second.seconds;
    // A file that cannot be written must not show only after minutes of measuring.
    if (measurements_++ == 0 && !options_.cost_file.empty()) check_writable(options_.cost_file);
    known_cost made{impossible, {}};
    try {
      made.seconds = measure(made.note);
      if (made.seconds == impossible) made.note = "the estimator gave infinity";
    } catch (const error& cause) {
      if (cause.code() == errc::device_lost) throw;
      made.note = cause.what();
    }
    if (!(made.seconds >= 0)) {
      fail(errc::invalid_argument, {"the estimator gave ", real_text(made.seconds), " for ",
                                    made.note, " on ", target, ". A cost is at least 0"});
    }
    has_news_ |= made.seconds != impossible;
    return (section[key] = std::move(made)).seconds;
  }

  const partition_options& options_;
  const cost_estimator& estimator_;
  std::vector<std::string> names_;
  std::map<std::pair<int, int>, std::string> routes_;
  cost_table table_;
  int measurements_ = 0;
  bool has_news_ = false;
};

}  // namespace berth::detail::partitioning

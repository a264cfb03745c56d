// What a benchmark found.
#pragma once

#include <berth/core/text.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace berth::testing {

/// One contender's time for one round.
struct timing {
  std::string name;
  std::string variant;  ///< The configuration that did best.
  double median = 0;    ///< In seconds.
  double spread = 0;    ///< The distance between the quartiles, over the median.
  std::int64_t samples = 0;

  friend bool operator==(const timing&, const timing&) = default;
};

enum class bound { at_most, at_least };

/// A figure beside its target.
struct verdict {
  std::string what;
  std::optional<double> value;  ///< None if it could not be measured, as when a peer is missing.
  bound side = bound::at_most;
  double limit = 0;

  [[nodiscard]] bool held() const {
    return value && (side == bound::at_most ? *value <= limit : *value >= limit);
  }

  friend bool operator==(const verdict&, const verdict&) = default;
};

/// One workload at one size.
struct result {
  std::string name;
  std::int64_t size = 0;
  double bytes = 0;               ///< That a round must move, or 0 if memory does not bound it.
  double bandwidth = 0;           ///< Of the memory, as measured, in bytes a second. 0 if unknown.
  std::vector<timing> timings{};  ///< The subject, then its peers. Empty if nothing was timed.
  std::vector<verdict> verdicts{};

  /// Such as "saxpy/1000".
  [[nodiscard]] std::string label() const { return detail::text({name, "/", size}); }

  /// The quickest of the peers with these names, or of all if none is named. Null if there is none.
  [[nodiscard]] const timing* best_peer(const std::vector<std::string>& among = {}) const {
    const timing* best = nullptr;
    for (std::size_t at = 1; at < timings.size(); ++at) {
      const timing& peer = timings[at];
      if (!among.empty() && std::count(among.begin(), among.end(), peer.name) == 0) continue;
      if (best == nullptr || peer.median < best->median) best = &peer;
    }
    return best;
  }

  /// The subject's time over that of `best_peer(among)`.
  [[nodiscard]] std::optional<double> ratio(const std::vector<std::string>& among = {}) const {
    const timing* const peer = best_peer(among);
    if (peer == nullptr || peer->median <= 0) return std::nullopt;
    return timings[0].median / peer->median;
  }

  /// The subject's share of `bandwidth`. Work that fits in a cache can pass 1.
  [[nodiscard]] std::optional<double> bandwidth_fraction() const {
    if (timings.empty() || timings[0].median <= 0 || bytes <= 0 || bandwidth <= 0) return {};
    return bytes / timings[0].median / bandwidth;
  }

  friend bool operator==(const result&, const result&) = default;
};

/// A whole run, and what it ran on.
struct report {
  std::string machine{};
  std::string compiler{};
  std::string flags{};
  std::string device{};
  std::vector<result> results{};

  friend bool operator==(const report&, const report&) = default;
};

}  // namespace berth::testing

namespace berth::detail {

/// Between two samples it interpolates. `sorted` is not empty.
inline double quantile(const std::vector<double>& sorted, double fraction) {
  const double place = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  if (below + 1 == sorted.size()) return sorted[below];
  return sorted[below] + (place - static_cast<double>(below)) * (sorted[below + 1] - sorted[below]);
}

/// Fills in all but the names.
inline testing::timing summarize(std::vector<double> seconds) {
  testing::timing found;
  if (seconds.empty()) return found;
  std::sort(seconds.begin(), seconds.end());
  found.samples = static_cast<std::int64_t>(seconds.size());
  found.median = quantile(seconds, 0.5);
  if (found.median > 0) {
    found.spread = (quantile(seconds, 0.75) - quantile(seconds, 0.25)) / found.median;
  }
  return found;
}

}  // namespace berth::detail

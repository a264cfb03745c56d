// What a run of the conformance suite is asked to do, and what it found.
#pragma once

#include <berth/core/text.hpp>

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::testing {

/// Level n is element n - 1.
inline constexpr std::string_view conformance_levels[] = {"memory",     "ordering and errors",
                                                          "kernels",    "exact arithmetic",
                                                          "recordings", "work across devices"};

struct conformance_options {
  std::string device{};  ///< A URI. If empty, the backend's first device.
  std::string peer{};    ///< The second queue of level 6. If empty, `device` again.

  /// Runs only the rung or level with this number, or those with this text in their names.
  std::string filter{};

  /// The levels that the device claims. If empty, all that its trait allows.
  std::vector<int> levels{};

  /// Goes on after a failure. Later rungs stand on earlier ones, so their messages may mislead.
  bool keep_going = false;

  /// Prints each rung to standard output as it begins and ends, which places a crash or a hang.
  bool prints = false;

  /// Makes the device's next command fail once, and leaves the device usable.
  std::function<void()> cause_failure{};
};

enum class rung_state { passed, failed, skipped, not_run };

struct rung_result {
  int level = 0;
  std::string number;  ///< Such as "3.2".
  std::string name;
  rung_state state = rung_state::not_run;
  std::string message{};  ///< What went wrong, or why it was skipped.
  std::string rule{};     ///< The part of the contract that the rung holds a backend to.
};

}  // namespace berth::testing

namespace berth::detail::conformance {

inline std::string level_heading(int level) {
  return text({"Level ", level, ", ", testing::conformance_levels[level - 1]});
}

inline std::string rung_heading(const testing::rung_result& rung) {
  std::string heading = text({"  ", rung.number, rung.number.size() < 4 ? "  " : " ", rung.name});
  heading.resize(heading.size() < 52 ? 52 : heading.size() + 1, ' ');
  return heading;
}

inline std::string rung_ending(const testing::rung_result& rung) {
  switch (rung.state) {
    case testing::rung_state::passed: return "passed\n";
    case testing::rung_state::failed: return text({"FAILED\n       ", rung.message, "\n"});
    case testing::rung_state::skipped: return text({"skipped: ", rung.message, "\n"});
    case testing::rung_state::not_run: break;
  }
  return "not run\n";
}

inline std::string listing(const std::vector<testing::rung_result>& rungs) {
  std::string out;
  int level = 0;
  for (const testing::rung_result& rung : rungs) {
    if (rung.level != level) append(out, {level_heading(rung.level), "\n"});
    level = rung.level;
    append(out, {"  ", trimmed(rung_heading(rung)), "\n"});
  }
  return out;
}

}  // namespace berth::detail::conformance

namespace berth::testing {

struct conformance_report {
  std::string device;              ///< Its URI and name.
  std::vector<rung_result> rungs;  ///< Those that the filter chose, in order.

  /// Of one level, or of all.
  [[nodiscard]] std::size_t count(rung_state wanted, int level = 0) const {
    std::size_t found = 0;
    for (const rung_result& rung : rungs) {
      if (rung.state == wanted && (level == 0 || rung.level == level)) ++found;
    }
    return found;
  }

  /// Null if no rung failed.
  [[nodiscard]] const rung_result* first_failure() const {
    for (const rung_result& rung : rungs) {
      if (rung.state == rung_state::failed) return &rung;
    }
    return nullptr;
  }

  /// No rung failed, and not all were skipped.
  [[nodiscard]] bool passed() const {
    return first_failure() == nullptr && count(rung_state::passed) > 0;
  }

  /// A line for each level, and the next step.
  [[nodiscard]] std::string summary() const {
    constexpr const char* words[] = {" passed", " FAILED", " skipped", " not run"};
    std::string out;
    for (int level = 1; level <= static_cast<int>(std::size(conformance_levels)); ++level) {
      std::string counts;
      for (const rung_state each :
           {rung_state::passed, rung_state::failed, rung_state::skipped, rung_state::not_run}) {
        const std::size_t found = count(each, level);
        if (found > 0) detail::append_listed(counts, {found, words[static_cast<int>(each)]});
      }
      if (counts.empty()) continue;
      detail::append(out, {detail::conformance::level_heading(level), ": ", counts, "\n"});
    }
    if (const rung_result* const next = first_failure()) {
      detail::append(out, {"Next step: rung ", next->number, ", ", next->name, ". ", next->rule,
                           "\nRun it alone with --filter=", next->number, "\n"});
    } else {
      detail::append(out, {device, passed() ? " passed every rung that ran.\n"
                                            : " proved nothing: every rung was skipped.\n"});
    }
    return out;
  }

  /// Every rung that was reached, and the summary.
  [[nodiscard]] std::string to_string() const {
    std::string out = device + "\n";
    int level = 0;
    for (const rung_result& rung : rungs) {
      if (rung.state == rung_state::not_run) continue;
      if (rung.level != level) out += detail::conformance::level_heading(rung.level) + "\n";
      level = rung.level;
      out += detail::conformance::rung_heading(rung) + detail::conformance::rung_ending(rung);
    }
    return out + "\n" + summary();
  }
};

}  // namespace berth::testing

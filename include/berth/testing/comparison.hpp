// What changed between two reports.
#pragma once

#include <berth/testing/result.hpp>
#include <berth/testing/result_text.hpp>

#include <algorithm>
#include <optional>
#include <string>

namespace berth::detail {

inline const testing::result* counterpart(const testing::report& run, const testing::result& of) {
  for (const testing::result& found : run.results) {
    if (found.name == of.name && found.size == of.size) return &found;
  }
  return nullptr;
}

inline std::string optional_text(std::optional<double> figure) {
  return figure ? figure_text(*figure) : "none";
}

inline std::string time_change(const testing::result& before, const testing::result& after) {
  if (before.timings.empty() || after.timings.empty()) return {};
  const testing::timing& was = before.timings[0];
  const testing::timing& is = after.timings[0];
  if (was.median <= 0 || is.median <= 0) return {};
  // Even the steadiest figures move by a few percent between runs.
  const double noise = 1 + (std::max)({0.03, was.spread, is.spread});
  const double change = is.median / was.median;
  const char* const word = change > noise ? "slower" : change < 1 / noise ? "faster" : "same";
  std::string columns = text({right_aligned(duration_text(was.median), 9), " ->",
                              right_aligned(duration_text(is.median), 9),
                              right_aligned(fixed_text(change, 2), 7), " ", word});
  if (!before.ratio() && !after.ratio()) return columns;
  return text({left_aligned(columns, 37), "over best peer ", optional_text(before.ratio()), " -> ",
               optional_text(after.ratio())});
}

/// Targets that changed sides, and every figure of a result that has no times.
inline std::string verdict_changes(const testing::result& before, const testing::result& after) {
  std::string lines;
  for (const testing::verdict& is : after.verdicts) {
    for (const testing::verdict& was : before.verdicts) {
      const bool has_turned = was.held() != is.held();
      if (was.what != is.what || (!has_turned && !after.timings.empty())) continue;
      const char* const news = is.held() ? ", now held" : is.value ? ", now MISSED" : "";
      append(lines, {"    ", is.what, ": ", optional_text(was.value), " -> ",
                     optional_text(is.value), has_turned ? news : "", "\n"});
    }
  }
  return lines;
}

}  // namespace berth::detail

namespace berth::testing {

/// A line for each result of either report. A change within the spread, or within 3%, is "same".
inline std::string compare(const report& before, const report& after) {
  std::string lines;
  const auto warn = [&](const char* what, const std::string& was, const std::string& is) {
    if (was != is) detail::append(lines, {"different ", what, ": '", was, "' -> '", is, "'\n"});
  };
  warn("machine", before.machine, after.machine);
  warn("compiler", before.compiler, after.compiler);
  warn("flags", before.flags, after.flags);
  warn("device", before.device, after.device);

  const auto add_line = [&](const result& found, const std::string& columns) {
    const std::string label = found.label();
    detail::append(lines,
                   {columns.empty() ? label : detail::left_aligned(label, 34), columns, "\n"});
  };
  for (const result& is : after.results) {
    const result* const was = detail::counterpart(before, is);
    add_line(is, was != nullptr ? detail::time_change(*was, is) : "only in the second");
    if (was != nullptr) lines += detail::verdict_changes(*was, is);
  }
  for (const result& was : before.results) {
    if (detail::counterpart(after, was) == nullptr) add_line(was, "only in the first");
  }
  return lines;
}

}  // namespace berth::testing

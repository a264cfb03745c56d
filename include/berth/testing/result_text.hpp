// Results as lines of text.
#pragma once

#include <berth/core/text.hpp>
#include <berth/testing/result.hpp>

#include <charconv>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>

namespace berth::detail {

inline std::string fixed_text(double number, int decimals) {
  char digits[340];
  char* const end = digits + sizeof digits;
  return {digits, std::to_chars(digits, end, number, std::chars_format::fixed, decimals).ptr};
}

/// About three digits, and a whole number in full.
inline std::string figure_text(double number) {
  if (number == std::floor(number) || number >= 100) return fixed_text(number, 0);
  return fixed_text(number, number >= 10 ? 1 : number >= 0.1 ? 2 : 3);
}

inline std::string percent_text(double fraction) {
  return fixed_text(100 * fraction, 0) + "%";
}

inline std::string duration_text(double seconds) {
  if (seconds < 0.9995e-6) return figure_text(seconds * 1e9) + " ns";
  if (seconds < 0.9995e-3) return figure_text(seconds * 1e6) + " us";
  if (seconds < 0.9995) return figure_text(seconds * 1e3) + " ms";
  return figure_text(seconds) + " s";
}

/// At least one space follows, so that long words do not run into the next column.
inline std::string left_aligned(std::string words, std::size_t width) {
  return words.append(words.size() < width ? width - words.size() : 1, ' ');
}

inline std::string right_aligned(const std::string& words, std::size_t width) {
  return std::string(words.size() < width ? width - words.size() : 1, ' ') + words;
}

inline std::string timing_line(const testing::timing& one) {
  const std::string name =
      one.variant.empty() ? one.name : text({one.name, " (", one.variant, ")"});
  return text({"    ", left_aligned(name, 44), right_aligned(duration_text(one.median), 9),
               "   spread", right_aligned(percent_text(one.spread), 5), "\n"});
}

/// It repeats the label, so that it makes sense when it is picked out of a long output.
inline std::string verdict_line(const testing::result& found, const testing::verdict& one) {
  const char* const word = !one.value ? "unknown" : one.held() ? "held" : "MISSED";
  const char* const side = one.side == testing::bound::at_most ? "at most " : "at least ";
  return text({"    ", left_aligned(word, 8), found.label(), ": ", one.what, ": ",
               one.value ? figure_text(*one.value) : "not measured", " (", side,
               figure_text(one.limit), ")\n"});
}

}  // namespace berth::detail

namespace berth::testing {

/// A heading, then a line for each contender and for each target.
inline std::string to_string(const result& found) {
  std::string notes;
  if (const std::optional<double> ratio = found.ratio()) {
    notes = detail::text({detail::figure_text(*ratio), " times ", found.best_peer()->name});
  }
  if (const std::optional<double> fraction = found.bandwidth_fraction()) {
    const std::string whole = detail::figure_text(found.bandwidth / 1e9);
    detail::append_listed(notes, {detail::percent_text(*fraction), " of ", whole, " GB/s"});
  }
  if (found.timings.empty() && found.verdicts.empty()) notes = "correct";

  std::string lines = detail::text({found.label(), notes.empty() ? "" : ": ", notes, "\n"});
  for (const timing& one : found.timings) {
    lines += detail::timing_line(one);
  }
  for (const verdict& one : found.verdicts) {
    lines += detail::verdict_line(found, one);
  }
  return lines;
}

}  // namespace berth::testing

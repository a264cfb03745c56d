// A plan as a table and as a picture.
#pragma once

#include <berth/program/partition/plan.hpp>
#include <berth/program/partition/problem.hpp>

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace berth {
namespace detail::partitioning {

/// In the largest unit of which there is at least one, to about three digits.
inline std::string with_unit(double count, double step, std::initializer_list<const char*> units) {
  const char* const* unit = units.begin();
  for (; count >= step && unit + 1 != units.end(); ++unit) {
    count /= step;
  }
  const bool is_whole = count >= 100 || count == static_cast<int>(count);
  const int decimals = is_whole ? 0 : (count >= 10 ? 1 : 2);
  char digits[320];
  char* const end =
      std::to_chars(digits, digits + sizeof digits, count, std::chars_format::fixed, decimals).ptr;
  return text({std::string_view{digits, end}, " ", *unit});
}

inline std::string time_text(double seconds) {
  return seconds == impossible ? "-" : with_unit(seconds * 1e9, 1000, {"ns", "us", "ms", "s"});
}

inline std::string bytes_text(std::uint64_t bytes) {
  return with_unit(static_cast<double>(bytes), 1024, {"B", "KiB", "MiB", "GiB", "TiB"});
}

/// On one line, and with no folders in the source file's name.
inline std::string short_text(std::string origin) {
  const std::size_t place = origin.find(" at ", origin.rfind('\'') + 1);
  const std::size_t slash = origin.rfind('/');
  if (place != std::string::npos && slash != std::string::npos && slash > place) {
    origin.erase(place + 4, slash - place - 3);
  }
  std::ranges::replace_if(
      origin, [](unsigned char c) { return c < ' '; }, ' ');
  return origin;
}

inline std::string title_of(const partition_plan::step& each) {
  const std::size_t others = each.operations.size() - 1;
  return text(
      {short_text(each.operations[0]), others == 0 ? "" : text({" and ", others, " more"})});
}

inline std::string aligned(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t c = 0; c < row.size(); ++c) {
      widths[c] = (std::max)(widths[c], row[c].size());
    }
  }
  std::string out;
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (std::size_t c = 0; c < row.size(); ++c) {
      append(line, {row[c], std::string(widths[c] + 2 - row[c].size(), ' ')});
    }
    append(out, {trimmed(line), "\n"});
  }
  return out;
}

inline std::string choices_table(const partition_plan& plan) {
  std::vector<std::vector<std::string>> rows{{"part", "operations"}};
  for (const partition_target& target : plan.targets) {
    rows[0].push_back(target.to_string());
  }
  rows[0].emplace_back("why");
  for (const partition_plan::step& each : plan.steps) {
    if (each.part == 0) continue;
    rows.push_back({text({each.part}), title_of(each)});
    for (std::size_t t = 0; t < plan.targets.size(); ++t) {
      rows.back().push_back(text({t == each.target ? "* " : "  ", time_text(each.seconds[t])}));
    }
    rows.back().push_back(each.reason);
  }
  return aligned(rows);
}

inline std::string copies_table(const partition_plan& plan) {
  std::vector<std::vector<std::string>> rows{{"copy of", "from", "to", "size", "time"}};
  for (const partition_plan::step& each : plan.steps) {
    for (const partition_plan::input& input : each.inputs) {
      if (!input.is_copied) continue;
      const partition_plan::step& source = plan.steps[input.step];
      rows.push_back({title_of(source), text({source.ordinal}), text({each.ordinal}),
                      bytes_text(input.bytes), time_text(input.seconds)});
    }
  }
  return rows.size() == 1 ? "no copies\n" : aligned(rows);
}

inline std::string memory_table(const partition_plan& plan) {
  std::vector<std::vector<std::string>> rows{{"device", "memory", "limit"}};
  for (const partition_plan::device& each : plan.devices) {
    rows.push_back({text({each.ordinal}), bytes_text(each.bytes),
                    each.limit == unlimited ? "none" : bytes_text(each.limit)});
  }
  return aligned(rows);
}

inline std::string totals_table(const partition_plan& plan) {
  std::vector<std::vector<std::string>> rows{{"in all", "sum of costs", "timed whole"}};
  const auto add = [&rows](const std::string& name, double seconds, double timed) {
    rows.push_back({name, time_text(seconds), timed == 0 ? "" : time_text(timed)});
  };
  add(plan.is_optimal ? "this plan, the cheapest" : "this plan", plan.seconds, plan.timed_seconds);
  for (std::size_t t = 0; t < plan.targets.size(); ++t) {
    const partition_plan::single_target& alone = plan.single_targets[t];
    add("only " + plan.targets[t].to_string(), alone.seconds, alone.timed_seconds);
  }
  return aligned(rows);
}

/// Within a quoted label, where `&` would begin an entity.
inline std::string dot_text(const std::string& words) {
  std::string out;
  for (const char c : short_text(words)) {
    if (c == '"' || c == '\\') out += '\\';
    out += c;
    if (c == '&') out += "amp;";
  }
  return out;
}

inline std::string dot_label(const partition_plan::step& each) {
  constexpr std::size_t most_lines = 6;
  std::string label;
  for (std::size_t i = 0; i < each.operations.size() && i < most_lines; ++i) {
    append(label, {dot_text(each.operations[i]), "\\n"});
  }
  if (each.operations.size() > most_lines) {
    append(label, {"and ", each.operations.size() - most_lines, " more\\n"});
  }
  if (each.part == 0) return text({label, "on device ", each.ordinal});
  return text({label, time_text(each.seconds[each.target]), ": ", dot_text(each.reason)});
}

}  // namespace detail::partitioning

inline std::string partition_plan::table() const {
  using namespace detail::partitioning;
  return detail::text({choices_table(*this), "\n", copies_table(*this), "\n", memory_table(*this),
                       "\n", totals_table(*this)});
}

inline std::string partition_plan::graphviz() const {
  using namespace detail::partitioning;
  using detail::append;
  constexpr const char* colours[] = {"#cfe2f3", "#fce5cd", "#d9ead3",
                                     "#ead1dc", "#fff2cc", "#d9d2e9"};
  std::map<int, std::string> parts;
  std::string edges;
  for (std::size_t s = 0; s < steps.size(); ++s) {
    const step& each = steps[s];
    std::string& part = parts[each.part];
    if (part.empty() && each.part != 0) {
      append(part,
             {"    label=\"part ", each.part, ": ", dot_text(targets[each.target].to_string()),
              "\"; style=filled; color=\"", colours[each.target % std::size(colours)], "\"\n"});
    }
    append(part, {"    s", s, " [label=\"", dot_label(each), "\"",
                  each.part == 0 ? ", style=rounded, color=gray50" : "", "]\n"});
    for (const input& from : each.inputs) {
      append(edges, {"  s", from.step, " -> s", s});
      if (from.is_copied) {
        append(edges, {" [color=red3, fontcolor=red3, penwidth=2, label=\" copy ",
                       bytes_text(from.bytes), ", ", time_text(from.seconds), "\"]"});
      }
      edges += '\n';
    }
  }
  std::string out = detail::text(
      {"digraph plan {\n  fontname=Helvetica; labeljust=l; label=\"", time_text(seconds),
       " in all\"; labelloc=t\n  edge [fontname=Helvetica, fontsize=11]\n"
       "  node [fontname=Helvetica, fontsize=11, shape=box, style=filled, fillcolor=white]\n"});
  for (const auto& [number, part] : parts) {
    append(out, {"  subgraph ", number == 0 ? "data_" : "cluster_", number, " {\n", part, "  }\n"});
  }
  return detail::text({out, edges, "}\n"});
}

}  // namespace berth

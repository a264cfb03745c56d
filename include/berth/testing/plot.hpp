// A picture of time against size, as SVG.
#pragma once

#include <berth/core/error.hpp>
#include <berth/io/json_value.hpp>
#include <berth/os/file.hpp>
#include <berth/testing/result.hpp>
#include <berth/testing/result_text.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace berth::detail {

/// What XML cannot hold at all becomes U+FFFD.
inline std::string xml_escaped(std::string_view words) {
  std::string out;
  while (!words.empty()) {
    const std::size_t length = utf8_length(words);
    const std::string_view one = words.substr(0, length == 0 ? 1 : length);
    const bool is_control = static_cast<unsigned char>(one[0]) < ' ';
    if (length == 0 || is_control || one == "\xEF\xBF\xBE" || one == "\xEF\xBF\xBF") {
      out += replacement_character;
    } else {
      out += one == "<" ? "&lt;" : one == ">" ? "&gt;" : one == "&" ? "&amp;" : one;
    }
    words.remove_prefix(one.size());
  }
  return out;
}

/// One contender's line. Both coordinates are decimal logarithms.
struct plot_series {
  std::string name;
  std::map<double, double> time_by_size{};
};

inline std::vector<plot_series> series_of(const testing::report& run, std::string_view workload) {
  std::vector<plot_series> all;
  for (const testing::result& found : run.results) {
    if (found.name != workload || found.size <= 0) continue;
    for (const testing::timing& one : found.timings) {
      if (one.median <= 0 || !std::isfinite(one.median)) continue;
      const auto is_named = [&](const plot_series& line) { return line.name == one.name; };
      auto line = std::find_if(all.begin(), all.end(), is_named);
      if (line == all.end()) line = all.insert(line, {one.name});
      line->time_by_size[std::log10(static_cast<double>(found.size))] = std::log10(one.median);
    }
  }
  return all;
}

/// Whole powers of ten, laid between two places of the picture.
struct plot_axis {
  double from;
  double to;
  int low = 400;
  int high = -400;

  void cover(double exponent) {
    low = (std::min)(low, static_cast<int>(std::floor(exponent)));
    high = (std::max)({high, low + 1, static_cast<int>(std::ceil(exponent))});
  }

  [[nodiscard]] double place(double exponent) const {
    return from + (to - from) * (exponent - low) / (high - low);
  }
};

/// A power of ten in the largest of these units that it reaches. Each is 1,000 times the last.
inline std::string power_text(int exponent, const std::vector<const char*>& units) {
  const int unit = std::clamp(exponent / 3, 0, static_cast<int>(units.size()) - 1);
  const int rest = exponent - 3 * unit;
  return fixed_text(std::pow(10.0, rest), std::clamp(-rest, 0, 9)) +
         units[static_cast<std::size_t>(unit)];
}

class svg_plot {
public:
  explicit svg_plot(const std::vector<plot_series>& all) {
    for (const plot_series& line : all) {
      for (const auto& [size, time] : line.time_by_size) {
        sizes_.cover(size);
        times_.cover(time);
      }
    }
    draw_grid();
    // The subject goes last, so that no peer hides it.
    for (std::size_t index = all.size(); index-- > 0;) {
      draw_series(all[index], index);
    }
  }

  [[nodiscard]] std::string finish(std::string_view title, std::string_view subtitle) {
    draw_text(sizes_.from, 28, "font-size='17' font-weight='bold'", title);
    draw_text(sizes_.from, 48, "font-size='12' fill='#555'", subtitle);
    // A background of its own keeps it legible on a dark page.
    return text({"<svg xmlns='http://www.w3.org/2000/svg' width='760' height='480' ",
                 "viewBox='0 0 760 480' font-family='sans-serif' font-size='13' fill='#222'>\n",
                 "<title>", xml_escaped(title), "</title>\n",
                 "<rect width='760' height='480' fill='#fff'/>\n", body_, "</svg>\n"});
  }

private:
  static std::string point(double x, double y) {
    return text({fixed_text(x, 1), ",", fixed_text(y, 1), " "});
  }

  void draw_text(double x, double y, std::string_view style, std::string_view words) {
    append(body_, {"<text x='", fixed_text(x, 1), "' y='", fixed_text(y, 1), "' ", style, ">",
                   xml_escaped(words), "</text>\n"});
  }

  void draw_line(std::string_view points, std::string_view style) {
    append(body_, {"<polyline points='", trimmed(points), "' fill='none' ", style, "/>\n"});
  }

  void draw_grid() {
    for (int power = sizes_.low; power <= sizes_.high; ++power) {
      const double x = sizes_.place(power);
      draw_line(point(x, times_.from) + point(x, times_.to), "stroke='#ddd'");
      draw_text(x, times_.from + 20, "text-anchor='middle'",
                power_text(power, {"", "k", "M", "G"}));
    }
    for (int power = times_.low; power <= times_.high; ++power) {
      const double y = times_.place(power);
      draw_line(point(sizes_.from, y) + point(sizes_.to, y), "stroke='#ddd'");
      draw_text(sizes_.from - 8, y + 4, "text-anchor='end'",
                power_text(power + 9, {" ns", " \xC2\xB5s", " ms", " s"}));
    }
    draw_text((sizes_.from + sizes_.to) / 2, times_.from + 44, "text-anchor='middle'", "size");
  }

  void draw_series(const plot_series& line, std::size_t index) {
    // These colours differ to colour-blind readers too.
    constexpr const char* colours[] = {"#0072b2", "#444444", "#d55e00",
                                       "#009e73", "#cc79a7", "#e69f00"};
    const char* const colour = colours[index % std::size(colours)];
    const std::string style =
        text({"stroke='", colour, "' stroke-width='", index == 0 ? "2.5" : "1.5", "'",
              index == 0 ? "" : " stroke-dasharray='6 3'"});
    std::string points;
    for (const auto& [size, time] : line.time_by_size) {
      const double x = sizes_.place(size);
      const double y = times_.place(time);
      points += point(x, y);
      append(body_, {"<circle cx='", fixed_text(x, 1), "' cy='", fixed_text(y, 1), "' r='3' fill='",
                     colour, "'/>\n"});
    }
    draw_line(points, style);
    const double row = times_.to + 10 + 22 * static_cast<double>(index);
    draw_line(point(sizes_.to + 16, row) + point(sizes_.to + 40, row), style);
    draw_text(sizes_.to + 46, row + 4, "text-anchor='start'", line.name);
  }

  plot_axis sizes_{72, 610};
  plot_axis times_{424, 66};
  std::string body_;
};

}  // namespace berth::detail

namespace berth::testing {

/// Draws the results with this name, a line for each contender, on logarithmic axes. The file
/// appears whole or not at all. Throws `errc::invalid_argument` if none has times.
inline void write_plot(const std::string& path, const report& run, std::string_view workload) {
  const std::vector<detail::plot_series> all = detail::series_of(run, workload);
  if (all.empty()) {
    detail::fail(errc::invalid_argument,
                 {"cannot draw '", path, "': the report has no times for '", workload, "'"});
  }
  const std::string title =
      detail::text({workload, ": median time against size (lower is better)"});
  const std::string setting = detail::text({run.machine, "; ", run.compiler, "; ", run.device});
  detail::output_file file{path};
  file.write(detail::svg_plot{all}.finish(title, setting));
  file.commit();
}

}  // namespace berth::testing

// Measured costs by target, and the text file that keeps them. docs/partitioning.md has its form.
#pragma once

#include <berth/core/parse_real.hpp>
#include <berth/io/reader.hpp>
#include <berth/io/text_file.hpp>
#include <berth/os/file.hpp>

#include <charconv>
#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace berth::detail::partitioning {

struct known_cost {
  double seconds = 0;
  std::string note;
};

/// By the target's name, then by fingerprint.
using cost_table = std::map<std::string, std::map<std::uint64_t, known_cost>>;

inline constexpr std::string_view cost_file_magic = "berth costs ";
inline constexpr std::int64_t cost_file_version = 1;
inline constexpr std::size_t most_cost_file_bytes = std::size_t{64} << 20;

/// Printable ASCII with no space at either end, which every editor leaves as it is.
inline std::string plain_line(std::string_view words) {
  std::string line{trimmed(words)};
  for (char& c : line) {
    if (c < ' ' || c > '~') c = '?';
  }
  return line.empty() ? "?" : line;
}

class cost_parser {
public:
  explicit cost_parser(file_reader& reader) : reader_(reader) {}

  cost_table parse() {
    rest_ = whole_text(reader_, most_cost_file_bytes, "Name another file of costs");
    cost_table table;
    if (rest_.empty()) return table;
    if (rest_.substr(0, 4096).find(cost_file_magic) == std::string_view::npos) refuse_foreign();
    read_version(next_line());
    std::map<std::uint64_t, known_cost>* section = nullptr;
    for (std::string_view line = next_line(); line != "end"; line = next_line()) {
      std::string_view after = line;
      const std::string_view first = take_word(after);
      if (first == "target") {
        section = &table[plain_line(after)];
      } else if (section == nullptr) {
        refuse_line(line, "comes before the first target");
      } else {
        const std::uint64_t key = read_key(first);
        const double seconds = read_seconds(take_word(after));
        (*section)[key] = {seconds, std::string{after}};
      }
    }
    if (!trimmed(rest_).empty()) refuse_line(next_line(), "comes after the end");
    return table;
  }

private:
  [[noreturn]] void refuse_foreign() const {
    reader_.refuse({"is no file of costs, which begins with \"berth costs 1\". Name another"});
  }

  [[noreturn]] void refuse_line(std::string_view found, const char* problem) const {
    reader_.refuse({"is damaged at line ", line_, ": ", excerpt(found), " ", problem,
                    ". Mend it, or delete it to measure again"});
  }

  static std::string_view take_word(std::string_view& line) {
    const std::string_view word = line.substr(0, line.find_first_of(" \t"));
    line = trimmed(line.substr(word.size()));
    return word;
  }

  /// The next that is not blank.
  std::string_view next_line() {
    while (!rest_.empty()) {
      const std::string_view line = trimmed(take_line(rest_));
      ++line_;
      if (!line.empty()) return line;
    }
    reader_.refuse({"is cut short: it stops at line ", line_,
                    ", with no line \"end\". Delete it to measure again"});
  }

  void read_version(std::string_view line) const {
    if (!line.starts_with(cost_file_magic)) refuse_foreign();
    const auto version = parse_count(line.substr(cost_file_magic.size()));
    if (!version) refuse_line(line, "has no version");
    if (*version == cost_file_version) return;
    reader_.refuse({"has version ", *version, ", but this berth reads version ", cost_file_version,
                    ". Name another file, or use the berth that wrote it"});
  }

  [[nodiscard]] std::uint64_t read_key(std::string_view word) const {
    std::uint64_t key = 0;
    const char* const end = word.data() + word.size();
    if (word.size() == 16 && std::from_chars(word.data(), end, key, 16).ptr == end) return key;
    refuse_line(word, "is not 16 hexadecimal digits");
  }

  [[nodiscard]] double read_seconds(std::string_view word) const {
    const auto seconds = parse_real(word);
    if (seconds && *seconds >= 0) return *seconds;
    refuse_line(word, "is not a number of seconds, such as 1.5e-06");
  }

  file_reader& reader_;
  std::string_view rest_;
  int line_ = 0;
};

inline cost_table parse_costs(file_reader& reader) {
  return cost_parser{reader}.parse();
}

inline cost_table read_costs(const std::string& path) {
  return find_output_target(path).permissions ? read_file(path, parse_costs) : cost_table{};
}

/// Keeps what another process has added meanwhile. A failure to build may pass, and is left out.
inline void add_costs(const std::string& path, const cost_table& more) {
  cost_table all = read_costs(path);
  for (const auto& [target, costs] : more) {
    for (const auto& [key, cost] : costs) {
      if (std::isfinite(cost.seconds)) all[target].try_emplace(key, cost);
    }
  }
  std::string out = text({cost_file_magic, cost_file_version, "\n"});
  for (const auto& [target, costs] : all) {
    append(out, {"target ", target, "\n"});
    for (const auto& [key, cost] : costs) {
      char digits[32];
      const std::string hex{digits, std::to_chars(digits, digits + 16, key, 16).ptr};
      const std::string seconds{digits, std::to_chars(digits, digits + 32, cost.seconds).ptr};
      append(out, {"  ", std::string(16 - hex.size(), '0'), hex, " ", seconds, " ",
                   plain_line(std::string_view{cost.note}.substr(0, 100)), "\n"});
    }
  }
  out += "end\n";
  if (out.size() > most_cost_file_bytes) {
    fail(errc::io_failed, {"cannot write '", path, "': it would pass 64 MiB. Name a new file"});
  }
  output_file file{path};
  file.write(out);
  file.commit();
}

}  // namespace berth::detail::partitioning

// The command line of a conformance program.
#pragma once

#include <berth/core/error.hpp>
#include <berth/testing/conformance/report.hpp>

#include <span>
#include <string>
#include <string_view>

namespace berth::detail::conformance {

inline constexpr const char* flags_help =
    "Runs berth's conformance suite on a device, and says what to mend first.\n"
    "\n"
    "  --device=URI    the device to test (default: the first)\n"
    "  --peer=URI      the second queue of level 6 (default: the same device)\n"
    "  --levels=1,2,3  the levels that the device claims (default: all that it can)\n"
    "  --filter=TEXT   only this rung or level, by its number or a part of its name\n"
    "  --keep-going    do not stop at the first rung that fails\n"
    "  --list          show the rungs, and run none\n"
    "  --help          show this\n"
    "\n"
    "Exit status: 0 passed, 1 failed, 2 a wrong flag, 3 no such device.\n";

struct command_line {
  testing::conformance_options options;
  bool lists = false;
  bool helps = false;
};

inline void check_level(std::int64_t level, std::string_view spelled) {
  if (level >= 1 && level <= std::ssize(testing::conformance_levels)) return;
  fail(errc::invalid_argument, {"there is no level '", spelled, "'. Levels are numbered from 1 to ",
                                std::size(testing::conformance_levels)});
}

inline std::vector<int> parse_levels(std::string_view numbers) {
  std::vector<int> levels;
  while (!numbers.empty()) {
    const std::string_view spelled = trimmed(take_until(numbers, ','));
    const std::int64_t level = parse_count(spelled).value_or(0);
    check_level(level, spelled);
    levels.push_back(static_cast<int>(level));
  }
  return levels;
}

/// Throws `invalid_argument` at the first flag that is wrong.
inline command_line parse_flags(std::span<const char* const> flags,
                                testing::conformance_options defaults) {
  command_line given{std::move(defaults)};
  for (const std::string_view flag : flags) {
    std::string_view rest = flag;
    const std::string_view name = take_until(rest, '=');
    const auto value = [&] {
      if (!rest.empty()) return rest;
      fail(errc::invalid_argument, {name, " needs a value after '='. --help shows the flags"});
    };
    if (name == "--device") {
      given.options.device = value();
    } else if (name == "--peer") {
      given.options.peer = value();
    } else if (name == "--filter") {
      given.options.filter = value();
    } else if (name == "--levels") {
      given.options.levels = parse_levels(value());
    } else if (flag == "--keep-going") {
      given.options.keep_going = true;
    } else if (flag == "--list") {
      given.lists = true;
    } else if (flag == "--help") {
      given.helps = true;
    } else {
      fail(errc::invalid_argument, {"there is no flag '", flag, "'. --help shows the flags"});
    }
  }
  return given;
}

}  // namespace berth::detail::conformance

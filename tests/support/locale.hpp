// A locale that differs from "C" in all that text depends on.
#pragma once

#include <berth/os/tool.hpp>

#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <locale>
#include <string>

#include "support/catch.hpp"

namespace test {

/// Makes Turkish the locale of both C and C++ for a scope: it has a decimal comma, groups digits,
/// and the small form of its I is no i. False, after reporting a skip, if it cannot be built.
class foreign_locale {
public:
  foreign_locale() {
    if (!is_built()) return;
    std::locale::global(std::locale{name});
    REQUIRE(std::string{std::localeconv()->decimal_point} == ",");
    REQUIRE(std::use_facet<std::numpunct<char>>(std::locale{}).thousands_sep() == '.');
  }

  foreign_locale(const foreign_locale&) = delete;
  foreign_locale& operator=(const foreign_locale&) = delete;
  ~foreign_locale() { std::locale::global(std::locale::classic()); }

  explicit operator bool() const { return std::locale{}.name() == name; }

private:
  static constexpr const char* name = "tr_TR.ISO-8859-9";

  /// Into a folder that child processes inherit.
  static bool is_built() {
    const std::string known{berth::detail::environment_value("LOCPATH")};
    if (!known.empty() && ::access((known + "/" + name).c_str(), F_OK) == 0) return true;
    try {
      static const berth::temporary_folder folder;
      berth::run_tool({"localedef", "-i", "tr_TR", "-f", "ISO-8859-9", folder.path(name)});
      ::setenv("LOCPATH", folder.path().c_str(), 1);
      return true;
    } catch (const berth::error& failure) {
      if (!berth::detail::environment_value("CI").empty()) FAIL_CHECK(failure.what());
      std::printf("berth skipped: locale (%s)\n", failure.what());
      return false;
    }
  }
};

}  // namespace test

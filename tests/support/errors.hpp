// Holding a berth::error against its expected code and words.
#pragma once

#include <berth/core/error.hpp>

#include <initializer_list>
#include <string>
#include <string_view>

#include "support/catch.hpp"

namespace test {

/// Fails the test unless `action` throws a berth::error with this code and each of these phrases.
template <class Action>
void check_error(berth::errc code, std::initializer_list<std::string_view> phrases,
                 Action&& action) {
  try {
    action();
  } catch (const berth::error& thrown) {
    const std::string message = thrown.what();
    INFO("message: " << message);
    CHECK(thrown.code() == code);
    for (const std::string_view phrase : phrases) {
      INFO("expected phrase: " << phrase);
      CHECK(message.find(phrase) != std::string::npos);
    }
    return;
  }
  FAIL_CHECK("no error was thrown; expected '" << (phrases.size() ? *phrases.begin() : "") << "'");
}

}  // namespace test

// The conformance suite: a ladder of tests for any backend. docs/conformance.md describes it.
#pragma once

#include <berth/testing/conformance/flags.hpp>
#include <berth/testing/conformance/ladder.hpp>
#include <berth/testing/conformance/report.hpp>

#include <cstdio>
#include <span>
#include <utility>

namespace berth::testing {

/// What the device does wrong is in the report. Throws if the options are wrong, or the device does
/// not exist or cannot be opened.
template <Backend B>
[[nodiscard]] conformance_report check_conformance(conformance_options options = {}) {
  namespace suite = detail::conformance;
  const suite::ladder<suite::launchable<B>> ladder{options.filter};
  for (const int level : options.levels) {
    suite::check_level(level, detail::text({level}));
  }
  if (options.device.empty()) {
    const device_list found = list_devices<B>();
    if (found.devices.empty()) detail::fail(errc::no_device, {"no device to test: ", found.reason});
    options.device = found.devices[0].uri;
  }
  if (options.peer.empty()) options.peer = options.device;
  suite::rig<suite::launchable<B>> rig{options};
  // A peer that does not exist is the caller's mistake, and no rung's failure.
  if (options.peer != options.device) rig.pair();
  return ladder.climb(rig);
}

}  // namespace berth::testing

namespace berth::detail::conformance {

/// Returns the program's exit status.
template <class B>
int obey(command_line given) {
  given.options.prints = true;
  if (given.helps) {
    print(flags_help);
  } else if (given.lists) {
    print(listing(ladder<launchable<B>>{given.options.filter}.listed()));
  } else if (!testing::check_conformance<B>(given.options).passed()) {
    return 1;
  }
  return 0;
}

/// Returns the program's exit status.
inline int complain(const error& thrown) {
  std::fprintf(stderr, "%s\n", thrown.what());
  if (thrown.code() == errc::invalid_argument) return 2;
  return thrown.code() == errc::no_device ? 3 : 1;
}

}  // namespace berth::detail::conformance

namespace berth::testing {

/// A whole `main`, whose flags override `defaults`. Returns 0 if the device passed, 1 if it did
/// not, 2 for a wrong flag, and 3 if there is no such device.
template <Backend B>
int conformance_main(int argc, const char* const* argv, conformance_options defaults = {}) {
  namespace suite = detail::conformance;
  try {
    const std::span flags{argv + (argc > 0 ? 1 : 0), argv + argc};
    return suite::obey<B>(suite::parse_flags(flags, std::move(defaults)));
  } catch (const error& thrown) {
    return suite::complain(thrown);
  }
}

}  // namespace berth::testing

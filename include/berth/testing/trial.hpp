// What a benchmark measures: several ways to do the same work, and targets for the first.
#pragma once

#include <berth/testing/result.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace berth::testing {

/// One way to do the work. Those that share a name are variants, of which the quickest is kept.
struct contender {
  std::string name;
  std::string variant{};
  std::function<void()> reset{};            ///< Restores the inputs and spoils the output.
  std::function<void(std::int64_t)> run{};  ///< Does so many rounds, and waits for them.
  std::function<bool()> is_right{};         ///< Asked after `reset()` and `run(1)`.
};

/// A `contender::run` that calls `round` directly, since a short round would show an indirect call.
template <class Round>
std::function<void(std::int64_t)> repeat(Round round) {
  return [round](std::int64_t rounds) {
    const Round local = round;
    for (; rounds > 0; --rounds) {
      local();
    }
  };
}

/// The subject takes `at_most` `limit` times as long as the best of `peers`, or is `at_least`
/// `limit` times as fast. No names stand for all peers.
struct goal {
  bound side;
  double limit;
  std::vector<std::string> peers{};
};

struct trial {
  std::string name;
  std::int64_t size = 0;
  double bytes = 0;                     ///< That a round must move, if memory bounds it.
  std::vector<contender> contenders{};  ///< The first is the subject, and other names are peers.
  std::vector<goal> goals{};
  bool resets_each_turn = false;  ///< For work whose cost drifts as its data changes.
};

}  // namespace berth::testing

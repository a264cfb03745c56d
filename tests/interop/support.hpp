// What the tests of tasks and of foreign memory share.
#pragma once

#include <berth/berth.hpp>

#include <chrono>
#include <future>
#include <thread>

#include "support/catch.hpp"
#include "support/errors.hpp"

namespace test {

constexpr auto twice_body = [](auto k, auto from, auto to) { to[k.index()] = from[k.index()] * 2; };
inline constexpr berth::kernel twice{"twice", twice_body};

/// Holds a task until it is opened.
class latch {
public:
  void open() { opened_.set_value(); }
  void wait() const { seen_.wait(); }

private:
  std::promise<void> opened_;
  std::shared_future<void> seen_ = opened_.get_future();
};

/// Whether the condition, which another thread makes true, holds within half a minute.
template <class Condition>
bool comes_true(const Condition& holds) {
  for (int round = 0; round < 30'000 && !holds(); ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  return holds();
}

}  // namespace test

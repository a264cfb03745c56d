// Tells standard error how far a long run has come.
#pragma once

#include <berth/mesh.hpp>

#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <deque>

namespace examples {

/// Steps are queued long before they run, so it counts their events. A terminal gets one line that
/// is redrawn and then erased. A log gets at most a line for each tenth of the work.
class progress {
public:
  /// With a null label it shows nothing.
  progress(const char* label, std::int64_t steps) : label_(label), steps_(steps) {}
  progress(const progress&) = delete;
  progress& operator=(const progress&) = delete;

  ~progress() {
    if (is_terminal_ && shown_percent_ >= 0) std::fputs("\r\033[K", stderr);
  }

  /// Waits only when the devices have plenty queued.
  void add(const berth::mesh_event& step) {
    queued_.push_back(step);
    if (queued_.size() > steps_ahead) wait_for_oldest();
  }

  void wait() {
    while (!queued_.empty()) {
      wait_for_oldest();
    }
  }

private:
  using clock = std::chrono::steady_clock;
  static constexpr std::size_t steps_ahead = 8;

  void wait_for_oldest() {
    queued_.front().wait();
    queued_.pop_front();
    const clock::time_point now = clock::now();
    // The first step may have waited for the device's compiler, so the estimate leaves it out.
    if (++done_ == 1) {
      start_ = now;
      quiet_until_ = now + std::chrono::seconds{1};
    }
    if (label_ != nullptr && now >= quiet_until_ && done_ < steps_) show(now);
  }

  void show(clock::time_point now) {
    const auto percent = static_cast<int>(100 * done_ / steps_);
    if (!is_terminal_ && shown_percent_ >= 0 && percent / 10 == shown_percent_ / 10) return;
    const std::chrono::duration<double> each = (now - start_) / (done_ - 1);
    const double left = each.count() * static_cast<double>(steps_ - done_);
    std::fprintf(stderr, "%s%s: %d%%, about %.0f s left%s", is_terminal_ ? "\r" : "", label_,
                 percent, std::ceil(left), is_terminal_ ? "\033[K" : "\n");
    shown_percent_ = percent;
    quiet_until_ = now + std::chrono::milliseconds{is_terminal_ ? 200 : 1000};
  }

  const char* label_;
  std::int64_t steps_;
  std::int64_t done_ = 0;
  std::deque<berth::mesh_event> queued_;
  int shown_percent_ = -1;
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  clock::time_point start_;
  clock::time_point quiet_until_;
};

}  // namespace examples

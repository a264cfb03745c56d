// Position on one device's timeline.
#pragma once

#include <berth/runtime/timeline.hpp>

namespace berth {

enum class event_state { pending, done, failed };

/// It stays valid after its executor is gone. A default one is done.
class event {
public:
  event() = default;
  explicit event(detail::milestone point) : point_(point) {}

  /// Never blocks, and reports nothing: a failed queue stays stopped until something waits.
  [[nodiscard]] event_state poll() const {
    if (point_.line == nullptr) return event_state::done;
    if (point_.line->is_inherited()) return event_state::failed;
    if (!point_.line->is_done(point_.at)) return event_state::pending;
    return point_.line->failure_at(point_.at) == nullptr ? event_state::done : event_state::failed;
  }

  /// Blocks until the work is done. Throws that work's error, every time it is asked.
  void wait() const {
    if (point_.line != nullptr) wait_for(point_);
  }

private:
  [[gnu::noinline]] static void wait_for(detail::milestone point) {
    point.line->refuse_if_recording();
    if (point.at == detail::recorded_ticket) {
      detail::fail(
          errc::invalid_argument,
          {"this event's work was recorded, not run. Wait for the event that a replay returns"});
    }
    point.line->await(point.at);
    if (detail::failure* const failed = point.line->failure_at(point.at)) failed->report();
  }

  detail::milestone point_;
};

}  // namespace berth

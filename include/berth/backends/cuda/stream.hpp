// A stream, and how far it has come. It records an event only where one is needed.
#pragma once

#include <berth/backends/cuda/driver.hpp>
#include <berth/core/list.hpp>
#include <berth/core/pointers.hpp>
#include <berth/os/thread.hpp>
#include <berth/os/waiting.hpp>

#include <cstdint>
#include <utility>

namespace berth::detail::cu {

/// Counts a stream's submissions from 1.
using position = std::uint64_t;

/// The event by which other streams follow one. It may outlive that stream.
struct handoff final : counted {
  place where;
  owned_event signal;

  /// Throws if its context has failed.
  void check() const {
    const current entered{where};
    const status result = where.api().query_event(signal.get());
    if (result == success || result == not_ready) return;
    fail(errc::device_failed, {"the source of a copy is lost: ",
                               where.source->failure_text("work in its stream", result)});
  }
};

/// An event after each launch would cost a good part of the launch. So a fence is only a position,
/// and an event, its mark, is recorded when somebody asks about a position that has none behind it.
/// Any thread may call any member. `is_reached` and `wait` make the context current themselves.
class ordered_stream {
public:
  BERTH_DETAIL_COLD explicit ordered_stream(const place& where) : where_(where) {
    const current entered{where};
    stream_ = {where, "cuStreamCreate", where.api().create_stream, stream_non_blocking};
    handoff_->where = where;
    handoff_->signal = {where, "cuEventCreate", where.api().create_event, event_disable_timing};
  }

  [[nodiscard]] stream get() const { return stream_.get(); }

  /// The position of all that has been put into the stream by now.
  position advance() {
    const position at = submitted_.add(1);
    // The library bounds its queue by waiting for old work, which must not drain the stream.
    if (at % positions_between_marks == 0) mark();
    return at;
  }

  /// Lets the work up to now be seen to end, however long that after it takes.
  void mark() {
    const locked lock{mutex_};
    const position at = submitted_.load();
    if (at > reached_.load()) mark_behind(at);
  }

  /// Later work in this stream follows what is in `earlier` now, which may be on another device.
  const shared<handoff>& follow(ordered_stream& earlier) const {
    // A wait holds on to what the event meant at the time, so one event serves every hand-off.
    const locked lock{earlier.mutex_};
    const event signal = earlier.handoff_->signal.get();
    {
      const current entered{earlier.where_};
      where_.check("cuEventRecord", api().record_event(signal, earlier.get()));
    }
    const current entered{where_};
    where_.check("cuStreamWaitEvent", api().stream_wait_event(get(), signal, 0));
    return earlier.handoff_;
  }

  /// The driver hands over what kernels have printed when it is waited for, not when it is asked.
  void expect_output() { has_output_.store(true, relaxed); }

  [[nodiscard]] bool is_reached(position at) {
    if (reached_.load(acquiring) >= at) return true;
    const current entered{where_};
    const locked lock{mutex_};
    if (reached_.load() >= at) return true;
    const marker& found = mark_behind(at);
    status result = api().query_event(found.signal.get());
    if (result == not_ready) return false;
    if (result == success && has_output_.load(relaxed)) {
      result = api().synchronize_event(found.signal.get());
    }
    where_.check("work in the stream", result);
    pass(found.at);
    return true;
  }

  void wait(position at) {
    if (is_reached(at)) return;
    const std::int64_t deadline = now_in_nanoseconds() + polling_nanoseconds;
    for (brief_spin spin; !is_reached(at);) {
      if (!pause(spin) && now_in_nanoseconds() >= deadline) sleep_until(at);
    }
  }

  /// A failure leaves no fence for the work before it, whose memory may then be freed at once.
  template <class Work>
  auto drained_on_failure(const Work& work) const {
    try {
      return work();
    } catch (...) {
      drain();
      throw;
    }
  }

  BERTH_DETAIL_COLD void drain() const noexcept {
    if (const current entered{where_, current::if_possible{}}) api().synchronize_stream(get());
  }

private:
  static constexpr position positions_between_marks = 256;

  /// A sleeper is woken by an interrupt, tens of microseconds late. That is little only beside a
  /// wait of this length.
  static constexpr std::int64_t polling_nanoseconds = 1'000'000;

  struct marker {
    owned_event signal;
    position at = 0;
  };

  [[nodiscard]] const functions& api() const { return where_.api(); }

  /// Each question takes the driver's locks, which a submitting thread needs too.
  static bool pause(brief_spin& spin) {
    for (int round = 0; round < 16; ++round) {
      if (!spin.pause()) return false;
    }
    return true;
  }

  /// The first mark at or after a position. The caller holds the mutex.
  const marker& mark_behind(position at) {
    size first = pending_;
    while (first > 0 && marks_[first - 1].at >= at) {
      --first;
    }
    if (first < pending_) return marks_[first];
    if (pending_ == marks_.size()) {
      marks_.push_back({{where_, "cuEventCreate", api().create_event,
                         event_blocking_sync | event_disable_timing}});
    }
    marker& made = marks_[pending_];
    // Read first: what another thread submits meanwhile may land behind the event.
    made.at = submitted_.load();
    where_.check("work in the stream", api().record_event(made.signal.get(), get()));
    ++pending_;
    return made;
  }

  /// The marks up to there go to the back, to be used again. The caller holds the mutex.
  void pass(position at) {
    if (at > reached_.load()) reached_.store(at, releasing);
    size passed = 0;
    while (passed < pending_ && marks_[passed].at <= at) {
      ++passed;
    }
    pending_ -= passed;
    for (size index = 0; passed > 0 && index < pending_; ++index) {
      std::swap(marks_[index], marks_[index + passed]);
    }
  }

  void sleep_until(position at) {
    const current entered{where_};
    event signal = nullptr;
    {
      const locked lock{mutex_};
      if (reached_.load() >= at) return;
      signal = mark_behind(at).signal.get();
    }
    // If another thread uses the event again meanwhile, it stands for a later position.
    where_.check("work in the stream", api().synchronize_event(signal));
  }

  place where_;
  owned_stream stream_;
  atomic_cell<position> submitted_{0};
  atomic_cell<position> reached_{0};
  atomic_cell<bool> has_output_{false};

  mutex mutex_;
  shared<handoff> handoff_{new handoff};
  list<marker> marks_;  ///< First those that are pending, in order.
  size pending_ = 0;
};

struct fence {
  position at;
  shared<handoff> source;  ///< After a copy from another stream, which fails if that one has.

  [[nodiscard]] bool is_reached(ordered_stream& line) const {
    return line.drained_on_failure([&] {
      const bool has_ended = line.is_reached(at);
      if (source) source->check();
      return has_ended;
    });
  }

  void wait(ordered_stream& line) const {
    if (is_reached(line)) return;
    line.drained_on_failure([&] { line.wait(at); });
    if (source) source->check();
  }
};

}  // namespace berth::detail::cu

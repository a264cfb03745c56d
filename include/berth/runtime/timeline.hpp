// An in-order queue: its tasks, the thread that runs them, and how far it has come.
#pragma once

#include <berth/os/process.hpp>
#include <berth/os/waiting.hpp>
#include <berth/runtime/failures.hpp>
#include <berth/runtime/gate.hpp>
#include <berth/runtime/guest.hpp>
#include <berth/runtime/interception_list.hpp>
#include <berth/runtime/native_progress.hpp>
#include <berth/runtime/task_ring.hpp>
#include <berth/runtime/wake_policy.hpp>

#include <cstdint>

namespace berth::detail {

enum class urgency {
  queued,        ///< Long work: another thread runs it.
  short_work,    ///< The caller runs it if the queue is idle.
  awaited,       ///< The caller waits for it next, and so runs the queue itself.
  only_if_idle,  ///< The caller runs it now, or it is not submitted at all.
};

/// A timeline is never freed. The next device takes it over and counts on, so an event can be a
/// pointer and a number, count no references, and still outlive its device.
class timeline {
public:
  static constexpr ticket capacity = task_ring::capacity;

  BERTH_DETAIL_COLD static timeline& acquire(native_queue* native, bool runs_inline) {
    timeline* line = all.load();
    while (line != nullptr && line->is_taken_.exchange(true)) {
      line = line->next_;
    }
    if (line == nullptr) {
      line = new timeline;
      line->next_ = all.load();
      while (!all.compare_exchange(line->next_, line)) {
      }
      if (line->next_ == nullptr) call_in_forked_child(&abandon_all);
    }
    line->native_.follow(native);
    line->runs_inline_.store(runs_inline);
    return *line;
  }

  /// Finishes all work and stops the thread.
  BERTH_DETAIL_COLD void release() {
    await(submitted());
    native_.follow(nullptr);
    mutex_.lock();
    is_stopping_ = true;
    has_work_.notify_all();
    mutex_.unlock();
    worker_.join();
    gate_.reset();
    const locked lock{mutex_};
    is_stopping_ = false;
    waking_ = {};
    failures_.close_if_reported(submitted(), true);
    update_gate();
    served.store(nullptr);
    is_taken_.store(false);
  }

  /// The parent's threads do not exist here, and may have held any lock.
  [[nodiscard]] bool is_inherited() const { return is_inherited_; }

  void refuse_if_inherited() const {
    if (!is_inherited_) return;
    fail(errc::device_lost, {"this device was opened before fork(), and cannot be used in the "
                             "child process. Make a new executor there"});
  }

  /// The executor of the device that it now serves.
  atomic_cell<const family*> served{nullptr};

  /// Those of the shared library that made it, whichever library asks.
  const guest::marks guests = &guest::own_marks;

  /// The calling thread's mark, if it is running a task of this executor.
  [[nodiscard]] const guest* calling_guest() const {
    return guest::of(served.load(relaxed), guests);
  }

  void refuse_if_guest() const { guest::refuse_wait(served.load(relaxed), guests); }

  [[nodiscard]] ticket submitted() const { return submitted_.load(acquiring); }

  /// Numbers the buffers of all the devices that this timeline has served.
  std::uint64_t next_serial() { return serials_.add(1); }

  /// Takes an idle queue for work that cannot fail and so needs no position. Null if it is not
  /// idle.
  BERTH_DETAIL_INLINE gate::pass* try_enter() {
    return __builtin_expect(is_closed_.load(acquiring), false) ? nullptr : gate_.try_enter();
  }

  /// While any thread records, nothing enters directly.
  void intercept(interception& link) {
    interceptions_.add(link);
    const locked lock{mutex_};
    update_gate();
  }

  void stop_intercepting(const interception& link) {
    interceptions_.remove(link);
    const locked lock{mutex_};
    update_gate();
  }

  /// See `interception_list::find`.
  [[gnu::noinline]] interceptor* recorder(const family* kin, const submission* offered = nullptr) {
    return interceptions_.empty() || is_inherited_ ? nullptr : interceptions_.find(kin, offered);
  }

  [[gnu::noinline]] void refuse_if_recording() {
    refuse_if_guest();
    if (recorder(nullptr) == nullptr) return;
    fail(errc::invalid_argument,
         {"nothing can wait inside record, since recorded work does not run there. Wait, read or "
          "reduce after the replay, or use reduce_into"});
  }

  /// Returns the task's position, or 0 if it was not submitted.
  BERTH_DETAIL_ROOT
  [[gnu::noinline]] ticket submit(const task& work, urgency how) {
    refuse_if_inherited();
    timeline* const other = work.after.line;
    const bool can_start =
        other == nullptr ||
        (work.follows_on_device ? other->issued() >= work.after.at : other->is_done(work.after.at));
    const locked lock{mutex_};
    failures_.close_if_reported(submitted(), false);
    const bool runs_here =
        how != urgency::queued && runs_inline_.load() && can_start && issued() == submitted();
    if (how == urgency::only_if_idle && !runs_here) return 0;
    while (submitted() - issued() == capacity) {
      refuse_if_guest();
      reach(issued() + capacity / 2);
    }
    if (!runs_here && !worker_.is_started()) start_worker();

    const ticket at = submitted() + 1;
    failures_.reserve();
    tasks_.put(at, work, !runs_here);
    submitted_.store(at, releasing);
    is_closed_.store(true, relaxed);
    if (runs_here) {
      reach(at);
    } else if (how != urgency::awaited || !runs_inline_.load()) {
      if (waking_.note_queued(at == issued() + 1)) has_work_.notify_all();
    }
    return at;
  }

  /// Whether the work up to `target` has run, failed or been skipped. Never blocks.
  BERTH_DETAIL_ROOT
  [[gnu::noinline]] bool is_done(ticket target) {
    return issued() >= target && settle(target, false);
  }

  /// Blocks until `is_done(target)`, or without `settles` until the native queue has the work.
  BERTH_DETAIL_ROOT
  [[gnu::noinline]] void await(ticket target, bool settles = true) {
    refuse_if_inherited();
    if (issued() < target) {
      const locked lock{mutex_};
      reach(target);
    }
    if (settles) settle(target, true);
  }

  /// Why the work at a position that is done did not succeed, or null.
  [[gnu::noinline]] failure* failure_at(ticket at) {
    const locked lock{mutex_};
    return failures_.at(at);
  }

  /// If so, all work is done and none failed.
  [[nodiscard]] BERTH_DETAIL_INLINE bool is_quiet() const {
    return !is_closed_.load(acquiring) && !native_.has_queue();
  }

  /// Waits for all that has been submitted. Returns the failure that now stops the queue, if any.
  failure* drain() { return is_quiet() ? nullptr : drain_slowly(); }

  /// Waits for what the native queue has of the work up to `target`.
  [[gnu::noinline]] bool settle(ticket target, bool blocks) {
    return native_.settle(target, blocks, [this](ticket failed) {
      const locked lock{mutex_};
      failures_.add_current(failed, nullptr);
      update_gate();
    });
  }

private:
  timeline() = default;

  static void abandon_all() {
    for (timeline* line = all.load(); line != nullptr; line = line->next_) {
      line->is_taken_.store(true);
      line->is_closed_.store(true);
      line->is_inherited_ = true;
    }
  }

  [[nodiscard]] ticket issued() const { return issued_.load(acquiring); }

  void update_gate() {
    const bool is_idle = issued() == submitted() && failures_.open() == nullptr;
    is_closed_.store(!is_idle || !interceptions_.empty(), releasing);
  }

  BERTH_DETAIL_ROOT
  [[gnu::noinline]] failure* drain_slowly() {
    refuse_if_recording();
    await(submitted());
    const locked lock{mutex_};
    failures_.close_if_reported(submitted());
    update_gate();
    return failures_.open();
  }

  /// A thread that would wait runs the queue itself: that is quicker than waking another twice.
  [[gnu::noinline]] void reach(ticket target) noexcept {
    while (issued() < target) {
      if (!is_running_ && runs_inline_.load()) {
        waking_.note_waiter_runs();
        run_next();
        continue;
      }
      mutex_.unlock();
      for (brief_spin spin; issued() < target && spin.pause();) {
      }
      mutex_.lock();
      if (issued() < target && (is_running_ || !runs_inline_.load())) has_advanced_.wait(mutex_);
    }
    if (!is_running_ && issued() < submitted()) has_work_.notify_all();
  }

  [[gnu::noinline]] void run_next() noexcept {
    const ticket at = issued() + 1;
    task& work = tasks_[at];
    bool is_skipped = failures_.at(at) != nullptr;
    is_running_ = true;
    mutex_.unlock();

    if (work.is_blocking && native_.has_queue()) {
      settle(at - 1, true);
      is_skipped = failure_at(at) != nullptr;
    }

    failure* upstream = nullptr;
    if (work.after.line != nullptr) {
      work.after.line->await(work.after.at, !work.follows_on_device);
      failure* const earlier = work.after.line->failure_at(work.after.at);
      if (work.if_failed >= on_failure::tell) upstream = earlier;
      if (upstream != nullptr) settle(at - 1, true);
      is_skipped |= earlier != nullptr && work.if_failed == on_failure::skip;
    }
    gate::pass* const entered = gate_.enter();
    // A driver's queue is kept as short as ours, so that the fences have a bound.
    if (at % (capacity / 2) == 0 && at > capacity) settle(at - capacity, true);
    try {
      if (upstream != nullptr) throw passed_on(*upstream);
      if (!is_skipped && work.run != nullptr) work.run(work, at);
    } catch (...) {
      const locked failing{mutex_};
      failures_.add_current(at, upstream, work.if_failed == on_failure::tell ? at : failure::open);
    }
    gate::leave(entered);
    work.staged = {};
    work.batch = {};

    mutex_.lock();
    is_running_ = false;
    issued_.store(at, releasing);
    if (at == submitted()) tasks_.restart_at(at + 1);
    update_gate();
    has_advanced_.notify_all();
  }

  /// A copy from a lost device fails, but does not lose the device that it was going to.
  BERTH_DETAIL_COLD static error passed_on(const failure& upstream) {
    const errc code = upstream.cause.code();
    return {code == errc::device_lost ? errc::device_failed : code, upstream.cause.what()};
  }

  BERTH_DETAIL_COLD void start_worker() {
    if (worker_.start(&serve, this)) return;
    fail(errc::device_failed,
         {"a queue's thread could not be started. Raise the limit on threads"});
  }

  static void* serve(void* self) {
    timeline& line = *static_cast<timeline*>(self);
    const locked lock{line.mutex_};
    while (!line.is_stopping_) {
      if (!line.is_running_ && line.issued() < line.submitted()) {
        line.waking_.note_worker_runs();
        line.run_next();
      } else {
        line.has_work_.wait(line.mutex_, line.waking_.note_worker_idle(line.submitted()));
      }
    }
    return nullptr;
  }

  /// Shared libraries may each have their own list, which does no harm.
  static inline atomic_cell<timeline*> all{nullptr};

  // Work that enters directly meets only these two. The first is set while tasks wait or fail.
  atomic_cell<bool> is_closed_{false};
  gate gate_;

  atomic_cell<bool> is_taken_{true};
  atomic_cell<bool> runs_inline_{true};
  bool is_inherited_ = false;
  timeline* next_ = nullptr;

  // Changed under the mutex. A task is issued once it has run or is in the native queue.
  mutex mutex_;
  atomic_cell<ticket> submitted_{0};
  atomic_cell<ticket> issued_{0};
  bool is_running_ = false;
  bool is_stopping_ = false;
  wake_policy waking_;
  failure_log failures_;
  condition has_work_;
  condition has_advanced_;
  thread worker_;

  atomic_cell<std::uint64_t> serials_{0};
  interception_list interceptions_;
  native_progress native_;
  task_ring tasks_;
};

}  // namespace berth::detail

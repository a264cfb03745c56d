// An in-order queue: its tasks, the thread that runs them, and how far it has come.
#pragma once

#include <berth/core/list.hpp>
#include <berth/os/process.hpp>
#include <berth/os/waiting.hpp>
#include <berth/runtime/failures.hpp>
#include <berth/runtime/gate.hpp>
#include <berth/runtime/guest.hpp>
#include <berth/runtime/interceptor.hpp>
#include <berth/runtime/task.hpp>

#include <utility>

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
  static constexpr ticket capacity = 1024;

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
    line->native_.store(native);
    line->runs_inline_.store(runs_inline);
    return *line;
  }

  /// Finishes all work and stops the thread.
  BERTH_DETAIL_COLD void release() {
    await(submitted());
    {
      const locked settling{settle_mutex_};
      native_.store(nullptr);
    }
    mutex_.lock();
    is_stopping_ = true;
    has_work_.notify_all();
    mutex_.unlock();
    worker_.join();
    gate_.reset();
    const locked lock{mutex_};
    is_stopping_ = false;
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

  void refuse_if_guest() const { guest::refuse_wait(served.load(relaxed)); }

  [[nodiscard]] ticket submitted() const { return submitted_.load(acquiring); }

  /// Numbers the buffers of all the devices that this timeline has served.
  std::uint64_t next_serial() { return serials_.add(1); }

  /// Takes an idle queue for work that cannot fail and so needs no position. Null if it is not
  /// idle.
  BERTH_DETAIL_INLINE gate::pass* try_enter() {
    return __builtin_expect(is_closed_.load(acquiring), false) ? nullptr : gate_.try_enter();
  }

  /// While any thread records, nothing enters directly. The latest recording comes first.
  void intercept(interception& link) {
    const locked lock{interception_mutex_};
    link.next = interceptions_.load();
    interceptions_.store(&link);
    const locked gate{mutex_};
    update_gate();
  }

  void stop_intercepting(const interception& link) {
    const locked lock{interception_mutex_};
    if (interceptions_.load() == &link) interceptions_.store(link.next);
    for (interception* at = interceptions_.load(); at != nullptr; at = at->next) {
      if (at->next == &link) at->next = link.next;
    }
    const locked gate{mutex_};
    update_gate();
  }

  /// The recording that takes the calling thread's work, if any. Those of other threads are
  /// shown `offered`, in case it uses a buffer that only they may use.
  [[gnu::noinline]] interceptor* recorder(const family* kin, const submission* offered = nullptr) {
    if (interceptions_.load(acquiring) == nullptr || is_inherited_) return nullptr;
    const locked lock{interception_mutex_};
    for (const interception* at = interceptions_.load(); at != nullptr; at = at->next) {
      if (at->taker->is_current(kin)) return at->taker;
    }
    if (offered != nullptr && interceptions_.load() != nullptr)
      interceptions_.load()->taker->refuse_unmade(*offered);
    return nullptr;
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
    slot& kept = slot_of(at);
    kept.work = work;
    // Otherwise the caller's own last for as long as they are needed.
    if (!runs_here) keep_arguments(kept);
    submitted_.store(at, releasing);
    is_closed_.store(true, relaxed);
    if (runs_here) {
      reach(at);
    } else if (how != urgency::awaited || !runs_inline_.load()) {
      if (at == issued() + 1) first_submitted_at_ = now_in_nanoseconds();
      if (!is_watching_ || prompt_waits_ < prompt_waits_to_trust) has_work_.notify_all();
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
    return !is_closed_.load(acquiring) && native_.load() == nullptr;
  }

  /// Waits for all that has been submitted. Returns the failure that now stops the queue, if any.
  failure* drain() { return is_quiet() ? nullptr : drain_slowly(); }

  /// Waits for what the native queue has of the work up to `target`.
  [[gnu::noinline]] bool settle(ticket target, bool blocks) {
    if (native_.load() == nullptr || settled_.load(acquiring) >= target) return true;
    if (!blocks && !settle_mutex_.try_lock()) return false;
    if (blocks) settle_mutex_.lock();
    const bool is_settled = settle_locked(target, blocks);
    settle_mutex_.unlock();
    return is_settled;
  }

private:
  bool settle_locked(ticket target, bool blocks) noexcept {
    for (ticket failed = 0; native_.load() != nullptr;) {
      try {
        if (!native_.load()->settle(target, blocks, failed)) return false;
        break;
      } catch (const error& cause) {
        const locked lock{mutex_};
        failures_.add(failed, cause, nullptr);
        update_gate();
      }
    }
    if (settled_.load() < target) settled_.store(target);
    return true;
  }

  /// A task and the copy of its arguments. Slots are used again, so steady work allocates nothing.
  struct slot {
    task work;
    list<any_argument> arguments;
  };

  timeline() = default;

  static void abandon_all() {
    for (timeline* line = all.load(); line != nullptr; line = line->next_) {
      line->is_taken_.store(true);
      line->is_closed_.store(true);
      line->is_inherited_ = true;
    }
  }

  [[nodiscard]] ticket issued() const { return issued_.load(acquiring); }

  slot& slot_of(ticket at) {
    owner<slot>& found = slots_[(at - first_in_slots_) % capacity];
    if (!found) found = owner<slot>{new slot};
    return *found;
  }

  static void keep_arguments(slot& kept) {
    const std::span<const any_argument> given = kept.work.arguments;
    any_argument* const copies = kept.arguments.scratch(given.size());
    if (!given.empty()) std::memcpy(copies, given.data(), given.size_bytes());
    kept.work.arguments = {copies, given.size()};
  }

  void update_gate() {
    is_closed_.store(
        issued() != submitted() || failures_.open() != nullptr || interceptions_.load() != nullptr,
        releasing);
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
        if (first_submitted_at_ != 0) {
          const bool is_prompt =
              now_in_nanoseconds() - std::exchange(first_submitted_at_, 0) < prompt_nanoseconds;
          prompt_waits_ = is_prompt ? prompt_waits_ + 1 : 0;
        }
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
    task& work = slot_of(at).work;
    bool is_skipped = failures_.at(at) != nullptr;
    is_running_ = true;
    mutex_.unlock();

    if (work.is_blocking && native_.load() != nullptr) {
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
    } catch (const error& cause) {
      const locked failing{mutex_};
      failures_.add(at, cause, upstream, work.if_failed == on_failure::tell ? at : failure::open);
    }
    gate::leave(entered);
    work.staged = {};
    work.batch = {};

    mutex_.lock();
    is_running_ = false;
    issued_.store(at, releasing);
    // Starting from the first slot again keeps a mostly idle queue in the cache.
    if (at == submitted()) first_in_slots_ = at + 1;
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
    for (ticket seen = 0; !line.is_stopping_;) {
      if (!line.is_running_ && line.issued() < line.submitted()) {
        line.prompt_waits_ = 0;
        line.first_submitted_at_ = 0;
        line.run_next();
        continue;
      }
      line.is_watching_ = line.prompt_waits_ >= prompt_waits_to_trust && seen != line.submitted();
      seen = line.submitted();
      line.has_work_.wait(line.mutex_, line.is_watching_ ? watching_nanoseconds : 0);
    }
    line.is_watching_ = false;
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
  ticket first_in_slots_ = 1;
  bool is_running_ = false;
  bool is_stopping_ = false;

  // A submitter that always waits at once runs its work itself, and waking the worker each time
  // would only take a core from that work. The worker then looks in now and then instead.
  static constexpr std::uint64_t prompt_waits_to_trust = 3;
  static constexpr std::int64_t prompt_nanoseconds = 20'000;
  static constexpr long watching_nanoseconds = 1'000'000;
  std::int64_t first_submitted_at_ = 0;
  std::uint64_t prompt_waits_ = 0;
  bool is_watching_ = false;
  failure_log failures_;
  condition has_work_;
  condition has_advanced_;
  thread worker_;

  atomic_cell<std::uint64_t> serials_{0};

  mutex interception_mutex_;
  atomic_cell<interception*> interceptions_{nullptr};

  mutex settle_mutex_;
  atomic_cell<native_queue*> native_{nullptr};
  atomic_cell<ticket> settled_{0};

  owner<slot> slots_[capacity];
};

}  // namespace berth::detail

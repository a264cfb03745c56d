// What joins the processes of a mesh, and how one's failure or mistake reaches the others.
#pragma once

#include <berth/ir/usage.hpp>
#include <berth/os/thread.hpp>
#include <berth/os/waiting.hpp>
#include <berth/runtime/timeline.hpp>
#include <berth/runtime/view.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace berth::detail {

/// Host bytes on their way between ranks. A link that fails keeps them, since they may be in use.
struct parcel {
  shared<counted> held;
  std::byte* first = nullptr;
  std::int64_t size = 0;

  static parcel in(const shared<staging>& room, std::int64_t bytes) {
    return {shared<counted>{room.get()}, room->bytes, bytes};
  }

  static parcel of_size(std::int64_t bytes) { return in(staging::make(bytes), bytes); }

  [[nodiscard]] std::byte* data() const { return first; }
};

/// What a rank tells another, outside any call's own messages.
struct notice {
  std::int32_t from;
  std::int32_t code;  ///< An `errc` if it has failed, or 0 if it has been waiting for long.

  // Of the call that it waits in.
  std::uint64_t call;
  std::uint64_t history;

  char cause[1000];
};

/// Ranks make the same calls in the same order. Each call's messages carry a hash of all calls so
/// far, so those of ranks that disagree never match. A rank that has waited for a second tells its
/// peers where it is, which turns such a deadlock into an error.
class rank_link : public counted {
public:
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int count() const { return count_; }

  /// Throws if this thread may not use the link, or if any rank is known to have failed.
  void require_usable() {
    const locked lock{mutex_};
    if (!is_finalized_ && !allows_this_thread()) {
      fail(errc::invalid_argument,
           {"MPI's thread level lets only the thread that initialized it use this mesh. Call from "
            "that thread, or ask MPI_Init_thread for MPI_THREAD_SERIALIZED"});
    }
    spread_failure();
    throw_if_failed();
  }

  /// Starts a call. Every rank gives the same signature, even one that has no message in it.
  void begin(std::uint64_t signature) {
    const locked lock{mutex_};
    const std::uint64_t history = mixed(history_at(calls_), signature);
    history_at(++calls_) = history;
    refusal_.clear();
    listen();
    throw_if_failed();
  }

  /// Messages between two ranks match in the order of posting.
  void send(int peer, const parcel& bytes) { post(peer, bytes, true); }
  void receive(int peer, const parcel& bytes) { post(peer, bytes, false); }

  /// Gets the messages under way, before other work takes the processor. True if all are done.
  bool nudge() { return poll(true); }

  /// Waits for all that was posted. While the `busy` work runs, it leaves the processor to that.
  void finish(std::span<const milestone> busy = {}) {
    const std::int64_t start = now_in_nanoseconds();
    for (bool has_asked = false;;) {
      bool is_busy = false;
      for (const milestone& work : busy) {
        is_busy |= !work.line->is_done(work.at);
      }
      if (poll(is_busy)) return;
      const std::int64_t waited = now_in_nanoseconds() - start;
      if (waited > nanoseconds_before_asking && !std::exchange(has_asked, true)) ask_peers();
      // Each look interrupts the work, so they grow rarer.
      if (is_busy || waited > nanoseconds_before_dozing) doze(waited / 8);
    }
  }

  /// Keeps an error that every rank is expected to throw, in case this one leaves with it alone.
  void note(const error& refused) {
    const locked lock{mutex_};
    refusal_ = refused.what();
  }

  /// From now on every call throws, on every rank.
  void abandon(const error& cause) {
    const locked lock{mutex_};
    fail_here(cause);
  }

protected:
  rank_link() = default;

  [[nodiscard]] virtual bool allows_this_thread() const = 0;
  virtual void start_message(int peer, int tag, const parcel& bytes, bool is_sent) = 0;
  virtual bool are_messages_done() = 0;

  /// Neither blocks nor throws.
  virtual void tell(int peer, const notice& news) = 0;
  virtual bool hear(notice& news) = 0;

  static void doze(std::int64_t nanoseconds = 0) {
    std::this_thread::sleep_for(
        std::chrono::nanoseconds{std::clamp<std::int64_t>(nanoseconds, 50'000, 500'000)});
  }

  // The callers of these hold the mutex.

  void listen() {
    for (notice news{}; hear(news);) {
      if (news.code == 0) {
        waiting_.push_back(news);
      } else if (!failure_) {
        // The device that was lost is not one of this rank's.
        const auto code = static_cast<errc>(news.code);
        failure_.emplace(code == errc::device_lost ? errc::device_failed : code,
                         text({"rank ", news.from, " failed: ", news.cause}));
      }
    }
    std::erase_if(waiting_, [this](const notice& news) { return settle(news); });
  }

  void fail_here(const error& cause) {
    if (failure_) return;
    failure_ = cause;
    must_spread_ = true;
    spread_failure();
  }

  /// This rank will make no further call.
  void leave(bool is_unwinding) {
    has_left_ = true;
    if (is_unwinding) {
      fail_here({errc::device_failed,
                 refusal_.empty() ? "an exception ended its part in the mesh" : refusal_});
    }
    spread_failure();
  }

  void spread_failure() {
    if (!must_spread_ || is_finalized_ || !allows_this_thread()) return;
    must_spread_ = false;
    notice news{rank_, static_cast<std::int32_t>(failure_->code()), 0, 0, {}};
    std::string_view{failure_->what()}.copy(news.cause, sizeof news.cause - 1);
    for (int peer = 0; peer < count_; ++peer) {
      if (peer != rank_) tell(peer, news);
    }
  }

  /// The least that MPI allows is 32,767. The tag after these is for notices.
  static constexpr int message_tags = 32'767;

  mutex mutex_;
  int rank_ = 0;
  int count_ = 1;
  std::optional<error> failure_;
  bool is_finalized_ = false;

private:
  static constexpr std::int64_t nanoseconds_before_dozing = 10'000'000;
  static constexpr std::int64_t nanoseconds_before_asking = 1'000'000'000;
  static constexpr std::uint64_t remembered_calls = 4096;

  std::uint64_t& history_at(std::uint64_t call) { return histories_[call % remembered_calls]; }

  void throw_if_failed() const {
    if (failure_) throw error{*failure_};
    if (!is_finalized_) return;
    fail(errc::invalid_argument, {"this mesh is used after MPI_Finalize. Finish its work first"});
  }

  void post(int peer, const parcel& bytes, bool is_sent) {
    const locked lock{mutex_};
    peers_.push_back(peer);
    start_message(peer, static_cast<int>(history_at(calls_) % message_tags), bytes, is_sent);
  }

  /// MPI moves a large message only while it is called, so this calls it many times.
  bool poll(bool is_brief) {
    const locked lock{mutex_};
    constexpr int brief_rounds = 16;
    brief_spin spin;
    for (int round = 0; is_brief ? round < brief_rounds : spin.pause(); ++round) {
      if (!are_messages_done()) continue;
      peers_.clear();
      return true;
    }
    listen();
    throw_if_failed();
    return false;
  }

  void ask_peers() {
    const locked lock{mutex_};
    for (const int peer : peers_) {
      tell(peer, {rank_, 0, calls_, history_at(calls_), {}});
    }
  }

  /// Returns false if this rank has yet to reach the call that the other waits in.
  bool settle(const notice& news) {
    if (news.call > calls_ && !has_left_) return false;
    if (news.call > calls_) {
      fail_here({errc::invalid_argument,
                 text({"rank ", rank_, " left the mesh while rank ", news.from,
                       " was waiting for it. Every rank must make the same calls"})});
    } else if (calls_ - news.call < remembered_calls && history_at(news.call) != news.history) {
      fail_here({errc::invalid_argument,
                 text({"ranks ", news.from, " and ", rank_,
                       " have made different calls on the mesh. Every rank must make the same "
                       "ones, in the same order, with the same extents and shardings"})});
    }
    return true;
  }

  std::uint64_t calls_ = 0;
  std::uint64_t histories_[remembered_calls]{};
  std::vector<int> peers_;
  std::vector<notice> waiting_;
  std::string refusal_;
  bool must_spread_ = false;
  bool has_left_ = false;
};

}  // namespace berth::detail

// Which positions of a timeline failed or were skipped, and why.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/thread.hpp>

#include <cstdint>
#include <exception>
#include <new>

namespace berth::detail {

/// Counts a queue's submissions from 1.
using ticket = std::uint64_t;

/// Never freed, since an event may ask for it at any later time.
struct failure {
  error cause;
  failure* upstream;  ///< The failure on another queue that this one came from, if any.
  failure* earlier;   ///< On the same timeline.
  ticket first;
  ticket last;  ///< `open` while later work is still skipped.
  atomic_cell<bool> is_reported{false};

  static constexpr ticket open = ~ticket{0};

  [[nodiscard]] const failure* root() const {
    return upstream != nullptr ? upstream->root() : this;
  }

  /// Whoever sees this has seen the first cause, so the queues that it passed through go on too.
  void mark_reported() {
    for (failure* at = this; at != nullptr; at = at->upstream) {
      at->is_reported.store(true);
    }
  }

  [[noreturn]] BERTH_DETAIL_COLD void report() {
    mark_reported();
    throw cause;
  }
};

/// The exception being handled, as an error that says where it happened.
BERTH_DETAIL_COLD inline error current_error(text_pieces place) {
  std::string message = text(place);
  errc code = errc::device_failed;
  try {
    throw;
  } catch (const error& thrown) {
    code = thrown.code();
    append(message, {thrown.what()});
  } catch (const std::bad_alloc&) {
    code = errc::out_of_memory;
    append(message, {"out of memory. Free other buffers, or work on smaller parts"});
  } catch (const std::exception& thrown) {
    append(message, {thrown.what()});
  } catch (...) {
    append(message, {"the backend threw something that is no std::exception"});
  }
  return {code, message};
}

[[noreturn]] BERTH_DETAIL_COLD inline void rethrow_at(text_pieces place) {
  throw current_error(place);
}

/// Its user holds the timeline's mutex. Only the latest failure can be open.
class failure_log {
public:
  [[nodiscard]] failure* at(ticket asked) const {
    for (failure* entry = latest_; entry != nullptr && asked <= entry->last;
         entry = entry->earlier) {
      if (asked >= entry->first) return entry;
    }
    return nullptr;
  }

  /// The failure that later work would be skipped for.
  [[nodiscard]] failure* open() const { return at(failure::open); }

  /// Before each task is accepted, so that its failure can be kept although memory has run out.
  void reserve() {
    if (spare_ == nullptr) make_spare();
  }

  /// Keeps the exception being handled as the failure of the positions from `first` to `last`.
  BERTH_DETAIL_COLD void add_current(ticket first, failure* upstream,
                                     ticket last = failure::open) noexcept {
    if (latest_ != nullptr && first <= latest_->last) {
      // A native queue may tell of a failure after a later one is known. The first cause counts.
      if (first >= latest_->first || latest_->last != failure::open) return;
    }
    failure* const made = new_failure(last);
    if (made == nullptr) {
      // The spare is in use and still open, since no task is accepted before there is another.
      latest_->first = first;
      return;
    }
    made->upstream = upstream;
    made->earlier = latest_;
    made->first = first;
    latest_ = made;
    if (latest_->earlier != nullptr && latest_->earlier->last == failure::open) {
      latest_->earlier->last = first - 1;
    }
  }

  /// Work after `submitted` runs again, if the failure has been reported or `regardless`.
  void close_if_reported(ticket submitted, bool regardless = false) {
    failure* const current = open();
    if (current == nullptr) return;
    const bool is_over = current->is_reported.load() && current->cause.code() != errc::device_lost;
    if (is_over || regardless) current->last = submitted;
  }

private:
  BERTH_DETAIL_COLD void make_spare() {
    const error cause{errc::out_of_memory,
                      "the host ran out of memory while queued work ran. Free other buffers, or "
                      "work on smaller parts"};
    spare_ = new failure{cause, nullptr, nullptr, 0, failure::open};
  }

  /// The spare stops its queue, whatever `last` is, and so stands for all that could still fail.
  failure* new_failure(ticket last) noexcept {
    try {
      return new failure{current_error({}), nullptr, nullptr, 0, last};
    } catch (const std::bad_alloc&) {
      if (spare_ == nullptr) return nullptr;
    }
    try {
      throw;
    } catch (const error& cause) {
      spare_->cause = cause;  // Copies share their message.
    } catch (...) {
      // The spare's own words serve.
    }
    failure* const taken = spare_;
    spare_ = nullptr;
    return taken;
  }

  failure* latest_ = nullptr;
  failure* spare_ = nullptr;
};

}  // namespace berth::detail

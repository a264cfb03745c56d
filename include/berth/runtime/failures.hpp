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

  BERTH_DETAIL_COLD void add(ticket first, const error& cause, failure* upstream,
                             ticket last = failure::open) {
    if (latest_ != nullptr && first <= latest_->last) {
      // A native queue may tell of a failure after a later one is known. The first cause counts.
      if (first >= latest_->first || latest_->last != failure::open) return;
    }
    latest_ = new failure{cause, upstream, latest_, first, last};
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
  failure* latest_ = nullptr;
};

}  // namespace berth::detail

// Runs a piece of work once for each call in it that can fail, and holds berth to docs/faults.md.
#pragma once

#include <berth/berth.hpp>

#include <cstdio>
#include <exception>
#include <functional>
#include <map>
#include <new>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/faults/injector.hpp"

namespace test::faults {

/// Tells whether the results are right. After an error it is called again, on the objects that it
/// has kept. It uses none of Catch2's macros, which allocate.
using attempt = std::function<bool()>;

struct trial {
  std::vector<std::string> uris;
  plan fault;
  long most_runs = 1000;

  /// The error has one of these.
  std::vector<std::string> phrases{};

  /// The driver's own count.
  std::function<long()> live_objects = [] { return 0L; };

  /// Called after each run.
  std::function<void()> restore = [] {};
};

/// An event may ask for its failure at any later time, so those are kept for good.
class kept_failures {
public:
  void watch(berth::detail::timeline& line) { seen_.try_emplace(&line, 0); }

  /// Their blocks, and those of their messages.
  long blocks() {
    for (auto& [line, seen] : seen_) {
      for (; seen < line->submitted(); ++seen) {
        const berth::detail::failure* each = line->failure_at(seen + 1);
        for (; each != nullptr && blocks_.insert(each).second; each = each->earlier) {
          blocks_.insert(each->cause.what());
        }
      }
    }
    return std::ssize(blocks_);
  }

private:
  std::map<berth::detail::timeline*, berth::detail::ticket> seen_;
  std::set<const void*> blocks_;
};

template <class Executor>
class sweeper {
public:
  /// `prepare` makes what the work needs before faults begin. If it is null, the work is opening
  /// the executor.
  using preparation = std::function<attempt(const Executor&)>;

  sweeper(const char* name, const trial& given, preparation prepare)
      : name_(name), trial_(given), prepare_(std::move(prepare)) {}

  void sweep() {
    // The first run fills caches.
    run(0);
    run(0);
    const long total = calls();
    const long step = is_exhaustive() ? 1 : (total + trial_.most_runs - 1) / trial_.most_runs;
    REQUIRE(total > 0);
    long nth = (step + 1) / 2;
    while (run_without_leak(nth)) {
      nth += step;
    }
    if (is_exhaustive())
      std::printf("%s: %ld faults, %ld errors\n", describe(nth).c_str(), nth - 1, errors_);
    CHECK(errors_ > 0);
  }

private:
  [[nodiscard]] std::string describe(long nth) const {
    constexpr const char* sites[] = {"allocation", "driver call", "compile", "file operation"};
    constexpr const char* spans[] = {"alone", "until it is caught", "for good", "fatally"};
    return berth::detail::text({name_, " on ", trial_.uris.front(), " and ", trial_.uris.back(),
                                ", failing ", sites[static_cast<int>(trial_.fault.where)], " ", nth,
                                " ", spans[static_cast<int>(trial_.fault.lasts)]});
  }

  /// A queue keeps the room that it once needed. A leak differs in that it comes every time.
  bool run_without_leak(long nth) {
    for (int tries = 1;; ++tries) {
      const long leaked = run(nth);
      if (leaked <= 0) return has_struck();
      if (tries == 8) FAIL(describe(nth) << " (" << struck_call() << ") leaks " << leaked);
    }
  }

  long other_blocks() {
    const exempt own;
    return live_blocks() - failures_.blocks();
  }

  /// Gives the growth of the heap.
  long run(long nth) {
    const watchdog watching{describe(nth)};
    const long objects = trial_.live_objects();
    const long threads = live_threads();
    const long descriptors = open_descriptors();
    const long blocks = other_blocks();
    complaint_.clear();
    work_with_fault(nth);
    disarm();
    trial_.restore();
    const long growth = other_blocks() - blocks;

    INFO(describe(nth) << " (" << struck_call() << ")");
    REQUIRE(complaint_ == "");
    REQUIRE(live_threads() == threads);
    if (nth != 0) REQUIRE(open_descriptors() == descriptors);
    if (nth != 0) REQUIRE(trial_.live_objects() == objects);
    return growth;
  }

  /// If nothing has failed by the end of the work, its objects are destroyed under the fault.
  void work_with_fault(long nth) {
    std::optional<Executor> ex;
    if (prepare_) watch(ex.emplace(trial_.uris));
    const attempt work = prepare_ ? prepare_(*ex) : [&] {
      watch(ex.emplace(trial_.uris));
      return true;
    };
    if (prepare_) ex->wait();
    plan fault = trial_.fault;
    fault.nth = nth;
    arm(fault);
    const bool has_failed = throws([&] {
      if (!work()) complain("a result is wrong");
      ex->wait();
    });
    if (!has_failed && !has_struck()) return;

    errors_ += has_failed ? 1 : 0;
    if (fault.lasts == span::for_good) {
      throws([&] {
        if (!work()) complain("a result is wrong after the device was lost");
      });
      return;
    }
    disarm();
    // A copy may have passed the failure on to another queue, or each may have one of its own.
    for (int waits = 0; ex && throws([&] { ex->wait(); }); ++waits) {
      if (has_failed && waits < (fault.lasts == span::once ? 1 : 2)) continue;
      return complain("there are too many errors");
    }
    try {
      if (!work()) complain("a result is wrong after the failure");
      ex->wait();
    } catch (const std::exception& thrown) {
      complain("it fails again: ", thrown.what());
    }
  }

  bool throws(const auto& work) {
    const bool lacks_memory = trial_.fault.where == site::allocation;
    try {
      work();
      return false;
    } catch (const berth::error& thrown) {
      const std::string_view words = thrown.what();
      bool is_clear = lacks_memory && thrown.code() == berth::errc::out_of_memory;
      for (const std::string& phrase : trial_.phrases) {
        is_clear |= words.find(phrase) != std::string_view::npos;
      }
      if (!is_clear || !has_struck()) complain("the error is: ", thrown.what());
    } catch (const std::bad_alloc&) {
      if (!lacks_memory) complain("std::bad_alloc was thrown");
    }
    return true;
  }

  void watch(const Executor& ex) {
    const exempt own;
    for (const auto& bound : berth::detail::insider::devices_of(ex)) {
      failures_.watch(bound.device->line);
    }
  }

  void complain(const char* words, const char* more = "") {
    const exempt own;
    berth::detail::append_listed(complaint_, {words, more}, "; ");
  }

  const char* name_;
  const trial& trial_;
  preparation prepare_;
  kept_failures failures_;
  std::string complaint_;
  long errors_ = 0;
};

/// Host memory that runs out, for a moment and for longer.
inline std::vector<trial> memory_trials(trial given) {
  given.phrases = {"thread could not be started", "allocate memory", "out of memory"};
  std::vector<trial> both{given, given};
  both[0].fault = {site::allocation, span::once};
  both[1].fault = {site::allocation, span::until_caught};
  return both;
}

}  // namespace test::faults

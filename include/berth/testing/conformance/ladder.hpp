// Numbers the rungs, and climbs them.
#pragma once

#include <berth/testing/conformance/devices.hpp>
#include <berth/testing/conformance/failures.hpp>
#include <berth/testing/conformance/formulas.hpp>
#include <berth/testing/conformance/groups.hpp>
#include <berth/testing/conformance/integers.hpp>
#include <berth/testing/conformance/language.hpp>
#include <berth/testing/conformance/launches.hpp>
#include <berth/testing/conformance/memory.hpp>
#include <berth/testing/conformance/ordering.hpp>
#include <berth/testing/conformance/reals.hpp>
#include <berth/testing/conformance/recordings.hpp>

#include <cstdio>
#include <string>
#include <type_traits>
#include <vector>

namespace berth::detail::conformance {

/// Launches compile only for a backend that may run them. For one that runs none they are skipped.
template <class B>
using launchable = std::conditional_t<facts_of<B>::runs_kernels, B, any_of<B, reference>>;

inline void print(const std::string& words) {
  std::fputs(words.c_str(), stdout);
  std::fflush(stdout);
}

inline bool matches(const testing::rung_result& rung, std::string_view filter) {
  const std::string wanted = lowered(trimmed(filter));
  if (wanted.find_first_not_of("0123456789.") == std::string::npos) {
    return wanted.empty() || wanted == rung.number || wanted == text({rung.level});
  }
  return lowered(rung.name).find(wanted) != std::string::npos ||
         testing::conformance_levels[rung.level - 1].find(wanted) != std::string::npos;
}

template <class B>
class ladder {
public:
  /// Throws if the filter leaves no rung.
  explicit ladder(std::string_view filter) : filter_(filter) {
    add_level({memory_rungs<B>()});
    add_level({ordering_rungs<B>()});
    add_level({launch_rungs<B>(), language_rungs<B>(), group_rungs<B>(), failure_rungs<B>()});
    add_level({integer_rungs<B>(), real_rungs<B>(), formula_rungs<B>(), group_sum_rungs<B>()});
    add_level({recording_rungs<B>()});
    add_level({device_rungs<B>()});
    if (!results_.empty()) return;
    fail(errc::invalid_argument,
         {"no rung has the number or the text '", filter, "'. --list shows the rungs"});
  }

  [[nodiscard]] const std::vector<testing::rung_result>& listed() const { return results_; }

  [[nodiscard]] testing::conformance_report climb(rig<B>& on) const {
    const auto show = [&on](const std::string& words) {
      if (on.options.prints) print(words);
    };
    testing::conformance_report report{
        text({on.device.uri().to_string(), " (", on.info().name, ")"}), results_};
    show(report.device + "\n");
    for (std::size_t at = 0; at < runs_.size(); ++at) {
      testing::rung_result& result = report.rungs[at];
      if (at == 0 || result.level != results_[at - 1].level)
        show(level_heading(result.level) + "\n");
      show(rung_heading(result));
      attempt(on, runs_[at], result);
      show(rung_ending(result));
      if (result.state == testing::rung_state::failed && !on.options.keep_going) break;
    }
    show("\n" + report.summary());
    return report;
  }

private:
  void add_level(std::initializer_list<rungs<B>> parts) {
    ++levels_;
    int place = 0;
    for (const rungs<B>& part : parts) {
      for (const rung<B>& each : part) {
        testing::rung_result result{levels_, text({levels_, ".", ++place}), each.name};
        result.rule = each.rule;
        if (!matches(result, filter_)) continue;
        results_.push_back(std::move(result));
        runs_.push_back(each.run);
      }
    }
  }

  static void attempt(rig<B>& on, void (*run)(rig<B>&), testing::rung_result& result) {
    result.state = testing::rung_state::failed;
    try {
      on.require_level(result.level);
      run(on);
      on.ex.wait();
      result.state = testing::rung_state::passed;
    } catch (const skip& skipped) {
      result.state = testing::rung_state::skipped;
      result.message = skipped.reason;
    } catch (const flaw& found) {
      result.message = found.evidence;
    } catch (...) {
      result.message = current_error({"an error was thrown: "}).what();
    }
    // A failure that nobody has asked about would stop the next rung's work.
    if (result.state == testing::rung_state::failed) error_from([&on] { on.ex.wait(); });
  }

  std::string filter_;
  int levels_ = 0;
  std::vector<testing::rung_result> results_;
  std::vector<void (*)(rig<B>&)> runs_;
};

}  // namespace berth::detail::conformance

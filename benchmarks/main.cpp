// berth-bench: holds berth against its peers and its targets.
#include <berth/os/tool.hpp>
#include <berth/testing.hpp>

#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "build_flags.hpp"
#include "options.hpp"
#include "workloads/stage.hpp"

namespace bench {
namespace {

namespace testing = berth::testing;
using berth::detail::print_now;
using berth::detail::text;

bool is_generated(const berth::queue<any_device>& device) {
  return device.info().target.kind() == berth::kinds::c::name;
}

void run_workloads(const stage& on) {
  if (is_generated(on.device)) return run_generated(on);
  on.bench.set_bandwidth_probe([&on] { return measure_bandwidth(on); });
  for (const auto run : {run_runtime, run_launches, run_recordings, run_streams, run_arithmetic,
                         run_grids, run_irregular, run_groups}) {
    run(on);
  }
}

/// A device of the run, and the labels that the filter picks for it.
struct planned_device {
  berth::queue<any_device> queue;
  testing::benchmark_options settings;
  std::string labels{};

  [[nodiscard]] bool is_cpu() const { return queue.uri().backend() == "cpu"; }
};

planned_device plan_device(const std::string& uri, const options& chosen) {
  planned_device plan{berth::executor<any_device>{uri}, {}};
  plan.settings.filter = chosen.filter;
  plan.settings.is_quick = chosen.is_quick;
  plan.settings.prefix = is_generated(plan.queue) ? "c/" : plan.is_cpu() ? "" : "opencl/";

  testing::benchmark_options listing = plan.settings;
  listing.only_lists = true;
  listing.print = [&](std::string_view label) { plan.labels += label; };
  testing::benchmark bench{listing};
  run_workloads({bench, plan.queue});
  return plan;
}

std::vector<planned_device> plan_devices(const options& chosen) {
  std::vector<planned_device> plans{
      plan_device(chosen.device.empty() ? "cpu" : chosen.device, chosen)};
  if (chosen.device.empty()) {
    if (berth::find_tool("cc")) {
      plans.push_back(plan_device("cpu://?kind=c", chosen));
    } else {
      std::fprintf(stderr, "berth-bench: leaving out cpu://?kind=c: there is no cc in PATH\n");
    }
    const berth::device_list found = berth::list_devices<berth::opencl>();
    if (found.devices.empty()) {
      std::fprintf(stderr, "berth-bench: leaving out opencl: %s\n", found.reason.c_str());
    } else {
      plans.push_back(plan_device(found.devices[0].uri, chosen));
    }
  }
  std::erase_if(plans, [](const planned_device& plan) { return plan.labels.empty(); });
  if (plans.empty()) throw usage_error{"no label holds '" + chosen.filter + "'. --list shows them"};
  return plans;
}

std::string describe(const std::vector<planned_device>& plans) {
  std::string devices;
  for (const planned_device& plan : plans) {
    const std::string about =
        plan.is_cpu() ? text({threads_of(plan.queue), " threads"}) : plan.queue.info().name;
    berth::detail::append_listed(devices, {plan.queue.uri().to_string(), " (", about, ")"});
  }
  return devices;
}

std::vector<testing::result> run_device(const planned_device& plan) {
  testing::benchmark bench{plan.settings};
  if (is_generated(plan.queue)) {
    run_workloads({bench, plan.queue});
  } else if (plan.is_cpu()) {
    const host_peers peers{threads_of(plan.queue)};
    run_workloads({bench, plan.queue, &peers, nullptr});
  } else {
    const raw_opencl peer{plan.queue.uri().index(), !bench.is_quick()};
    run_workloads({bench, plan.queue, nullptr, &peer});
  }
  return bench.results();
}

void print_summary(const testing::report& run) {
  int held = 0;
  int targets = 0;
  std::string others;
  for (const testing::result& found : run.results) {
    for (const testing::verdict& one : found.verdicts) {
      ++targets;
      held += one.held() ? 1 : 0;
      if (!one.held()) others += berth::detail::verdict_line(found, one);
    }
  }
  print_now(
      text({"\nEvery result was correct. ", held, " of ", targets, " targets held.\n", others}));
}

void run(const options& chosen) {
  const std::vector<planned_device> plans = plan_devices(chosen);
  if (chosen.lists) {
    for (const planned_device& plan : plans) {
      print_now(plan.labels);
    }
    return;
  }
  // A file that cannot be written should not cost a whole run.
  if (!chosen.json.empty()) berth::detail::check_writable(chosen.json);
  if (!chosen.svg.empty()) berth::detail::check_writable(chosen.svg);
  const std::string plotted = plans[0].settings.prefix + "saxpy";
  if (!chosen.svg.empty() && plans[0].labels.find(plotted + "/") == std::string::npos) {
    throw usage_error{"--svg draws saxpy, which --filter leaves out"};
  }

  testing::report all = testing::make_report(describe(plans), build_flags);
  print_now(text({"machine:  ", all.machine, "\ncompiler: ", all.compiler, "\nflags:    ",
                  all.flags, "\ndevices:  ", all.device, "\npeers:    ", built_peers, "\n\n"}));
  for (const planned_device& plan : plans) {
    for (testing::result& found : run_device(plan)) {
      all.results.push_back(std::move(found));
    }
  }
  print_summary(all);
  if (!chosen.json.empty()) testing::write_report(chosen.json, all);
  if (chosen.svg.empty()) return;
  all.device = describe({plans[0]});
  testing::write_plot(chosen.svg, all, plotted);
}

}  // namespace
}  // namespace bench

int main(int count, char** words) try {
  const bench::options chosen = bench::parse_options({words + 1, words + count});
  if (chosen.wants_help) {
    berth::detail::print_now(bench::usage);
  } else if (chosen.compares) {
    const berth::testing::report before = berth::testing::read_report(chosen.files[0]);
    const berth::testing::report after = berth::testing::read_report(chosen.files[1]);
    berth::detail::print_now(berth::testing::compare(before, after));
  } else {
    bench::run(chosen);
  }
  return 0;
} catch (const bench::usage_error& error) {
  std::fprintf(stderr, "berth-bench: %s\nSee berth-bench --help.\n", error.what());
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "berth-bench: %s\n", error.what());
  return 1;
}

// The cost of a launch: alone, in chains, in great numbers, and in memory.
#include <optional>
#include <string>

#include "heap.hpp"
#include "workloads/short_saxpy.hpp"

namespace bench {
namespace {

template <class Affinity>
void run_latency(const stage& on, const berth::queue<Affinity>& device) {
  if (on.bench.wants("launch", 64)) {
    short_saxpy<Affinity> saxpy{device, 1};
    trial work{"launch", 64, 0, {saxpy.subject([&] { saxpy.launch(); })}};
    saxpy.add_peers(on, work);
    work.goals = on.goals({{at_most, 2, {"loop"}}});
    on.bench.measure(work);
  }
  if (on.bench.wants("chain", 100)) {
    short_saxpy<Affinity> saxpy{device, 100};
    trial work{"chain", 100, 0, {saxpy.subject([&] { saxpy.launch_all(); })}};
    saxpy.add_peers(on, work);
    work.goals = on.goals({{at_most, 2, {"loop"}}});
    on.bench.measure(work);
  }
}

void run_allocations(const stage& on, const berth::queue<cpu_device>& device) {
  const index launches = on.size(100'000, 1'000);
  if (!on.bench.wants("launch-allocations", launches)) return;
  short_saxpy<cpu_device> saxpy{device, 1};
  const berth::testing::contender subject = saxpy.subject([&] { saxpy.launch(); });
  berth::detail::check_contender({"launch-allocations", launches}, subject);
  subject.run(launches);
  const auto count = static_cast<double>(count_allocations([&] { subject.run(launches); }));
  on.bench.note("launch-allocations", launches, {"allocations", count, at_most, 0});
}

template <class Affinity>
void run_many(const stage& on, const berth::queue<Affinity>& device, const std::string& suffix) {
  const index many = on.size(on.is_cpu() ? 100'000 : 10'000, 100);
  if (on.bench.wants("scaling-launches" + suffix, many)) {
    short_saxpy<Affinity> whole{device, many};
    short_saxpy<Affinity> tenth{device, many / 10};
    measure_scaling(on, {"scaling-launches" + suffix, many},
                    whole.subject([&] { whole.launch_all(); }),
                    tenth.subject([&] { tenth.launch_all(); }));
  }
  if (on.bench.wants("steady-memory" + suffix, 10 * many)) {
    short_saxpy<Affinity> saxpy{device, many};
    const berth::testing::contender subject = saxpy.subject([&] { saxpy.launch_all(); });
    berth::detail::check_contender({"steady-memory" + suffix, 10 * many}, subject);
    subject.run(2);
    const std::optional<double> before = heap_bytes();
    subject.run(10);
    std::optional<double> growth = heap_bytes();
    if (growth) *growth = (*growth - *before) / static_cast<double>(10 * many);
    // The allocator's own caches move the figure a little, whereas a leak is 16 bytes or more.
    on.bench.note("steady-memory" + suffix, 10 * many,
                  {"heap growth, in bytes a launch", growth, at_most, 0.1});
  }
}

}  // namespace

void run_launches(const stage& on) {
  if (!on.is_cpu()) {
    run_latency(on, on.device);
    return run_many(on, on.device, "");
  }
  const berth::queue<cpu_device> device = plain_cpu(on);
  run_latency(on, device);
  run_allocations(on, device);
  run_many(on, device, "");
  const std::string queued =
      berth::detail::text({"cpu?inline=false&threads=", threads_of(on.device)});
  run_many<cpu_device>(on, berth::executor<cpu_device>{queued}, "-queued");
}

}  // namespace bench

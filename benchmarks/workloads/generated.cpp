// The other workloads on cpu://?kind=c, each in turns with its own native code.
#include <berth/backends/cpu_c.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>

#include "workloads/stage.hpp"

namespace bench {
namespace {

using bytes = std::span<const std::byte>;

void run_stream_kernels(const stage& on) {
  namespace detail = berth::detail;
  for (const detail::stream_case& chosen : detail::stream_cases(on.bench.is_quick())) {
    if (chosen.work >= detail::stream_work::upload || !on.wants(chosen.name, chosen.size)) continue;
    bytes exact;
    const auto note_output = [&exact](trial&, const detail::stream_problem& problem) {
      exact = std::as_bytes(problem.out.values());
    };
    const detail::stream_subject<any_device> subject{on.device, chosen, note_output};
    on.measure(subject.trial(), exact);
  }
}

/// Takes every variant of the subject of `from`.
void add_subject(trial& to, const trial& from, const char* name) {
  for (const berth::testing::contender& one : from.contenders) {
    if (one.name != from.contenders[0].name) continue;
    to.contenders.push_back(one);
    to.contenders.back().name = name;
  }
}

void compare(berth::testing::benchmark& bench, const trial& generated, bytes generated_bits,
             const trial& native, bytes native_bits) {
  berth::detail::check_contender(generated, generated.contenders[0]);
  berth::detail::check_contender(native, native.contenders[0]);
  if (!std::ranges::equal(generated_bits, native_bits)) {
    throw berth::error{berth::errc::wrong_result,
                       generated.name + ": the kinds c and native give different bits"};
  }
  trial both{generated.name, generated.size, generated.bytes};
  add_subject(both, generated, "berth");
  add_subject(both, native, "native");
  both.goals = {{at_most, 1.3, {"native"}}};
  both.resets_each_turn = generated.resets_each_turn;
  bench.measure(both);
}

}  // namespace

void run_generated(const stage& on) {
  const berth::queue<any_device> native_cpu =
      berth::executor<any_device>{berth::detail::text({"cpu://?threads=", threads_of(on.device)})};
  for (const auto run :
       {run_fusion, run_stream_kernels, run_arithmetic, run_grids, run_irregular}) {
    // A trial lasts only as long as its workload's call, so the native one is made within that.
    stage outer{on.bench, on.device};
    outer.takes = [&](const trial& generated, bytes generated_bits) {
      stage inner{on.bench, native_cpu};
      inner.picks = [&](std::string_view name, index size) {
        return name == generated.name && size == generated.size;
      };
      inner.takes = [&](const trial& native, bytes native_bits) {
        compare(on.bench, generated, generated_bits, native, native_bits);
      };
      run(inner);
    };
    run(outer);
  }
}

}  // namespace bench

// The cpu backend's threads: that two queues overlap, and that an idle one costs nothing.
#include <chrono>
#include <cstdint>
#include <thread>

#include "workloads/short_saxpy.hpp"

namespace bench {
namespace {

using second_device = berth::affinity<1, berth::cpu>;

/// Long, and with no use for the memory that two cores share.
constexpr berth::kernel stir{"stir", [](auto k, auto steps, auto x) {
                               auto i = k.index();
                               auto state = k.var(x[i]);
                               k.loop(0, steps, [&](auto) { state = state * 1664525U + 1U; });
                               x[i] = state;
                             }};

/// Two arrays, each stirred by a launch of its own.
template <class First, class Second>
struct stirred_pair {
  template <class Executor>
  stirred_pair(const Executor& ex, const outcome<std::uint32_t>& out, index steps)
      : first(ex, out.values()), second(ex, out.values()) {
    const auto round = [this, &ex, steps] {
      ex.launch(stir, first.extent(), steps, first);
      ex.launch(stir, second.extent(), steps, second);
      ex.wait();
    };
    const berth::testing::contender one = out.on_device(first, berth::testing::repeat(round));
    const berth::testing::contender other = out.on_device(second, {});
    both = one;
    both.reset = [=] {
      one.reset();
      other.reset();
    };
    both.is_right = [=] { return one.is_right() && other.is_right(); };
  }

  berth::buffer<std::uint32_t, First> first;
  berth::buffer<std::uint32_t, Second> second;
  berth::testing::contender both;
};

void run_two_affinities(const stage& on) {
  const index size = on.size(1 << 16, 1000);
  if (!on.bench.wants("two-affinities", size)) return;
  const index steps = on.size(4000, 10);
  outcome<std::uint32_t> out{size, [](index i) { return i; }};
  for (index step = 0; step < steps; ++step) {
    for (index i = 0; i < size; ++i) {
      out.expected()[i] = out.expected()[i] * 1664525U + 1U;
    }
  }
  const berth::executor<cpu_device, second_device> ex{"cpu?threads=1", "cpu?threads=1"};
  const stirred_pair<cpu_device, second_device> apart{ex, out, steps};
  stirred_pair<cpu_device, cpu_device> together{ex, out, steps};
  together.both.name = "one affinity";
  on.bench.measure({"two-affinities",
                    size,
                    0,
                    {apart.both, together.both},
                    {{at_least, 1.8, {"one affinity"}}}});
}

void run_idle(const stage& on) {
  const index milliseconds = on.size(500, 50);
  if (!on.bench.wants("idle", milliseconds)) return;
  berth::detail::wait_until_quiet();
  const berth::queue<cpu_device> device = plain_cpu(on);
  berth::buffer<std::uint32_t, cpu_device> x{device, berth::extent{1 << 16}};
  // Left to run by itself, this starts the queue's own thread as well as the pool's.
  const berth::event done = device.launch(stir, x.extent(), index{100}, x);
  while (done.poll() == berth::event_state::pending) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  device.wait();
  std::this_thread::sleep_for(std::chrono::milliseconds{10});

  const double before = berth::detail::processor_seconds();
  std::this_thread::sleep_for(std::chrono::milliseconds{milliseconds});
  const double used = 1000 * (berth::detail::processor_seconds() - before);
  // The sleep itself takes some tens of microseconds.
  on.bench.note("idle", milliseconds, {"processor time, in ms", used, at_most, 0.2});
}

}  // namespace

void run_runtime(const stage& on) {
  if (!on.is_cpu()) return;
  run_idle(on);
  run_two_affinities(on);
}

}  // namespace bench

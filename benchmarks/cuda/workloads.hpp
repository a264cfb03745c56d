// The trials: streams of memory, launches and replays.
#pragma once

#include <berth/berth.hpp>
#include <berth/testing/benchmark.hpp>
#include <berth/testing/workloads.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cublas.hpp"
#include "raw_cuda.hpp"

namespace bench {

using berth::testing::contender;
using berth::testing::trial;
using enum berth::testing::bound;
using gpu = berth::affinity<0, berth::cuda>;
using floats = berth::buffer<float, gpu>;

inline constexpr const char* by_hand = "hand-written CUDA";

/// It reads its neighbour, so that a recording cannot fuse it, and has as many nodes as its peer.
// clang-format off
inline constexpr berth::kernel rotate{"rotate", [](auto k, auto a, auto x, auto y) {
  y[k.index()] = x[(k.index() + 1) & (x.size() - 1)] + a;
}};
// clang-format on

struct stage {
  berth::testing::benchmark& bench;
  berth::queue<gpu> queue;
  const raw_cuda& raw;
  const cublas* library;  ///< May be null.

  /// `submit()` does one round.
  template <class Submit>
  contender subject(std::function<void()> reset, Submit submit,
                    std::function<bool()> is_right) const {
    const auto run = [this, submit](std::int64_t rounds) {
      for (; rounds > 0; --rounds) {
        submit();
      }
      queue.wait();
    };
    return {"berth", "", std::move(reset), run, std::move(is_right)};
  }

  /// The context is current only while a peer runs, so berth pays for switching to it.
  template <class Submit>
  contender peer(const char* name, std::string variant, const std::function<void()>& reset,
                 Submit submit, const std::function<bool()>& is_right) const {
    const auto in_context = [this](auto body) {
      return [this, body](auto... arguments) {
        const cu::current entered{raw.where};
        return body(arguments...);
      };
    };
    const auto run = [this, submit](std::int64_t rounds) {
      for (; rounds > 0; --rounds) {
        submit();
      }
      raw.wait();
    };
    return {name, std::move(variant), in_context(reset), in_context(run), in_context(is_right)};
  }

  [[nodiscard]] cu::function function(const char* name) const {
    const cu::current entered{raw.where};
    return raw.function(name);
  }
};

/// The same numbers on the host, in a buffer, and in the peers' memory.
struct mirrored {
  /// Whole numbers from -2 to 2, whose sums are exact in any order.
  mirrored(const stage& on, unsigned count, std::uint32_t seed) : host(count) {
    for (unsigned i = 0; i < count; ++i) {
      host[i] = static_cast<float>(berth::detail::scrambled(i, seed) % 5) - 2;
    }
    ours = floats{on.queue, host};
    const cu::current entered{on.raw.where};
    owned = on.raw.copy_of(host);
    theirs = owned.get();
  }

  std::vector<float> host;
  floats ours;
  cu::owned_memory owned;
  cu::address theirs = 0;
};

/// What contenders that leave `expected` in `out` share.
struct writing {
  const stage& on;
  mirrored& out;
  std::vector<float> expected;

  template <class Submit>
  [[nodiscard]] contender subject(Submit submit) const {
    return on.subject([this] { on.queue.write(out.host, out.ours).wait(); }, submit,
                      [this] { return on.queue.read(out.ours) == expected; });
  }

  template <class Submit>
  [[nodiscard]] contender peer(const char* name, std::string variant, Submit submit) const {
    return on.peer(
        name, std::move(variant), [this] { on.raw.write(out.host, out.theirs); }, submit,
        [this] { return on.raw.read(out.theirs, expected.size()) == expected; });
  }
};

/// A triad in place is the saxpy of cuBLAS, and moves the same bytes.
inline void run_triad(const stage& on, const char* name, unsigned count, bool is_in_place) {
  if (!on.bench.wants(name, count)) return;
  float a = 3;
  mirrored x{on, count, 1};
  mirrored y{on, count, 2};
  mirrored other{on, is_in_place ? 1 : count, 3};
  mirrored& out = is_in_place ? x : other;
  writing result{on, out, x.host};
  for (unsigned i = 0; i < count; ++i) {
    result.expected[i] += a * y.host[i];
  }
  trial work{name, count, 12.0 * count, {}, {{at_least, 0.95}}};
  work.contenders.push_back(result.subject([&] {
    on.queue.launch(berth::detail::stream_triad, x.ours.extent(), a, x.ours, y.ours, out.ours);
  }));
  void* arguments[] = {&a, &x.theirs, &y.theirs, &out.theirs, &count};
  for (const unsigned width : {1U, 4U}) {
    for (const unsigned threads : {128U, 256U, 1024U}) {
      const cu::function code = on.function(width == 1 ? "triad" : "wide_triad");
      const unsigned blocks = (count / width + threads - 1) / threads;
      work.contenders.push_back(result.peer(
          by_hand, berth::detail::text({threads, " threads of ", width}),
          [&, code, blocks, threads] { on.raw.launch(code, blocks, threads, arguments); }));
    }
  }
  if (is_in_place && on.library != nullptr) {
    work.contenders.push_back(result.peer(
        "cuBLAS", "", [&] { on.library->axpy(static_cast<int>(count), a, y.theirs, x.theirs); }));
  }
  on.bench.measure(work);
}

/// Each round brings the sum to the host.
inline void run_dot(const stage& on, unsigned count) {
  if (!on.bench.wants("dot", count)) return;
  mirrored x{on, count, 1};
  mirrored y{on, count, 2};
  mirrored sum{on, 1, 3};
  double expected = 0;
  for (unsigned i = 0; i < count; ++i) {
    expected += static_cast<double>(x.host[i] * y.host[i]);
  }
  float total = 0;
  const auto reset = [&] { total = 0.5F; };
  const auto is_right = [&] { return static_cast<double>(total) == expected; };
  trial work{"dot", count, 8.0 * count, {}, {{at_least, 0.95}}};
  work.contenders.push_back(on.subject(
      reset,
      [&] {
        total =
            on.queue.reduce(berth::sum, berth::detail::stream_dot, x.ours.extent(), x.ours, y.ours);
      },
      is_right));
  void* arguments[] = {&x.theirs, &y.theirs, &sum.theirs, &count};
  const cu::function code = on.function("dot");
  for (const unsigned blocks : {4U, 8U, 32U}) {
    const auto submit = [&, blocks] {
      on.raw.check(on.raw.api().set_32(sum.theirs, 0, 1, on.raw.stream()));
      on.raw.launch(code, blocks * on.raw.multiprocessors, 256, arguments);
      total = on.raw.read_one(sum.theirs);
    };
    work.contenders.push_back(
        on.peer(by_hand, berth::detail::text({blocks, " blocks an SM"}), reset, submit, is_right));
  }
  if (on.library != nullptr) {
    const auto submit = [&] {
      total = on.library->dot(static_cast<int>(count), x.theirs, y.theirs);
    };
    work.contenders.push_back(on.peer("cuBLAS", "", reset, submit, is_right));
  }
  on.bench.measure(work);
}

inline std::vector<float> rotated(const std::vector<float>& numbers, unsigned steps) {
  std::vector<float> result;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    result.push_back(numbers[(i + steps) % numbers.size()] + static_cast<float>(steps));
  }
  return result;
}

inline void run_launch(const stage& on) {
  unsigned count = 256;
  if (!on.bench.wants("launch", count)) return;
  float a = 1;
  mirrored x{on, count, 1};
  mirrored y{on, count, 2};
  const writing result{on, y, rotated(x.host, 1)};
  const cu::function code = on.function("rotate");
  void* arguments[] = {&a, &x.theirs, &y.theirs, &count};
  on.bench.measure(
      {"launch",
       count,
       0,
       {result.subject([&] { on.queue.launch(rotate, y.ours.extent(), a, x.ours, y.ours); }),
        result.peer("cuLaunchKernel", "", [&] { on.raw.launch(code, 1, count, arguments); })},
       {{at_most, 1.1}}});
}

/// What berth adds to a launch, which needs no GPU: the driver's calls do nothing meanwhile.
inline void run_overhead(const stage& on) {
  const std::int64_t launches = on.bench.is_quick() ? 100 : 100'000;
  if (!on.bench.wants("launch-overhead", launches)) return;
  const berth::queue<gpu> queue = berth::executor<gpu>{on.queue.uri().to_string()};
  floats x{queue, berth::extent{256}};
  floats y{queue, berth::extent{256}};
  const auto launch = [&] {
    return queue.launch(berth::detail::stream_saxpy, y.extent(), 2.F, x, y);
  };
  launch().wait();

  cu::functions& api = cu::driver::instance().api;
  const cu::functions real = api;
  const auto silence = [](auto&... function) { ((function = [](auto...) { return 0; }), ...); };
  silence(api.launch, api.current_context, api.push_context, api.pop_context, api.create_event,
          api.record_event, api.query_event);
  std::vector<double> seconds;
  for (int sample = 0; sample < 11; ++sample) {
    seconds.push_back(queue.time([&] {
      for (std::int64_t round = 0; round < launches; ++round) {
        launch();
      }
    }));
  }
  api = real;
  if (on.bench.is_quick()) return;
  const double each = berth::detail::summarize(seconds).median / static_cast<double>(launches);
  // A tenth of a launch of 2 µs.
  on.bench.note("launch-overhead", launches, {"nanoseconds in berth", 1e9 * each, at_most, 200});
}

/// A chain of launches. With `changes`, the first one's scalar is new at each replay.
inline void run_replay(const stage& on, const char* name, bool changes) {
  constexpr unsigned steps = 20;
  if (!on.bench.wants(name, steps)) return;
  unsigned count = 256;
  float a = 1;
  mirrored x{on, count, 1};
  mirrored y{on, count, 2};
  mirrored start{on, count, 3};
  const auto source_of = [&](unsigned step) -> mirrored& {
    return step == 0 ? start : step % 2 == 0 ? y : x;
  };
  const auto result_of = [&](unsigned step) -> mirrored& { return step % 2 == 0 ? x : y; };

  berth::slot<float> first;
  const auto recorded = on.queue.record(
      [&] {
        on.queue.launch(rotate, x.ours.extent(), first, start.ours, x.ours);
        for (unsigned step = 1; step < steps; ++step) {
          on.queue.launch(rotate, x.ours.extent(), a, source_of(step).ours, result_of(step).ours);
        }
      },
      first);
  // The first replay makes no graph, and the check should see one.
  recorded(a).wait();

  const cu::functions& api = on.raw.api();
  cu::owned_graph graph;
  cu::owned_executable_graph executable;
  cu::node nodes[steps] = {};
  cu::kernel_call call{
      on.function("rotate"), {1, 1, 1}, {count, 1, 1}, 0, nullptr, nullptr, nullptr, nullptr};
  {
    const cu::current entered{on.raw.where};
    graph = {on.raw.where, "cuGraphCreate", api.create_graph, 0U};
    for (unsigned step = 0; step < steps; ++step) {
      void* arguments[] = {&a, &source_of(step).theirs, &result_of(step).theirs, &count};
      call.arguments = arguments;
      const cu::node* const before = step == 0 ? nullptr : &nodes[step - 1];
      on.raw.check(api.add_kernel_node(&nodes[step], graph.get(), before, before ? 1 : 0, &call));
    }
    executable = {on.raw.where, "cuGraphInstantiateWithFlags", api.instantiate, graph.get(), 0ULL};
  }

  // The sum loses so small a difference, so every replay has the same result.
  float given = 0;
  const auto next = [&] { return given = changes && given == 0 ? 1e-30F : 0; };
  void* arguments[] = {&given, &start.theirs, &x.theirs, &count};
  call.arguments = arguments;
  const auto update = [&] {
    on.raw.check(api.update_kernel_node(executable.get(), nodes[0], &call));
  };
  {
    const cu::current entered{on.raw.where};
    update();
  }
  writing result{on, y, rotated(start.host, steps)};
  for (float& each : result.expected) {
    each -= a;
  }
  const auto replay_by_hand = [&] {
    next();
    if (changes) update();
    on.raw.check(api.launch_graph(executable.get(), on.raw.stream()));
  };
  on.bench.measure({name,
                    steps,
                    0,
                    {result.subject([&] { recorded(next()); }),
                     result.peer("hand-built graph", "", replay_by_hand)},
                    {{at_most, 1.05}}});
}

}  // namespace bench

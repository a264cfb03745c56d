// The library's portable workloads, with every peer beside them.
#include <vector>

#include "workloads/stage.hpp"

namespace bench {
namespace {

using berth::detail::stream_problem;

constexpr index cache_line = 16;

host_work shared_stream(const stream_problem& problem) {
  const auto round = [&problem](const loops& build, sharing share) {
    const stream_loop loop = build.stream(problem.work);
    share({problem.size, cache_line}, [&](part range, int) {
      const float* const y = problem.reads_y() ? problem.y.data() + range.begin : nullptr;
      float* const out = problem.out.values().data() + range.begin;
      loop(range.end - range.begin, problem.a, problem.x.data() + range.begin, y, out);
    });
  };
  return {problem.out, round};
}

host_work shared_dot(const stream_problem& problem, int threads) {
  struct alignas(64) partial_sum {
    float value = 0;
  };
  const auto round = [&problem, threads](const loops& build, sharing share) {
    std::vector<partial_sum> sums(static_cast<std::size_t>(threads));
    const stream_loop loop = build.stream(stream_work::dot);
    share({problem.size, 4 * cache_line}, [&](part range, int thread) {
      const float* const x = problem.x.data() + range.begin;
      const float* const y = problem.y.data() + range.begin;
      sums.data()[thread].value += loop(range.end - range.begin, 0, x, y, nullptr);
    });
    problem.out.values()[0] = 0;
    for (const partial_sum& sum : sums) {
      problem.out.values()[0] += sum.value;
    }
  };
  return {problem.out, round};
}

void add_host_peers(const host_peers& host, trial& work, const stream_problem& problem) {
  for (const loops* build : host.builds()) {
    const stream_loop loop = build->stream(problem.work);
    work.contenders.push_back(berth::detail::plain_stream_peer(problem, loop, build->variant));
  }
  // Nobody would share a small memcpy among threads.
  if (problem.work >= stream_work::upload && problem.size <= 1024) return;
  const bool is_dot = problem.work == stream_work::dot;
  host.add_threaded(work, is_dot ? shared_dot(problem, host.threads()) : shared_stream(problem));
  if (problem.work == stream_work::saxpy) work.goals = {{at_most, 1.15, {"loop", "OpenMP"}}};
  if (problem.work == stream_work::triad || is_dot) work.goals = {{at_most, 1.05}};
}

std::vector<raw_work> raw_forms(const stream_problem& problem) {
  const raw_argument x = raw_buffer(problem.x);
  const raw_argument y = raw_buffer(problem.y);
  const raw_argument n = static_cast<std::int32_t>(problem.size);
  const float a = problem.a;
  switch (problem.work) {
    case stream_work::saxpy: return {{"saxpy", {problem.size}, {a, x}}};
    case stream_work::copy: return {{"copy", {problem.size}, {x}}};
    case stream_work::mul: return {{"mul", {problem.size}, {a, x}}};
    case stream_work::add: return {{"add", {problem.size}, {x, y}}};
    case stream_work::triad: return {{"triad", {problem.size}, {a, x, y}}};
    case stream_work::dot:
      return {{"dot_in_runs", {1024}, {n, x, y}, raw_step::launch_and_sum},
              {"dot_in_strides", {1 << 18}, {n, x, y}, raw_step::launch_and_sum}};
    case stream_work::upload: return {{"", {}, {x}, raw_step::write}};
    case stream_work::download: return {{"", {}, {x}, raw_step::read}};
    default: return {{"", {}, {x}, raw_step::copy}};
  }
}

berth::detail::stream_peers peers_on(const stage& on) {
  return [&on](trial& work, const stream_problem& problem) {
    if (on.host != nullptr) return add_host_peers(*on.host, work, problem);
    for (const raw_work& form : raw_forms(problem)) {
      on.add_peers(work, form, problem.out);
      const bool is_kernel = !form.range.empty();
      if (is_kernel) work.goals = on.goals({});
    }
  };
}

}  // namespace

void run_streams(const stage& on) {
  berth::detail::run_streams(on.bench, on.device, peers_on(on));
}

double measure_bandwidth(const stage& on) {
  return berth::detail::measure_bandwidth(on.device, peers_on(on));
}

}  // namespace bench

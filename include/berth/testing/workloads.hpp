// Workloads for any backend: saxpy, BabelStream's kernels and transfers, beside a plain loop.
#pragma once

#include <berth/berth.hpp>
#include <berth/testing/benchmark.hpp>
#include <berth/testing/outcome.hpp>
#include <berth/testing/stream_loops.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

namespace berth::detail {

// clang-format off
inline constexpr kernel stream_saxpy{"saxpy", [](auto k, auto a, auto x, auto y) {
  auto i = k.index();
  y[i] = a * x[i] + y[i];
}};

inline constexpr kernel stream_copy{"copy", [](auto k, auto x, auto out) {
  auto i = k.index();
  out[i] = x[i];
}};

inline constexpr kernel stream_mul{"mul", [](auto k, auto a, auto x, auto out) {
  auto i = k.index();
  out[i] = a * x[i];
}};

inline constexpr kernel stream_add{"add", [](auto k, auto x, auto y, auto out) {
  auto i = k.index();
  out[i] = x[i] + y[i];
}};

inline constexpr kernel stream_triad{"triad", [](auto k, auto a, auto x, auto y, auto out) {
  auto i = k.index();
  out[i] = x[i] + a * y[i];
}};

inline constexpr kernel stream_dot{"dot", [](auto k, auto x, auto y) {
  auto i = k.index();
  return x[i] * y[i];
}};
// clang-format on

struct stream_case {
  const char* name;
  stream_work work;
  int arrays;  ///< That a round reads or writes.
  std::int64_t size;
};

/// The inputs and the right answer, on the host.
struct stream_problem {
  static constexpr float a = 3;

  explicit stream_problem(const stream_case& chosen)
      : work(chosen.work),
        size(chosen.size),
        x(size, small_numbers{1}),
        y(reads_y() ? size : 0, small_numbers{2}),
        out(work == stream_work::dot ? 1 : size, small_numbers{3}) {
    const float total = stream_loop_for<void>(work)(size, a, x.data(), y.data(), out.expected());
    if (work == stream_work::dot) *out.expected() = total;
  }

  [[nodiscard]] bool reads_y() const {
    return work == stream_work::add || work == stream_work::triad || work == stream_work::dot;
  }

  stream_work work;
  std::int64_t size;
  peer_array<float> x;
  peer_array<float> y;
  outcome<float> out;
};

/// Adds peers and goals to a trial that has only its subject.
using stream_peers = std::function<void(testing::trial&, const stream_problem&)>;

inline testing::contender plain_stream_peer(const stream_problem& problem, stream_loop loop,
                                            const char* variant) {
  const std::int64_t size = problem.size;
  const float* const x = problem.x.data();
  const float* const y = problem.y.data();
  float* const out = problem.out.values().data();
  const auto stores = [=] { loop(size, stream_problem::a, x, y, out); };
  const auto sums = [=] { *out = loop(size, stream_problem::a, x, y, nullptr); };
  const bool is_dot = problem.work == stream_work::dot;
  return problem.out.on_host("loop", variant,
                             is_dot ? testing::repeat(sums) : testing::repeat(stores));
}

/// A `contender::run` whose round is to submit, and to wait.
template <class Queue, class Submit>
std::function<void(std::int64_t)> submit_and_wait(const Queue& device, Submit submit) {
  return testing::repeat([&device, submit] {
    submit();
    device.wait();
  });
}

/// A stream problem on a device. It lives as long as its trial.
template <Affinity A>
class stream_subject {
public:
  stream_subject(const queue<A>& device, const stream_case& chosen, const stream_peers& add_peers)
      : device_(device),
        problem_(chosen),
        x_(device, problem_.x.span()),
        y_(device, problem_.y.span()),
        out_(device, problem_.out.values()),
        trial_{chosen.name, chosen.size, 4.0 * chosen.arrays * static_cast<double>(chosen.size)} {
    trial_.contenders.push_back(subject());
    add_peers(trial_, problem_);
  }

  [[nodiscard]] const testing::trial& trial() const { return trial_; }

private:
  template <class Submit>
  testing::contender on_device(Submit submit) {
    return problem_.out.on_device(out_, submit_and_wait(device_, submit));
  }

  template <class Round>
  testing::contender to_host(Round round) {
    return problem_.out.on_host("berth", "", testing::repeat(round));
  }

  testing::contender subject() {
    constexpr float a = stream_problem::a;
    const extent<1> all = x_.extent();
    const std::span<float> host = problem_.out.values();
    switch (problem_.work) {
      case stream_work::saxpy:
        return on_device([=, this] { device_.launch(stream_saxpy, all, a, x_, out_); });
      case stream_work::copy:
        return on_device([=, this] { device_.launch(stream_copy, all, x_, out_); });
      case stream_work::mul:
        return on_device([=, this] { device_.launch(stream_mul, all, a, x_, out_); });
      case stream_work::add:
        return on_device([=, this] { device_.launch(stream_add, all, x_, y_, out_); });
      case stream_work::triad:
        return on_device([=, this] { device_.launch(stream_triad, all, a, x_, y_, out_); });
      case stream_work::dot:
        return to_host([=, this] { host[0] = device_.reduce(sum, stream_dot, all, x_, y_); });
      case stream_work::upload:
        return on_device([this] { device_.write(problem_.x.span(), out_); });
      case stream_work::download: return to_host([=, this] { device_.read(x_, host); });
      default: return on_device([this] { device_.copy(x_, out_); });
    }
  }

  queue<A> device_;
  stream_problem problem_;
  const buffer<float, A> x_;
  const buffer<float, A> y_;
  buffer<float, A> out_;
  testing::trial trial_;
};

inline std::vector<stream_case> stream_cases(bool is_quick) {
  std::vector<stream_case> cases;
  for (const std::int64_t size :
       {1'000, 4'000, 16'000, 64'000, 250'000, 1'000'000, 4'000'000, 16'000'000, 64'000'000}) {
    if (!is_quick || size <= 16'000) cases.push_back({"saxpy", stream_work::saxpy, 3, size});
  }
  const std::int64_t large = is_quick ? 10'007 : std::int64_t{1} << 25;
  cases.push_back({"stream-copy", stream_work::copy, 2, large});
  cases.push_back({"stream-mul", stream_work::mul, 2, large});
  cases.push_back({"stream-add", stream_work::add, 3, large});
  cases.push_back({"stream-triad", stream_work::triad, 3, large});
  cases.push_back({"stream-dot", stream_work::dot, 2, large});
  for (const std::int64_t size : {std::int64_t{1024}, large / 2}) {
    cases.push_back({"transfer-write", stream_work::upload, 2, size});
    cases.push_back({"transfer-read", stream_work::download, 2, size});
    cases.push_back({"transfer-copy", stream_work::device_copy, 2, size});
  }
  return cases;
}

/// The best rate of any contender. saxpy reads what it writes, so no traffic goes uncounted.
template <Affinity A>
double measure_bandwidth(const queue<A>& device, const stream_peers& add_peers) {
  const stream_subject<A> probe{device, {"bandwidth", stream_work::saxpy, 3, 1 << 25}, add_peers};
  double best = 0;
  for (const testing::timing& one : time_contenders(probe.trial(), {.turns = 3})) {
    best = (std::max)(best, probe.trial().bytes / one.median);
  }
  return best;
}

template <Affinity A>
void run_streams(testing::benchmark& bench, const queue<A>& device, const stream_peers& add_peers) {
  for (const stream_case& chosen : stream_cases(bench.is_quick())) {
    if (!bench.wants(chosen.name, chosen.size)) continue;
    const stream_subject<A> subject{device, chosen, add_peers};
    bench.measure(subject.trial());
  }
}

}  // namespace berth::detail

namespace berth::testing {

/// Runs saxpy from 1,000 to 64M floats, BabelStream's five kernels, and transfers, each beside a
/// plain loop on one host thread. It also gives `bench` a bandwidth probe for this device. Compile
/// with -O3, or the loop is a weak peer.
template <Affinity A>
void run_portable_workloads(benchmark& bench, const queue<A>& device) {
  const auto add_loop = [](trial& work, const detail::stream_problem& problem) {
    const detail::stream_loop loop = detail::stream_loop_for<void>(problem.work);
    work.contenders.push_back(detail::plain_stream_peer(problem, loop, ""));
  };
  bench.set_bandwidth_probe([=] { return detail::measure_bandwidth(device, add_loop); });
  detail::run_streams(bench, device, add_loop);
}

}  // namespace berth::testing

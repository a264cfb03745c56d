// Recordings: the cost of a replay, how it grows with length, and what fusion gains.
#include <utility>
#include <vector>

#include "workloads/short_saxpy.hpp"

namespace bench {
namespace {

// clang-format off
/// `shift` is a constant, so each shift is a kernel of its own.
constexpr berth::kernel scale_and_shift{"scale_and_shift",
                                        [](auto k, auto scale, auto shift, auto x, auto out) {
  auto i = k.index();
  out[i] = scale * x[i] + shift.value;
}};
// clang-format on

template <class Affinity>
berth::recording<float> record_all(short_saxpy<Affinity>& saxpy) {
  berth::slot<float> a;
  const auto body = [&] {
    for (index count = 0; count < saxpy.calls; ++count) {
      saxpy.launch(a);
    }
  };
  return saxpy.device.record(body, a);
}

/// The graphs call the same loop as the plain calls do.
template <class Affinity>
void add_graphs(const host_peers& host, trial& work, const short_saxpy<Affinity>& saxpy) {
  const action step = [&saxpy, call = wide_loops().saxpy_calls] {
    call(1, saxpy.size, saxpy.a, saxpy.host_x.data(), saxpy.out.values().data());
  };
  for (const auto library : {tbb_chains, taskflow_chains}) {
    for (const chain_graph& graph : library(host.threads(), saxpy.calls, step)) {
      work.contenders.push_back(saxpy.out.on_host(graph.name, graph.variant, graph.replay));
    }
  }
}

template <class Affinity>
void run_replays(const stage& on, const berth::queue<Affinity>& device) {
  for (const index launches : {10, 100}) {
    if (!on.bench.wants("replay", launches)) continue;
    short_saxpy<Affinity> saxpy{device, launches};
    berth::recording<float> replay = record_all(saxpy);
    trial work{"replay", launches, 0, {saxpy.subject([&] { replay(saxpy.a); })}};
    saxpy.add_peers(on, work);
    if (on.host != nullptr) add_graphs(*on.host, work, saxpy);
    work.goals = on.goals({{at_most, 1.2, {"loop"}}});
    on.bench.measure(work);
  }
}

void run_lengths(const stage& on, const berth::queue<cpu_device>& device) {
  const index length = on.size(10'000, 100);
  if (on.bench.wants("scaling-replay", length)) {
    short_saxpy<cpu_device> whole{device, length};
    short_saxpy<cpu_device> tenth{device, length / 10};
    berth::recording<float> replay_whole = record_all(whole);
    berth::recording<float> replay_tenth = record_all(tenth);
    measure_scaling(on, {"scaling-replay", length}, whole.subject([&] { replay_whole(whole.a); }),
                    tenth.subject([&] { replay_tenth(tenth.a); }));
  }
  if (on.bench.wants("scaling-record", length)) {
    short_saxpy<cpu_device> whole{device, length};
    short_saxpy<cpu_device> tenth{device, length / 10};
    // The first replay counts too, since planning may be left until then.
    measure_scaling(on, {"scaling-record", length},
                    whole.subject([&] { record_all(whole)(whole.a); }),
                    tenth.subject([&] { record_all(tenth)(tenth.a); }));
  }
}

/// Eight element-wise kernels, each of which reads what the last one wrote.
class eight_kernels {
public:
  eight_kernels(const berth::queue<any_device>& device, index size)
      : device_(device),
        host_x_(size, small_numbers{1}),
        out_(size),
        x_(device, host_x_.span()),
        y_(device, x_.extent()) {
    for (index i = 0; i < size; ++i) {
      float value = host_x_.data()[i];
      for (int step = 0; step < steps; ++step) {
        value = scale * value + static_cast<float>(step);
      }
      out_.expected()[i] = value;
    }
  }

  /// Each result but the last is a buffer that is made and dropped in the recording.
  [[nodiscard]] berth::recording<> record() {
    return device_.record([this] {
      buffer<float> last;
      for (int step = 0; step + 1 < steps; ++step) {
        buffer<float> next{device_, x_.extent()};
        launch(step, step == 0 ? x_ : last, next);
        last = std::move(next);
      }
      launch(steps - 1, last, y_);
    });
  }

  /// The least that separate launches can do: no temporaries, and all but the first in place.
  void launch_all() {
    for (int step = 0; step < steps; ++step) {
      launch(step, step == 0 ? x_ : y_, y_);
    }
  }

  template <class Submit>
  [[nodiscard]] berth::testing::contender subject(Submit submit) {
    return out_.on_device(y_, submit_and_wait(device_, submit));
  }

private:
  static constexpr int steps = 8;
  static constexpr float scale = 2;

  template <int Step = 0>
  void launch(int step, const buffer<float>& from, buffer<float>& to) const {
    if constexpr (Step + 1 < steps) {
      if (step != Step) return launch<Step + 1>(step, from, to);
    }
    device_.launch(scale_and_shift, to.extent(), scale, berth::constant<Step>, from, to);
  }

  berth::queue<any_device> device_;
  peer_array<float> host_x_;
  outcome<float> out_;
  buffer<float> x_;
  buffer<float> y_;
};

void run_kernel_count(const stage& on) {
  if (!on.bench.wants("fusion-kernels", 8)) return;
  // A new queue has loaded nothing.
  const berth::queue<any_device> device = berth::executor<any_device>{on.device.uri().to_string()};
  eight_kernels chain{device, 10'007};
  berth::recording<> replay = chain.record();
  berth::detail::check_contender({"fusion-kernels", 8}, chain.subject([&] { replay(); }));
  const auto loaded = static_cast<double>(device.kernels_loaded());
  on.bench.note("fusion-kernels", 8, {"kernels built", loaded, at_most, 1});
}

}  // namespace

void run_fusion(const stage& on) {
  const index size = on.size(1 << 24, 10'007);
  if (!on.wants("fusion", size)) return;
  eight_kernels chain{on.device, size};
  berth::recording<> replay = chain.record();
  trial work{"fusion", size, 8 * static_cast<double>(size)};
  work.contenders = {chain.subject([&] { replay(); }), chain.subject([&] { chain.launch_all(); })};
  work.contenders[1].name = "8 launches";
  work.goals = {{at_least, 5, {"8 launches"}}};
  on.measure(work);
}

void run_recordings(const stage& on) {
  if (on.is_cpu()) {
    const berth::queue<cpu_device> device = plain_cpu(on);
    run_replays(on, device);
    run_lengths(on, device);
  } else {
    run_replays(on, on.device);
    run_kernel_count(on);
  }
  bench::run_fusion(on);
}

}  // namespace bench

// Workloads whose items work together through shared memory: a tiled transpose and a row softmax.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "group_kernels.hpp"
#include "workloads/stage.hpp"

namespace bench {
namespace {

/// The first OpenCL device that is PoCL on this processor, by the names that PoCL gives it.
std::optional<std::string> pocl_uri() {
  for (const berth::device_info& info : berth::list_devices<berth::opencl>().devices) {
    if (info.name.starts_with("pthread-") || info.name.starts_with("cpu-")) return info.uri;
  }
  return std::nullopt;
}

/// One kernel from a matrix to a matrix, and its hand-written forms.
template <class Launch>
struct matrix_work {
  berth::extent<2> from;
  berth::extent<2> to;
  const peer_array<float>& input;
  const outcome<float>& out;
  Launch launch;
  std::vector<raw_work> by_hand;
};

/// On cpu the peer is PoCL, with the quickest of berth's kernel and the hand-written ones.
template <class Launch>
void measure(const stage& on, trial work, const matrix_work<Launch>& how) {
  std::list<buffer<float, 2>> matrices;
  const auto add_berth = [&](const berth::queue<any_device>& device, const char* variant) {
    const auto& in = matrices.emplace_back(device, how.from, how.input.span());
    auto& result = matrices.emplace_back(device, how.to);
    const auto submit = [&how, &device, &in, &result] { how.launch(device, in, result); };
    work.contenders.push_back(how.out.on_device(result, submit_and_wait(device, submit), variant));
  };
  add_berth(on.device, "");
  for (const raw_work& each : how.by_hand) {
    on.add_peers(work, each, how.out);
  }

  std::optional<berth::queue<any_device>> pocl;
  if (const std::optional<std::string> uri = on.is_cpu() ? pocl_uri() : std::nullopt) {
    add_berth(pocl.emplace(berth::executor<any_device>{*uri}), "berth's kernel");
    const raw_opencl raw{pocl->uri().index(), false};
    for (const raw_work& each : how.by_hand) {
      raw.add(work, each, how.out);
    }
    for (std::size_t peer = 1; peer < work.contenders.size(); ++peer) {
      work.contenders[peer].name = "PoCL";
    }
  }
  work.goals = on.goals({{at_least, 1, {"PoCL"}}});
  on.bench.measure(work);
}

void run_transpose(const stage& on, index rows, index columns) {
  if (!on.bench.wants("transpose", rows)) return;
  const peer_array<float> input{rows * columns, numbers_between{-1, 1, 1}};
  const outcome<float> out{rows * columns};
  for (index i = 0; i < rows * columns; ++i) {
    out.expected()[i % columns * rows + i / columns] = input.data()[i];
  }

  const auto launch = [](const auto& device, const auto& in, auto& result) {
    device.launch(example::transpose, example::tile_shape.cover(in.extent()), in, result);
  };
  matrix_work<decltype(launch)> how{{rows, columns}, {columns, rows}, input, out, launch, {}};
  const berth::extent<2> tiles = example::tile_shape.cover(how.from);
  for (const index height : {32, 8}) {
    how.by_hand.push_back({.kernel = height == 32 ? "transpose_32x32" : "transpose_32x8",
                           .range = {32 * tiles[1], height * tiles[0]},
                           .arguments = {static_cast<std::int32_t>(rows),
                                         static_cast<std::int32_t>(columns), raw_buffer(input)},
                           .group = {32, height}});
  }
  measure(on, {"transpose", rows, 8 * static_cast<double>(rows * columns)}, how);
}

void run_softmax(const stage& on, index rows, index columns) {
  if (!on.bench.wants("softmax", columns)) return;
  const peer_array<float> input{rows * columns, numbers_between{-5, 5, 1}};
  outcome<float> out{rows * columns};
  out.tolerance = 1e-7;
  for (index first = 0; first < rows * columns; first += columns) {
    double total = 0;
    for (index i = first; i < first + columns; ++i) {
      total += std::exp(double{input.data()[i]});
    }
    for (index i = first; i < first + columns; ++i) {
      out.expected()[i] = static_cast<float>(std::exp(double{input.data()[i]}) / total);
    }
  }

  const auto launch = [](const auto& device, const auto& in, auto& result) {
    device.launch(example::softmax, berth::extent{in.extent()[0]}, in, result);
  };
  matrix_work<decltype(launch)> how{{rows, columns}, {rows, columns}, input, out, launch, {}};
  for (const index items : {64, 128, 256}) {
    how.by_hand.push_back({.kernel = "softmax",
                           .range = {rows * items},
                           .arguments = {static_cast<std::int32_t>(columns), raw_buffer(input)},
                           .group = {items}});
  }
  measure(on, {"softmax", columns}, how);
}

}  // namespace

void run_groups(const stage& on) {
  run_transpose(on, on.size(4096, 75), on.size(4096, 130));
  if (!on.bench.is_quick()) run_transpose(on, 1000, 1000);
  run_softmax(on, on.size(1024, 5), on.size(4096, 300));
  if (!on.bench.is_quick()) run_softmax(on, 4096, 500);
}

}  // namespace bench

// Workloads whose data decides what memory they touch: a sparse product, and a histogram.
#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

#include "workloads/stage.hpp"

namespace bench {
namespace {

using berth::detail::scrambled;

// clang-format off
constexpr berth::kernel spmv{"spmv",
                             [](auto k, auto row_starts, auto columns, auto values, auto x, auto y) {
  auto row = k.index();
  auto sum = k.var(0.F);
  k.loop(row_starts[row], row_starts[row + 1], [&](auto j) { sum += values[j] * x[columns[j]]; });
  y[row] = sum;
}};

constexpr berth::kernel count_atomically{"count_atomically", [](auto k, auto samples, auto bins) {
  k.atomic_add(bins[samples[k.index()]], 1);
}};

/// Each item counts one column of `samples` into a row of its own.
constexpr berth::kernel count_privately{"count_privately", [](auto k, auto samples, auto counts) {
  auto item = k.index();
  k.loop(0, samples.extent(0), [&](auto j) { counts(item, samples(j, item)) += 1; });
}};

constexpr berth::kernel add_rows{"add_rows", [](auto k, auto counts, auto bins) {
  auto bin = k.index();
  auto sum = k.var(0);
  k.loop(0, counts.extent(0), [&](auto item) { sum += counts(item, bin); });
  bins[bin] = sum;
}};
// clang-format on

/// Rows of 8 to 24 entries, scattered within 2,048 columns of the diagonal.
struct banded_matrix {
  explicit banded_matrix(index rows)
      : row_starts(rows + 1,
                   [start = index{0}](index row) mutable {
                     return start += row == 0 ? 0 : 8 + scrambled(row, 1) % 17;
                   }),
        columns(row_starts.data()[rows], [](index) { return 0; }),
        values(row_starts.data()[rows], small_numbers{2}) {
    for (index row = 0; row < rows; ++row) {
      const index begin = row_starts.data()[row];
      const index end = row_starts.data()[row + 1];
      for (index j = begin; j < end; ++j) {
        const index column = std::clamp<index>(row - 2048 + scrambled(j, 3) % 4096, 0, rows - 1);
        columns.data()[j] = static_cast<std::int32_t>(column);
      }
      std::sort(columns.data() + begin, columns.data() + end);
    }
  }

  peer_array<std::int32_t> row_starts;
  peer_array<std::int32_t> columns;
  peer_array<float> values;
};

void run_spmv(const stage& on) {
  const index rows = on.size(1 << 19, 5003);
  if (!on.wants("spmv", rows)) return;
  const banded_matrix matrix{rows};
  const sparse_matrix a{matrix.row_starts.data(), matrix.columns.data(), matrix.values.data()};
  const peer_array<float> host_x{rows, small_numbers{4}};
  const outcome<float> out{rows};
  narrow_loops().spmv({0, rows}, a, host_x.data(), out.expected());

  const buffer<std::int32_t> row_starts{on.device, matrix.row_starts.span()};
  const buffer<std::int32_t> columns{on.device, matrix.columns.span()};
  const buffer<float> values{on.device, matrix.values.span()};
  const buffer<float> x{on.device, host_x.span()};
  buffer<float> y{on.device, out.values()};
  const auto submit = [&] {
    on.device.launch(spmv, y.extent(), row_starts, columns, values, x, y);
  };
  trial work{"spmv", rows, static_cast<double>(8 * values.size() + 12 * rows)};
  work.contenders = {out.on_device(y, submit_and_wait(on.device, submit))};
  for (const auto loop : {&loops::spmv, &loops::spmv_gathering}) {
    const auto round = [&, loop](const loops& build, sharing share) {
      share({rows, 16},
            [&](part range, int) { (build.*loop)(range, a, host_x.data(), out.values().data()); });
    };
    host_work how{out, round};
    if (loop == &loops::spmv_gathering) how.variant = "simd";
    on.add_peers(work, how);
  }
  const std::vector<raw_argument> arguments{raw_buffer(matrix.row_starts),
                                            raw_buffer(matrix.columns), raw_buffer(matrix.values),
                                            raw_buffer(host_x)};
  on.add_peers(work, {"spmv", {rows}, arguments}, out);
  work.goals = on.goals({{at_most, 1.05}});
  on.measure(work, out.values());
}

host_work private_histograms(const peer_array<std::uint8_t>& samples,
                             const outcome<std::int32_t>& out, int threads) {
  struct alignas(64) private_bins : std::array<std::int32_t, bin_count> {};
  const auto round = [&, threads](const loops& build, sharing share) {
    std::vector<private_bins> own(static_cast<std::size_t>(threads));
    share({std::ssize(samples), 1 << 14}, [&](part range, int thread) {
      build.histogram(range, samples.data(), own.data()[thread].data());
    });
    const std::span<std::int32_t> bins = out.values();
    std::fill(bins.begin(), bins.end(), 0);
    for (const private_bins& counts : own) {
      std::transform(counts.begin(), counts.end(), bins.begin(), bins.begin(), std::plus{});
    }
  };
  return {out, round};
}

/// berth may count with atomics or with private rows. Atomics alone have a line of their own, since
/// they are what a user writes first.
void run_histogram(const stage& on, const char* name, index n, bool is_atomic_only) {
  if (!on.wants(name, n)) return;
  const peer_array<std::uint8_t> host_samples{n, [](index i) { return scrambled(i, 1); }};
  const outcome<std::int32_t> out{bin_count};
  std::fill_n(out.expected(), bin_count, 0);
  for (const std::uint8_t sample : host_samples.span()) {
    ++out.expected()[sample];
  }

  constexpr index items = 256;
  const buffer<std::uint8_t> samples{on.device, host_samples.span()};
  const auto in_columns = samples.reshape(berth::extent{n / items, items});
  buffer<std::int32_t, 2> counts{on.device, berth::extent{items, bin_count}};
  buffer<std::int32_t> bins{on.device, out.values()};
  const auto atomically = [&] {
    on.device.fill(bins, 0);
    on.device.launch(count_atomically, samples.extent(), samples, bins);
  };
  const auto privately = [&] {
    on.device.fill(counts, 0);
    on.device.launch(count_privately, berth::extent{items}, in_columns, counts);
    on.device.launch(add_rows, bins.extent(), counts, bins);
  };

  trial work{name, n, 0, {out.on_device(bins, submit_and_wait(on.device, atomically), "atomics")}};
  if (on.host != nullptr) {
    on.add_peers(work, private_histograms(host_samples, out, on.host->threads()));
  }
  const raw_argument count = static_cast<std::int32_t>(n);
  const raw_argument bytes = raw_buffer(host_samples);
  if (is_atomic_only) {
    on.add_peers(work, {"histogram_atomic", {n}, {bytes}, raw_step::clear_and_launch}, out);
    work.goals = on.goals({});
  } else {
    work.contenders.push_back(
        out.on_device(bins, submit_and_wait(on.device, privately), "private"));
    on.add_peers(work, {"histogram_private", {256}, {count, bytes}, raw_step::clear_and_launch},
                 out);
    on.add_peers(work, {"histogram_local", {1 << 16}, {count, bytes}, raw_step::clear_and_launch},
                 out);
    work.goals = on.goals({{at_most, 1.05}});
  }
  on.measure(work, out.values());
}

}  // namespace

void run_irregular(const stage& on) {
  run_spmv(on);
  run_histogram(on, "histogram", on.size(1 << 23, 256 * 41), false);
  run_histogram(on, "histogram-atomic", on.size(1 << 20, 256 * 41), true);
}

}  // namespace bench

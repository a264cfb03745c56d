// Times the operations on one thread of cpu, beside plain loops and a copy of their operand.
//
//   berth-bench-ops [FILTER]
#include <berth/ops.hpp>
#include <berth/testing.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "loops.hpp"

namespace {

namespace ops = berth::ops;
using berth::axis;
using berth::extent;
using host = berth::affinity<0, berth::cpu>;
using matrix = berth::view<float, host, 2>;

struct workload {
  const char* name;
  extent<2> result;
  void (*loop)(const bench::operands&);
  std::function<void(const matrix& out)> submit;
};

/// A buffer that the loops can use too, so that both have the same alignment and pages.
struct shared_floats {
  shared_floats(const berth::executor<host>& ex, std::int64_t count)
      : buffer{ex, extent{count}},
        first{reinterpret_cast<float*>(berth::detail::insider::region_of(buffer).memory->host)} {
    ex.wait();
    for (std::int64_t at = 0; at < count; ++at) {
      first[at] = static_cast<float>(at * 37 % 101) / 32;
    }
  }

  berth::buffer<float, host> buffer;
  float* first;
};

void measure(berth::testing::benchmark& bench, const berth::executor<host>& ex,
             const workload& work, const bench::operands& at, const matrix& out) {
  const std::string name = berth::detail::text({work.name, "/", at.rows, "x", at.columns});
  const std::int64_t size = at.rows * at.columns;
  if (!bench.wants(name, size)) return;
  work.loop(at);
  const std::vector<float> expected(at.out, at.out + out.size());
  const auto spoil = [&] { std::fill_n(at.out, size, -1e9F); };
  const auto is_right = [&] {
    return std::equal(expected.begin(), expected.end(), at.out, [](float wanted, float found) {
      return std::abs(found - wanted) <= 1e-3F * std::abs(wanted) + 1e-5F;
    });
  };
  const auto submit = [&](std::int64_t rounds) {
    for (; rounds > 0; --rounds) {
      work.submit(out);
      ex.wait();
    }
  };
  using berth::testing::repeat;
  berth::testing::trial trial{name, size};
  trial.contenders = {{"berth", "", spoil, submit, is_right},
                      {"loop", "", spoil, repeat([&] { work.loop(at); }), is_right},
                      {"copy", "", spoil, repeat([&] { std::copy_n(at.x, size, at.out); }),
                       [&] { return std::equal(at.x, at.x + size, at.out); }}};
  trial.goals = {{berth::testing::bound::at_most, 1.5, {"loop"}}};
  bench.measure(trial);
}

void measure_all(berth::testing::benchmark& bench, std::int64_t rows, std::int64_t columns) {
  const berth::executor<host> ex{"cpu://?threads=1"};
  const extent whole{rows, columns};
  shared_floats input{ex, whole.size()};
  shared_floats weights{ex, std::max(rows, columns)};
  shared_floats output{ex, whole.size()};
  const matrix x = input.buffer.reshape(whole);
  const auto row = weights.buffer.slice(0, columns);
  const auto column = weights.buffer.slice(0, rows).reshape(extent{rows, 1});

  const workload workloads[] = {
      {"sum_rows", column.extent(), bench::sum_rows,
       [&](const matrix& out) { ops::reduce_sum.into(out, x, axis<1>); }},
      {"sum_columns", extent{1, columns}, bench::sum_columns,
       [&](const matrix& out) { ops::reduce_sum.into(out, x, axis<0>); }},
      {"max_rows", column.extent(), bench::max_rows,
       [&](const matrix& out) { ops::reduce_max.into(out, x, axis<1>); }},
      {"scan_rows", whole, bench::scan_rows,
       [&](const matrix& out) { ops::scan.into(out, x, axis<1>); }},
      {"scan_columns", whole, bench::scan_columns,
       [&](const matrix& out) { ops::scan.into(out, x, axis<0>); }},
      {"softmax_rows", whole, bench::softmax_rows,
       [&](const matrix& out) { ops::softmax.into(out, x, axis<1>); }},
      {"softmax_columns", whole, bench::softmax_columns,
       [&](const matrix& out) { ops::softmax.into(out, x, axis<0>); }},
      {"layer_norm", whole, bench::layer_norm,
       [&](const matrix& out) { ops::layer_norm.into(out, x, row, row); }},
      {"subtract_row", whole, bench::subtract_row,
       [&](const matrix& out) { ops::subtract.into(out, x, row); }},
      {"subtract_column", whole, bench::subtract_column,
       [&](const matrix& out) { ops::subtract.into(out, x, column); }}};
  for (const workload& work : workloads) {
    measure(bench, ex, work, {rows, columns, input.first, weights.first, output.first},
            output.buffer.slice(0, work.result.size()).reshape(work.result));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  berth::testing::benchmark bench{{.filter = argc > 1 ? argv[1] : ""}};
  measure_all(bench, 256, 768);
  // With a power of two as their pitch, rows compete for the same places in the cache.
  measure_all(bench, 8192, 4096);
  measure_all(bench, 8000, 4000);
  measure_all(bench, 1, 16);
} catch (const berth::error& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}

// Loaded programs beside IREE's runtime, and how planning and memory grow. docs/loading.md has the
// method.
#include "../../examples/flags.hpp"
#include "../heap.hpp"
#include "iree.hpp"

#include <berth/berth.hpp>
#include <berth/program.hpp>
#include <berth/program/mlir.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace {

namespace ops = berth::ops;
using host = berth::affinity<0, berth::cpu>;
using executor = berth::executor<host>;
using vector = berth::tensor<float>;
using line = berth::buffer<float, host>;
using binary = line(const line&, const line&);
using formula = std::function<vector(const vector&, const vector&)>;

constexpr const char* usage =
    "berth-bench-programs [--only=calls|planning|memory] [--threads=N] [--iree-compile=PATH] "
    "[--iree-benchmark-module=PATH]\n";

double seconds_of(const std::function<void()>& work) {
  const std::int64_t start = berth::detail::now_in_nanoseconds();
  work();
  return static_cast<double>(berth::detail::now_in_nanoseconds() - start) * 1e-9;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

/// Returns whether the target holds.
bool report(const std::string& what, double ours, double other, double most_ratio) {
  const double ratio = ours / other;
  std::printf("%-44s %12.3f %12.3f %7.2f  %s %g\n", what.c_str(), ours, other, ratio,
              ratio <= most_ratio ? "at most" : "MISSED", most_ratio);
  std::fflush(stdout);
  return ratio <= most_ratio;
}

berth::module module_of(const formula& body, std::int64_t size) {
  berth::module m;
  m.export_function("f", [&](const vector& a, const vector& b) { return body(a, b); },
                    {.shapes = {{size}, {size}}});
  return m;
}

/// As in IREE's benchmark, each call makes a new result and is waited for.
double call_seconds(const berth::compiled_module& code, std::int64_t size, int threads) {
  const executor ex{"cpu://?threads=" + std::to_string(threads)};
  const auto f = berth::load(code, ex).function<binary>("f");
  const std::vector<float> halves(static_cast<std::size_t>(size), 0.5F);
  const line a{ex, halves};
  const line b{ex, halves};
  std::int64_t calls = 1;
  const auto round = [&] {
    for (std::int64_t call = 0; call < calls; ++call) {
      const line y = f(a, b);
      ex.wait();
    }
  };
  while (seconds_of(round) < 0.05) {
    calls *= 2;
  }
  std::vector<double> rounds(5);
  std::ranges::generate(rounds, [&] { return seconds_of(round) / static_cast<double>(calls); });
  return median(rounds);
}

vector arithmetic(const vector& a, const vector& b) {
  const vector t = ops::maximum(2.F * a + b, b);
  return ops::abs(t * t - a) * 0.5F + b;
}

vector transcendental(const vector& a, const vector& b) {
  return ops::tanh(a * b + a) * ops::exp(b - a);
}

bool compare_calls(const bench::iree_tools& tools, const std::vector<int>& thread_counts) {
  struct workload {
    const char* name;
    formula body;
    std::int64_t size;
    double most_ratio;
  };
  const formula tiny = [](const vector& a, const vector& b) { return 2.F * a + b; };
  const workload all[] = {{"2a + b", tiny, 4, 0.2},
                          {"chain of 8", arithmetic, 1 << 16, 1},
                          {"chain of 8", arithmetic, 1 << 20, 1},
                          {"chain of 8", arithmetic, 1 << 24, 1},
                          {"chain with tanh and exp", transcendental, 1 << 20, 1}};
  std::printf("%-44s %12s %12s %7s\n", "", "berth", "IREE", "ratio");
  bool holds = true;
  for (const workload& each : all) {
    const berth::module m = module_of(each.body, each.size);
    const std::string name = berth::detail::text({each.name, ", ", each.size, ", "});
    const std::string mlir = berth::export_mlir(m);
    std::optional<berth::compiled_module> ours;
    std::optional<bench::iree_module> theirs;
    holds &= report(name + "compile (ms)", 1e3 * seconds_of([&] { ours = berth::compile(m); }),
                    1e3 * seconds_of([&] { theirs.emplace(tools, mlir); }), 1);
    const std::string input = berth::detail::text({each.size, "xf32=0.5"});
    for (const int threads : thread_counts) {
      holds &= report(berth::detail::text({name, threads, " thr. (us)"}),
                      1e6 * call_seconds(*ours, each.size, threads),
                      1e6 * median(theirs->seconds({input, input}, threads)), each.most_ratio);
    }
  }
  return holds;
}

/// From the captured graph to the first call's end, with a change of device every 100 additions.
double planning_seconds_per_node(int nodes) {
  const auto chain = [nodes](const vector& a, const vector& b) {
    vector x = a;
    for (int node = 0; node < nodes; ++node) {
      x = node % 100 == 0 ? berth::on(x + b, node / 100 % 2) : x + b;
    }
    return x;
  };
  const berth::module m = module_of(chain, 4);
  const berth::executor<host, berth::affinity<1, berth::cpu>> ex;
  const berth::io::array zeros{berth::scalar_type::float32, {4}};
  const auto plan = [&] {
    const auto code = berth::compile(m, {.targets = {berth::parse_target("interpreter")}});
    static_cast<void>(berth::load(code, ex).function("f").run({zeros, zeros}));
  };
  return median({seconds_of(plan), seconds_of(plan), seconds_of(plan)}) / nodes;
}

bool compare_planning() {
  return report("planning, us a node: 100,000 and 10,000", 1e6 * planning_seconds_per_node(100'000),
                1e6 * planning_seconds_per_node(10'000), 2);
}

/// A layer needs its input and its output, and the caller keeps the argument.
bool compare_memory() {
  constexpr std::int64_t size = 1024;
  using matrix = berth::tensor<float, berth::unplaced, 2>;
  berth::module m;
  const auto layers = [](matrix x) {
    for (int layer = 0; layer < 100; ++layer) {
      x = ops::softmax(ops::gelu(x) + 1.F, berth::axis<1>);
    }
    return x;
  };
  m.export_function("f", layers, {.shapes = {{size, size}}});
  const berth::compiled_module code = berth::compile(m);
  const executor ex;
  const std::optional<double> before = bench::heap_bytes();
  if (!before) return true;
  const berth::buffer<float, host, 2> x{ex, berth::extent{size, size}};
  const berth::any_function f = berth::load(code, ex).function("f");
  const std::vector<berth::any_buffer> y = f({x});
  ex.wait();
  // A call frees nothing, so what is held now is the peak.
  const double held = bench::heap_bytes().value_or(0) - *before;
  return report("100 layers, MiB: held and live", held / (1 << 20),
                3.0 * 4 * size * size / (1 << 20), 1.2);
}

}  // namespace

int main(int argc, char** argv) try {
  bench::iree_tools tools;
  std::string only;
  std::vector<int> threads{1};
  if (berth::detail::usable_cores() > 1) threads.push_back(berth::detail::usable_cores());
  for (examples::flags flag{{argv + 1, argv + argc}}; flag.next();) {
    if (flag.is("--only")) {
      only = flag.value();
      if (only != "calls" && only != "planning" && only != "memory")
        throw examples::usage_error{"there is no part '" + only + "'"};
    } else if (flag.is("--threads")) {
      threads = {flag.number(1, 1024, "1 to 1024")};
    } else if (flag.is("--iree-compile")) {
      tools.compiler = flag.value();
    } else if (flag.is("--iree-benchmark-module")) {
      tools.benchmark = flag.value();
    } else {
      flag.refuse();
    }
  }
  // IREE keeps no cache of compiled code.
  ::setenv("BERTH_CACHE_DIR", "off", 1);
  bool holds = true;
  if (only.empty() || only == "calls") holds &= compare_calls(tools, threads);
  if (only.empty() || only == "planning") holds &= compare_planning();
  if (only.empty() || only == "memory") holds &= compare_memory();
  return holds ? 0 : 1;
} catch (const examples::usage_error& mistake) {
  std::fprintf(stderr, "%s\nusage: %s", mistake.what(), usage);
  return 2;
} catch (const std::exception& thrown) {
  std::fprintf(stderr, "berth-bench-programs: %s\n", thrown.what());
  return 1;
}

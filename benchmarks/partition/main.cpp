// Times the partitioner's plans beside each single target, and the planning of a large graph.
#include <berth/backends/opencl.hpp>
#include <berth/berth.hpp>
#include <berth/ops/cblas.hpp>
#include <berth/os/file.hpp>
#include <berth/program.hpp>
#include <berth/program/partition.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <exception>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "flags.hpp"

namespace {

using any_device = berth::affinity<berth::dynamic, berth::any_of<berth::cpu, berth::opencl>>;
using executor = berth::executor<any_device>;
using clock_type = std::chrono::steady_clock;

constexpr const char* usage =
    "usage: berth-bench-partition [--device=URI]... [--costs=FILE] [--only=NAME] "
    "[--explain=FOLDER]\n"
    "  --device   cpu first. Without it: cpu and opencl. The tight cases have their own\n"
    "  --costs    keeps the measured costs\n"
    "  --only     mixed, mixed-double, small, tight, tight-no-cblas or planning\n"
    "  --explain  gets each plan's table, and its picture for dot\n";

struct settings {
  std::vector<std::string> devices;
  std::string costs;
  std::string only;
  std::string folder;
};

double seconds_since(clock_type::time_point start) {
  return std::chrono::duration<double>{clock_type::now() - start}.count();
}

/// Three layers of a product, a chain of element-wise operations, and a softmax. With `classes`, a
/// last product gives that many columns.
template <class T>
berth::module layers(std::int64_t rows, std::int64_t width, std::int64_t classes = 0) {
  namespace ops = berth::ops;
  using matrix = berth::tensor<T, berth::unplaced, 2>;
  berth::module m;
  const auto body = [&](matrix x) {
    for (const char* const name : {"first", "second", "third"}) {
      const matrix y = ops::matmul(x, m.weight<T>(name, berth::shape{width, width}));
      const matrix z = ops::gelu(y) * ops::tanh(x) + ops::sin(y) * ops::exp(-ops::abs(x));
      x = ops::softmax(z, berth::axis<1>);
    }
    if (classes != 0) x = ops::matmul(x, m.weight<T>("last", berth::shape{width, classes}));
    return berth::copy(x, 0);
  };
  m.export_function("layers", body, {.shapes = {{rows, width}}, .arg_device = {{0, 0}}});
  return m;
}

template <class T>
berth::io::array noise(std::int64_t rows, std::int64_t columns) {
  berth::io::array made{berth::scalar_type_of<T>, {rows, columns}};
  std::mt19937 bits{1};
  std::uniform_real_distribution<T> spread{-1, 1};
  std::ranges::generate(made.values<T>(), [&] { return spread(bits); });
  return made;
}

/// Everything on the target, but for what a library does not take.
berth::graph::module all_on(berth::graph::module code, const berth::partition_target& target) {
  for (berth::graph::node& step : code.functions[0].nodes) {
    if (step.kind != berth::graph::node_kind::operation) continue;
    step.ordinal = target.ordinal;
    if (target.takes && target.takes(step)) step.toolchain = target.toolchain;
  }
  return code;
}

double seconds_of_call(const berth::any_function& function, const berth::any_buffer& argument,
                       const executor& ex) {
  const std::vector<berth::any_buffer> arguments{argument};
  const std::vector<berth::any_buffer> results = function(arguments);
  ex.wait();
  const clock_type::time_point start = clock_type::now();
  int calls = 0;
  for (; seconds_since(start) < 0.005; ++calls) {
    function.into(results, arguments);
    ex.wait();
  }
  return seconds_since(start) / calls;
}

/// The functions take turns in a random order, so that they share the machine's slow moments. One
/// that is far behind the first stops after three rounds.
std::vector<double> median_seconds(const std::vector<berth::any_function>& functions,
                                   const berth::any_buffer& argument, const executor& ex) {
  std::vector<std::vector<double>> times(functions.size());
  std::vector<std::size_t> order(functions.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 bits{1};
  for (int round = 0; round < 61; ++round) {
    std::ranges::shuffle(order, bits);
    for (const std::size_t f : order) {
      if (round >= 3 && std::ranges::min(times[f]) > 3 * std::ranges::min(times[0])) continue;
      times[f].push_back(seconds_of_call(functions[f], argument, ex));
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& each : times) {
    std::ranges::sort(each);
    medians.push_back(each[each.size() / 2]);
  }
  return medians;
}

template <class T>
void compare(const std::string& name, const berth::module& m, const executor& ex,
             const settings& given, berth::partition_options options = {}) {
  if (!given.only.empty() && given.only != name) return;
  options.cost_file = given.costs;
  const clock_type::time_point start = clock_type::now();
  const berth::partition_plan plan = berth::partition<berth::cblas>(m, ex, options);
  std::printf("%s: planned in %.1f s, with %d measurements\n", name.c_str(), seconds_since(start),
              plan.measurements);
  if (!given.folder.empty()) {
    berth::detail::output_file table{given.folder + "/" + name + ".txt"};
    berth::detail::output_file picture{given.folder + "/" + name + ".dot"};
    table.write(plan.table());
    picture.write(plan.graphviz());
    table.commit();
    picture.commit();
  }

  const berth::weights weights{[&plan](const std::string& weight) {
    const auto& shape =
        std::ranges::find(plan.graph.globals, weight, &berth::graph::global::name)->type.shape;
    return noise<T>(shape[0].most(), shape[1].most());
  }};
  const berth::compiled_module code = berth::compile(plan.graph, ex);
  const berth::loaded_module loaded = berth::load<berth::cblas>(code, ex, weights);
  std::vector<berth::any_function> functions{loaded.function("layers")};
  std::vector<std::string> names;
  for (std::size_t t = 0; t < plan.targets.size(); ++t) {
    const berth::partition_target& target = plan.targets[t];
    if (std::isinf(plan.single_targets[t].seconds)) {
      std::printf("  only %-20s does not fit\n", target.to_string().c_str());
      continue;
    }
    names.push_back(target.to_string());
    const berth::compiled_module alone = berth::compile(all_on(m.graph(), target), ex);
    functions.push_back(berth::load<berth::cblas>(alone, ex, weights).function("layers"));
  }
  const auto& shape = functions[0].signature().parameters[0].type.shape;
  const berth::io::array input = noise<T>(shape[0].most(), shape[1].most());
  const std::vector<double> seconds =
      median_seconds(functions, {ex.queues(any_device{})[0], input}, ex);
  for (std::size_t t = 0; t < names.size(); ++t) {
    std::printf("  only %-20s %10.1f us\n", names[t].c_str(), seconds[t + 1] * 1e6);
  }
  if (names.empty()) return;
  const double best = *std::min_element(seconds.begin() + 1, seconds.end());
  std::printf("  %-25s %10.1f us: %.2f times as fast as the best of them (target: 0.95)\n",
              "the plan", seconds[0] * 1e6, best / seconds[0]);
}

/// As with a small accelerator, the faster device has no room for the last weight. A CBLAS brings
/// its own threads, and so multiplies as fast on the slower one.
void compare_with_little_memory(const settings& given) {
  const executor ex{"cpu", "cpu://?threads=1"};
  const berth::module m = layers<float>(256, 1024, 4096);
  berth::partition_options options{.memory = {{0, 16 << 20}}};
  compare<float>("tight", m, ex, given, options);
  options.targets = {{0}, {1}};
  compare<float>("tight-no-cblas", m, ex, given, options);
}

/// Each operation takes two of the eight values before it.
berth::graph::module tangle(int operations) {
  using berth::ops::operation;
  constexpr operation choices[] = {operation::add, operation::multiply, operation::subtract,
                                   operation::matmul};
  std::mt19937 bits{1};
  berth::graph::module code;
  berth::graph::builder made{code, "tangle"};
  berth::graph::value_id last = made.parameter({berth::scalar_type::float32, {64, 64}}, 0);
  for (int i = 0; i < operations; ++i) {
    const int other = std::max(0, last - 1 - static_cast<int>(bits() % 7));
    last = made.apply(choices[bits() % 4], {last, other});
  }
  made.finish({last});
  return code;
}

void time_planning() {
  const auto cost = [](const berth::graph::module& part, const berth::partition_target& on) {
    double sum = 1;
    for (const berth::graph::node& step : part.functions[0].nodes) {
      if (step.kind != berth::graph::node_kind::operation) continue;
      const bool suits = (step.op == berth::ops::operation::matmul) == (on.ordinal == 1);
      sum += (suits ? 1 : 6) + (on.toolchain.empty() ? 0 : -0.5) + on.ordinal / 4.0;
    }
    return sum;
  };
  const auto takes = [](const berth::graph::node& step) {
    return step.op == berth::ops::operation::add;
  };
  const berth::graph::module code = tangle(1000);
  for (const berth::partition_grouping groups :
       {berth::partition_grouping::largest, berth::partition_grouping::every}) {
    const clock_type::time_point start = clock_type::now();
    const berth::partition_plan plan =
        berth::partition(code, {.run = cost, .copy = [](int, int, std::uint64_t) { return 1.5; }},
                         {.targets = {{0}, {1}, {0, "external", takes}}, .grouping = groups});
    std::printf("planning 1,000 operations, %s: %.2f s, cost %.1f%s\n",
                groups == berth::partition_grouping::every ? "every group" : "largest groups",
                seconds_since(start), plan.seconds, plan.is_optimal ? ", the least" : "");
  }
}

}  // namespace

int main(int count, char** words) try {
  settings given;
  for (examples::flags flag{{words + 1, words + count}}; flag.next();) {
    if (flag.is("--device")) {
      given.devices.push_back(flag.value());
    } else if (flag.is("--costs")) {
      given.costs = flag.value();
    } else if (flag.is("--only")) {
      given.only = flag.value();
    } else if (flag.is("--explain")) {
      given.folder = flag.value();
    } else {
      std::fputs(usage, flag.is("--help") ? stdout : stderr);
      return flag.is("--help") ? 0 : 2;
    }
  }
  const std::string names[] = {"",      "mixed",          "mixed-double", "small",
                               "tight", "tight-no-cblas", "planning"};
  if (std::ranges::count(names, given.only) == 0) throw examples::usage_error{usage};
  if (given.only.empty() || given.only == "planning") time_planning();
  if (given.only == "planning") return 0;
  compare_with_little_memory(given);
  if (given.devices.empty()) given.devices = {"cpu", "opencl"};
  const executor ex{given.devices};
  compare<float>("mixed", layers<float>(512, 512), ex, given);
  compare<double>("mixed-double", layers<double>(256, 512), ex, given);
  compare<float>("small", layers<float>(8, 64), ex, given);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "berth-bench-partition: %s\n", failure.what());
  return 1;
}

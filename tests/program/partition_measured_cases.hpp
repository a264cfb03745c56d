// The partitioner with real devices. Nothing here depends on which of them is faster.
#pragma once

#include <berth/berth.hpp>

#include <algorithm>
#include <string>

#include "io/scratch.hpp"
#include "program/mlir_samples.hpp"
#include "program/partition_cases.hpp"
#include "support/random_graph.hpp"

struct only_abs {
  static constexpr std::string_view name = "only_abs";
  static constexpr std::string_view device_type = "reference";
  static constexpr bool is_external = true;
};

template <>
struct berth::kind_traits<only_abs> {
  static void lower_function(graph::function& part) {
    if (test::partition::operations_of(part) == std::vector{ops::operation::abs}) return;
    throw error{errc::unsupported, "only abs"};
  }
};

namespace test::partition {

TEST_CASE("a measured plan gives the program's results, and is measured once") {
  using berth::scalar_type;
  const berth::executor<berth::affinity<berth::dynamic, berth::cpu>> ex{"cpu://?threads=1", "cpu"};
  const scratch_folder folder;
  const graph::module code = layered_model(3);
  const berth::partition_options options{.memory = {{0, 24 << 10}, {1, 40 << 10}},
                                         .cost_file = folder.path("costs")};
  const partition_plan plan = berth::partition(code, ex, options);
  INFO(plan.table());
  CHECK(has(outline(plan), "matmul@0"));
  CHECK(has(outline(plan), "matmul@1"));
  CHECK(plan.seconds > 0);
  CHECK(plan.measurements >= 8);
  CHECK(has(contents_of(options.cost_file), "(cpu://0?threads=1), "));
  const partition_plan again = berth::partition(code, ex, options);
  CHECK(again.measurements == 0);
  CHECK(again.table() == plan.table());

  const berth::weights halves{[](const std::string&) {
    return mlir::array_of(scalar_type::float32, {64, 64}, std::vector<double>(4096, 0.5));
  }};
  const berth::loaded_module loaded = berth::load(berth::compile(plan.graph, ex), ex, halves);
  const mlir::array x = mlir::array_of(scalar_type::float32, {1, 64}, {2, 4});
  CHECK(loaded.function("step").run({x})[0].values<float>()[63] == 3 * 32 * 32);
  CHECK(loaded.read("cache1").values<float>()[5] == 3 * 32);

  check_error(berth::errc::no_device, {"device 2", "device 1 (cpu://0)"}, [&] {
    (void)berth::partition(code, ex, {.targets = {{0}, {2}}});
  });
}

using two_references = berth::executor<berth::affinity<berth::dynamic, berth::reference>>;

TEST_CASE("an external kind is measured on the devices that it serves") {
  const two_references ex{"reference"};
  graph::module code;
  graph::builder made{code, "f"};
  made.finish({made.apply(op::relu, {made.apply(op::abs, {made.parameter(floats({8}))})})});
  const partition_plan plan = berth::partition<only_abs>(code, ex);
  REQUIRE(plan.targets.size() == 2);
  CHECK(plan.targets[1].to_string() == "only_abs on device 0");
  CHECK(has(outline(plan), "relu@0"));
  CHECK(!has(outline(plan), "relu@0:only_abs"));
  CHECK(plan.single_targets[1].seconds < never);
  CHECK(plan.single_targets[1].seconds != plan.single_targets[0].seconds);

  check_error(berth::errc::invalid_argument, {"no toolchain 'only_abz' for device 0", "only_abs"},
              [&] {
                (void)berth::partition<only_abs>(code, ex, {.targets = {{0}, {0, "only_abz"}}});
              });
}

TEST_CASE("partitioning a random module changes none of its results") {
  const two_references ex{"reference", "reference"};
  for (unsigned seed = 0; seed < 25; ++seed) {
    const graph::module code = random_module(
        seed, {.is_dynamic = true, .has_state = true, .has_calls = true, .has_kernels = true});
    std::mt19937 bits{seed};
    const auto cost = [&bits](const auto&...) { return static_cast<double>(bits() % 100); };
    const partition_plan plan = berth::partition(
        code, {.run = cost, .copy = flat_costs({}, 9).copy}, {.targets = {{0}, {1}}});
    INFO(seed << "\n" << plan.table());
    const berth::loaded_module given = berth::load(berth::compile(code, ex), ex);
    const berth::loaded_module planned = berth::load(berth::compile(plan.graph, ex), ex);
    for (const int n : {3, 1}) {
      const auto arguments = random_arguments(code.functions.back(), n, seed);
      const std::vector<berth::io::array> wanted = given.function("main").run(arguments);
      const std::vector<berth::io::array> found = planned.function("main").run(arguments);
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        CHECK(std::ranges::equal(found[i].bytes(), wanted[i].bytes()));
      }
    }
  }
}

}  // namespace test::partition

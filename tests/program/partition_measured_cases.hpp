// The partitioner with real devices. Nothing here depends on which of them is faster.
#pragma once

#include <berth/berth.hpp>

#include <algorithm>
#include <string>

#include "io/scratch.hpp"
#include "program/mlir_samples.hpp"
#include "program/partition_cases.hpp"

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
  CHECK(has(contents_of(options.cost_file), "(cpu://0?threads=1)\n"));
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

}  // namespace test::partition

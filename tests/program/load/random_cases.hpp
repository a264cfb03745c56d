// Seeded random graphs with random placements, against eager execution on the reference.
#pragma once

#include "support.hpp"

#include <berth/os/temporary_folder.hpp>

#include "support/eager_module.hpp"
#include "support/random_graph.hpp"

namespace load_test {

/// Each module goes through a file, and is called with several sizes, so its state goes on too.
inline void check_random_graphs(unsigned first_seed, unsigned count,
                                const std::vector<std::string>& targets,
                                const std::vector<std::vector<std::string>>& bindings) {
  const berth::temporary_folder files;
  const std::string path = files.path() + "/random.berth";
  berth::executor<test::eager_module::place> oracle;
  std::vector<berth::executor<berth::affinity<berth::dynamic, backend>>> executors;
  executors.reserve(bindings.size());
  for (const std::vector<std::string>& uris : bindings) {
    executors.emplace_back(uris);
  }
  for (unsigned seed = first_seed; seed < first_seed + count; ++seed) {
    const berth::graph::module m = test::random_module(seed, {.steps = 16, .devices = 3});
    berth::compile(m, for_targets(targets)).save(path);
    const berth::compiled_module code = berth::compiled_module::load(path);
    for (std::size_t at = 0; at < executors.size(); ++at) {
      const berth::loaded_module loaded = berth::load(code, executors[at]);
      test::eager_module eager{oracle, m};
      for (const std::int64_t n : {std::int64_t{2}, test::most_n, test::most_n, std::int64_t{1}}) {
        CAPTURE(seed, bindings[at], n);
        const test::arrays arguments = test::random_arguments(m.functions.back(), n, seed);
        const test::arrays wanted = eager.call("main", arguments);
        const std::string wrong =
            test::difference_of(loaded.function("main").run(arguments), wanted);
        INFO(wrong);
        REQUIRE(wrong.empty());
      }
    }
  }
}

TEST_CASE("random graphs give the bits of eager execution, as IR", "[load]") {
  check_random_graphs(0, 40, {"interpreter"}, {{"reference", "cpu", "cpu"}});
}

TEST_CASE("random graphs give the bits of eager execution, as generated code", "[load]") {
  test::machine boards;
  boards[0].info.copy_alignment = 16;
  check_random_graphs(100, 3, {"native"}, {{"cpu", "cpu", "cpu"}, {"mock", "cpu", "reference"}});
  CHECK(boards.breaches().empty());
  if (test::has_opencl())
    check_random_graphs(200, 1, {"interpreter", "opencl"}, {{"cpu", "opencl", "reference"}});
}

TEST_CASE("many more random graphs", "[.sweep]") {
  check_random_graphs(1000, 500, {"interpreter"}, {{"cpu", "reference", "cpu"}});
  check_random_graphs(2000, 30, {"native"}, {{"cpu", "cpu", "cpu"}});
  if (test::has_opencl())
    check_random_graphs(3000, 3, {"opencl"}, {{"opencl", "opencl", "opencl"}});
}

}  // namespace load_test

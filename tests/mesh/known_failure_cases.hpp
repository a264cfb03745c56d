// Meshes where docs/known-failures.md reaches them: empty shapes, CUDA's rules and fork.
#pragma once

#include <berth/backends/cuda.hpp>

#include <optional>
#include <vector>

#include "mesh/support.hpp"
#include "support/cuda.hpp"
#include "support/fork.hpp"

namespace test {

TEST_CASE("buffers with no elements go through every collective, and a replay", "[ranks]") {
  on_each_mesh([](const mesh& devices) {
    for (const berth::extent<2>& sizes : {berth::extent{0, 3}, berth::extent{3, 0}}) {
      sharded<int, 2> rows{devices, sizes, {.halo = 1}};
      sharded<int, 2, 1> cols{devices, sizes, {.halo = 1}};
      replicated<int, 2> whole{devices, sizes};
      sharded<float> x{devices, berth::extent{0}, {.halo = 1}};
      sharded<float> y{devices, berth::extent{0}};
      const auto work = [&] {
        devices.fill(cols, 1);
        devices.copy(cols, rows);
        devices.copy(rows, whole);
        devices.launch(blend, x.extent(), 2.F, 1, x, y);
      };
      devices.scatter(std::vector<int>{}, cols, 0);
      work();
      devices.record(work)();
      CHECK(devices.read(rows).empty());
      CHECK(devices.gather(cols, 0).empty());
    }
  });
}

TEST_CASE("halos pass between GPUs by CUDA's rules, eagerly and in replays") {
  const cuda_stand_in driver;
  if (!driver) return;
  driver->now.runs_only_when_awaited = true;
  using gpus = berth::affinity<berth::dynamic, berth::cuda>;
  const berth::mesh<gpus> devices{berth::ranks{}, {"cuda://0", "cuda://1", "cuda://0"}};
  berth::sharded<float, gpus> x{devices, berth::extent{6}, {.halo = 1}};
  berth::sharded<float, gpus> y{devices, berth::extent{6}, {.halo = 1}};
  devices.scatter(std::vector<float>{1, 0, 0, 0, 0, 0}, x, 0);

  // Each step adds an element's left neighbour to it, which gives a row of Pascal's triangle.
  const auto two_steps = [&] {
    devices.launch(blend, x.extent(), 1.F, 1, x, y);
    devices.launch(blend, x.extent(), 1.F, 1, y, x);
  };
  two_steps();
  const auto again = devices.record(two_steps);
  again(), again(), again();
  CHECK(devices.read(x) == std::vector<float>{1, 8, 28, 56, 70, 56});
}

TEST_CASE("after a fork, an inherited mesh says so and can be destroyed, and a new one works") {
  const std::vector<std::string> uris{"cpu?threads=2", "cpu?inline=false"};
  std::optional<mesh> devices{std::in_place, berth::ranks{}, uris};
  std::optional<sharded<int>> x{std::in_place, *devices, berth::extent{4}};
  devices->fill(*x, 1);
  const auto child = [&] {
    if (!blames_fork([&] { devices->fill(*x, 2); })) return 1;
    if (!blames_fork([&] { static_cast<void>(devices->read(*x)); })) return 2;
    x.reset();
    devices.reset();
    const mesh fresh{berth::ranks{}, uris};
    return fresh.read(sharded<int>{fresh, berth::extent{2}}) == std::vector{0, 0} ? 0 : 3;
  };
  CHECK(status_of_child(child) == 0);
  CHECK(devices->read(*x) == std::vector{1, 1, 1, 1});
}

}  // namespace test

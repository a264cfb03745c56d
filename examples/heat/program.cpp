// Runs the solver as the command line says, in one process or on each of many ranks.
#include "program.hpp"

#include <berth/backends/cpu_c.hpp>
#include <berth/backends/cuda.hpp>
#include <berth/backends/opencl.hpp>
#include <berth/backends/plugin.hpp>
#include <berth/io.hpp>
#include <berth/mesh.hpp>
#include <berth/mesh/files.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "../progress.hpp"
#include "options.hpp"
#include "solver.hpp"

namespace heat {
namespace {

using backend =
    berth::any_of<berth::cpu, berth::cuda, berth::opencl, berth::reference, berth::plugin>;
using device = berth::affinity<berth::dynamic, backend>;
using devices = berth::mesh<device>;

std::int64_t size_to_use(const devices& mesh, const options& chosen) {
  if (!chosen.resume) return chosen.size.value_or(default_size);
  const std::vector<std::int64_t> shape = berth::io::npy_shape(mesh, *chosen.resume);
  if (shape.size() != 3 || shape[0] != shape[1] || shape[0] != shape[2] || shape[0] < least_size) {
    throw std::runtime_error{"'" + *chosen.resume +
                             "' holds no cube of at least 3 points a side. Give an output of heat"};
  }
  if (chosen.size.value_or(shape[0]) == shape[0]) return shape[0];
  throw std::runtime_error{"'" + *chosen.resume + "' has " + std::to_string(shape[0]) +
                           " points a side, but --size is " + std::to_string(*chosen.size) +
                           ". Leave --size out"};
}

/// Returns the seconds that they took.
double take_steps(const devices& mesh, solver<device>& cube, std::int64_t steps) {
  const auto start = std::chrono::steady_clock::now();
  examples::progress meter{mesh.ranks().own() == 0 ? "diffusing" : nullptr, steps};
  for (std::int64_t step = 0; step < steps; ++step) {
    meter.add(cube.step());
  }
  meter.wait();
  mesh.wait();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

void draw_slice(const devices& mesh, const solver<device>::grid& grid, const std::string& path) {
  const std::int64_t size = grid.extent()[0];
  const berth::box middle{berth::origin{size / 2, 0, 0}, berth::extent{1, size, size}};
  const std::vector<float> plane = mesh.gather(grid, middle);
  if (mesh.ranks().own() != 0) return;
  berth::io::image picture{size, size};
  std::ranges::copy(plane, picture.pixels().begin());
  berth::io::write_image(path, picture);
  std::printf("wrote %s\n", path.c_str());
}

void simulate(const berth::ranks& ranks, const options& chosen) {
  const bool speaks = ranks.own() == 0;
  if (speaks && chosen.slice) berth::io::check_image_output(*chosen.slice, 1);
  const devices mesh{ranks, chosen.devices};
  berth::io::check_npy_output(mesh, chosen.output);
  const std::int64_t size = size_to_use(mesh, chosen);
  if (speaks) {
    std::printf("size: %lld, steps: %lld, devices: %zu, ranks: %d\n", static_cast<long long>(size),
                static_cast<long long>(chosen.steps), mesh.size(), ranks.size());
    std::fflush(stdout);
  }

  solver<device> cube{mesh, size};
  if (chosen.resume) {
    cube.start_from([&](auto& grid) { berth::io::read_npy(mesh, *chosen.resume, grid); });
  }
  const double expected = cube.measure(1).amplitude * cube.analytic_decay(chosen.steps);
  const double seconds = take_steps(mesh, cube, chosen.steps);
  const likeness found = cube.measure(expected);
  berth::io::write_npy(mesh, chosen.output, cube.temperatures());
  if (speaks) {
    std::printf("time: %.3f s\namplitude: %.6f, analytic: %.6f, largest error: %.1e\nwrote %s\n",
                seconds, found.amplitude, expected, found.largest_error, chosen.output.c_str());
  }
  if (chosen.slice) draw_slice(mesh, cube.temperatures(), *chosen.slice);
  mesh.wait();
}

/// Another rank's failure reaches rank 0 as an error of its own.
int report(const berth::ranks& ranks, const std::string& cause, int status) {
  ranks.abandon(cause);
  if (ranks.own() == 0) std::fprintf(stderr, "heat: %s\n", cause.c_str());
  return status;
}

}  // namespace

int run(const berth::ranks& ranks, std::span<char* const> words) try {
  const options chosen = parse_options(words);
  if (!chosen.wants_help) simulate(ranks, chosen);
  if (chosen.wants_help && ranks.own() == 0) std::fputs(usage, stdout);
  return 0;
} catch (const examples::usage_error& error) {
  return report(ranks, std::string{error.what()} + ". See heat --help", 2);
} catch (const std::exception& error) {
  return report(ranks, error.what(), 1);
}

}  // namespace heat

// The heat example's solver beside a hand-written MPI program, its memory, and the costs that a
// model of its scaling needs. Each rank has one thread.
#include <berth/mesh/files.hpp>
#include <berth/mesh/mpi.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "by_hand.hpp"
#include "flags.hpp"
#include "heat/solver.hpp"

namespace bench {
namespace {

using device = berth::affinity<berth::dynamic, berth::cpu>;
using devices = berth::mesh<device>;

constexpr int turns = 21;

struct options {
  std::int64_t size = 384;
  int steps = 10;
  std::string output = "/dev/null";
};

double largest_of_ranks(double own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return own;
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

/// For each call, on the slowest rank.
double seconds_of(const devices& mesh, int calls, const std::function<void()>& call) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int done = 0; done < calls; ++done) {
    call();
  }
  mesh.queues()[0].wait();
  return largest_of_ranks(MPI_Wtime() - start) / calls;
}

double typical_seconds(const devices& mesh, int calls, const std::function<void()>& call) {
  std::vector<double> samples(turns);
  std::ranges::generate(samples, [&] { return seconds_of(mesh, calls, call); });
  return median(samples);
}

/// Of this program alone. The peak that getrusage gives starts from mpirun's.
double peak_bytes() {
  std::ifstream status{"/proc/self/status"};
  for (std::string word; status >> word;) {
    double kibibytes = 0;
    if (word == "VmHWM:" && status >> kibibytes) return 1024 * kibibytes;
  }
  throw std::runtime_error{"/proc/self/status gives no peak of memory. Run this on Linux"};
}

void report(const devices& mesh, const char* name, double figure, const char* unit) {
  if (mesh.ranks().own() == 0) std::printf("%-40s %10.3f %s\n", name, figure, unit);
}

/// It comes first, since a peak never falls.
void measure_memory(const devices& mesh, const options& chosen) {
  const double before = peak_bytes();
  heat::solver<device> cube{mesh, chosen.size};
  cube.step();
  cube.step();
  static_cast<void>(cube.measure(1));
  berth::io::write_npy(mesh, chosen.output, cube.temperatures());
  const double points = static_cast<double>(cube.temperatures().shards()[0].elements.size());
  const double needed = 2 * points * sizeof(float);
  report(mesh, "two shards with halos", largest_of_ranks(needed) / 1e6, "MB");
  report(mesh, "peak memory over that", largest_of_ranks(peak_bytes() / needed), "(goal: 1.1)");
  report(mesh, "the same, less the program and MPI",
         largest_of_ranks((peak_bytes() - before) / needed), "");
}

std::vector<float> own_planes(const heat::solver<device>& cube) {
  const berth::shard part = cube.temperatures().shards()[0];
  const auto own =
      part.elements.slice(part.begin - part.first_stored, part.end - part.first_stored);
  return own.queue().read(own);
}

void measure_steps(const devices& mesh, const options& chosen) {
  heat::solver<device> cube{mesh, chosen.size};
  by_hand peer{chosen.size};
  std::ranges::copy(own_planes(cube), peer.planes().begin());
  std::vector<double> ours;
  std::vector<double> theirs;
  std::vector<double> ratios;
  for (int turn = 0; turn < turns; ++turn) {
    ours.push_back(seconds_of(mesh, chosen.steps, [&] { cube.step(); }));
    theirs.push_back(seconds_of(mesh, chosen.steps, [&] { peer.step(); }));
    ratios.push_back(ours.back() / theirs.back());
  }
  if (!std::ranges::equal(own_planes(cube), peer.planes()))
    throw std::runtime_error{"the two programs' results differ"};
  report(mesh, "step, berth", median(ours) * 1e3, "ms");
  report(mesh, "step, by hand", median(theirs) * 1e3, "ms");
  report(mesh, "berth over by hand", median(ratios), "(goal: 1.05)");
  const auto points = static_cast<double>(peer.planes().size());
  report(mesh, "step for each point of a rank", median(ours) / points * 1e9, "ns");
}

void measure_costs(const devices& mesh, const options& chosen) {
  heat::solver<device> least{mesh, 4 * mesh.ranks().size()};
  report(mesh, "step of a tiny grid", typical_seconds(mesh, 200, [&] { least.step(); }) * 1e6,
         "us");
  const auto reduce = [&] { static_cast<void>(least.measure(1)); };
  report(mesh, "two reductions of a tiny grid", typical_seconds(mesh, 200, reduce) * 1e6, "us");

  const berth::extent planes{mesh.ranks().size(), chosen.size, chosen.size};
  const berth::sharded<float, device, 3> thin{mesh, planes, {.halo = 1, .periodic = true}};
  const double seconds = typical_seconds(mesh, 20, [&] { mesh.exchange_halos(thin); });
  const auto bytes = static_cast<double>(2 * chosen.size * chosen.size) * sizeof(float);
  report(mesh, "halo exchange for each byte received", seconds / bytes * 1e9, "ns");
}

void run(const berth::ranks& ranks, examples::flags flag) {
  options chosen;
  while (flag.next()) {
    if (flag.is("--size")) {
      chosen.size = flag.number(2 * ranks.size() + 1, 40'000, "over 2 for each rank, up to 40,000");
    } else if (flag.is("--steps")) {
      chosen.steps = flag.number(1, 1'000'000, "the steps in each turn, up to 10^6");
    } else if (flag.is("--output")) {
      chosen.output = flag.value();
    } else {
      flag.refuse();
    }
  }
  const devices mesh{ranks, {"cpu://?threads=1"}};
  measure_memory(mesh, chosen);
  measure_steps(mesh, chosen);
  measure_costs(mesh, chosen);
}

}  // namespace
}  // namespace bench

int main(int count, char** words) {
  int thread_level = 0;
  MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &thread_level);
  try {
    bench::run(berth::mpi_ranks(MPI_COMM_WORLD), examples::flags{{words + 1, words + count}});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "berth-bench-mpi: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}

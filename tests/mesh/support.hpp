// The meshes that the cases run on: in this process, or under mpirun on all ranks.
#pragma once

#include <berth/mesh.hpp>

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#ifdef BERTH_TEST_MPI
#include "mesh/mpi_world.hpp"
#endif
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/once/mesh.hpp"

namespace test {

using any_devices = berth::affinity<berth::dynamic, any_backend>;
using mesh = berth::mesh<any_devices>;
using index = std::int64_t;

template <class T, int Rank = 1, int Axis = 0>
using sharded = berth::sharded<T, any_devices, Rank, Axis>;

template <class T, int Rank = 1>
using replicated = berth::replicated<T, any_devices, Rank>;

/// Those of MPI, if with_mpi.py started the program.
inline berth::ranks ranks() {
#ifdef BERTH_TEST_MPI
  if (is_under_mpi()) return world_ranks();
#endif
  return {};
}

/// Calls `body(mesh)`. Under MPI, ranks have unlike numbers and kinds of devices.
template <class Body>
void on_each_mesh(Body body) {
  const berth::ranks all = ranks();
  std::vector<std::vector<std::string>> lists{
      {"cpu?threads=1"}, {"reference", "cpu?threads=1&inline=false", "cpu?threads=2"}};
  if (all.size() > 1) lists = {lists[static_cast<std::size_t>(all.own()) % 2]};
  if (all.size() == 1 && has_opencl()) lists.push_back({"opencl", "cpu", "reference", "opencl"});
  for (const std::vector<std::string>& uris : lists) {
    INFO("rank " << all.own() << " with " << uris.size() << " devices");
    body(mesh{all, uris});
  }
}

/// The same on every rank.
class dice {
public:
  index between(index least, index most) {
    return least + static_cast<index>(bits_() % static_cast<std::uint64_t>(most - least + 1));
  }

  /// A third of the devices get no rows.
  std::vector<double> weights(const mesh& devices) {
    std::vector<double> all(devices.size());
    for (double& weight : all) {
      weight = between(0, 2) == 0 ? 0 : static_cast<double>(between(1, 1000));
    }
    all[bits_() % all.size()] += 1;
    return all;
  }

  /// Their sum depends on the order of additions.
  std::vector<float> reals(index count) {
    std::vector<float> all(static_cast<std::size_t>(count));
    for (float& number : all) {
      number = static_cast<float>(between(-99'999, 99'999)) / static_cast<float>(between(1, 999));
    }
    return all;
  }

private:
  std::mt19937_64 bits_;
};

inline std::vector<int> counting(index count, int first = 1) {
  std::vector<int> all(static_cast<std::size_t>(count));
  std::iota(all.begin(), all.end(), first);
  return all;
}

template <class T>
T& at(std::vector<T>& all, index place) {
  return all.at(static_cast<std::size_t>(place));
}

/// The ways in which a stencil names a neighbour.
enum class way {
  plain,
  guarded,
  fallback,
  clamped,
  mirrored,
  remainder,
  selected,
  variable,
  looped,
  limited,
  paired,
  rounded,
  shifted,
  upwind,
  walked,
  stepped,
  drifted,
  indirect,
  unwrapped,
  stored
};

// One kernel for them all compiles quickest, and a mesh follows only the branch that runs.
// clang-format off
inline constexpr berth::kernel neighbour{"neighbour", [](auto k, auto how, auto d, auto x, auto y) {
  auto i = k.index();
  auto n = x.size();
  auto j = k.var(i);
  auto is = [&](way wanted) { return how == wanted; };
  k.when(is(way::guarded) & (i + d >= 0) & (i + d < n), [&] { j = i + d; });
  k.when(is(way::clamped), [&] { j = berth::min(berth::max(i + d, 0), n - 1); });
  k.when(is(way::mirrored), [&] { j = n - 1 - berth::abs(n - 1 - berth::abs(i + d)); });
  k.when(is(way::remainder), [&] { j = (i + d + n) % n; });
  k.when(is(way::selected), [&] { j = berth::select(i == 0, n - 1, i - 1); });
  k.when(is(way::variable), [&] { k.when((x[i] % 2 == 0) & (i > 0), [&] { j = i - 1; }); });
  k.when(is(way::limited), [&] { j = berth::min(berth::max(x[i] * 7 % n, i - d), i + d); });
  k.when(is(way::paired), [&] { j = i ^ 1; });
  k.when(is(way::rounded), [&] { j = i / (d + 1) * (d + 1); });
  k.when(is(way::shifted), [&] { j = i >> d << d; });
  k.when(is(way::upwind), [&] {
    j = 0;
    k.when(x[i] % 2 == 0, [&] { j = berth::max(i - d, 0); }, [&] { j = i; });
  });
  k.when(is(way::walked), [&] {
    k.loop_while([&] { return j > berth::max(i - d, 0); }, [&] { j -= 1; });
  });
  k.when(is(way::stepped), [&] { k.loop(0, d, [&](auto) { j = berth::max(j - 1, 0); }); });
  k.when(is(way::drifted), [&] {
    k.loop(0, x[i], [&](auto) { j = berth::max(i - 3, 0); k.when(x[i] > 0, [&] { j = i; }); });
  });
  k.when(is(way::indirect), [&] { j = x[i] % n; });
  auto found = k.var(x[j]);
  k.when(is(way::plain), [&] { found = x[i + d]; });
  k.when(is(way::fallback), [&] { found = x.load_or(-1, i + d); });
  k.when(is(way::unwrapped) & (i == 0), [&] { found = x[i + n - 1]; });
  k.when(is(way::looped), [&] { k.loop(-d, d + 1, [&](auto e) { found += x[(i + e + n) % n]; }); });
  k.when(is(way::stored) & (i > 0), [&] { y[i - 1] = found; }, [&] { y[i] = found; });
}};

inline constexpr berth::kernel blend{"blend", [](auto k, auto a, auto times, auto x, auto y) {
  auto i = k.index();
  y[i] = a * x[i] + berth::cast<float>(times) * x.load_or(0.F, i - times);
}};

inline constexpr berth::kernel summary{"summary", [](auto k, auto x) {
  auto own = x[k.index()].get();
  return std::tuple{own, own};
}};
// clang-format on

inline constexpr std::tuple sum_and_argmax{berth::sum, berth::argmax};

}  // namespace test

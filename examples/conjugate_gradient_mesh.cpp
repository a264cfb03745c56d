// conjugate_gradient.cpp on the devices that the arguments name, with its kernels and its bits.
#include <berth/backends/opencl.hpp>
#include <berth/mesh.hpp>

#include <cstdio>
#include <string>
#include <vector>

#include "conjugate_gradient.hpp"

using device = berth::affinity<berth::dynamic, berth::any_of<berth::opencl, berth::cpu>>;
using vector = berth::sharded<float, device>;
using scalar = berth::replicated<float, device>;

int main(int count, char** words) try {
  constexpr int size = 10'000;
  constexpr float b = 1;
  const berth::extent all{size};
  std::vector<std::string> uris{words + 1, words + count};
  if (uris.empty()) uris = {"cpu", "cpu", "cpu"};
  const berth::mesh<device> mesh{uris};

  // A multiplies x and p, and so reads their neighbours.
  vector x{mesh, all, {.halo = 1}};
  vector p{mesh, all, {.halo = 1}};
  vector r{mesh, all};
  vector ap{mesh, all};
  mesh.fill(r, b);
  mesh.copy(r, p);
  scalar rr{mesh, berth::extent{1}};
  scalar next_rr{mesh, berth::extent{1}};
  scalar pap{mesh, berth::extent{1}};
  mesh.fill(rr, size * b * b);

  const berth::recording<> iterate = mesh.record([&] {
    mesh.reduce_into(pap, berth::sum, multiply, all, p, ap);
    mesh.reduce_into(next_rr, berth::sum, descend, all, rr, pap, p, ap, x, r);
    mesh.launch(turn, all, next_rr, rr, r, p);
    mesh.copy(next_rr, rr);
  });
  for (int iteration = 0; iteration < 50; ++iteration) {
    iterate();
  }

  const float worst = mesh.reduce(berth::max, residual, all, b, x);
  std::printf("largest residual %.8e on %zu devices\n", worst, mesh.size());
  return worst < 1e-4F ? 0 : 1;
} catch (const berth::error& error) {
  std::fprintf(stderr, "conjugate_gradient_mesh: %s\n", error.what());
  return 1;
}

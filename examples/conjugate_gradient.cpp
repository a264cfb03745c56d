// Solves A x = b by conjugate gradients. Scalars stay on the device, so no iteration waits.
#include <berth/backends/opencl.hpp>
#include <berth/berth.hpp>

#include <cstdio>

#include "conjugate_gradient.hpp"

using device = berth::affinity<0, berth::any_of<berth::opencl, berth::cpu>>;
using vector = berth::buffer<float, device>;

int main() try {
  constexpr int size = 10'000;
  constexpr float b = 1;
  const berth::extent all{size};
  const berth::executor<device> ex;

  vector x{ex, all};
  vector r{ex, all};
  ex.fill(r, b);
  vector p{ex, r};
  vector ap{ex, all};
  vector rr{ex, berth::extent{1}};
  vector next_rr{ex, berth::extent{1}};
  vector pap{ex, berth::extent{1}};
  ex.fill(rr, size * b * b);

  // To stop on convergence, read rr between batches of iterations. An rr of 0 would give NaN.
  for (int iteration = 0; iteration < 50; ++iteration) {
    ex.reduce_into(pap, berth::sum, multiply, all, p, ap);
    ex.reduce_into(next_rr, berth::sum, descend, all, rr, pap, p, ap, x, r);
    ex.launch(turn, all, next_rr, rr, r, p);
    swap(rr, next_rr);
  }

  const float worst = ex.reduce(berth::max, residual, all, b, x);
  std::printf("largest residual %.8e on %s\n", worst, x.queue().info().uri.c_str());
  return worst < 1e-4F ? 0 : 1;
} catch (const berth::error& error) {
  std::fprintf(stderr, "conjugate_gradient: %s\n", error.what());
  return 1;
}

// A network of two layers. The systolic array multiplies, and the host does all the rest.
#include <berth/berth.hpp>
#include <berth/program.hpp>

#include <cstdio>
#include <exception>
#include <vector>

#include "systolic_backend.hpp"

namespace {

using host = berth::affinity<0, berth::cpu>;
using card = berth::affinity<1, systolic>;

template <class A>
using matrix = berth::tensor<float, A, 2>;

/// Gives the exclusive or of each row's first two elements. The third is always 1.
void define_network(berth::module& m) {
  const std::vector<float> hidden_weights{1, 1, 1, 1, 0, -1};
  const auto first = m.weight<float, card>("first", berth::shape{3, 2}, hidden_weights);
  const auto second = m.weight<float, card>("second", berth::shape{2, 1}, std::vector{1.F, -2.F});
  const auto network = [&](const matrix<host>& x) -> matrix<host> {
    const auto sums = berth::ops::matmul(berth::copy<card>(x), first);
    const auto hidden = berth::ops::relu(berth::copy<host>(sums));
    return berth::copy<host>(berth::ops::matmul(berth::copy<card>(hidden), second));
  };
  m.export_function("exclusive_or", network, {.shapes = {{berth::dimension{"rows", 1024}, 3}}});
}

}  // namespace

int main() try {
  berth::module m;
  define_network(m);
  const berth::executor<host, card> ex;
  const berth::loaded_module loaded = berth::load(berth::compile(m, ex), ex);
  using rows = berth::buffer<float, host, 2>;
  const auto exclusive_or =
      loaded.function<rows(berth::view<const float, host, 2>)>("exclusive_or");

  const std::vector<float> inputs{0, 0, 1, 0, 1, 1, 1, 0, 1, 1, 1, 1};
  const std::vector<float> outputs = ex.read(exclusive_or(rows{ex, berth::extent{4, 3}, inputs}));
  for (std::size_t row = 0; row < outputs.size(); ++row) {
    std::printf("%g xor %g = %g\n", inputs[3 * row], inputs[3 * row + 1], outputs[row]);
  }
  return outputs == std::vector<float>{0, 1, 1, 0} ? 0 : 1;
} catch (const std::exception& thrown) {
  std::fprintf(stderr, "%s\n", thrown.what());
  return 1;
}

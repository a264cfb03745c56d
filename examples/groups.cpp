// Group kernels: a softmax down the columns of a matrix, checked against plain C++.
#include <berth/backends/opencl.hpp>
#include <berth/berth.hpp>

#include <cmath>
#include <cstddef>
#include <cstdio>
#include <vector>

#include "group_kernels.hpp"

namespace {

using device = berth::affinity<0, berth::any_of<berth::opencl, berth::cpu>>;
using matrix = berth::buffer<float, device, 2>;

constexpr std::size_t rows = 300;
constexpr std::size_t columns = 70;

/// Counts the results that are not the softmax of their column.
int count_wrong(const std::vector<float>& scores, const std::vector<float>& transposed_result) {
  int wrong = 0;
  for (std::size_t column = 0; column < columns; ++column) {
    double total = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      total += std::exp(double{scores[row * columns + column]});
    }
    for (std::size_t row = 0; row < rows; ++row) {
      const double expected = std::exp(double{scores[row * columns + column]}) / total;
      const bool is_close = std::abs(transposed_result[column * rows + row] / expected - 1) < 1e-5;
      wrong += is_close ? 0 : 1;
    }
  }
  return wrong;
}

}  // namespace

int main() try {
  std::vector<float> numbers(rows * columns);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = 8 * std::sin(static_cast<float>(i));
  }

  const berth::executor<device> ex;
  const matrix scores{ex, berth::extent{rows, columns}, numbers};
  matrix turned{ex, berth::extent{columns, rows}};
  matrix weights{ex, turned.extent()};

  // The range of a group kernel counts groups.
  ex.launch(example::transpose, example::tile_shape.cover(scores.extent()), scores, turned);
  ex.launch(example::softmax, berth::extent{columns}, turned, weights);

  const int wrong = count_wrong(numbers, ex.read(weights));
  std::printf("%d wrong of %zu on %s\n", wrong, numbers.size(), weights.queue().info().uri.c_str());
  return wrong == 0 ? 0 : 1;
} catch (const berth::error& error) {
  std::fprintf(stderr, "groups: %s\n", error.what());
  return 1;
}

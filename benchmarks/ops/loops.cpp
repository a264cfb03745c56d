#include "loops.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numeric>
#include <vector>

namespace bench {
namespace {

/// Calls `body(row, its elements, its results)`.
template <class Body>
void for_each_row(const operands& at, const Body& body) {
  for (std::int64_t row = 0; row < at.rows; ++row) {
    body(row, at.x + row * at.columns, at.out + row * at.columns);
  }
}

float largest(const float* x, std::int64_t count) {
  return std::accumulate(x, x + count, x[0], [](float a, float b) { return std::max(a, b); });
}

}  // namespace

void sum_rows(const operands& at) {
  for_each_row(at, [&](std::int64_t row, const float* x, float*) {
    at.out[row] = std::accumulate(x, x + at.columns, 0.F);
  });
}

void sum_columns(const operands& at) {
  std::fill_n(at.out, at.columns, 0.F);
  for_each_row(at, [&](std::int64_t, const float* x, float*) {
    std::transform(x, x + at.columns, at.out, at.out, std::plus{});
  });
}

void max_rows(const operands& at) {
  for_each_row(
      at, [&](std::int64_t row, const float* x, float*) { at.out[row] = largest(x, at.columns); });
}

void scan_rows(const operands& at) {
  for_each_row(at, [&](std::int64_t, const float* x, float* out) {
    std::partial_sum(x, x + at.columns, out);
  });
}

void scan_columns(const operands& at) {
  std::copy_n(at.x, at.columns, at.out);
  for_each_row(at, [&](std::int64_t row, const float* x, float* out) {
    if (row > 0) std::transform(x, x + at.columns, out - at.columns, out, std::plus{});
  });
}

void softmax_rows(const operands& at) {
  for_each_row(at, [&](std::int64_t, const float* x, float* out) {
    const float top = largest(x, at.columns);
    float total = 0;
    for (std::int64_t j = 0; j < at.columns; ++j) {
      total += out[j] = std::exp(x[j] - top);
    }
    std::transform(out, out + at.columns, out, [&](float weight) { return weight / total; });
  });
}

void softmax_columns(const operands& at) {
  std::vector<float> top(at.x, at.x + at.columns);
  std::vector<float> total(top.size());
  for_each_row(at, [&](std::int64_t, const float* x, float*) {
    for (std::size_t j = 0; j < top.size(); ++j) {
      top[j] = std::max(top[j], x[j]);
    }
  });
  for_each_row(at, [&](std::int64_t, const float* x, float* out) {
    for (std::size_t j = 0; j < top.size(); ++j) {
      total[j] += out[j] = std::exp(x[j] - top[j]);
    }
  });
  for_each_row(at, [&](std::int64_t, const float*, float* out) {
    std::transform(out, out + at.columns, total.begin(), out, std::divides{});
  });
}

void layer_norm(const operands& at) {
  const auto length = static_cast<float>(at.columns);
  for_each_row(at, [&](std::int64_t, const float* x, float* out) {
    const float mean = std::accumulate(x, x + at.columns, 0.F) / length;
    float squares = 0;
    for (std::int64_t j = 0; j < at.columns; ++j) {
      squares += (x[j] - mean) * (x[j] - mean);
    }
    const float factor = 1 / std::sqrt(squares / length + 1e-5F);
    for (std::int64_t j = 0; j < at.columns; ++j) {
      out[j] = (x[j] - mean) * factor * at.weights[j] + at.weights[j];
    }
  });
}

void subtract_row(const operands& at) {
  for_each_row(at, [&](std::int64_t, const float* x, float* out) {
    std::transform(x, x + at.columns, at.weights, out, std::minus{});
  });
}

void subtract_column(const operands& at) {
  for_each_row(at, [&](std::int64_t row, const float* x, float* out) {
    const float weight = at.weights[row];
    std::transform(x, x + at.columns, out, [&](float own) { return own - weight; });
  });
}

}  // namespace bench

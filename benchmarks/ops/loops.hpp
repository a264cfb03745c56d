// What a user would write in place of each operation.
#pragma once

#include <cstdint>

namespace bench {

/// `x` is a matrix. `weights` has as many elements as its longer side, and `out` has room enough.
struct operands {
  std::int64_t rows;
  std::int64_t columns;
  const float* x;
  const float* weights;
  float* out;
};

void sum_rows(const operands& at);
void sum_columns(const operands& at);
void max_rows(const operands& at);
void scan_rows(const operands& at);
void scan_columns(const operands& at);
void softmax_rows(const operands& at);
void softmax_columns(const operands& at);
void layer_norm(const operands& at);
void subtract_row(const operands& at);
void subtract_column(const operands& at);

}  // namespace bench

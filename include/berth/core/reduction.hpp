// The operations that reduce, and the shape of the tree that every device follows.
#pragma once

#include <berth/core/arithmetic.hpp>

#include <cstdint>
#include <limits>

namespace berth {

/// The result of argmin or argmax. `index` counts the launch's items in row-major order from 0.
/// It is the first such item, or -1 if the launch had none.
template <class T>
struct located {
  T value;
  std::int64_t index;
};

namespace detail {

enum class reduction : std::uint8_t { sum, minimum, maximum, argmin, argmax };

inline constexpr std::int64_t block_items = 4096;
inline constexpr int block_accumulators = 64;

/// Where `index` lies in any `located<T>`.
inline constexpr std::int64_t located_index_offset = 8;

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t step) {
  return count / step + (count % step != 0 ? 1 : 0);
}

constexpr bool keeps_index(reduction op) {
  return op == reduction::argmin || op == reduction::argmax;
}

constexpr binary operation_of(reduction op) {
  if (op == reduction::sum) return binary::add;
  return op == reduction::minimum || op == reduction::argmin ? binary::minimum : binary::maximum;
}

template <class T>
BERTH_DETAIL_INLINE T identity_of(reduction op) {
  const bool least = operation_of(op) == binary::minimum;
  if constexpr (real<T>) {
    // Only -0 leaves every addend as it is: +0 would turn -0 into +0.
    if (op == reduction::sum) return special_real<T>(sign_bit<T>);
    return infinity<T>(!least);
  } else {
    if (op == reduction::sum) return T{};
    return least ? highest<T> : lowest<T>;
  }
}

}  // namespace detail
}  // namespace berth

// What the tests of matrix products share.
#pragma once

#include <berth/ops/matmul.hpp>
#include <berth/testing/claimed_matmul.hpp>

#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/once/matmul.hpp"

namespace test {

using host = berth::affinity<0, berth::cpu>;
using floats = std::vector<float>;

/// `first`, `first + 1` and so on.
template <class A, class T = float, class Ex, int Rank>
berth::buffer<T, A, Rank> counting(const Ex& ex, const berth::extent<Rank>& sizes, T first = 1) {
  std::vector<T> numbers(static_cast<std::size_t>(sizes.size()));
  std::iota(numbers.begin(), numbers.end(), first);
  return {ex, sizes, numbers};
}

}  // namespace test

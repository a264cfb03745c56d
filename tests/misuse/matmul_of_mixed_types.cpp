// expect: berth: matmul takes one type of number
// Multiplies floats by doubles.
#include <berth/berth.hpp>
#include <berth/ops/matmul.hpp>

using host = berth::affinity<0, berth::cpu>;

auto multiply(const berth::buffer<float, host, 2>& a,
              [[maybe_unused]] const berth::buffer<double, host, 2>& b) {
#ifdef BERTH_TEST_CORRECTED
  return berth::ops::matmul(a, a);
#else
  return berth::ops::matmul(a, b);
#endif
}

// expect: berth: a tensor's elements are numbers
// Puts structs in a tensor.
#include <berth/berth.hpp>
#include <berth/program/tensor.hpp>

struct point {
  float x, y;
};

berth::dimension count(
#ifdef BERTH_TEST_CORRECTED
    const berth::tensor<float>& points
#else
    const berth::tensor<point>& points
#endif
) {
  return points.extent(0);
}

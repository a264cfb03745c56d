// expect: berth: a kernel in a captured function returns nothing
// Launches the kernel of a reduction on tensors.
#include <berth/berth.hpp>
#include <berth/program/tensor_launch.hpp>

inline constexpr berth::kernel square{"square", [](auto k, auto x) {
#ifdef BERTH_TEST_CORRECTED
                                        x[k.index()] *= x[k.index()];
#else
return x[k.index()] * x[k.index()];
#endif
                                      }};

void square_all(berth::tensor<float>& x) {
  berth::launch(square, x.extent(), x);
}

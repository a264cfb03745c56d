// expect: berth: this tensor is on another device. Move it with berth::copy
// Takes a tensor on one device for one on another.
#include <berth/berth.hpp>
#include <berth/program/tensor_devices.hpp>

using host = berth::affinity<0, berth::cpu>;
using second = berth::affinity<1, berth::cpu>;

berth::tensor<float, second> moved(const berth::tensor<float, host>& x) {
#ifdef BERTH_TEST_CORRECTED
  return berth::copy<second>(x);
#else
  return x;
#endif
}

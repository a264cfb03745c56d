// expect: berth: each parameter of a module's function is a berth::tensor
// Writes a module's function as a kernel is written.
#include <berth/berth.hpp>
#include <berth/program/module.hpp>

int main() {
#ifdef BERTH_TEST_CORRECTED
  const auto body = [](berth::tensor<float> x) { return -x; };
#else
  const auto body = [](auto x) { return -x; };
#endif
  berth::module m;
  m.export_function("negate", body, {.shapes = {{4}}});
}

// expect: berth: these arguments do not match the kernel's parameters
// Leaves out an argument.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto x, auto y) { y[k.index()] = x[k.index()]; };
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
  berth::buffer<float, host> y{ex, berth::extent{8}};
#ifdef BERTH_TEST_CORRECTED
  ex.launch(work, x.extent(), x, y);
#else
  ex.launch(work, x.extent(), x);
#endif
}

// expect: berth: a launch runs on one device, but these buffers are on different ones
// Launches with buffers on two devices of one backend.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;
using second = berth::affinity<1, berth::cpu>;

constexpr auto body = [](auto k, auto x, auto y) { y[k.index()] = x[k.index()]; };
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host, second> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
  berth::buffer<float, second> y{ex, berth::extent{8}};
#ifdef BERTH_TEST_CORRECTED
  ex.launch(work, y.extent(), berth::buffer<float, second>{ex, x}, y);
#else
  ex.launch(work, y.extent(), x, y);
#endif
}

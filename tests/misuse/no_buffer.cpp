// expect: berth: a launch needs at least one buffer
// Launches with nothing that says where to run.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto) { k.print("{}", k.index()); };
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
#ifdef BERTH_TEST_CORRECTED
  ex.launch(work, x.extent(), x);
#else
  ex.launch(work, x.extent(), 1.F);
#endif
}

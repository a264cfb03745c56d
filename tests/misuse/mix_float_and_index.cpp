// expect: berth: these types do not mix
// Adds an integer value to a float value.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto x) {
  auto i = k.index();
#ifdef BERTH_TEST_CORRECTED
  x[i] = x[i] + berth::cast<float>(i);
#else
  x[i] = x[i] + i;
#endif
};
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
  ex.launch(work, x.extent(), x);
}

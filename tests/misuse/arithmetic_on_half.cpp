// expect: berth: this operation does not exist for this type
// Computes with a type that is only stored.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto x) {
  auto i = k.index();
#ifdef BERTH_TEST_CORRECTED
  x[i] = berth::cast<berth::half>(-berth::cast<float>(x[i]));
#else
  x[i] = -x[i];
#endif
};
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
  berth::buffer<berth::half, host> x{ex, berth::extent{8}};
  ex.launch(work, x.extent(), x);
}

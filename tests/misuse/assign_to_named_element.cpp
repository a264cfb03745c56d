// expect: berth: a kernel's values cannot be assigned to
// Takes a named element for a reference.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto x) {
  auto i = k.index();
  auto old = x[i];
#ifdef BERTH_TEST_CORRECTED
  x[i] = old + 1;
#else
  old = old + 1;
#endif
};
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
  ex.launch(work, x.extent(), x);
}

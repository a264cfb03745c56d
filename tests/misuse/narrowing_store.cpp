// expect: berth: these types do not mix
// Stores an int64 in a buffer of int.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto x) {
  auto i = k.index();
#ifdef BERTH_TEST_CORRECTED
  x[i] = berth::cast<int>(i);
#else
  x[i] = i;
#endif
};
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
  berth::buffer<int, host> x{ex, berth::extent{8}};
  ex.launch(work, x.extent(), x);
}

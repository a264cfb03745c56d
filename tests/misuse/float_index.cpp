// expect: berth: an index or a loop bound must be an integer
// Indexes with a float.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto x) {
  auto i = k.index();
#ifdef BERTH_TEST_CORRECTED
  x[berth::cast<int>(x[i])] = 1;
#else
  x[x[i]] = 1;
#endif
};
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host> x{ex, berth::extent{8}};
  ex.launch(work, x.extent(), x);
}

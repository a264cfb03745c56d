// expect: berth: a buffer takes one index for each axis
// Gives one index to a buffer of rank 2.
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;

constexpr auto body = [](auto k, auto x) {
  auto [row, col] = k.indices();
#ifdef BERTH_TEST_CORRECTED
  x(row, col) = 1;
#else
  x[row * 8 + col] = 1;
#endif
};
constexpr berth::kernel work{"work", body};

int main() {
  berth::executor<host> ex;
  berth::buffer<float, host, 2> x{ex, berth::extent{8, 8}};
  ex.launch(work, x.extent(), x);
}

// The parts of docs/tutorial.md that no example holds, run to see that they do what it says.
#include <berth/backends/opencl.hpp>
#include <berth/berth.hpp>

#include <cstdio>
#include <vector>

namespace {

// clang-format off
inline constexpr berth::kernel sum_of_gains{"sum_of_gains", [](auto k, auto table, auto sums) {
  auto row = k.index();
  auto sum = k.var(0.F);
  k.loop(0, table.extent(1), [&](auto col) {
    auto entry = table(row, col);
    k.when(entry > 0, [&] { sum += entry; });
  });
  sums[row] = sum;
}};

inline constexpr berth::kernel slope{"slope", [](auto k, auto x, auto y) {
  auto i = k.index();
  k.when(i < x.size(), [&] { y[i] = x[i + 1] - x[i]; });
}};

inline constexpr berth::kernel safe_slope{"safe_slope", [](auto k, auto x, auto y) {
  auto i = k.index();
  y[i] = x.load_or(x[i], i + 1) - x[i];
}};
// clang-format on

bool branches_and_loops_work() {
  using host = berth::affinity<0, berth::cpu>;
  const berth::executor<host> ex;
  const berth::buffer<float, host, 2> table{ex, berth::extent{2, 3},
                                            std::vector{1.F, -2.F, 3.F, -4.F, 5.F, -6.F}};
  berth::buffer<float, host> sums{ex, berth::extent{2}};
  ex.launch(sum_of_gains, sums.extent(), table, sums);
  return ex.read(sums) == std::vector{4.F, 5.F};
}

template <berth::Affinity Device>
bool finds_the_bug() {
  const berth::executor<Device> ex;
  const berth::buffer<float, Device> x{ex, std::vector{1.F, 4.F, 9.F}};
  berth::buffer<float, Device> y{ex, x.extent()};
  bool was_found = false;
  try {
    ex.launch(slope, y.extent(), x, y);
    ex.wait();
  } catch (const berth::error& error) {
    std::puts(error.what());
    was_found = error.code() == berth::errc::out_of_bounds;
  }
  ex.launch(safe_slope, y.extent(), x, y);
  return was_found && ex.read(y) == std::vector{3.F, 5.F, 0.F};
}

using oracle = berth::affinity<0, berth::reference>;
using watched = berth::affinity<0, berth::checked<berth::any_of<berth::opencl, berth::cpu>>>;

}  // namespace

int main() {
  return branches_and_loops_work() && finds_the_bug<oracle>() && finds_the_bug<watched>() ? 0 : 1;
}

// The loops under -ffast-math, which lets the compiler call glibc's vector math.
#include "peers/loop_bodies.hpp"

namespace bench {
namespace {

struct fast_math {
  static constexpr const char* variant = "-ffast-math";
};

}  // namespace

const loops* fast_math_loops() {
  [[maybe_unused]] const loops* const table = &loop_bodies<fast_math>::table;
#if defined(BERTH_BENCH_LIBMVEC)
  return table;
#else
  return nullptr;
#endif
}

}  // namespace bench

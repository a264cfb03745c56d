// expect: berth: a buffer cannot be made from a slot
#include <berth/berth.hpp>

using host = berth::affinity<0, berth::cpu>;
using floats = berth::buffer<float, host>;

int main() {
  const berth::executor<host> ex;
  const berth::slot<berth::extent<1>> size;
  const auto body = [&] {
#ifdef BERTH_TEST_CORRECTED
    berth::slot<floats> scratch{ex, size};
#else
    floats scratch{ex, size};
#endif
    ex.fill(scratch, 1.F);
  };
  ex.record(body, size)(berth::extent{4});
}

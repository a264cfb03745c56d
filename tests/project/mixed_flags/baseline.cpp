// The translation unit that is built for any processor. Both share a queue, a buffer and a kernel.
#include <cstdio>

#include "shared.hpp"

namespace {

std::vector<float> advance_in_both_units(const char* uri) {
  const berth::executor<device> ex{uri};
  vector x{ex, berth::extent{1003}};
  ex.launch(advance, x.extent(), x);
  advance_natively(ex, x);
  ex.launch(advance, x.extent(), x);
  return ex.read(x);
}

}  // namespace

int main() {
  const std::vector<float> result = advance_in_both_units("cpu");
  const float first = (0.7F + 1) * 0.7F + 1;
  if (result[0] == first && result == advance_in_both_units("reference")) return 0;
  std::fputs("units with different -march flags gave a wrong result\n", stderr);
  return 1;
}

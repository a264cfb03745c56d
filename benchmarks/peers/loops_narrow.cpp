// The loops, with vectors of at most 256 bits.
#include "peers/loop_bodies.hpp"

namespace bench {
namespace {

struct narrow {
  static constexpr const char* variant = "narrow";
};

}  // namespace

const loops& narrow_loops() {
  return loop_bodies<narrow>::table;
}

}  // namespace bench

// The loops, with the widest vectors.
#include "peers/loop_bodies.hpp"

namespace bench {
namespace {

struct wide {
  static constexpr const char* variant = "wide";
};

}  // namespace

const loops& wide_loops() {
  return loop_bodies<wide>::table;
}

}  // namespace bench

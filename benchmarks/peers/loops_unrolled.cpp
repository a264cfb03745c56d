// The loops, with the widest vectors and unrolled.
#include "peers/loop_bodies.hpp"

namespace bench {
namespace {

struct unrolled {
  static constexpr const char* variant = "unrolled";
};

}  // namespace

const loops& unrolled_loops() {
  return loop_bodies<unrolled>::table;
}

}  // namespace bench

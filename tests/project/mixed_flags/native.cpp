// The translation unit that is built for this processor.
#include "shared.hpp"

void advance_natively(const berth::queue<device>& queue, vector& x) {
  queue.launch(advance, x.extent(), x);
}

// Whether two views of one memory have a byte in common.
#pragma once

#include <berth/core/layout.hpp>

#include <cstdint>

namespace berth::detail {

/// Two views meet if some sum of multiples of their strides bridges the distance between them.
/// Views cut from one array have nested strides, which leave few multiples to try at each level.
class overlap_search {
public:
  BERTH_DETAIL_COLD void add_steps(std::int64_t step, std::int64_t most) {
    if (step == 0 || most == 0) return;
    int at = 0;
    while (at < count_ && terms_[at].step > step) {
      ++at;
    }
    if (at == count_ || terms_[at].step != step) {
      for (int later = count_++; later > at; --later) {
        terms_[later] = terms_[later - 1];
      }
      terms_[at] = {step, 0};
    }
    terms_[at].most += most;
  }

  /// A search that runs too long answers yes, which refuses a launch rather than lets it race.
  BERTH_DETAIL_COLD bool can_sum_to(std::int64_t distance, int level = 0) {
    if (level == count_) return distance == 0;
    std::int64_t rest = 0;
    for (int later = level + 1; later < count_; ++later) {
      rest += terms_[later].step * terms_[later].most;
    }
    const term& current = terms_[level];
    std::int64_t times = distance > rest ? (distance - rest + current.step - 1) / current.step : 0;
    for (; times <= current.most && times * current.step <= distance; ++times) {
      if (--tries_left_ < 0 || can_sum_to(distance - times * current.step, level + 1)) return true;
    }
    return false;
  }

private:
  struct term {
    std::int64_t step;
    std::int64_t most;
  };

  term terms_[2 * max_rank + 1]{};
  int count_ = 0;
  int tries_left_ = 1 << 20;
};

inline bool overlap(const layout& a, const layout& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const byte_span first = bounds_of(a);
  const byte_span second = bounds_of(b);
  if (first.end <= second.begin || second.end <= first.begin) return false;

  // Counting up from a's first byte and down from b's last makes every step positive.
  overlap_search search;
  for (const layout* view : {&a, &b}) {
    for (std::size_t axis = 0; axis < static_cast<std::size_t>(view->rank); ++axis) {
      const std::int64_t step = view->strides[axis] * view->element_size;
      search.add_steps(step < 0 ? -step : step, view->extents[axis] - 1);
    }
    search.add_steps(1, view->element_size - 1);
  }
  return search.can_sum_to(second.end - 1 - first.begin);
}

}  // namespace berth::detail

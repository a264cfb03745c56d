// Sets of values that share a device.
#pragma once

#include <berth/program/graph.hpp>

#include <cstddef>
#include <utility>
#include <vector>

namespace berth::detail {

/// Union-find. A set keeps the first device that it is given, so nothing here can fail: where two
/// sets disagree they stay apart, and a copy will join them.
class device_classes {
public:
  /// Adds that many members, each alone and open. Returns the first.
  std::size_t add(std::size_t count) {
    const std::size_t first = members_.size();
    for (std::size_t i = first; i < first + count; ++i) {
      members_.push_back({i, 1, graph::open});
    }
    return first;
  }

  int ordinal_of(std::size_t member) { return members_[root_of(member)].ordinal; }

  void suggest(std::size_t member, int ordinal) {
    int& own = members_[root_of(member)].ordinal;
    if (own == graph::open) own = ordinal;
  }

  void join(std::size_t one, std::size_t other) {
    entry* larger = &members_[root_of(one)];
    entry* smaller = &members_[root_of(other)];
    const bool are_set = larger->ordinal != graph::open && smaller->ordinal != graph::open;
    if (larger == smaller || are_set) return;
    if (larger->size < smaller->size) std::swap(larger, smaller);
    smaller->parent = larger->parent;
    larger->size += smaller->size;
    if (larger->ordinal == graph::open) larger->ordinal = smaller->ordinal;
  }

private:
  struct entry {
    std::size_t parent;
    std::size_t size;
    int ordinal;
  };

  std::size_t root_of(std::size_t member) {
    while (members_[member].parent != member) {
      members_[member].parent = members_[members_[member].parent].parent;
      member = members_[member].parent;
    }
    return member;
  }

  std::vector<entry> members_;
};

}  // namespace berth::detail

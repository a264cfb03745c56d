// Gives offsets to blocks whose lifetimes are known, so that those alive together do not overlap.
#pragma once

#include <berth/core/arithmetic.hpp>
#include <berth/core/compiler.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

namespace berth::detail {

struct arena_block {
  std::int64_t size = 0;  ///< Above 0.
  std::int64_t alignment = 1;
  int first = 0;
  int last = 0;
  std::int64_t offset = 0;
};

/// It begins with the room that the blocks alive at one time need, and puts each block into the
/// smallest gap, beside the neighbour that lives longer. A chain then fills it from both ends in
/// turn, and needs no more.
class arena {
public:
  explicit arena(std::int64_t room) : room_(room) {
    taken_[-1] = {0, forever};
    taken_[room] = {room, forever};
    gaps_.insert({room, 0});
  }

  [[nodiscard]] std::int64_t room() const { return room_; }

  BERTH_DETAIL_COLD void place(arena_block& block) {
    auto gap = gaps_.lower_bound({block.size, 0});
    if (gap != gaps_.end() && raised(gap->second, block) + block.size > gap->first + gap->second)
      gap = gaps_.lower_bound({block.size + block.alignment - 1, 0});
    if (gap == gaps_.end()) gap = grow_for(block);

    const std::int64_t begin = gap->second;
    const std::int64_t end = begin + gap->first;
    const auto above = taken_.find(end);
    const bool goes_low = std::prev(above)->second.last >= above->second.last;
    block.offset =
        goes_low ? raised(begin, block) : (end - block.size) / block.alignment * block.alignment;
    gaps_.erase(gap);
    gaps_.insert({block.offset - begin, begin});
    gaps_.insert({end - block.offset - block.size, block.offset + block.size});
    taken_[block.offset] = {block.offset + block.size, block.last};
  }

  BERTH_DETAIL_COLD void release(const arena_block& block) {
    const auto above = taken_.erase(taken_.find(block.offset));
    const std::int64_t begin = std::prev(above)->second.end;
    gaps_.erase({block.offset - begin, begin});
    gaps_.erase({above->first - block.offset - block.size, block.offset + block.size});
    gaps_.insert({above->first - begin, begin});
  }

private:
  using gap_set = std::set<std::pair<std::int64_t, std::int64_t>>;

  struct tenant {
    std::int64_t end = 0;
    int last = 0;
  };

  static constexpr int forever = highest<int>;

  static std::int64_t raised(std::int64_t offset, const arena_block& block) {
    return (offset + block.alignment - 1) / block.alignment * block.alignment;
  }

  gap_set::iterator grow_for(const arena_block& block) {
    taken_.erase(room_);
    const std::int64_t begin = taken_.rbegin()->second.end;
    gaps_.erase({room_ - begin, begin});
    room_ = (std::max)(room_, raised(begin, block) + block.size);
    taken_[room_] = {room_, forever};
    return gaps_.insert({room_ - begin, begin}).first;
  }

  std::int64_t room_;
  std::map<std::int64_t, tenant> taken_;  ///< By offset, with a wall at each end.
  gap_set gaps_;                          ///< Sizes and offsets.
};

/// Sets the offsets in the order of time, and gives the room that they take. `slack` is in percent.
BERTH_DETAIL_COLD inline std::int64_t place_in_order(std::vector<arena_block>& blocks, int slack) {
  // The time, whether it is an end, and the block.
  std::set<std::tuple<int, bool, std::size_t>> events;
  for (std::size_t at = 0; at < blocks.size(); ++at) {
    events.insert({blocks[at].first, false, at});
    events.insert({blocks[at].last, true, at});
  }
  std::int64_t alive = 0;
  std::int64_t peak = 0;
  for (const auto& [time, is_end, at] : events) {
    alive += is_end ? -blocks[at].size : blocks[at].size;
    peak = (std::max)(peak, alive);
  }
  arena space{peak + peak / 100 * slack};
  for (const auto& [time, is_end, at] : events) {
    if (is_end) {
      space.release(blocks[at]);
    } else {
      space.place(blocks[at]);
    }
  }
  return space.room();
}

/// The best of a few tries, forwards and backwards in time. Gives the room that the blocks take.
BERTH_DETAIL_COLD inline std::int64_t place_blocks(std::vector<arena_block>& blocks) {
  std::vector<arena_block> tried = blocks;
  std::int64_t least = highest<std::int64_t>;
  for (const int slack : {0, 0, 5, 5, 10, 10, 15, 15}) {
    const std::int64_t room = place_in_order(tried, slack);
    for (std::size_t at = 0; at < blocks.size(); ++at) {
      if (room < least) blocks[at].offset = tried[at].offset;
      tried[at].first = -std::exchange(tried[at].last, -tried[at].first);
    }
    least = (std::min)(least, room);
  }
  return least;
}

}  // namespace berth::detail

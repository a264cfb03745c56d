// Lets temporaries whose lives do not meet share memory.
#pragma once

#include <berth/program/backend/arena.hpp>
#include <berth/program/backend/draft.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::compiled {

/// A size as a number times an expression whose factors have no common divisor.
struct scaled_size {
  BERTH_DETAIL_COLD explicit scaled_size(const dimension& size) {
    for (const dimension::term& each : size.terms()) {
      count = std::gcd(count, each.factor);
    }
    for (const dimension::term& each : size.terms()) {
      dimension part = each.factor / count;
      for (const dimension::unknown& factor : each.unknowns) {
        part = part * dimension{factor.name, factor.most};
      }
      unit = unit + part;
    }
  }

  std::int64_t count = 0;
  dimension unit;
};

/// Sizes that are multiples of one expression are planned together, in units of it. So one plan is
/// as good for all values of the unknowns.
class memory_planner {
public:
  explicit memory_planner(draft& body)
      : body_(body), lives_(lifetimes_of(body)), places_(body.storage.size()) {}

  /// Takes the draft's steps.
  BERTH_DETAIL_COLD void finish(function& made) && {
    std::map<std::pair<int, std::string>, family> families;
    for (std::size_t at = 0; at < body_.storage.size(); ++at) {
      const storage& each = body_.storage[at];
      if (lives_[at].first < 0 && each.role > role::global) continue;
      const bool is_temporary = each.role == role::temporary;
      if (!is_temporary || each.bytes == 0) places_[at].storage = add(each);
      if ((!is_temporary && each.role != role::result) || each.bytes == 0) continue;
      const scaled_size size{each.bytes};
      family& kin = families[{each.ordinal, size.unit.to_string()}];
      kin.unit = size.unit;
      if (is_temporary) {
        kin.temporaries.push_back({at, size.count});
      } else if (size.count > kin.result.count) {
        kin.result = {at, size.count};
      }
    }
    for (auto& [key, kin] : families) {
      lend_result(kin);
      plan(kin, key.first);
    }
    made.storage = std::move(storage_);
    for (draft_step& each : body_.steps) {
      if (!each.is_dropped) made.steps.push_back(moved_to_places(std::move(each.step)));
    }
  }

private:
  struct member {
    std::size_t storage = 0;
    std::int64_t count = 0;
  };

  struct family {
    dimension unit;
    std::vector<member> temporaries;
    member result;  ///< The largest.
  };

  struct place {
    int storage = 0;
    dimension offset;  ///< In the temporary's own elements.
  };

  int add(storage block) {
    storage_.push_back(std::move(block));
    return static_cast<int>(storage_.size()) - 1;
  }

  /// The caller's result exists from the start, so it holds temporaries of about its size till
  /// then.
  BERTH_DETAIL_COLD void lend_result(family& kin) {
    const member& result = kin.result;
    std::multimap<int, member> by_end;
    for (const member& each : std::exchange(kin.temporaries, {})) {
      by_end.insert({-lives_[each.storage].last, each});
    }
    int needed_from = lives_[result.storage].first;
    for (const auto& [end, each] : by_end) {
      const bool suits = each.count <= result.count && each.count >= result.count - each.count &&
                         body_.elements[each.storage] == body_.elements[result.storage];
      if (suits && lives_[each.storage].last < needed_from) {
        places_[each.storage] = places_[result.storage];
        needed_from = lives_[each.storage].first;
      } else {
        kin.temporaries.push_back(each);
      }
    }
  }

  [[nodiscard]] std::int64_t element_bytes(const member& each) const {
    return static_cast<std::int64_t>(size_of(body_.elements[each.storage]));
  }

  /// The arena is cut wherever no block lies across, since devices limit the size of one buffer.
  BERTH_DETAIL_COLD void plan(const family& kin, int ordinal) {
    constexpr std::int64_t cache_line = 64;
    std::vector<arena_block> blocks;
    for (const member& each : kin.temporaries) {
      const std::int64_t alignment =
          each.count >= 16 * cache_line ? cache_line : element_bytes(each);
      blocks.push_back({(each.count + alignment - 1) / alignment * alignment, alignment,
                        lives_[each.storage].first, lives_[each.storage].last});
    }
    place_blocks(blocks);
    std::multimap<std::int64_t, std::size_t> by_offset;
    for (std::size_t at = 0; at < blocks.size(); ++at) {
      by_offset.insert({blocks[at].offset, at});
    }
    for (auto next = by_offset.begin(); next != by_offset.end();) {
      auto first = next;
      std::int64_t end = 0;
      std::int64_t alignment = 1;
      for (; next != by_offset.end() && (next == first || next->first < end); ++next) {
        end = (std::max)(end, next->first + blocks[next->second].size);
        alignment = (std::max)(alignment, blocks[next->second].alignment);
      }
      const std::int64_t begin = first->first / alignment * alignment;
      const int shared = add({role::temporary, 0, ordinal, kin.unit * (end - begin), nullptr});
      for (; first != next; ++first) {
        const member& each = kin.temporaries[first->second];
        places_[each.storage] = {shared, kin.unit * ((first->first - begin) / element_bytes(each))};
      }
    }
  }

  [[nodiscard]] step moved_to_places(step each) const {
    for (operand& view : each.operands) {
      if (is_scalar(view)) continue;
      const place& found = places_.data()[view.storage];
      view.storage = found.storage;
      view.offset = view.offset + found.offset;
    }
    return each;
  }

  draft& body_;
  std::vector<lifetime> lives_;
  std::vector<place> places_;
  std::vector<storage> storage_;
};

}  // namespace berth::detail::compiled

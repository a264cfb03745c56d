// Writes the large result of an element-wise launch around the cache, so that memory is spared
// reading what is about to be overwritten.
#pragma once

#include <berth/ir/fuse.hpp>
#include <berth/kernel/packing.hpp>
#include <berth/runtime/recording/tiles.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace berth::detail {

class streamed_launch {
public:
  /// Fewer could not fill enough memory.
  static constexpr std::int64_t least_items = tile_program::streamed_bytes / 8;

  /// Returns false if the launch would gain nothing.
  BERTH_DETAIL_COLD bool prepare(const ir::function& kernel, packed_entry entry,
                                 const launch_range& range, const host_argument* arguments) {
    const std::size_t count = kernel.parameters.size();
    if (first_word_of(kernel, count) > most_words || kernel.has_groups()) return false;
    entry_ = entry;
    skipped_ = first_element_of(range);
    view_count_ = 0;
    std::size_t result = count;
    std::uint64_t* next = words_;
    pack_range(next, range, range.rank);
    for (std::size_t slot = 0; slot < count; ++slot) {
      const host_argument& argument = arguments[slot];
      const auto word = static_cast<std::size_t>(next - words_);
      pack_argument(next, argument, kernel.parameters[slot]);
      if (!argument.is_read && !argument.is_written) continue;
      const element_use use = element_use_of(kernel, slot);
      if (!use.is_own_element || !follows_range(argument.view, range)) return false;
      if (use.is_overwritten && result == count) {
        result = slot;
        result_word_ = word;
      } else {
        views_[view_count_++] = argument;
      }
    }
    if (result == count) return false;
    result_ = arguments[result];
    for (std::size_t at = 0; at < view_count_; ++at) {
      if (views_[at].memory == result_.memory) return false;
    }
    return range.size() * result_.view.element_size >= tile_program::streamed_bytes;
  }

  /// Calls for different items may run at the same time.
  void run(std::int64_t begin, std::int64_t end) const {
    alignas(64) std::byte scratch[tile * 8];
    std::uint64_t words[most_words];
    std::memcpy(words, words_, sizeof words);
    for (; begin < end; begin += tile) {
      const std::int64_t count = end - begin < tile ? end - begin : tile;
      const std::int64_t first = skipped_ + begin;
      for (std::size_t at = 0; at < view_count_; ++at) {
        prefetch_part(views_[at], first + ahead, first + ahead + tile);
      }
      words[result_word_] =
          reinterpret_cast<std::uintptr_t>(scratch) - to_bits(first * result_.view.element_size);
      entry_(words, begin, begin + count);
      stream_part(result_, first, scratch, 0, count);
    }
    end_streaming();
  }

private:
  // Short turns keep loads and stores in flight together.
  static constexpr std::int64_t tile = 256;
  static constexpr std::int64_t ahead = 1024;
  static constexpr std::size_t most_words = 32;

  packed_entry entry_ = nullptr;
  std::int64_t skipped_ = 0;
  std::uint64_t words_[most_words]{};
  host_argument result_{};
  std::size_t result_word_ = 0;
  host_argument views_[most_words / 2]{};
  std::size_t view_count_ = 0;
};

}  // namespace berth::detail

// Fusion where kernels are native code: each runs over a tile that stays in the cache, in turn.
#pragma once

#include <berth/core/layout.hpp>
#include <berth/core/list.hpp>
#include <berth/core/reduction.hpp>
#include <berth/kernel/packing.hpp>
#include <berth/kernel/simd/registers.hpp>
#include <berth/runtime/driver.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace berth::detail {

/// A pointer to it is the first argument of the fused launch.
struct tile_program final : owned {
  static constexpr std::size_t most_words = 512;
  static constexpr std::int64_t scratch_bytes = 64 << 10;
  static constexpr std::int64_t usual_tile = 1024;

  /// A result this large would have left the cache before anything read it.
  static constexpr std::int64_t streamed_bytes = 32 << 20;

  struct member {
    packed_entry run;
    const ir::function* kernel;
    std::size_t first_word;
  };

  /// A temporary's tile. Those that are not needed at once share their room.
  struct temporary {
    std::size_t slot;
    std::int64_t room;  ///< Bytes into the scratch, for each item of a tile.
    std::size_t first_member;
    bool is_filled;
    std::uint64_t initial_bits;
  };

  struct private_argument {
    std::size_t word;
    std::int64_t room;
    std::int64_t element_size;
  };

  list<member> members;
  list<std::size_t> slots;  ///< The fused launch's argument for each argument of each member.
  list<temporary> temporaries;
  list<private_argument> private_arguments;
  list<temporary>
      results;  ///< Those of the temporaries that stand for a view, and are copied to it.
  list<std::size_t> streams;  ///< Arguments that are read or written item by item, in order.
  std::int64_t tile = usual_tile;
};

/// Whether the launch's items, in order, are consecutive elements of the view.
inline bool follows_range(const layout& view, const launch_range& range) {
  if (view.rank != range.rank || !is_contiguous(view)) return false;
  for (std::size_t axis = 1; axis < static_cast<std::size_t>(range.rank); ++axis) {
    if (range.origin[axis] != 0 || range.extents[axis] != view.extents[axis]) return false;
  }
  return range.origin[0] >= 0 && range.origin[0] + range.extents[0] <= view.extents[0];
}

/// How many elements into a view that matches the range's rows the first item's element is.
inline std::int64_t first_element_of(const launch_range& range) {
  return range.origin[0] * (range.size() / range.extents[0]);
}

inline void fill_tile(std::byte* first, std::int64_t count, std::int64_t size, std::uint64_t bits) {
  if (bits == 0) {
    std::memset(first, 0, static_cast<std::size_t>(count * size));
    return;
  }
  for (std::int64_t item = 0; item < count; ++item) {
    std::memcpy(first + item * size, &bits, static_cast<std::size_t>(size));
  }
}

/// While later members compute from the cache, nothing would be asking memory for the next tile.
inline void prefetch_part(const host_argument& stream, std::int64_t begin, std::int64_t end) {
  const auto first = reinterpret_cast<std::uintptr_t>(stream.memory) + to_bits(stream.view.offset);
  const std::int64_t size = stream.view.element_size;
  for (std::int64_t byte = (begin * size + 63) & -64; byte < end * size; byte += 64) {
    __builtin_prefetch(
        reinterpret_cast<const void*>(first + to_bits(byte)));  // NOLINT(performance-no-int-to-ptr)
    // g++ takes a function that only prefetches for one that does nothing, and drops its calls.
    asm volatile("");
  }
}

/// Writes the items from `begin` to `end` of a tile that starts at element `first` of the view.
inline void stream_part(const host_argument& result, std::int64_t first, const std::byte* tile,
                        std::int64_t begin, std::int64_t end) {
  const std::int64_t size = result.view.element_size;
  stream_bytes(result.memory + result.view.offset + (first + begin) * size, tile + begin * size,
               static_cast<std::size_t>((end - begin) * size));
}

/// The `run` of a fused kernel's native code. Its first argument points to the program.
inline void run_tiles(const host_argument* fused, const launch_range& range, std::int64_t begin,
                      std::int64_t end) {
  const tile_program& program =
      *__builtin_bit_cast(const tile_program*, static_cast<std::uintptr_t>(fused[0].bits));
  alignas(64) std::byte scratch[tile_program::scratch_bytes];
  std::uint64_t words[tile_program::most_words];
  std::uint64_t* unpacked = words;
  const std::size_t* slot = program.slots.data();
  for (const tile_program::member& each : program.members) {
    pack_range(unpacked, range, range.rank);
    for (const ir::parameter& parameter : each.kernel->parameters) {
      pack_argument(unpacked, fused[*slot++], parameter);
    }
  }
  const std::int64_t skipped = first_element_of(range);
  const std::int64_t share =
      divide_up(program.tile, static_cast<std::int64_t>(program.members.size()));
  for (const std::int64_t first = begin; begin < end; begin += program.tile) {
    const std::int64_t tile_end = end - begin < program.tile ? end : begin + program.tile;
    for (const auto [word, room, element_size] : program.private_arguments) {
      words[word] = reinterpret_cast<std::uintptr_t>(scratch) +
                    to_bits(room * program.tile - (skipped + begin) * element_size);
    }
    const tile_program::temporary* next = program.temporaries.begin();
    std::int64_t ahead = skipped + begin + 2 * program.tile;
    for (std::size_t at = 0; at < program.members.size(); ++at, ahead += share) {
      for (; next != program.temporaries.end() && next->first_member == at; ++next) {
        if (!next->is_filled) continue;
        fill_tile(scratch + next->room * program.tile, tile_end - begin,
                  fused[next->slot].view.element_size, next->initial_bits);
      }
      for (const std::size_t stream : program.streams) {
        prefetch_part(fused[stream], ahead, ahead + share);
      }
      // The last tile's results leave bit by bit, so that memory works while the members compute.
      for (const tile_program::temporary& result : program.results) {
        if (begin == first || at > result.first_member) continue;
        const auto boundary = [&](std::size_t part) {
          return static_cast<std::int64_t>(to_bits(program.tile) * part /
                                           (result.first_member + 1)) &
                 -64;
        };
        stream_part(fused[result.slot], skipped + begin - program.tile,
                    scratch + result.room * program.tile, boundary(at), boundary(at + 1));
      }
      const tile_program::member& each = program.members[at];
      each.run(words + each.first_word, begin, tile_end);
    }
    for (const tile_program::temporary& result : program.results) {
      if (tile_end != end) break;
      stream_part(fused[result.slot], skipped + begin, scratch + result.room * program.tile, 0,
                  end - begin);
    }
  }
  if (!program.results.empty()) end_streaming();
}

}  // namespace berth::detail

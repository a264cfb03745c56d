// A launch as the few words that native code reads: the range's origin and extents, and then each
// scalar's bits, or each view's address, extents and, if it is strided, strides.
#pragma once

#include <berth/core/layout.hpp>
#include <berth/ir/function.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace berth::detail {

/// Runs the items from `begin` up to `end`.
using packed_entry = void (*)(const std::uint64_t* words, std::int64_t begin, std::int64_t end);

constexpr int words_for(const ir::parameter& parameter) {
  return 1 + parameter.rank * (parameter.is_strided ? 2 : 1);
}

BERTH_DETAIL_INLINE void pack_axes(std::uint64_t*& next, const per_axis& numbers, int rank) {
#pragma GCC unroll 4
  for (int axis = 0; axis < rank; ++axis) {
    *next++ = to_bits(numbers.data()[axis]);
  }
}

BERTH_DETAIL_INLINE void pack_range(std::uint64_t*& next, const launch_range& range, int rank) {
  pack_axes(next, range.origin, rank);
  pack_axes(next, range.extents, rank);
}

BERTH_DETAIL_INLINE void pack_view(std::uint64_t*& next, const std::byte* memory,
                                   const layout& view, int rank, bool is_strided) {
  *next++ = reinterpret_cast<std::uintptr_t>(memory) + to_bits(view.offset);
  pack_axes(next, view.extents, rank);
  if (is_strided) pack_axes(next, view.strides, rank);
}

BERTH_DETAIL_INLINE void pack_argument(std::uint64_t*& next, const host_argument& argument,
                                       const ir::parameter& parameter) {
  if (parameter.rank == 0) {
    *next++ = argument.bits;
  } else {
    pack_view(next, argument.memory, argument.view, parameter.rank, parameter.is_strided);
  }
}

/// `address_of` gives an integer or a pointer for each memory.
template <class Memory, class AddressOf>
void pack_launch(std::uint64_t* next, const ir::function& kernel, const launch_range& range,
                 const basic_argument<Memory>* argument, const AddressOf& address_of) {
  pack_range(next, range, kernel.rank);
  for (const ir::parameter& parameter : kernel.parameters) {
    std::uint64_t& first = *next;
    pack_argument(next, argument->template with<std::byte>(nullptr), parameter);
    if (argument->memory != nullptr) {
      const auto base = address_of(*argument->memory);
      if constexpr (std::is_pointer_v<decltype(base)>) {
        first += reinterpret_cast<std::uintptr_t>(base);
      } else {
        first += static_cast<std::uint64_t>(base);
      }
    }
    ++argument;
  }
}

/// Where a parameter's words begin. One past the last parameter gives the number of words.
inline std::size_t first_word_of(const ir::function& kernel, std::size_t slot) {
  int word = 2 * kernel.rank;
  for (std::size_t before = 0; before < slot; ++before) {
    word += words_for(kernel.parameters[before]);
  }
  return static_cast<std::size_t>(word);
}

}  // namespace berth::detail

// Turns a launch's arguments into a command's, or into a direct call where that is safe and short.
#pragma once

#include <berth/runtime/launch.hpp>
#include <berth/runtime/launch_types.hpp>

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace berth::detail {

/// Only the first `Rank` axes are set.
template <int Rank>
BERTH_DETAIL_INLINE void set_range(launch_range& range, const box<Rank>& indices) {
  range.rank = Rank;
#pragma GCC unroll 4
  for (int axis = 0; axis < Rank; ++axis) {
    range.origin.data()[axis] = indices.origin()[axis];
    range.extents.data()[axis] = indices.extent()[axis];
  }
}

/// The one word of a number, or the words of a struct.
template <class X>
BERTH_DETAIL_INLINE void put_bits(std::uint64_t*& next, const X& x) {
  if constexpr (number<X> && !is_constant<X>) {
    *next++ = to_bits(number_as<type_of<X>>(x));
  } else if constexpr (!number<X>) {
    next[struct_parameter<X>::slots - 1] = 0;
    std::memcpy(next, &x, sizeof x);
    next += struct_parameter<X>::slots;
  }
}

/// What `put_bits` gives.
template <class X>
struct bits_of_argument {
  BERTH_DETAIL_INLINE explicit bits_of_argument(const X& x) {
    std::uint64_t* next = words;
    put_bits(next, x);
  }

  std::uint64_t words[parameter_for<X>::slots];
};

template <class X>
BERTH_DETAIL_INLINE void put_argument(any_argument*& next, const X& x) {
  if constexpr (Buffer<X>) {
    *next++ = insider::region_of(x).as_argument();
  } else if constexpr (!is_constant<X>) {
    for (const bits_of_argument<X> bits{x}; const std::uint64_t word : bits.words) {
      next++->bits = word;
    }
  }
}

/// Whether `x` has the next approved words, in all that bounds can depend on.
template <class X>
BERTH_DETAIL_INLINE bool agrees(const std::uint64_t*& next,
                                [[maybe_unused]] std::uint64_t scalar_mask, const X& x) {
  if constexpr (Buffer<X>) {
#pragma GCC unroll 4
    for (std::size_t axis = 0; axis < X::rank; ++axis) {
      if (BERTH_DETAIL_SELDOM(next[1 + axis] != to_bits(insider::region_of(x).view.extents[axis])))
        return false;
    }
    next += words_for(parameter_for<X>::description);
  } else if constexpr (std::is_floating_point_v<X>) {
    ++next;
  } else if constexpr (!is_constant<X>) {
    for (const bits_of_argument<X> bits{x}; const std::uint64_t word : bits.words) {
      if (BERTH_DETAIL_SELDOM(((*next++ ^ word) & scalar_mask) != 0)) return false;
    }
  }
  return true;
}

/// Writes what may differ between two launches that agree.
template <class X>
BERTH_DETAIL_INLINE void refresh(std::uint64_t*& next, const X& x) {
  if constexpr (Buffer<X>) {
    const region& elements = insider::region_of(x);
    *next = reinterpret_cast<std::uintptr_t>(elements.memory->host) + to_bits(elements.view.offset);
    next += 1 + X::rank;
    if (view_for<X>::is_strided) pack_axes(next, elements.view.strides, X::rank);
  } else {
    put_bits(next, x);
  }
}

template <class X>
BERTH_DETAIL_INLINE void note_memory(const allocation**& next, const X& x) {
  if constexpr (Buffer<X>) *next++ = insider::region_of(x).memory.get();
}

/// Whether the blocks are on one device, and no two of them can overlap.
template <std::size_t Count>
BERTH_DETAIL_INLINE bool are_plain(const allocation* const (&blocks)[Count]) {
#pragma GCC unroll 16
  for (std::size_t a = 0; a < Count; ++a) {
    if (BERTH_DETAIL_SELDOM(blocks[a] == nullptr)) return false;
    if (BERTH_DETAIL_SELDOM(blocks[a]->device != blocks[0]->device)) return false;
#pragma GCC unroll 16
    for (std::size_t b = 0; b < a; ++b) {
      if (BERTH_DETAIL_SELDOM(blocks[a]->space == blocks[b]->space)) return false;
    }
  }
  return true;
}

template <class Signature, class B, class Native = native_set<Signature>>
class launcher {
public:
  static constexpr const kernel_code& code = code_for<Signature, B, Native>;
  using range_type = box<Signature::rank>;

  /// A reduction's destinations follow the kernel's own arguments.
  template <class... Arguments>
  BERTH_DETAIL_INLINE static event launch(const scope& within, const char* name,
                                          const range_type& indices,
                                          const Arguments&... arguments) {
    if constexpr (facts_of<B>::takes_native) {
      if (__builtin_expect(run_directly(within, name, indices, arguments...), true)) return {};
    }
    return submit(within, name, indices, arguments...);
  }

private:
  static constexpr std::size_t slots = Signature::slots + Signature::reduced_by::count;

  static constexpr std::array<std::uint8_t, slots> positions = [] {
    std::array<std::uint8_t, slots> made{};
    std::size_t slot = 0;
    std::uint8_t position = 0;
    for (const auto& declared : Signature::declarations) {
      ++position;
      for (int word = 0; word < declared.slots; ++word) {
        made[slot++] = position;
      }
    }
    return made;
  }();

  template <class... Arguments>
  BERTH_DETAIL_INLINE static bool is_approved(const loaded_kernel& kernel,
                                              const range_type& indices,
                                              const Arguments&... arguments) {
    const std::uint64_t* next = kernel.approved.data();
#pragma GCC unroll 4
    for (int axis = 0; axis < Signature::rank; ++axis) {
      if (BERTH_DETAIL_SELDOM(next[axis] != to_bits(indices.origin()[axis]))) return false;
      if (BERTH_DETAIL_SELDOM(next[Signature::rank + axis] != to_bits(indices.extent()[axis])))
        return false;
    }
    next += 2 * Signature::rank;
    return (agrees(next, kernel.scalar_mask, arguments) && ...);
  }

  /// Whatever is unusual, mistakes included, returns false and is left to `submit`.
  template <class... Arguments>
  BERTH_DETAIL_INLINE static bool run_directly(const scope& within, const char* name,
                                               const range_type& indices,
                                               const Arguments&... arguments) {
    const allocation* blocks[(std::size_t{Buffer<Arguments>} + ...)];
    const allocation** next_block = blocks;
    (note_memory(next_block, arguments), ...);
    if (BERTH_DETAIL_SELDOM(!are_plain(blocks))) return false;
    device_state* const device = blocks[0]->device;
    if (BERTH_DETAIL_SELDOM(!within.includes(*device))) return false;

    loaded_kernel* const kernel = device->kernels.find(code, name);
    gate::pass* const entered = kernel != nullptr ? device->line.try_enter() : nullptr;
    if (BERTH_DETAIL_SELDOM(entered == nullptr)) return false;
    if (!is_approved(*kernel, indices, arguments...)) {
      gate::leave(entered);
      return false;
    }
    std::uint64_t* const words = kernel->approved.data();
    std::uint64_t* next = words + 2 * Signature::rank;
    (refresh(next, arguments), ...);
    kernel->direct(words, 0, indices.extent().size());
    gate::leave(entered);
    return true;
  }

  template <class... Arguments>
  BERTH_DETAIL_COLD static event submit(const scope& within, const char* name, range_type indices,
                                        const Arguments&... arguments) {
    any_argument packed_arguments[slots]{};
    any_argument* next = packed_arguments;
    (put_argument(next, arguments), ...);
    launch_request request{code, name, {}, packed_arguments, positions.data()};
    set_range(request.range, indices);
    return submit_launch(request, within);
  }
};

}  // namespace berth::detail

// Atomics and printing for one item on the host. Every host set of values ends up here.
#pragma once

#include <berth/core/arithmetic.hpp>
#include <berth/core/layout.hpp>
#include <berth/core/text.hpp>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <string>

namespace berth::detail {

/// An integer and not a pointer: lanes that are switched off have addresses outside every object.
using address = std::uintptr_t;

BERTH_DETAIL_INLINE void* pointer_to(address at) {
  return reinterpret_cast<void*>(at);  // NOLINT(performance-no-int-to-ptr)
}

BERTH_DETAIL_INLINE address scaled(std::int64_t count, std::int64_t step) {
  return static_cast<address>(count) * static_cast<address>(step);
}

/// Read as a pointer and not as a number, so that g++ steps one register for all of the views.
using word_pointer [[gnu::may_alias]] = std::byte*;

/// A view as host code holds it while a kernel runs.
template <class T, int Rank, bool Strided>
struct host_view {
  static constexpr std::int64_t element_size = sizeof(T);

  /// From its words, as packing.hpp lays them out.
  BERTH_DETAIL_INLINE explicit host_view(const std::uint64_t* words)
      : first(*reinterpret_cast<const word_pointer*>(words)) {
    std::int64_t packed_step = element_size;
#pragma GCC unroll 4
    for (int axis = Rank - 1; axis >= 0; --axis) {
      extents[axis] = static_cast<std::int64_t>(words[1 + axis]);
      steps[axis] =
          Strided ? static_cast<std::int64_t>(words[1 + Rank + axis]) * element_size : packed_step;
      packed_step *= extents[axis];
    }
  }

  std::byte* first;
  std::int64_t extents[Rank];
  std::int64_t steps[Rank];  ///< In bytes.
};

template <class T>
BERTH_DETAIL_INLINE T load_from(address at) {
#if defined(BERTH_DETAIL_THREAD_SANITIZER)
  // `bins[j]` is loaded even where it is only the target of an atomic, which would be a race.
  using bits = unsigned_of_size<sizeof(T)>;
  return from_bits<T>(__atomic_load_n(static_cast<bits*>(pointer_to(at)), __ATOMIC_RELAXED));
#else
  if constexpr (std::is_same_v<T, bool>) {
    return read_scalar<bool>(pointer_to(at));
  } else {
    T loaded;
    std::memcpy(&loaded, pointer_to(at), sizeof loaded);
    return loaded;
  }
#endif
}

template <class T>
BERTH_DETAIL_INLINE void store_to(address at, T stored) {
  std::memcpy(pointer_to(at), &stored, sizeof stored);
}

template <atomic Op, class T>
BERTH_DETAIL_INLINE T update_atomically(address at, T operand, T expected) {
  using bits = unsigned_of_size<sizeof(T)>;
  auto* const target = static_cast<bits*>(pointer_to(at));
  if constexpr (Op == atomic::add && integer<T>) {
    return static_cast<T>(__atomic_fetch_add(target, static_cast<bits>(operand), __ATOMIC_RELAXED));
  } else {
    bits old = __atomic_load_n(target, __ATOMIC_RELAXED);
    for (;;) {
      const auto wanted =
          static_cast<bits>(to_bits(updated<Op>(from_bits<T>(old), operand, expected)));
      if (wanted == old || __atomic_compare_exchange_n(target, &old, wanted, true, __ATOMIC_RELAXED,
                                                       __ATOMIC_RELAXED)) {
        return from_bits<T>(old);
      }
    }
  }
}

template <class T>
std::string printed(T number) {
  if constexpr (real<T>) {
    return real_text(number);
  } else {
    return text({+number});
  }
}

/// One write for the whole line, so that the lines of different threads do not mix.
BERTH_DETAIL_COLD inline void print_line(std::string_view format,
                                         std::initializer_list<std::string> values) {
  std::string line;
  for (const std::string& value : values) {
    const std::size_t gap = format.find("{}");
    append(line, {format.substr(0, gap), value});
    format.remove_prefix(gap + 2);
  }
  append(line, {format, "\n"});
  std::fwrite(line.data(), 1, line.size(), stdout);
}

}  // namespace berth::detail

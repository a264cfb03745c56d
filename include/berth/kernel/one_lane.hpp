// The set of values that runs one item at a time, as plain C++.
#pragma once

#include <berth/kernel/host_memory.hpp>
#include <berth/kernel/value.hpp>

#include <cstdint>

namespace berth::detail {

/// `Exact` is false for kernels marked fast_math.
template <bool Exact>
struct one_lane {
  static constexpr int width = 1;

  /// Whether arguments go by their first word, and not by their number.
  static constexpr bool is_packed = true;

  template <class T, spread>
  using raw = T;

  using anchor = no_anchor;

  struct context {
    const std::uint64_t* words;
    per_axis indices;
  };

  template <class Anything>
  BERTH_DETAIL_INLINE static anchor anchor_of(const Anything&) {
    return {};
  }

  template <class T>
  BERTH_DETAIL_INLINE static T constant(anchor, T number) {
    return number;
  }

  template <unary Op, class T>
  BERTH_DETAIL_INLINE static T apply(T a) {
    return compute<Op>(a);
  }

  template <binary Op, class T>
  BERTH_DETAIL_INLINE static binary_result<Op, T> apply(T a, T b) {
    return compute<Op, Exact>(a, b);
  }

  template <class T>
  BERTH_DETAIL_INLINE static T fma(T a, T b, T c) {
    return fused_multiply_add(a, b, c);
  }

  template <class T>
  BERTH_DETAIL_INLINE static T select(bool condition, T a, T b) {
    return condition ? a : b;
  }

  template <class T, class Function, class... Inputs>
  BERTH_DETAIL_INLINE static T seldom(bool condition, T usual, Function, const Inputs&... inputs) {
    return __builtin_expect(condition, false) ? call_apart<Function>(inputs...) : usual;
  }

  template <class To, class From>
  BERTH_DETAIL_INLINE static To convert(From a) {
    return detail::convert<To>(a);
  }

  template <class To, class From>
  BERTH_DETAIL_INLINE static To reinterpret(From a) {
    return __builtin_bit_cast(To, a);
  }

  // Arguments

  template <int Axis, bool Last>
  BERTH_DETAIL_INLINE static std::int64_t index(const context& state) {
    return state.indices[Axis];
  }

  template <class T>
  BERTH_DETAIL_INLINE static T scalar(const context& state, int slot) {
    return from_bits<T>(state.words[slot]);
  }

  template <class T, int Rank, bool Strided>
  BERTH_DETAIL_INLINE static host_view<T, Rank, Strided> view(const context& state, int slot) {
    return host_view<T, Rank, Strided>{state.words + slot};
  }

  template <class View>
  BERTH_DETAIL_INLINE static std::int64_t extent(const context&, const View& view, int axis) {
    return view.extents[axis];
  }

  // Memory

  template <class View, class... Indices>
  BERTH_DETAIL_INLINE static address locate(const context&, const View& view, Indices... indices) {
    auto at = reinterpret_cast<address>(view.first);
    int axis = 0;
    ((at += scaled(indices, view.steps[axis++])), ...);
    return at;
  }

  BERTH_DETAIL_INLINE static address field(address element, std::int64_t offset) {
    return element + scaled(offset, 1);
  }

  template <class T>
  BERTH_DETAIL_INLINE static T load(const context&, address at) {
    return load_from<T>(at);
  }

  /// What a load gave, now that the kernel uses it.
  template <class T, class Place>
  BERTH_DETAIL_INLINE static T use(const context&, const Place&, T loaded) {
    return loaded;
  }

  template <class T, class View, class... Indices>
  BERTH_DETAIL_INLINE static T load_or(const context& state, const View& view, T fallback,
                                       Indices... indices) {
    int axis = 0;
    const bool is_inside = ((to_bits(indices) < to_bits(view.extents[axis++])) && ...);
    return is_inside ? load_from<T>(locate(state, view, indices...)) : fallback;
  }

  template <class T>
  BERTH_DETAIL_INLINE static void store(const context&, address at, T stored) {
    store_to(at, stored);
  }

  template <atomic Op, class T>
  BERTH_DETAIL_INLINE static T update(const context&, address at, T operand, T expected) {
    return update_atomically<Op>(at, operand, expected);
  }

  // Variables and private arrays. `Length` is 0 for a variable.

  template <class T, int Length>
  struct cells {
    T held[Length == 0 ? 1 : Length];
  };

  template <class T, int Length>
  BERTH_DETAIL_INLINE static cells<T, Length> declare(const context&, T initial) {
    cells<T, Length> made;
    for (T& cell : made.held) {
      cell = initial;
    }
    return made;
  }

  template <class T, int Length>
  BERTH_DETAIL_INLINE static T* cell(const context&, cells<T, Length>& all,
                                     std::int64_t index = 0) {
    return &all.held[index];
  }

  template <class T>
  BERTH_DETAIL_INLINE static T load(const context&, T* cell) {
    return *cell;
  }

  template <class T>
  BERTH_DETAIL_INLINE static void store(const context&, T* cell, T stored) {
    *cell = stored;
  }

  // Control

  template <class Then, class Otherwise>
  BERTH_DETAIL_THROUGH static void when(context&, bool condition, Then& then,
                                        Otherwise& otherwise) {
    if (condition) {
      then();
    } else {
      otherwise();
    }
  }

  template <class Body>
  BERTH_DETAIL_THROUGH static void loop(context&, std::int64_t begin, std::int64_t end,
                                        const Body& body) {
    for (std::int64_t counter = begin; counter < end; ++counter) {
      body(counter);
    }
  }

  template <class Condition, class Body>
  BERTH_DETAIL_THROUGH static void loop_while(context&, const Condition& condition, Body& body) {
    while (condition()) {
      body();
    }
  }

  template <class... T>
  static void print(const context&, const char* format, T... values) {
    print_line(format, {printed(values)...});
  }

  /// Keeps long code that seldom runs out of the kernel's loop.
  template <class Function, class... Inputs>
  [[gnu::noinline]] BERTH_DETAIL_FLATTEN static auto call_apart(Inputs... inputs) {
    return Function{}(inputs...).raw;
  }
};

}  // namespace berth::detail

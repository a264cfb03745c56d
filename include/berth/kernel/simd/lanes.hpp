// The set of values that runs neighbouring items together, in SIMD lanes under a mask.
#pragma once

#include <berth/kernel/one_lane.hpp>
#include <berth/kernel/simd/arithmetic.hpp>
#include <berth/kernel/simd/memory.hpp>
#include <berth/kernel/value.hpp>

#include <cstdint>
#include <type_traits>

namespace berth::detail {
inline namespace BERTH_DETAIL_ISA {

/// A uniform value is a plain number, and is computed as a single lane computes it.
template <class... Raw>
concept all_uniform = (Scalar<Raw> && ...);

template <class... Raw>
concept none_varying = ((Scalar<Raw> || std::is_same_v<Raw, ramp>)&&...);

template <bool Exact>
struct lanes {
  static constexpr int width = lane_count;
  static constexpr bool is_packed = true;

  template <class T, spread Spread>
  using raw = std::conditional_t<Spread == spread::uniform, T,
                                 std::conditional_t<Spread == spread::contiguous, ramp, pack<T>>>;

  using anchor = no_anchor;
  using single = one_lane<Exact>;

  /// The indices are those of lane 0.
  struct context : single::context {
    activity active;
  };

  template <class Anything>
  BERTH_DETAIL_INLINE static anchor anchor_of(const Anything&) {
    return {};
  }

  template <class T>
  BERTH_DETAIL_INLINE static T constant(anchor, T number) {
    return number;
  }

  template <unary Op, class T, class A>
  BERTH_DETAIL_INLINE static auto apply(const A& a) {
    if constexpr (all_uniform<A>) {
      return compute<Op>(a);
    } else {
      return on_pack<Op, T>(expanded<T>(a));
    }
  }

  template <binary Op, class T, class A, class B>
  BERTH_DETAIL_INLINE static auto apply(const A& a, const B& b) {
    constexpr bool ramp_first = std::is_same_v<A, ramp> && all_uniform<B>;
    constexpr bool ramp_second = all_uniform<A> && std::is_same_v<B, ramp>;
    constexpr bool divides = integer<T> && (Op == binary::divide || Op == binary::remainder);
    if constexpr (all_uniform<A, B>) {
      return compute<Op, Exact>(a, b);
    } else if constexpr (ramp_first && (Op == binary::add || Op == binary::subtract)) {
      return ramp{compute<Op>(a.first, b)};
    } else if constexpr (ramp_second && Op == binary::add) {
      return ramp{compute<Op>(a, b.first)};
    } else if constexpr (ramp_first && is_comparison(Op)) {
      return compare_ramp<Op, false>(a, b);
    } else if constexpr (ramp_second && is_comparison(Op)) {
      return compare_ramp<Op, true>(b, a);
    } else if constexpr (all_uniform<B> &&
                         (Op == binary::shift_left || Op == binary::shift_right)) {
      return shift_all<Op, T>(expanded<T>(a), b);
    } else if constexpr (all_uniform<B> && divides) {
      return divide_all<Op, T>(expanded<T>(a), b);
    } else {
      return on_packs<Op, T, Exact>(expanded<T>(a), expanded<T>(b));
    }
  }

  template <class T, class A, class B, class C>
  BERTH_DETAIL_INLINE static auto fma(const A& a, const B& b, const C& c) {
    if constexpr (all_uniform<A, B, C>) {
      return fused_multiply_add(a, b, c);
    } else {
      return multiply_add<T>(expanded<T>(a), expanded<T>(b), expanded<T>(c));
    }
  }

  template <class T, class Condition, class A, class B>
  BERTH_DETAIL_INLINE static auto select(const Condition& condition, const A& a, const B& b) {
    if constexpr (all_uniform<Condition, A, B>) {
      return condition ? a : b;
    } else {
      return blend(expanded<bool>(condition), expanded<T>(a), expanded<T>(b));
    }
  }

  template <class T, class Condition, class Raw, class Function, class... Inputs>
  BERTH_DETAIL_INLINE static Raw seldom(const Condition& condition, const Raw& usual,
                                        Function function, const Inputs&... inputs) {
    if constexpr (all_uniform<Condition>) {
      return single::seldom(condition, usual, function, inputs...);
    } else {
      if (__builtin_expect(!is_any(condition), true)) return usual;
      return blend(condition, single::template call_apart<Function>(inputs...), usual);
    }
  }

  template <class To, class From, class A>
  BERTH_DETAIL_INLINE static auto convert(const A& a) {
    if constexpr (all_uniform<A>) {
      return detail::convert<To>(a);
    } else if constexpr (std::is_same_v<A, ramp> && integer<To> && sizeof(To) <= 4) {
      return wrapped<To>(counting(static_cast<std::uint32_t>(a.first), parts_of<std::uint32_t>{}));
    } else {
      return convert_pack<To, From>(expanded<From>(a));
    }
  }

  template <class To, class From, class A>
  BERTH_DETAIL_INLINE static auto reinterpret(const A& a) {
    if constexpr (all_uniform<A>) {
      return __builtin_bit_cast(To, a);
    } else if constexpr (storage_only<To>) {
      return wrapped<std::uint16_t>(expanded<From>(a));
    } else {
      return wrapped<To>(expanded<From>(a));
    }
  }

  // Arguments

  template <int Axis, bool Last>
  BERTH_DETAIL_INLINE static auto index(const context& state) {
    return std::conditional_t<Last, ramp, std::int64_t>{state.indices[Axis]};
  }

  template <class T>
  BERTH_DETAIL_INLINE static T scalar(const context& state, int slot) {
    return single::template scalar<T>(state, slot);
  }

  template <class T, int Rank, bool Strided>
  BERTH_DETAIL_INLINE static host_view<T, Rank, Strided> view(const context& state, int slot) {
    return single::template view<T, Rank, Strided>(state, slot);
  }

  template <class View>
  BERTH_DETAIL_INLINE static std::int64_t extent(const context&, const View& view, int axis) {
    return view.extents[axis];
  }

  // Memory

  template <class View, class... Indices>
  BERTH_DETAIL_INLINE static auto locate(const context&, const View& view,
                                         const Indices&... indices) {
    using stepped_or_not = std::conditional_t<all_uniform<Indices...>, address, stepped_place>;
    std::conditional_t<none_varying<Indices...>, stepped_or_not, scattered_place> place{};
    if constexpr (std::is_same_v<decltype(place), stepped_place>) {
      place.base = view.first;
    } else {
      advance(place, reinterpret_cast<std::intptr_t>(view.first), 1);
    }
    int axis = 0;
    (advance(place, indices, view.steps[axis++]), ...);
    return place;
  }

  template <class Place>
  BERTH_DETAIL_INLINE static Place field(Place element, std::int64_t offset) {
    advance(element, offset, 1);
    return element;
  }

  template <class T, class Place>
  BERTH_DETAIL_INLINE static auto load(const context& state, const Place& place) {
    if constexpr (std::is_same_v<Place, address>) {
      return load_from<T>(place);
    } else if constexpr (std::is_pointer_v<Place>) {
      return copied(*place);
    } else {
      return load_pack<T>(place, state.active);
    }
  }

  template <class T, class Place, class Raw>
  BERTH_DETAIL_INLINE static const Raw& use(const context&, const Place&, const Raw& loaded) {
    return loaded;
  }

  template <class T, class View, class Fallback, class... Indices>
  BERTH_DETAIL_INLINE static auto load_or(const context& state, const View& view,
                                          const Fallback& fallback, const Indices&... indices) {
    const auto place = locate(state, view, indices...);
    int axis = 0;
    if constexpr (all_uniform<Indices...>) {
      const bool is_inside = (are_all_inside(indices, view.extents[axis++]) && ...);
      return select<T>(is_inside, is_inside ? load_from<T>(place) : T{}, fallback);
    } else {
      if constexpr (none_varying<Indices...>) {
        const bool is_inside = (are_all_inside(indices, view.extents[axis++]) && ...);
        if (__builtin_expect(is_inside, true)) return load_pack<T>(place, state.active);
        axis = 0;
      }
      lane_mask mask = state.active.mask;
      ((mask = both(mask, lanes_inside(indices, view.extents[axis++]))), ...);
      return blend(mask, load_pack<T>(place, {mask, false}), expanded<T>(fallback));
    }
  }

  template <class T, class Place, class Raw>
  BERTH_DETAIL_INLINE static void store(const context& state, const Place& place, const Raw& a) {
    if constexpr (std::is_pointer_v<Place>) {
      copy_to(*place, state.active.is_full ? expanded<T>(a)
                                           : blend(state.active.mask, expanded<T>(a), *place));
    } else {
      store_pack<T>(place, state.active, expanded<T>(a));
    }
  }

  template <atomic Op, class T, class Place, class A, class B>
  BERTH_DETAIL_INLINE static pack<T> update(const context& state, const Place& place,
                                            const A& operand, const B& expected) {
    return update_each<Op, T>(spilled(place), state.active.bits(), spilled(expanded<T>(operand)),
                              spilled(expanded<T>(expected)));
  }

  // Variables and private arrays

  template <class T, int Length>
  using cells = typename single::template cells<pack<T>, Length>;

  template <class T, int Length, class Raw>
  BERTH_DETAIL_INLINE static cells<T, Length> declare(const context& state, const Raw& initial) {
    return single::template declare<pack<T>, Length>(state, expanded<T>(initial));
  }

  template <class T, int Length, class Index = std::int64_t>
  BERTH_DETAIL_INLINE static auto cell(const context&, cells<T, Length>& all,
                                       const Index& index = 0) {
    if constexpr (all_uniform<Index>) {
      return &all.held[index];
    } else {
      // Each lane has its own column of the array.
      scattered_place place{reinterpret_cast<address>(all.held), {}};
      advance(place, ramp{0}, sizeof(lane_of<T>));
      advance(place, index, sizeof(pack<T>));
      return scattered_cells{place};
    }
  }

  /// Elements of a private array, which hold whole lanes.
  struct scattered_cells {
    scattered_place place;
  };

  template <class T>
  BERTH_DETAIL_INLINE static pack<T> load(const context& state, const scattered_cells& at) {
    return load_pack<lane_of<T>>(at.place, state.active);
  }

  template <class T, class Raw>
  BERTH_DETAIL_INLINE static void store(const context& state, const scattered_cells& at,
                                        const Raw& a) {
    store_pack<lane_of<T>>(at.place, state.active, expanded<T>(a));
  }

  // Control

  template <class Condition, class Then, class Otherwise>
  BERTH_DETAIL_THROUGH static void when(context& state, const Condition& condition, Then& then,
                                        Otherwise& otherwise) {
    if constexpr (all_uniform<Condition>) {
      single::when(state, condition, then, otherwise);
    } else {
      const activity outer = state.active;
      if (narrow(state, condition)) then();
      state.active = outer;
      if constexpr (!std::is_same_v<Otherwise, no_body>) {
        if (narrow(state, on_pack<unary::invert, bool>(condition))) otherwise();
        state.active = outer;
      }
    }
  }

  template <class Begin, class End, class Body>
  BERTH_DETAIL_THROUGH static void loop(context& state, const Begin& begin, const End& end,
                                        const Body& body) {
    if constexpr (all_uniform<Begin, End>) {
      single::loop(state, begin, end, body);
    } else {
      using word = std::int64_t;
      const activity outer = state.active;
      for (Begin counter = begin; narrow(state, apply<binary::less, word>(counter, end));
           counter = apply<binary::add, word>(counter, word{1})) {
        body(counter);
      }
      state.active = outer;
    }
  }

  template <class Condition, class Body>
  BERTH_DETAIL_THROUGH static void loop_while(context& state, const Condition& condition,
                                              Body& body) {
    const activity outer = state.active;
    state.active.is_full = false;
    while (narrow(state, expanded<bool>(condition()))) {
      body();
    }
    state.active = outer;
  }

  template <class... T, class... Raw>
  BERTH_DETAIL_INLINE static void print(const context& state, const char* format,
                                        const Raw&... values) {
    print_each(state.active.bits(), format, lane_array<T>{expanded<T>(values)}...);
  }

private:
  /// Switches off the lanes where `condition` is false. Returns whether any is still on.
  BERTH_DETAIL_INLINE static bool narrow(context& state, const lane_mask& condition) {
    state.active = {both(state.active.mask, condition), false};
    return is_any(state.active.mask);
  }

  template <class... Columns>
  BERTH_DETAIL_COLD static void print_each(lane_bits active, const char* format,
                                           const Columns&... columns) {
    while (active != 0) {
      [[maybe_unused]] const int lane = take_lane(active);
      print_line(format, {printed(columns[lane])...});
    }
  }
};

template <class Body, bool Exact>
struct native_set_of {
  using type = lanes<Exact>;
};

/// The set of values in which a kernel's native code runs. Group kernels have their own.
template <class Signature>
using native_set = typename native_set_of<typename Signature::body, Signature::is_exact>::type;

}  // namespace BERTH_DETAIL_ISA
}  // namespace berth::detail

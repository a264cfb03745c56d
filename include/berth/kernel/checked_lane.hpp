// The set of values that runs one item at a time and reports each access to a monitor. An error is
// thrown from the kernel's own line, where a debugger stops.
#pragma once

#include <berth/kernel/host_run.hpp>
#include <berth/kernel/monitor.hpp>
#include <berth/kernel/one_lane.hpp>

#include <cstdint>

namespace berth::detail {

/// Always exact, so that it stays the oracle for kernels marked fast_math.
struct checked_lane : one_lane<true> {
  struct context : one_lane::context {
    monitor* watching;
  };

  static constexpr bool is_packed = false;

  /// A load counts only once it is used: `y[i] = 0` loads `y[i]` too.
  template <class T>
  struct pending_load {
    T loaded;
    monitor::moment when;
  };

  using one_lane::load;
  using one_lane::store;
  using one_lane::use;

  template <class T>
  static T scalar(const context& state, int slot) {
    return from_bits<T>(state.watching->arguments()[slot].bits);
  }

  template <class T, int Rank, bool Strided>
  static int view(const context&, int slot) {
    return slot;
  }

  static std::int64_t extent(const context& state, int slot, int axis) {
    return state.watching->arguments()[slot].view.extents.at(static_cast<std::size_t>(axis));
  }

  template <class... Indices>
  static watched_place locate(const context&, int slot, Indices... indices) {
    return {slot, {indices...}, 0};
  }

  static watched_place field(watched_place element, std::int64_t offset) {
    element.field_offset += offset;
    return element;
  }

  template <class T>
  [[gnu::noinline]] static pending_load<T> load(const context& state, const watched_place& place) {
    const std::byte* const found = state.watching->find(place);
    if (found == nullptr || !state.watching->is_initialized(place)) return {};
    return {read_scalar<T>(found), state.watching->now()};
  }

  template <class T>
  [[gnu::noinline]] static T use(const context& state, const watched_place& place,
                                 const pending_load<T>& pending) {
    state.watching->check(place, monitor::reads, sizeof(T), pending.when);
    return pending.loaded;
  }

  template <class T, class... Indices>
  static T load_or(const context& state, int slot, T fallback, Indices... indices) {
    const watched_place place = locate(state, slot, indices...);
    if (state.watching->find(place) == nullptr) return fallback;
    return use(state, place, load<T>(state, place));
  }

  template <class T>
  [[gnu::noinline]] static void store(const context& state, const watched_place& place, T stored) {
    state.watching->check(place, monitor::writes, sizeof(T), state.watching->now());
    std::memcpy(state.watching->find(place), &stored, sizeof stored);
  }

  template <atomic Op, class T>
  static T update(const context& state, const watched_place& place, T operand, T expected) {
    const pending_load<T> old = load<T>(state, place);
    state.watching->check(place, monitor::updates, sizeof(T), old.when);
    const T stored = updated<Op>(old.loaded, operand, expected);
    std::memcpy(state.watching->find(place), &stored, sizeof stored);
    return old.loaded;
  }

  template <class T, int Length>
  static T* cell(const context& state, cells<T, Length>& all, std::int64_t index = 0) {
    if (Length != 0 && (index < 0 || index >= Length)) {
      fail_outside_array(Length, state.watching->item_text(), index);
    }
    return &all.held[index];
  }

  template <class Body>
  static void loop(context& state, std::int64_t begin, std::int64_t end, const Body& body) {
    for (std::int64_t counter = begin; counter < end; ++counter) {
      state.watching->count_round();
      body(counter);
    }
  }

  template <class Condition, class Body>
  static void loop_while(context& state, const Condition& condition, Body& body) {
    while (condition()) {
      state.watching->count_round();
      body();
    }
  }

  template <class... T>
  static void print(const context& state, const char* format, T... values) {
    if (state.watching->prints()) one_lane::print(state, format, values...);
  }
};

/// The `run` of checked code.
template <class Signature>
void run_checked(monitor& watching, const launch_range& range) {
  std::uint64_t words[Signature::words];
  Signature::pack(words, watching.arguments(), range);
  checked_lane::context state{{words, {}}, &watching};
  watching.set_range(range);
  run_items<Signature, checked_lane>(state, 0, range.size(), [&state](std::int64_t item) {
    state.watching->begin_item(item, state.indices);
  });
}

}  // namespace berth::detail

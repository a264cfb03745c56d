// Records a call that was given slots, to be made when their values are known.
#pragma once

#include <berth/runtime/recording/recorder.hpp>
#include <berth/runtime/recording/slot.hpp>

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace berth::detail {

template <class X>
inline constexpr bool holds_slot = is_slot<X>;

template <class... X>
inline constexpr bool holds_slot<std::tuple<X...>> = has_slot<X...>;

/// An argument that goes to the device as bits, so that a new value needs no new plan.
template <class T>
struct patched {
  slot<T> source;
  std::size_t position;
};

/// As `kept`, for the argument of a launch at `position`, or the element of a fill at 0.
template <class X>
auto kept_argument(X& x, std::size_t position) {
  using plain = std::remove_const_t<X>;
  if constexpr (is_slot<plain>) {
    if constexpr (!Buffer<typename plain::value_type>) {
      return patched<typename plain::value_type>{x, position};
    } else {
      return x;
    }
  } else {
    return kept(x);
  }
}

/// As `kept`, for a reduction's destination or tuple of them.
template <class X>
auto kept_destinations(X& x) {
  if constexpr (Buffer<X> || has_slot<X>) {
    return kept(x);
  } else {
    return std::apply([](auto&... part) { return std::tuple{kept(part)...}; }, x);
  }
}

template <class X>
decltype(auto) value_for(frame& values, recorder&, const X& x) {
  return value_in(values, x);
}

template <class... X>
auto value_for(frame& values, recorder&, const std::tuple<X...>& parts) {
  return std::apply([&](const X&... part) { return std::tuple{value_in(values, part)...}; }, parts);
}

template <class T>
T value_for(frame& values, recorder& planning, const patched<T>& x) {
  const slot_source& node = insider::node_of(x.source);
  const bool is_input = node.inputs[0] == &node;
  const bool is_wide_fill = x.position == 0 && sizeof(T) > 8;
  if (!is_input || is_wide_fill || !values.takes_patches) return value_in(values, x.source);
  const frame::entry& own = values.entry_of(&node);
  planning.expect_slot(x.position, own.first_word, own.word_count);
  return *static_cast<const T*>(own.given);
}

template <class X>
void note_inputs(later_call& call, const X& x) {
  add_inputs(call.inputs, x);
  call.has_only_scalars &= !is_slot<X>;
}

template <class T>
void note_inputs(later_call& call, const patched<T>& x) {
  add_inputs(call.inputs, x.source);
  call.has_only_scalars &= call.inputs.back() == &insider::node_of(x.source);
}

template <class... X>
void note_inputs(later_call& call, const std::tuple<X...>& parts) {
  std::apply([&call](const X&... part) { (note_inputs(call, part), ...); }, parts);
}

template <class Call, class... Kept>
struct later_call_of final : later_call {
  later_call_of(Call made, Kept... given) : call(std::move(made)), operands(std::move(given)...) {
    note_inputs(*this, operands);
  }

  void submit(frame& values, recorder& planning) const override {
    const auto with = [&](const Kept&... each) {
      // Braces, since the slots must be expected in the order of the arguments.
      const std::tuple<std::remove_cvref_t<decltype(value_for(values, planning, each))>...> given{
          value_for(values, planning, each)...};
      std::apply(call, given);
    };
    std::apply(with, operands);
    planning.expect_no_slots();
  }

  Call call;
  std::tuple<Kept...> operands;
};

/// `call` will be given the operands' values.
template <class Call, class... Kept>
event record_for_later(const scope& within, Call call, Kept... operands) {
  recorder* const taker = recorder::current(*within.kin);
  if (taker == nullptr) {
    fail(errc::invalid_argument, {"a slot has no value outside a replay. Use it inside the body of "
                                  "record, on the thread that called record"});
  }
  owner<later_call> made{new later_call_of<Call, Kept...>{std::move(call), std::move(operands)...}};
  made->queue = shared<device_state>{const_cast<device_state*>(within.only)};
  taker->add(std::move(made));
  return event{{within.kin->lines[0], recorded_ticket}};
}

/// As `record_for_later`, with a launch's arguments after the other operands.
template <class Call, class... Leading, std::size_t... Positions, class... Arguments>
event record_launch_for_later(const scope& within, Call call, const std::tuple<Leading...>& leading,
                              std::index_sequence<Positions...>, Arguments&... arguments) {
  const auto with = [&](const Leading&... first) {
    return record_for_later(within, call, first..., kept_argument(arguments, Positions + 1)...);
  };
  return std::apply(with, leading);
}

}  // namespace berth::detail

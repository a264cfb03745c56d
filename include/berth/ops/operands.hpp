// What the types of an operation's operands say, and the mistakes that they show.
#pragma once

#include <berth/ops/element_rules.hpp>

#include <source_location>
#include <type_traits>
#include <utility>

namespace berth::detail {

/// For an `X` with the members `value_type` and `rank`, its `type` carries operations out by
///   apply<Op, Result, Rank>(options, where, operands...)
///   apply_into<Op, Result, Rank>(to, options, operands...), if it has destinations
/// A plain number among the operands has their element type by then. A reduction whose `Rank` is
/// that of its operand keeps the axis.
template <class X>
struct operand_family {};

template <class X>
concept array_operand = requires { typename operand_family<X>::type; };

template <class... X>
struct first_array {
  using type = void;
};

template <class First, class... Rest>
struct first_array<First, Rest...>
    : std::conditional_t<array_operand<First>, std::type_identity<First>, first_array<Rest...>> {};

template <class... X>
using family_for = typename operand_family<typename first_array<X...>::type>::type;

template <class X>
inline constexpr int rank_of_operand = 0;

template <array_operand X>
inline constexpr int rank_of_operand<X> = X::rank;

/// That of the first array, or else of the first number.
template <class First, class... Rest>
consteval auto pick_element() {
  using array = typename first_array<First, Rest...>::type;
  if constexpr (std::is_void_v<array>) {
    return std::type_identity<canonical_t<First>>{};
  } else {
    return std::type_identity<canonical_t<typename array::value_type>>{};
  }
}

template <class... X>
using element_for = typename decltype(pick_element<X...>())::type;

/// Stands in for the result of a call that has been reported.
struct refused_call {};

/// `Arrays` is false where plain numbers may be among the operands.
template <bool Arrays, class... X>
consteval bool check_operands() {
  constexpr bool are_known = ((array_operand<X> || (!Arrays && Scalar<X>)) && ...);
  constexpr bool are_good = are_known && (array_operand<X> || ...);
  static_assert(
      are_good,
      "berth: an operation takes buffers and views, or a program's tensors. Put host data "
      "in a buffer first. Element-wise ones take plain numbers beside those.");
  if constexpr (are_good) {
    using leader = typename first_array<X...>::type;
    constexpr bool agree = (std::is_same_v<family_for<X, leader>, family_for<leader>> && ...);
    static_assert(agree,
                  "berth: an operation cannot mix buffers with a program's tensors. Make the "
                  "buffer an argument, a weight or a constant of the program.");
    constexpr bool hold_numbers = (Scalar<element_for<X>> && ...);
    static_assert(
        hold_numbers,
        "berth: an operation takes elements that are numbers. Write a kernel for structs.");
    return agree && hold_numbers;
  }
  return false;
}

template <class T, class X>
inline constexpr bool number_fits =
    array_operand<X> || std::is_same_v<T, element_for<X>> || (integer<T> && integer<X>) ||
    (real<T> && (integer<X> || real<X>));

/// `X` are the operands whose elements `Op` works on.
template <ops::operation Op, class... X>
consteval bool check_elements() {
  using type = element_for<X...>;
  constexpr scalar_type own = scalar_type_of<type>;
  constexpr bool agree = ((!array_operand<X> || std::is_same_v<element_for<X>, type>)&&...);
  static_assert(agree,
                "berth: an operation does not convert, but these operands have different element "
                "types. Convert one with berth::ops::cast<T>.");
  constexpr bool is_stored = is_storage_only(own) && !accepts(Op, own);
  static_assert(!agree || !is_stored,
                "berth: half and bfloat16 are for storage. Convert with berth::ops::cast<float> "
                "before computing.");
  constexpr bool is_taken = !agree || is_stored || accepts(Op, own);
  constexpr element_class wanted = element_class_of(Op);
  static_assert(is_taken || wanted != element_class::reals,
                "berth: this operation takes float or double. Convert with berth::ops::cast<T>.");
  static_assert(is_taken || wanted != element_class::numbers,
                "berth: arithmetic does not take bool. Convert with berth::ops::cast<T>.");
  static_assert(is_taken || wanted == element_class::reals || wanted == element_class::numbers,
                "berth: this operation takes integers. Convert with berth::ops::cast<T>.");
  constexpr bool numbers_fit = (number_fits<type, X> && ...);
  static_assert(!agree || !accepts(Op, own) || numbers_fit,
                "berth: this plain number does not fit the other operand's elements. Give one of "
                "their type, or convert them with berth::ops::cast<T>.");
  return agree && accepts(Op, own) && numbers_fit;
}

template <int Axis, class X>
consteval bool check_axis() {
  constexpr bool has_axis = Axis >= 0 && Axis < X::rank;
  static_assert(has_axis,
                "berth: this operand has no such axis. Axes count from 0 up to the rank less one.");
  return has_axis;
}

/// An integer that wrapped would compare wrongly, so one that `T` cannot hold is refused.
template <ops::operation Op, class T, class X>
decltype(auto) with_element(const X& x) {
  if constexpr (array_operand<X>) {
    return x;
  } else {
    if constexpr (integer<T>) {
      if (!std::in_range<T>(static_cast<canonical_t<X>>(x))) {
        refuse_operands(Op,
                        {"is given the number ", +x, ", which is no ", name_of(scalar_type_of<T>),
                         ". Cast the other operand to a wider type"});
      }
    }
    return static_cast<T>(x);
  }
}

/// Options whose type shows the axis, so that an eager call compiles only the kernels that it
/// needs.
template <int Axis>
struct options_along : ops::options {
  static constexpr int known_axis = Axis;

  options_along() { axis = Axis; }
};

// The two ways of a call: to a new result, or into a destination.

struct to_new {
  std::source_location where;

  template <ops::operation Op, class Result, int Rank, class Options = ops::options, class... X>
  auto apply(const Options& options, const X&... x) const {
    return family_for<X...>::template apply<Op, Result, Rank>(options, where, x...);
  }
};

template <class To>
struct to_given {
  To& to;

  template <ops::operation Op, class Result, int Rank, class Options = ops::options, class... X>
  auto apply(const Options& options, const X&... x) const {
    return family_for<X...>::template apply_into<Op, Result, Rank>(to, options, x...);
  }
};

template <class To>
to_given(To&) -> to_given<To>;

}  // namespace berth::detail

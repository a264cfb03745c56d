// Immutable values, and the rules by which numbers and other values take a value's type.
//
// A `Set` is one of the three ways to run a kernel: symbols, SIMD lanes or a single lane. It gives
// the raw form of a value and the operations on it. The language's rules stand here, once.
#pragma once

#include <berth/core/arithmetic.hpp>
#include <berth/kernel/rules.hpp>

#include <cstdint>
#include <type_traits>

namespace berth {

/// A compile-time constant as a launch's argument. In the kernel it is a plain C++ constant, so it
/// can size an array or decide an `if constexpr`. Each value gives another compiled kernel.
template <auto Value>
inline constexpr std::integral_constant<decltype(Value), Value> constant{};

namespace detail {

/// How a value differs between neighbouring items along the last axis.
enum class spread : std::uint8_t {
  uniform,
  contiguous,  ///< An int64 that grows by one from item to item.
  varying,
};

template <spread... Spreads>
inline constexpr spread spread_of_all =
    ((Spreads == spread::uniform) && ...) ? spread::uniform : spread::varying;

/// What elements and variables refuse, as values do.
struct operand_base {
  using is_kernel_operand = void;

  template <class Number>
    requires std::is_arithmetic_v<Number>
  operator Number() const {
    enforce(rules::no_branch<!std::is_same_v<Number, bool>>{});
    enforce(rules::no_conversion<std::is_same_v<Number, bool>>{});
    return {};
  }
};

/// A value, an element or a variable. Its `get()` gives the value.
template <class X>
concept operand = requires { typename X::is_kernel_operand; };

// With an empty base, g++ on Arm would print a note about its ABI wherever a value is passed.
template <class Set, class T, spread Spread>
struct value {
  using is_kernel_operand = void;
  using value_set = Set;
  using value_type = T;
  using raw_type = typename Set::template raw<T, Spread>;
  static constexpr spread spreading = Spread;

  BERTH_DETAIL_INLINE explicit value(const raw_type& initial) : raw(initial) {}
  value(const value&) = default;
  ~value() = default;

  void operator=(const value&) const { rules::immutable<never<T>>{}; }

  template <class X>
  void operator=(const X&) const {
    enforce(rules::immutable<never<X>>{});
  }

  template <class Number>
    requires std::is_arithmetic_v<Number>
  operator Number() const {
    return operand_base{}.operator Number();
  }

  BERTH_DETAIL_INLINE const value& get() const { return *this; }

  /// What the set needs in order to make a constant.
  BERTH_DETAIL_INLINE typename Set::anchor anchor() const { return Set::anchor_of(raw); }

  raw_type raw;
};

/// The kernel's type for a plain C++ number.
template <class X>
struct number_type {};

template <Scalar X>
struct number_type<X> : canonical<X> {};

template <>
struct number_type<long double> : canonical<double> {};

template <class X>
  requires std::is_enum_v<X>
struct number_type<X> : canonical<std::underlying_type_t<X>> {};

template <class X, X Value>
struct number_type<std::integral_constant<X, Value>> : number_type<X> {};

template <class X>
concept number = requires { typename number_type<X>::type; };

template <class X>
concept operand_or_number = operand<X> || number<X>;

template <class X>
struct facts {
  using type = typename number_type<X>::type;
  static constexpr spread spreading = spread::uniform;
};

template <operand X>
struct facts<X> {
  using type = typename X::value_type;
  static constexpr spread spreading = X::spreading;
};

template <class X>
using type_of = typename facts<X>::type;

template <class X>
inline constexpr spread spread_of = facts<X>::spreading;

template <class From, class To>
concept widens_to =
    std::is_same_v<From, To> || (integer<From> && integer<To> && sizeof(From) < sizeof(To) &&
                                 (std::is_unsigned_v<From> || std::is_signed_v<To>));

/// Whether `X` becomes a `T` with no cast.
template <class X, class T>
concept fits = widens_to<type_of<X>, T> || (number<X> && !storage_only<type_of<X>> &&
                                            !storage_only<T> && (real<T> || !real<type_of<X>>));

/// The type that an operation on both works in. One of them may turn out not to fit it.
template <class A, class B>
consteval auto common_of() {
  using a = type_of<A>;
  using b = type_of<B>;
  if constexpr (number<A> && number<B> && !storage_only<a> && !storage_only<b>) {
    return std::common_type_t<a, b>{};
  } else if constexpr (number<A> || (operand<B> && widens_to<a, b>)) {
    return b{};
  } else {
    return a{};
  }
}

template <class A, class B>
using common_t = decltype(common_of<A, B>());

/// The plain number as a `T`.
template <class T, number X>
BERTH_DETAIL_INLINE constexpr T number_as(const X& x) {
  if constexpr (std::is_class_v<X> && !storage_only<X>) {
    return static_cast<T>(X::value);
  } else {
    return static_cast<T>(x);
  }
}

/// Converts by value. Neither type is for storage only.
template <class To, class Set, class From, spread Spread>
BERTH_DETAIL_INLINE auto converted(const value<Set, From, Spread>& from) {
  if constexpr (std::is_same_v<To, From>) {
    return from;
  } else {
    return value<Set, To, spread_of_all<Spread>>{Set::template convert<To, From>(from.raw)};
  }
}

/// `x` as a value of type `T`. A mix of types is reported here.
template <class T, class Set, class X>
BERTH_DETAIL_INLINE auto lift(typename Set::anchor anchor, const X& x) {
  if constexpr (!fits<X, T>) {
    enforce(rules::no_mix<never<X>, type_of<X>, T>{});
    return value<Set, T, spread::uniform>{Set::constant(anchor, T{})};
  } else if constexpr (number<X>) {
    return value<Set, T, spread::uniform>{Set::constant(anchor, number_as<T>(x))};
  } else if constexpr (std::is_same_v<type_of<X>, T>) {
    return x.get();
  } else {
    return converted<T>(x.get());
  }
}

/// `x` as an index or a loop bound.
template <class Set, class X>
BERTH_DETAIL_INLINE auto lift_index(typename Set::anchor anchor, const X& x) {
  if constexpr (integer<type_of<X>> && number<X>) {
    return lift<std::int64_t, Set>(anchor, x);
  } else if constexpr (integer<type_of<X>>) {
    return converted<std::int64_t>(lift<type_of<X>, Set>(anchor, x));
  } else {
    enforce(rules::integer_index<never<X>>{});
    return lift<std::int64_t, Set>(anchor, 0);
  }
}

template <class Set, class X>
BERTH_DETAIL_INLINE auto lift_condition(typename Set::anchor anchor, const X& x) {
  if constexpr (std::is_same_v<type_of<X>, bool>) {
    return lift<bool, Set>(anchor, x);
  } else {
    enforce(rules::boolean_condition<never<X>>{});
    return lift<bool, Set>(anchor, false);
  }
}

template <bool Exact>
struct one_lane;

/// The set of the first operand. Plain numbers alone are computed at once, in a single lane.
template <class... X>
struct set_among {
  using type = one_lane<true>;
};

template <class First, class... Rest>
struct set_among<First, Rest...> : set_among<Rest...> {};

template <operand First, class... Rest>
struct set_among<First, Rest...> {
  using type = typename First::value_set;
};

template <class... X>
using set_of = typename set_among<X...>::type;

/// The anchor of a set whose constants need none.
struct no_anchor {};

/// The missing second body of k.when.
struct no_body {
  void operator()() const {}
};

template <class First, class... Rest>
BERTH_DETAIL_INLINE auto anchor_among(const First& first, const Rest&... rest) {
  if constexpr (operand<First>) {
    return first.anchor();
  } else if constexpr (sizeof...(Rest) > 0) {
    return anchor_among(rest...);
  } else {
    return no_anchor{};
  }
}

/// A function of plain numbers alone gives a plain number.
template <class... X, class Value>
BERTH_DETAIL_INLINE auto result_for(const Value& result) {
  if constexpr ((number<X> && ...)) {
    return result.raw;
  } else {
    return result;
  }
}

}  // namespace detail
}  // namespace berth

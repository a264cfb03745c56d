// What the types of a launch say: its device, its signature, and the mistakes that they show.
#pragma once

#include <berth/kernel/checked_lane.hpp>
#include <berth/kernel/host_run.hpp>
#include <berth/kernel/irregular.hpp>
#include <berth/kernel/kernel.hpp>
#include <berth/kernel/trace.hpp>
#include <berth/runtime/binding.hpp>
#include <berth/runtime/view.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace berth::detail {

inline constexpr std::size_t largest_struct_argument = 512;

struct invalid_parameter : constant_parameter<std::false_type> {};

template <class X>
inline constexpr bool is_constant = false;

template <class T, T Value>
inline constexpr bool is_constant<std::integral_constant<T, Value>> = true;

/// The sort of parameter that an argument of type `X` becomes.
template <class X>
consteval auto classify_argument() {
  using plain = std::remove_cvref_t<X>;
  if constexpr (Buffer<X>) {
    using whole = view_for<X>;
    return view_parameter<typename whole::element_type, whole::rank, whole::is_strided>{};
  } else if constexpr (is_constant<plain>) {
    return constant_parameter<plain>{};
  } else if constexpr (number<plain>) {
    return scalar_parameter<type_of<plain>>{};
  } else if constexpr (Element<plain> && sizeof(plain) <= largest_struct_argument && !requires {
                         typename plain::pointer;
                         typename plain::element_type;
                       }) {
    return struct_parameter<plain>{};
  } else {
    return invalid_parameter{};
  }
}

template <class X>
using parameter_for = decltype(classify_argument<X>());

// The compiler prints these names, which shows the arguments at fault.

namespace shown {

template <int Position, class A>
struct argument {};

}  // namespace shown

template <class First, class Second>
struct misplaced {
  static_assert(never<First>,
                "berth: a launch runs on one device, but these buffers are on different ones. Copy "
                "one of them first.");
};

template <class Wanted, class... Offered>
struct lacking {
  static_assert(never<Wanted>,
                "berth: this executor or queue does not have the buffer's affinity. Add it to the "
                "executor's template arguments, or use the buffer's own queue.");
};

template <class Wanted, class... Offered>
constexpr bool require_affinity() {
  constexpr bool is_offered = (may_coincide<Wanted, Offered> || ...);
  if constexpr (!is_offered) rules::enforce(lacking<Wanted, Offered...>{});
  return is_offered;
}

/// Folds over a launch's arguments. `A` is the best-known affinity so far, from argument `At`.
template <int Next, int At, class A, bool Agrees = true>
struct placement {
  using affinity = A;
  static constexpr bool agrees = Agrees;

  template <class X>
  consteval auto operator+(std::type_identity<X>) const {
    if constexpr (!Buffer<X> || !Agrees) {
      return placement<Next + 1, At, A, Agrees>{};
    } else if constexpr (std::is_void_v<A>) {
      return placement<Next + 1, Next, affinity_of<X>>{};
    } else if constexpr (!may_coincide<A, affinity_of<X>>) {
      return placement<Next + 1, At,
                       misplaced<shown::argument<At, A>, shown::argument<Next, affinity_of<X>>>,
                       false>{};
    } else if constexpr (A::ordinal == dynamic) {
      return placement<Next + 1, Next, affinity_of<X>>{};
    } else {
      return placement<Next + 1, At, A>{};
    }
  }
};

template <class... Arguments>
using placement_of = decltype((placement<1, 0, void>{} + ... + std::type_identity<Arguments>{}));

template <class... Arguments>
using backend_of = typename placement_of<Arguments...>::affinity::backend;

template <class Range>
concept launch_shape =
    std::is_same_v<Range, extent<Range::rank>> || std::is_same_v<Range, box<Range::rank>>;

template <class Kernel, class Range, class Reductions, class... Arguments>
using signature_for = signature<typename Kernel::body, Kernel::is_exact, Range::rank, Reductions,
                                parameter_for<Arguments>...>;

template <class... Offered>
struct launch_rules {
  /// Reports the first mistake, if there is one, and returns whether the launch can be compiled.
  template <class Kernel, class Range, class... Arguments>
  static consteval bool check() {
    using placed = placement_of<Arguments...>;
    if constexpr (!std::is_default_constructible_v<typename Kernel::body>) {
      return false;
    } else if constexpr (!launch_shape<Range>) {
      static_assert(never<Range>,
                    "berth: a launch's second argument is its range: a berth::extent, such as "
                    "x.extent(), or a berth::box.");
      return false;
    } else if constexpr ((std::is_same_v<parameter_for<Arguments>, invalid_parameter> || ...)) {
      static_assert(
          never<Range>,
          "berth: a kernel's argument is a buffer, a view, a number, a berth::constant or "
          "a plain struct of at most 512 bytes. Put host data in a buffer first.");
      return false;
    } else if constexpr (std::is_void_v<typename placed::affinity>) {
      static_assert(
          never<Range>,
          "berth: a launch needs at least one buffer, since it runs where its buffers are.");
      return false;
    } else if constexpr (!placed::agrees) {
      rules::enforce(typename placed::affinity{});
      return false;
    } else if constexpr (!require_affinity<typename placed::affinity, Offered...>()) {
      return false;
    } else if constexpr (!facts_of<backend_of<Arguments...>>::runs_kernels) {
      static_assert(!Backend<backend_of<Arguments...>>,
                    "berth: this backend runs no kernels. Copy the buffers to one that does.");
      return false;
    } else {
      using types = signature_for<Kernel, Range, reductions<>, Arguments...>;
      enforce(rules::arguments_match<types::template is_callable<symbols>>{});
      return types::template is_callable<symbols>;
    }
  }
};

/// `Native` is the set of values for backends that take native code.
template <class Signature, class B, class Native>
consteval kernel_code make_code() {
  kernel_code code{&trace<Signature>, {}, {}, std::is_same_v<Native, one_lane<true>>};
  if constexpr (facts_of<B>::takes_native) {
    code.native = {&run_native<Signature, Native>,
                   Signature::reduced_by::count > 0 ? block_items : Native::width};
    code.native.run_packed = &run_packed<Signature, Native>;
    if constexpr (Native::width > 1 && may_be_irregular<Signature>())
      code.native.run_singly = &run_singly<Signature>;
  }
  if constexpr (facts_of<B>::takes_checked) code.checked = {&run_checked<Signature>};
  return code;
}

template <class Signature, class B, class Native>
inline constexpr kernel_code code_for = make_code<Signature, B, Native>();

}  // namespace berth::detail

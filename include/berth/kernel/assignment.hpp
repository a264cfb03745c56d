// Compound assignment, in terms of the target's own `=`, which decides whether it is allowed.
#pragma once

#include <berth/kernel/operators.hpp>

#include <type_traits>
#include <utility>

namespace berth::detail {

template <class X>
concept assignee = operand<std::remove_cvref_t<X>>;

/// A plain number is let in only to be told that it cannot hold a kernel's value.
template <class Target, class X>
concept updates = (assignee<Target> && operand_or_number<X>) ||
                  (std::is_arithmetic_v<std::remove_reference_t<Target>> && operand<X>);

template <binary Op, class Target, class X>
BERTH_DETAIL_INLINE void update(Target&& changed, const X& x) {
  if constexpr (assignee<Target>) {
    const auto result = apply<Op>(changed, x);
    std::forward<Target>(changed) = result;
  } else {
    enforce(rules::no_conversion<never<X>>{});
  }
}

template <class Target, class X>
  requires updates<Target, X>
BERTH_DETAIL_INLINE void operator+=(Target&& changed, const X& x) {
  update<binary::add>(std::forward<Target>(changed), x);
}

template <class Target, class X>
  requires updates<Target, X>
BERTH_DETAIL_INLINE void operator-=(Target&& changed, const X& x) {
  update<binary::subtract>(std::forward<Target>(changed), x);
}

template <class Target, class X>
  requires updates<Target, X>
BERTH_DETAIL_INLINE void operator*=(Target&& changed, const X& x) {
  update<binary::multiply>(std::forward<Target>(changed), x);
}

template <class Target, class X>
  requires updates<Target, X>
BERTH_DETAIL_INLINE void operator/=(Target&& changed, const X& x) {
  update<binary::divide>(std::forward<Target>(changed), x);
}

template <class Target, class X>
  requires updates<Target, X>
BERTH_DETAIL_INLINE void operator%=(Target&& changed, const X& x) {
  update<binary::remainder>(std::forward<Target>(changed), x);
}

template <class Target, class X>
  requires updates<Target, X>
BERTH_DETAIL_INLINE void operator&=(Target&& changed, const X& x) {
  update<binary::bit_and>(std::forward<Target>(changed), x);
}

template <class Target, class X>
  requires updates<Target, X>
BERTH_DETAIL_INLINE void operator|=(Target&& changed, const X& x) {
  update<binary::bit_or>(std::forward<Target>(changed), x);
}

template <class Target, class X>
  requires updates<Target, X>
BERTH_DETAIL_INLINE void operator^=(Target&& changed, const X& x) {
  update<binary::bit_xor>(std::forward<Target>(changed), x);
}

template <class Target, class X>
  requires updates<Target, X>
BERTH_DETAIL_INLINE void operator<<=(Target&& changed, const X& x) {
  update<binary::shift_left>(std::forward<Target>(changed), x);
}

template <class Target, class X>
  requires updates<Target, X>
BERTH_DETAIL_INLINE void operator>>=(Target&& changed, const X& x) {
  update<binary::shift_right>(std::forward<Target>(changed), x);
}

template <assignee Target>
BERTH_DETAIL_INLINE void operator++(Target&& changed) {
  update<binary::add>(std::forward<Target>(changed), 1);
}

template <assignee Target>
BERTH_DETAIL_INLINE void operator++(Target&& changed, int) {
  update<binary::add>(std::forward<Target>(changed), 1);
}

template <assignee Target>
BERTH_DETAIL_INLINE void operator--(Target&& changed) {
  update<binary::subtract>(std::forward<Target>(changed), 1);
}

template <assignee Target>
BERTH_DETAIL_INLINE void operator--(Target&& changed, int) {
  update<binary::subtract>(std::forward<Target>(changed), 1);
}

}  // namespace berth::detail

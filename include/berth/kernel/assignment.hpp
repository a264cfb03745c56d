// Compound assignment, in terms of the target's own `=`, which decides whether it is allowed.
#pragma once

#include <berth/kernel/operators.hpp>

#include <type_traits>
#include <utility>

namespace berth::detail {

template <class X>
concept assignee = operand<std::remove_cvref_t<X>>;

template <binary Op, class Target, class X>
BERTH_DETAIL_INLINE void update(Target&& changed, const X& x) {
  const auto result = apply<Op>(changed, x);
  std::forward<Target>(changed) = result;
}

template <assignee Target, operand_or_number X>
BERTH_DETAIL_INLINE void operator+=(Target&& changed, const X& x) {
  update<binary::add>(std::forward<Target>(changed), x);
}

template <assignee Target, operand_or_number X>
BERTH_DETAIL_INLINE void operator-=(Target&& changed, const X& x) {
  update<binary::subtract>(std::forward<Target>(changed), x);
}

template <assignee Target, operand_or_number X>
BERTH_DETAIL_INLINE void operator*=(Target&& changed, const X& x) {
  update<binary::multiply>(std::forward<Target>(changed), x);
}

template <assignee Target, operand_or_number X>
BERTH_DETAIL_INLINE void operator/=(Target&& changed, const X& x) {
  update<binary::divide>(std::forward<Target>(changed), x);
}

template <assignee Target, operand_or_number X>
BERTH_DETAIL_INLINE void operator%=(Target&& changed, const X& x) {
  update<binary::remainder>(std::forward<Target>(changed), x);
}

template <assignee Target, operand_or_number X>
BERTH_DETAIL_INLINE void operator&=(Target&& changed, const X& x) {
  update<binary::bit_and>(std::forward<Target>(changed), x);
}

template <assignee Target, operand_or_number X>
BERTH_DETAIL_INLINE void operator|=(Target&& changed, const X& x) {
  update<binary::bit_or>(std::forward<Target>(changed), x);
}

template <assignee Target, operand_or_number X>
BERTH_DETAIL_INLINE void operator^=(Target&& changed, const X& x) {
  update<binary::bit_xor>(std::forward<Target>(changed), x);
}

template <assignee Target, operand_or_number X>
BERTH_DETAIL_INLINE void operator<<=(Target&& changed, const X& x) {
  update<binary::shift_left>(std::forward<Target>(changed), x);
}

template <assignee Target, operand_or_number X>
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

// The hyperbolic tangent.
#pragma once

#include <berth/kernel/math/exp.hpp>

namespace berth {
namespace detail {

template <class Value>
BERTH_DETAIL_INLINE auto tanh_of(const Value& argument) {
  using type = type_of<Value>;
  // From here on the result rounds to 1.
  const auto x = at_most(abs(argument), by_precision<type>(10.0F, 20.0));
  const auto growth = expm1_moderate(x + x);
  return times_sign_of(growth / (growth + type{2}), argument);
}

}  // namespace detail

template <detail::operand_or_number X>
BERTH_DETAIL_INLINE auto tanh(const X& x) {
  return detail::real_result(x, detail::tanh_of(detail::lift_real(x)));
}

}  // namespace berth

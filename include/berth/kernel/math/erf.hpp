// The error function.
#pragma once

#include <berth/kernel/math/exp.hpp>

namespace berth {
namespace detail {

/// u / sqrt(u^2 + pi / 4), where u is an odd polynomial. Its errors count less as it grows.
template <class Value>
BERTH_DETAIL_INLINE auto erf_of_float(const Value& argument) {
  const auto x = at_least(at_most(argument, 4.0F), -4.0F);
  const auto square = x * x;
  const auto rest =
      polynomial(square, 0x1.9bd8dep-23F, -0x1.6db4bap-20F, 0x1.6e265ep-16F, 0x1.63241p-14F,
                 0x1.5209c2p-10F, 0x1.6dc9aap-7F, 0x1.2420fep-4F, 0x1.36906p-2F);
  const auto u = x + x * square * rest;
  return u / sqrt(u * u + 0x1.921fb6p-1F);
}

/// 1 - exp(-p), where p is a polynomial. The form for float would need far too many terms here.
template <class Value>
BERTH_DETAIL_INLINE auto erf_of_double(const Value& argument) {
  const auto x = at_most(abs(argument), 6.0);
  const auto rest = polynomial(
      x, 0x1.a9d3ac4663a46p-47, -0x1.0c1e97657966p-41, 0x1.336075da74fa8p-37,
      -0x1.a4b7393f40835p-34, 0x1.7738a35159bdep-31, -0x1.b283a4c2c8446p-29, 0x1.0cae0c9014d1fp-27,
      0x1.1b42bcad5390bp-27, -0x1.7520f63fcebd5p-23, 0x1.c9f1ce95e6d39p-21, -0x1.45f527824280bp-19,
      0x1.de39a8e9083ebp-19, 0x1.777bc968bd4bbp-19, -0x1.ebfd9f307e1b7p-16, 0x1.0da7cfd1a878dp-14,
      0x1.b372fcfbf7095p-16, -0x1.3568252309673p-11, 0x1.bca6c26597bd7p-10, -0x1.b6b6d4b11afadp-13,
      -0x1.3966858879704p-6, 0x1.a4f4e2a1944ebp-4, 0x1.45f306dc9c989p-1, 0x1.06eba8214db66p-3);
  return times_sign_of(0.0 - expm1_moderate(-x - x * rest), argument);
}

/// Lanes would have to compute every piece of a piecewise formula, so a single one serves up to
/// where the result rounds to 1.
template <class Value>
BERTH_DETAIL_INLINE auto erf_of(const Value& x) {
  if constexpr (is_single<type_of<Value>>) {
    return erf_of_float(x);
  } else {
    return erf_of_double(x);
  }
}

}  // namespace detail

template <detail::operand_or_number X>
BERTH_DETAIL_INLINE auto erf(const X& x) {
  return detail::real_result(x, detail::erf_of(detail::lift_real(x)));
}

}  // namespace berth

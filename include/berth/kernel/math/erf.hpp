// The error function.
#pragma once

#include <berth/kernel/math/exp.hpp>

namespace berth {
namespace detail {

/// -log(1 - erf(x)) / x - 1, up to where erf rounds to 1. It is only as accurate as erf needs,
/// which is less and less as x grows.
template <class Value>
BERTH_DETAIL_INLINE auto erf_decay(const Value& x) {
  if constexpr (is_single<type_of<Value>>) {
    return polynomial(x, 0x1.4adedep-15F, -0x1.87422p-12F, 0x1.4348aep-10F, 0x1.daf154p-13F,
                      -0x1.3cc128p-6F, 0x1.a523cp-4F, 0x1.45f29p-1F, 0x1.06ebaep-3F);
  } else {
    return polynomial(x, 0x1.a9d3ac4663a46p-47, -0x1.0c1e97657966p-41, 0x1.336075da74fa8p-37,
                      -0x1.a4b7393f40835p-34, 0x1.7738a35159bdep-31, -0x1.b283a4c2c8446p-29,
                      0x1.0cae0c9014d1fp-27, 0x1.1b42bcad5390bp-27, -0x1.7520f63fcebd5p-23,
                      0x1.c9f1ce95e6d39p-21, -0x1.45f527824280bp-19, 0x1.de39a8e9083ebp-19,
                      0x1.777bc968bd4bbp-19, -0x1.ebfd9f307e1b7p-16, 0x1.0da7cfd1a878dp-14,
                      0x1.b372fcfbf7095p-16, -0x1.3568252309673p-11, 0x1.bca6c26597bd7p-10,
                      -0x1.b6b6d4b11afadp-13, -0x1.3966858879704p-6, 0x1.a4f4e2a1944ebp-4,
                      0x1.45f306dc9c989p-1, 0x1.06eba8214db66p-3);
  }
}

/// One formula serves the whole range, since lanes would have to compute every piece of several.
template <class Value>
BERTH_DETAIL_INLINE auto erf_of(const Value& argument) {
  using type = type_of<Value>;
  const auto x = at_most(abs(argument), by_precision<type>(4.0F, 6.0));
  const auto magnitude = type{0} - expm1_moderate(-x - x * erf_decay(x));
  return times_sign_of(magnitude, argument);
}

}  // namespace detail

template <detail::operand_or_number X>
BERTH_DETAIL_INLINE auto erf(const X& x) {
  return detail::real_result(x, detail::erf_of(detail::lift_real(x)));
}

}  // namespace berth

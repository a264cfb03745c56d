// C++ operators on tensors.
#pragma once

#include <berth/ops/names.hpp>
#include <berth/program/capture/tensor_traits.hpp>

namespace berth::detail {

/// An operator has no default arguments, so one operand converts to `with_site`. That prevents
/// deduction, and is why these are friends of each tensor type. C++20 would also try `==` with its
/// operands swapped, and find it ambiguous: that one is berth::ops::equal.
template <class Self>
class tensor_operators {
  using here = with_site<const Self>;
  using variable = with_site<Self>;

  friend auto operator-(here x) { return ops::negate(x.value, x.where); }
  friend auto operator~(here x) { return ops::invert(x.value, x.where); }

  friend auto operator+(here a, const tensor_or_number auto& b) {
    return ops::add(a.value, b, a.where);
  }
  friend auto operator+(Scalar auto a, here b) { return ops::add(a, b.value, b.where); }

  friend auto operator-(here a, const tensor_or_number auto& b) {
    return ops::subtract(a.value, b, a.where);
  }
  friend auto operator-(Scalar auto a, here b) { return ops::subtract(a, b.value, b.where); }

  friend auto operator*(here a, const tensor_or_number auto& b) {
    return ops::multiply(a.value, b, a.where);
  }
  friend auto operator*(Scalar auto a, here b) { return ops::multiply(a, b.value, b.where); }

  friend auto operator/(here a, const tensor_or_number auto& b) {
    return ops::divide(a.value, b, a.where);
  }
  friend auto operator/(Scalar auto a, here b) { return ops::divide(a, b.value, b.where); }

  friend auto operator%(here a, const tensor_or_number auto& b) {
    return ops::remainder(a.value, b, a.where);
  }
  friend auto operator%(Scalar auto a, here b) { return ops::remainder(a, b.value, b.where); }

  friend auto operator&(here a, const tensor_or_number auto& b) {
    return ops::bit_and(a.value, b, a.where);
  }
  friend auto operator&(Scalar auto a, here b) { return ops::bit_and(a, b.value, b.where); }

  friend auto operator|(here a, const tensor_or_number auto& b) {
    return ops::bit_or(a.value, b, a.where);
  }
  friend auto operator|(Scalar auto a, here b) { return ops::bit_or(a, b.value, b.where); }

  friend auto operator^(here a, const tensor_or_number auto& b) {
    return ops::bit_xor(a.value, b, a.where);
  }
  friend auto operator^(Scalar auto a, here b) { return ops::bit_xor(a, b.value, b.where); }

  friend auto operator<(here a, const tensor_or_number auto& b) {
    return ops::less(a.value, b, a.where);
  }
  friend auto operator<(Scalar auto a, here b) { return ops::less(a, b.value, b.where); }

  friend auto operator<=(here a, const tensor_or_number auto& b) {
    return ops::less_equal(a.value, b, a.where);
  }
  friend auto operator<=(Scalar auto a, here b) { return ops::less_equal(a, b.value, b.where); }

  friend auto operator>(here a, const tensor_or_number auto& b) {
    return ops::greater(a.value, b, a.where);
  }
  friend auto operator>(Scalar auto a, here b) { return ops::greater(a, b.value, b.where); }

  friend auto operator>=(here a, const tensor_or_number auto& b) {
    return ops::greater_equal(a.value, b, a.where);
  }
  friend auto operator>=(Scalar auto a, here b) { return ops::greater_equal(a, b.value, b.where); }

  friend Self& operator+=(variable a, const tensor_or_number auto& b) {
    return a.value = ops::add(a.value, b, a.where);
  }

  friend Self& operator-=(variable a, const tensor_or_number auto& b) {
    return a.value = ops::subtract(a.value, b, a.where);
  }

  friend Self& operator*=(variable a, const tensor_or_number auto& b) {
    return a.value = ops::multiply(a.value, b, a.where);
  }

  friend Self& operator/=(variable a, const tensor_or_number auto& b) {
    return a.value = ops::divide(a.value, b, a.where);
  }
};

}  // namespace berth::detail

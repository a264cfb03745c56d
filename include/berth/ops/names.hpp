// The operations by name. Each takes buffers and views, or the tensors of a program.
#pragma once

#include <berth/ops/functions.hpp>

namespace berth::ops {

// Element by element. Operands broadcast, and all but one may be plain numbers.

inline constexpr detail::unary_function<operation::negate> negate{};
inline constexpr detail::unary_function<operation::invert> invert{};
inline constexpr detail::unary_function<operation::abs> abs{};
inline constexpr detail::unary_function<operation::floor> floor{};
inline constexpr detail::unary_function<operation::ceil> ceil{};
inline constexpr detail::unary_function<operation::rint> rint{};
inline constexpr detail::unary_function<operation::sqrt> sqrt{};
inline constexpr detail::unary_function<operation::exp> exp{};
inline constexpr detail::unary_function<operation::log> log{};
inline constexpr detail::unary_function<operation::sin> sin{};
inline constexpr detail::unary_function<operation::cos> cos{};
inline constexpr detail::unary_function<operation::tanh> tanh{};
inline constexpr detail::unary_function<operation::erf> erf{};
inline constexpr detail::unary_function<operation::relu> relu{};
inline constexpr detail::unary_function<operation::gelu> gelu{};
inline constexpr detail::unary_function<operation::gelu_tanh> gelu_tanh{};

template <Scalar To>
inline constexpr detail::unary_function<operation::cast, To> cast{};

inline constexpr detail::binary_function<operation::add> add{};
inline constexpr detail::binary_function<operation::subtract> subtract{};
inline constexpr detail::binary_function<operation::multiply> multiply{};
inline constexpr detail::binary_function<operation::divide> divide{};
inline constexpr detail::binary_function<operation::remainder> remainder{};
inline constexpr detail::binary_function<operation::minimum> minimum{};
inline constexpr detail::binary_function<operation::maximum> maximum{};
inline constexpr detail::binary_function<operation::pow> pow{};
inline constexpr detail::binary_function<operation::bit_and> bit_and{};
inline constexpr detail::binary_function<operation::bit_or> bit_or{};
inline constexpr detail::binary_function<operation::bit_xor> bit_xor{};
inline constexpr detail::binary_function<operation::equal> equal{};
inline constexpr detail::binary_function<operation::not_equal> not_equal{};
inline constexpr detail::binary_function<operation::less> less{};
inline constexpr detail::binary_function<operation::less_equal> less_equal{};
inline constexpr detail::binary_function<operation::less, true> greater{};
inline constexpr detail::binary_function<operation::less_equal, true> greater_equal{};

/// (condition, if true, if false)
inline constexpr detail::select_function select{};

// Each takes (x, axis<N>), and drops that axis unless `keep_axis` follows.

inline constexpr detail::axis_function<operation::reduce_sum> reduce_sum{};
inline constexpr detail::axis_function<operation::reduce_min> reduce_min{};
inline constexpr detail::axis_function<operation::reduce_max> reduce_max{};
inline constexpr detail::axis_function<operation::argmin> argmin{};
inline constexpr detail::axis_function<operation::argmax> argmax{};

// Each takes (x, axis<N>), and keeps the shape.

inline constexpr detail::axis_function<operation::scan> scan{};
inline constexpr detail::axis_function<operation::softmax> softmax{};

/// (x, scale, bias, epsilon = 1e-5), along the last axis.
inline constexpr detail::layer_norm_function layer_norm{};

/// (table, indices, axis<N> = axis<0>). An index outside the table takes its nearest end.
inline constexpr detail::gather_function gather{};

}  // namespace berth::ops

// The public names of the library's operations, and of the hook that claims them.
#pragma once

#include <berth/ops.hpp>
#include <berth/ops/cblas.hpp>
#include <berth/ops/cublas.hpp>
#include <berth/ops/op_traits.hpp>
#include <berth/program.hpp>

#include <concepts>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "api/pins.hpp"

namespace pins::ops {

namespace ops = berth::ops;
using berth::axis;
using berth::event;
using berth::extent;
using berth::shape;
using berth::unplaced;
using ops::operation;
using std::same_as;

inline constexpr operation operations[] = {
    operation::negate,     operation::invert,      operation::abs,        operation::floor,
    operation::ceil,       operation::rint,        operation::sqrt,       operation::exp,
    operation::log,        operation::sin,         operation::cos,        operation::tanh,
    operation::erf,        operation::relu,        operation::gelu,       operation::gelu_tanh,
    operation::cast,       operation::add,         operation::subtract,   operation::multiply,
    operation::divide,     operation::remainder,   operation::minimum,    operation::maximum,
    operation::pow,        operation::bit_and,     operation::bit_or,     operation::bit_xor,
    operation::equal,      operation::not_equal,   operation::less,       operation::less_equal,
    operation::select,     operation::broadcast,   operation::reshape,    operation::transpose,
    operation::slice,      operation::concatenate, operation::gather,     operation::reduce_sum,
    operation::reduce_min, operation::reduce_max,  operation::argmin,     operation::argmax,
    operation::scan,       operation::softmax,     operation::layer_norm, operation::matmul};

static_assert(ops::is_elementwise(operation::add) && !ops::is_elementwise(operation::matmul));
static_assert(ops::name_of(operation::gelu_tanh) == "gelu_tanh");
static_assert(ops::options{.axis = 0,
                           .other_axis = 0,
                           .epsilon = 0.0,
                           .transpose_left = false,
                           .transpose_right = false,
                           .exact = false} == ops::options{});
static_assert(same_as<decltype(ops::keep_axis), const ops::keep_axis_t>);

// Tensors take the same names as buffers, and cost far less to compile.
using reals = berth::tensor<float, unplaced, 2>;
using row = berth::tensor<float>;
using integers = berth::tensor<std::int64_t>;
using truths = berth::tensor<bool, unplaced, 2>;

inline void element_by_element(const reals& x, const integers& i, const truths& condition) {
  returns<reals>(ops::negate(x));
  returns<reals>(ops::abs(x));
  returns<reals>(ops::floor(x));
  returns<reals>(ops::ceil(x));
  returns<reals>(ops::rint(x));
  returns<reals>(ops::sqrt(x));
  returns<reals>(ops::exp(x));
  returns<reals>(ops::log(x));
  returns<reals>(ops::sin(x));
  returns<reals>(ops::cos(x));
  returns<reals>(ops::tanh(x));
  returns<reals>(ops::erf(x));
  returns<reals>(ops::relu(x));
  returns<reals>(ops::gelu(x));
  returns<reals>(ops::gelu_tanh(x));
  returns<reals>(ops::add(x, x));
  returns<reals>(ops::subtract(x, x));
  returns<reals>(ops::multiply(x, x));
  returns<reals>(ops::divide(x, x));
  returns<reals>(ops::minimum(x, x));
  returns<reals>(ops::maximum(x, x));
  returns<reals>(ops::pow(x, x));
  returns<integers>(ops::remainder(i, 3));
  returns<integers>(ops::bit_and(i, 3));
  returns<integers>(ops::bit_or(i, 3));
  returns<integers>(ops::bit_xor(i, 3));
  returns<truths>(ops::equal(x, x));
  returns<truths>(ops::not_equal(x, x));
  returns<truths>(ops::less(x, x));
  returns<truths>(ops::less_equal(x, x));
  returns<truths>(ops::greater(x, x));
  returns<truths>(ops::greater_equal(x, x));
  returns<integers>(ops::invert(i));
  returns<row>(ops::cast<float>(i));
  returns<reals>(ops::select(condition, x, 0.F));
}

inline void along_an_axis(const reals& x, const row& scale, const integers& i) {
  returns<row>(ops::reduce_sum(x, axis<1>));
  returns<row>(ops::reduce_min(x, axis<1>));
  returns<reals>(ops::reduce_max(x, axis<1>, ops::keep_axis));
  returns<integers>(ops::argmin(x, axis<1>));
  returns<integers>(ops::argmax(x, axis<1>));
  returns<reals>(ops::scan(x, axis<1>));
  returns<reals>(ops::softmax(x, axis<1>));
  returns<reals>(ops::layer_norm(x, scale, scale, 1e-5));
  returns<reals>(ops::gather(x, i, axis<0>));
}

inline void moving_tensors(const reals& x, const row& y, const std::vector<reals>& parts) {
  returns<reals>(ops::broadcast(y, x.extent()));
  returns<row>(ops::reshape(x, shape{x.size()}));
  returns<reals>(ops::transpose(x));
  returns<reals>(ops::transpose(x, axis<0>, axis<1>));
  returns<reals>(ops::slice(x, axis<1>, 1, x.extent(1)));
  returns<reals>(ops::concatenate(x, x, axis<0>));
  returns<reals>(ops::concatenate(parts, axis<0>));
  returns<row>(ops::matmul(x, y, {.exact = true}));
}

using line = berth::buffer<float, other>;
using matrix = berth::buffer<float, other, 2>;

inline void on_buffers(const line& x, line& to, const berth::buffer<bool, other>& condition,
                       const berth::buffer<std::int64_t, other>& i) {
  returns<line>(ops::add(x, 1.F));
  returns<event>(ops::add.into(to, x, 1.F));
  returns<event>(ops::negate.into(to, x));
  returns<event>(ops::select.into(to, condition, x, x));
  returns<event>(ops::reduce_sum.into(to, x, axis<0>));
  returns<event>(ops::layer_norm.into(to, x, x, x, 1e-5));
  returns<event>(ops::gather.into(to, x, i, axis<0>));
}

// decltype instantiates nothing where the result's type is stated.
inline void moving_buffers(const matrix& x, matrix& to, const std::vector<matrix>& parts) {
  static_assert(same_as<decltype(ops::broadcast(x, extent{2, 2})), matrix>);
  static_assert(same_as<decltype(ops::reshape(x, extent{4})), line>);
  static_assert(same_as<decltype(ops::transpose(x)), matrix>);
  static_assert(same_as<decltype(ops::transpose(x, axis<0>, axis<1>)), matrix>);
  static_assert(same_as<decltype(ops::slice(x, axis<1>, 0, 1)), matrix>);
  static_assert(same_as<decltype(ops::concatenate(x, x, axis<0>)), matrix>);
  static_assert(same_as<decltype(ops::concatenate(parts, axis<0>)), matrix>);
  static_assert(same_as<decltype(ops::concatenate_into(to, x, x, axis<0>)), event>);
  static_assert(same_as<decltype(ops::concatenate_into(to, parts, axis<0>)), event>);
  static_assert(same_as<decltype(ops::matmul_into(to, x, x, {.exact = true})), event>);
}

inline void by_a_library(const berth::buffer<float, host, 2>& x) {
  returns<berth::buffer<float, host, 2>>(ops::matmul<berth::cblas>(x, x, {.transpose_left = true}));
}

static_assert(berth::op_traits<berth::cblas, operation::matmul>::name == "cblas");
static_assert(berth::op_traits<berth::cublas, operation::matmul>::name == "cublas");

inline void claiming(const berth::op_case& asked, const berth::op_call<void>& call) {
  returns<operation>(asked.op);
  returns<ops::options>(asked.options);
  returns<std::span<const berth::op_operand>>(asked.operands);
  returns<const berth::target*>(asked.target);
  returns<berth::scalar_type>(asked.operands[0].element);
  returns<berth::layout>(asked.operands[0].view);
  static_assert(std::derived_from<berth::op_call<void>, berth::op_case>);
  returns<std::span<void* const>>(call.memory);
  returns<float*>(call.data<float>(0));
}

}  // namespace pins::ops

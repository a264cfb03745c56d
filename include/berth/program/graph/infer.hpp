// The type of an operation's result, and the errors for operands that do not fit it.
#pragma once

#include <berth/core/extent.hpp>
#include <berth/ops/matmul/shape.hpp>
#include <berth/ops/shape_rules.hpp>
#include <berth/program/graph/origin.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace berth::detail {

/// Throws unless memory could hold the type.
inline void check_type_fits(const graph::node& step, const tensor_type& type) {
  if (type.rank() > max_rank) {
    fail_at(step, {type.to_string(), " has rank ", type.rank(), ", but at most ", max_rank,
                   " is possible. Reshape it so that some axes are one"});
  }
  auto bytes = static_cast<std::int64_t>(size_of(type.element));
  for (const dimension& size : type.shape) {
    if (size.most() < 0)
      fail_at(step, {type.to_string(), " has a negative size. Check the subtraction that gave it"});
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(size.most(), 1), &bytes)) {
      fail_at(step, {type.to_string(), " can pass 2^63 - 1 bytes. Give smaller sizes or bounds"});
    }
  }
}

inline std::vector<dimension> sliced_shape(const graph::node& step, std::vector<dimension> shape) {
  const std::size_t along = checked_axis_of(step.op, shape, step.options.axis);
  if (step.sizes.size() != 1 || step.type.shape.size() != shape.size()) {
    refuse_operands(step.op, {"needs one beginning, and a result of its operand's rank"});
  }
  const dimension& begin = step.sizes[0];
  const dimension& count = step.type.shape[along];
  const dimension end = begin + count;
  // What holds for some sizes and not for others is checked in each call.
  if (begin.most() < 0 || count.most() < 0 || (shape[along] - end).most() < 0) {
    refuse_operands(step.op, {"cannot take the part from ", begin.to_string(), " to ",
                              end.to_string(), " of axis ", along, " of ", sizes_text(shape),
                              ". It needs 0 <= begin <= end <= the axis's size"});
  }
  shape[along] = count;
  return shape;
}

/// Its errors do not say where the node is.
inline tensor_type type_by_rules(const graph::node& step, const std::vector<scalar_type>& elements,
                                 const std::vector<std::vector<dimension>>& shapes) {
  using ops::operation;
  if (step.op == operation::matmul) {
    if (shapes.size() != 2) refuse_operands(step.op, {"takes 2 operands, but has ", shapes.size()});
    return {matmul_element(elements[0], elements[1]),
            matmul_shape(shapes[0], shapes[1], step.options)};
  }
  const scalar_type element = result_element(step.op, elements, step.type.element);
  const std::vector<dimension>& asked = step.type.shape;
  if (step.op == operation::slice) return {element, sliced_shape(step, shapes[0])};
  if (step.op == operation::broadcast) {
    if (broadcast_together(step.op, shapes[0], asked) == asked) return {element, asked};
    refuse_operands(step.op, {"cannot stretch ", sizes_text(shapes[0]), " to ", sizes_text(asked),
                              ". Only sizes of 1 grow"});
  }
  if (step.op == operation::reshape) {
    const dimension before = tensor_type{element, shapes[0]}.size();
    if (before == step.type.size()) return {element, asked};
    refuse_operands(step.op, {"cannot make ", sizes_text(asked), " of ", sizes_text(shapes[0]),
                              ": those have ", step.type.size().to_string(), " and ",
                              before.to_string(), " elements. Keep their number"});
  }
  return {element, result_shape<dimension>(step.op, step.options, shapes)};
}

/// For cast, broadcast, reshape and slice, the node's own type says what is asked for.
inline tensor_type inferred_type(const graph::function& whole, const graph::node& step) {
  std::vector<scalar_type> elements;
  std::vector<std::vector<dimension>> shapes;
  for (const graph::value_id id : step.operands) {
    elements.push_back(whole[id].type.element);
    shapes.push_back(whole[id].type.shape);
  }
  try {
    return type_by_rules(step, elements, shapes);
  } catch (const error& refused) {
    // The rules begin with the operation's name, as the origin does.
    std::string_view reason = refused.what();
    if (reason.starts_with(name_of(step.op))) take_until(reason, ' ');
    fail_at(step, {reason}, refused.code());
  }
}

}  // namespace berth::detail

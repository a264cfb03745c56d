// Runs any operation but matmul eagerly, with types and ranks that are known only at run time.
//
// It takes the checks and launches of an eager call, with the kernels as IR: native code for every
// type would take minutes to compile. So it runs on any device but a plain `cpu`.
#pragma once

#include <berth/berth.hpp>
#include <berth/io/array.hpp>
#include <berth/ir/interpret.hpp>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/once/ops.hpp"

namespace test {

/// What some operations must be told of their result.
struct result_hints {
  berth::scalar_type cast_to = berth::scalar_type::float32;
  std::vector<std::int64_t> shape{};  ///< Of broadcast, reshape and slice.
  std::int64_t begin = 0;             ///< Of slice.
};

namespace evaluation {

using namespace berth::detail;
using berth::scalar_type;
using berth::ops::operation;
namespace ir = berth::ir;

/// A device finds a kernel by the address of its name, so the names must stay.
inline std::map<std::string, ir::function>& kernels_by_name() {
  static std::map<std::string, ir::function> kernels;
  return kernels;
}

inline void copy_named_kernel(ir::function& kernel) {
  kernel = kernels_by_name().at(kernel.name);
}

inline void interpret_kernel(monitor& watching, const berth::launch_range& range) {
  const ir::function& kernel = watching.kernel();
  ir::interpret(kernel, range, {watching.arguments(), kernel.parameters.size()});
}

inline constexpr kernel_code named_code{&copy_named_kernel, {}, {&interpret_kernel, true}, false};

template <class Make>
eager_kernel kernel_named(operation op, int variant, std::span<const scalar_type> types,
                          scalar_type result, const Make& make) {
  std::string name = text({name_of(op), " ", variant, " ", name_of(result)});
  for (const scalar_type type : types) {
    append(name, {" ", name_of(type)});
  }
  const auto [entry, is_new] = kernels_by_name().try_emplace(name);
  if (is_new) entry->second = make();
  entry->second.name = name;
  return {&named_code, entry->first.c_str()};
}

/// An element-wise kernel of rank 1, as one over strided views of `rank`.
inline ir::function with_rank(const ir::function& flat, int rank) {
  ir::function made{flat.name, rank, false, flat.parameters, {}, {}};
  for (ir::parameter& view : made.parameters) {
    view.rank = rank;
    view.is_strided = true;
  }
  for (int axis = 0; axis < rank; ++axis) {
    made.body.push_back({ir::opcode::index, scalar_type::int64, 0, 0, -1, to_bits(axis)});
  }
  for (ir::instruction step : flat.body) {
    for (int i = 0; i < step.operand_count; ++i) {
      step.operand[i] += rank;
    }
    if (ir::touches_view(step.code)) {
      step.operand[rank] = step.operand[1];
      for (int axis = 0; axis < rank; ++axis) {
        step.operand[axis] = axis;
      }
      step.operand_count = static_cast<std::uint8_t>(step.operand_count + rank - 1);
    }
    made.body.push_back(step);
  }
  canonicalize(made);
  return made;
}

inline eager_kernel elementwise_kernel(operation op, std::span<const scalar_type> types,
                                       scalar_type result, int rank) {
  return kernel_named(op, rank, types, result,
                      [&] { return with_rank(elementwise_ir(op, types, result), rank); });
}

inline void move(operation op, const berth::ops::options& options,
                 std::span<const eager_operand> operands, scalar_type type, std::int64_t begin,
                 const region& to) {
  const auto axis = static_cast<std::size_t>(options.axis);
  const eager_kernel copy = elementwise_kernel(operation::cast, {&type, 1}, type, to.view.rank);
  region from = *operands[0].elements;
  if (op == operation::concatenate) {
    submit_joined(copy, operands, axis, to);
    return;
  }
  if (op == operation::reshape) from.view = reshaped(from.view, to.view);
  if (op == operation::slice)
    from.view = sliced(from.view, axis, begin, begin + to.view.extents[axis]);
  if (op == operation::transpose)
    from.view = transposed(from.view, axis, static_cast<std::size_t>(options.other_axis));
  copy_eagerly(copy, from, to);
}

inline berth::io::array evaluate(device_state& device, operation op,
                                 const berth::ops::options& options,
                                 std::span<const berth::io::array> inputs,
                                 const result_hints& hints) {
  if (device.backend->takes_native) throw std::logic_error{"this device takes only native code"};
  const auto room_for = [&](const berth::io::array& values) {
    const auto element_size = static_cast<std::int64_t>(size_of(values.type()));
    return make_region(device, layout_of(values.shape(), element_size));
  };
  std::vector<scalar_type> types;
  std::vector<eager_shape> shapes;
  std::deque<region> regions;
  std::vector<eager_operand> operands;
  for (const berth::io::array& input : inputs) {
    types.push_back(input.type());
    shapes.push_back(input.shape());
    operands.push_back({&regions.emplace_back(room_for(input))});
    submit_write(input.bytes().data(), static_cast<std::size_t>(input.size()), regions.back());
  }

  const scalar_type type = result_element(op, types, hints.cast_to);
  const bool is_told =
      op == operation::broadcast || op == operation::reshape || op == operation::slice;
  berth::io::array result{type,
                          is_told ? hints.shape : result_shape<std::int64_t>(op, options, shapes)};
  const region to = room_for(result);
  if (op >= operation::broadcast && op <= operation::concatenate) {
    move(op, options, operands, type, hints.begin, to);
  } else {
    eager_call call{op, options, types[0], operands};
    if (is_elementwise(op)) call.kernels[0] = elementwise_kernel(op, types, type, to.view.rank);
    for (const axis_form form : {axis_form::rows, axis_form::columns, axis_form::strands}) {
      if (is_elementwise(op) || !has_form(op, form)) continue;
      const int number = static_cast<int>(form);
      call.kernels[number] =
          kernel_named(op, number, types, type, [&] { return axis_ir(op, form, types, true); });
      if (form != axis_form::rows) continue;
      call.wide_rows = kernel_named(op, -1, types, type, [&] { return axis_ir(op, form, types); });
    }
    submit_operation(call, to);
  }
  read_now(to, result.bytes().data(), static_cast<std::size_t>(result.size()));
  return result;
}

}  // namespace evaluation

/// Arrays may have rank 0. Call it from one thread at a time.
template <berth::Affinity A>
berth::io::array evaluate(const berth::queue<A>& place, berth::ops::operation op,
                          const berth::ops::options& options,
                          std::span<const berth::io::array> inputs,
                          const result_hints& hints = {}) {
  return evaluation::evaluate(berth::detail::insider::device_for<A>(place), op, options, inputs,
                              hints);
}

}  // namespace test

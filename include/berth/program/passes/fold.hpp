// Computes what depends on constants alone, and drops operations that change nothing.
#pragma once

#include <berth/ir/interpret.hpp>
#include <berth/ops/traced.hpp>
#include <berth/program/graph/constants.hpp>
#include <berth/program/graph/node_rules.hpp>
#include <berth/program/graph/per_value.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace berth::detail {

/// More would make compiling slow and artifacts large. A tensor of one number has no such limit.
inline constexpr std::int64_t most_folded_elements = 4096;

using fixed_sizes = std::vector<std::int64_t>;

/// The strides with which `data` broadcasts to a shape of that rank.
inline fixed_sizes strides_at_rank(const io::array& data, std::size_t rank) {
  fixed_sizes strides(rank);
  std::int64_t stride = 1;
  for (auto size = data.shape().rbegin(); size != data.shape().rend() && rank > 0; ++size) {
    strides[--rank] = *size == 1 ? 0 : stride;
    stride *= *size;
  }
  return strides;
}

inline io::array rearranged(const io::array& data, const fixed_sizes& sizes,
                            const fixed_sizes& strides, std::int64_t first = 0) {
  io::array made{data.type(), sizes};
  const auto bytes = static_cast<std::int64_t>(size_of(data.type()));
  for (std::int64_t to = 0; to < made.size(); ++to) {
    std::int64_t from = first;
    std::int64_t rest = to;
    for (std::size_t a = sizes.size(); a-- > 0; rest /= sizes[a]) {
      from += rest % sizes[a] * strides[a];
    }
    std::copy_n(data.bytes().data() + from * bytes, bytes, made.bytes().data() + to * bytes);
  }
  return made;
}

/// Interprets the operation's own kernel, as `reference` would, so the bits are those of a run.
inline io::array evaluate_elementwise(const graph::function& whole, const graph::node& step,
                                      const fixed_sizes& sizes) {
  std::vector<io::array> arrays;
  std::vector<scalar_type> types;
  for (const graph::value_id id : step.operands) {
    const io::array& data = *whole[id].data;
    arrays.push_back(rearranged(data, sizes, strides_at_rank(data, sizes.size())));
    types.push_back(data.type());
  }
  const std::int64_t count = arrays.emplace_back(step.type.element, sizes).size();
  std::vector<host_argument> arguments;
  for (io::array& each : arrays) {
    const layout view{1, static_cast<std::int64_t>(size_of(each.type())), 0, {count}, {1}};
    arguments.push_back({each.bytes().data(), 0, view, true, true, nullptr});
  }
  launch_range range{};
  range.rank = 1;
  range.extents[0] = count;
  ir::interpret(elementwise_ir(step.op, types, step.type.element), range, arguments);
  return std::move(arrays.back());
}

/// For broadcast, reshape, transpose and slice.
inline io::array evaluate_move(const io::array& data, const graph::node& step,
                               const fixed_sizes& sizes) {
  if (step.op == ops::operation::reshape) {
    io::array made{data.type(), sizes};
    std::copy(data.bytes().begin(), data.bytes().end(), made.bytes().begin());
    return made;
  }
  fixed_sizes strides = strides_at_rank(data, sizes.size());
  const auto along = static_cast<std::size_t>(step.options.axis);
  if (step.op == ops::operation::transpose) {
    std::swap(strides[along], strides[static_cast<std::size_t>(step.options.other_axis)]);
  }
  const bool is_slice = step.op == ops::operation::slice;
  return rearranged(data, sizes, strides, is_slice ? step.sizes[0].most() * strides[along] : 0);
}

/// The elements of an operation, or null if they must wait for a call.
inline std::shared_ptr<const io::array> folded_data(const graph::function& whole,
                                                    const graph::node& step) {
  bool are_fills = true;
  for (const graph::value_id id : step.operands) {
    if (whole[id].kind != graph::node_kind::constant || whole[id].is_scratch) return nullptr;
    are_fills = are_fills && is_fill(whole[id]);
  }
  const graph::node& first = whole[step.operands[0]];
  const bool is_fixed = are_fixed(step.type.shape) && are_fixed(step.sizes);
  // Each call must check a slice that has unknown bounds.
  const bool is_checked_later =
      step.op == ops::operation::slice && !(is_fixed && are_fixed(first.type.shape));
  if (step.op > ops::operation::slice || is_checked_later) return nullptr;
  if (are_fills && !is_elementwise(step.op)) return first.data;

  fixed_sizes sizes;
  if (!are_fills) {
    if (!is_fixed || step.type.size().most() > most_folded_elements) return nullptr;
    sizes = most_of(step.type.shape);
  }
  return std::make_shared<const io::array>(is_elementwise(step.op)
                                               ? evaluate_elementwise(whole, step, sizes)
                                               : evaluate_move(*first.data, step, sizes));
}

/// No arithmetic is simplified: x + 0 is not x when that is -0.
inline bool changes_nothing(const graph::function& whole, const graph::node& step) {
  using ops::operation;
  const graph::node& first = whole[step.operands[0]];
  if (first.type != step.type || first.ordinal != step.ordinal) return false;
  if (step.op == operation::transpose) return step.options.axis == step.options.other_axis;
  if (step.op == operation::slice) return step.sizes[0] == dimension{0};
  if (step.op == operation::concatenate) return step.operands.size() == 1;
  return step.op == operation::cast || step.op == operation::broadcast ||
         step.op == operation::reshape;
}

/// What has a toolchain is left to it.
inline void fold_constants(graph::function& whole) {
  remake_nodes(whole, [&whole](graph::node& step, graph::value_id) {
    graph::node made;
    if (step.kind == graph::node_kind::size && step.sizes[0].is_fixed()) {
      made.data = one_element(scalar_type::int64, to_bits(step.sizes[0].most()));
    } else if (step.kind == graph::node_kind::operation && step.toolchain.empty()) {
      if (changes_nothing(whole, step)) return step.operands[0];
      made.data = folded_data(whole, step);
    }
    if (!made.data) return whole.add(std::move(step));
    made.kind = graph::node_kind::constant;
    made.type = std::move(step.type);
    made.ordinal = step.ordinal;
    made.where = std::move(step.where);
    return whole.add(std::move(made));
  });
}

}  // namespace berth::detail

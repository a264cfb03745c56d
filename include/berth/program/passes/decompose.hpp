// Makes the operations that a backend lacks out of those that it has.
#pragma once

#include <berth/program/graph/constants.hpp>
#include <berth/program/graph/contract.hpp>
#include <berth/program/graph/per_value.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace berth::detail {

/// Adds the parts of one operation, with its device, toolchain and source line. No rule leads back
/// to its own operation.
class decomposition {
public:
  decomposition(graph::function& whole, const graph::node& step)
      : whole_(whole), step_(step), element_(whole[step.operands.back()].type.element) {}

  /// The value, or -1 if the operation has no parts. The parts round as the whole does.
  graph::value_id run() {
    using enum ops::operation;
    const id x = step_.operands[0];
    const id y = step_.operands.back();
    switch (step_.op) {
      case negate: return make(multiply, {x, is_real(element_) ? number(-1) : all_ones()});
      case invert: return make(bit_xor, {x, all_ones()});
      case abs:
        if (is_integer(element_) && !is_signed_integer(element_)) return x;
        return make(maximum, {x, make(negate, {x})});
      case ceil: return make(negate, {make(floor, {make(negate, {x})})});
      case relu: return make(maximum, {x, number(0)});
      case gelu: return gated(x, make(erf, {make(multiply, {x, number(0.70710678118654752)})}));
      case gelu_tanh: return gated(x, make(tanh, {cubic_of(x)}));
      case subtract: return make(add, {x, make(negate, {y})});
      case not_equal: return make(invert, {make(equal, {x, y})});
      case less_equal: return make(bit_or, {make(less, {x, y}), make(equal, {x, y})});
      case softmax: return softmax_of(x);
      case layer_norm: return layer_norm_of(x);
      default: return -1;
    }
  }

private:
  using id = graph::value_id;
  using operation = ops::operation;

  [[nodiscard]] graph::node start(graph::node_kind kind, tensor_type type) const {
    graph::node made;
    made.kind = kind;
    made.type = std::move(type);
    made.ordinal = step_.ordinal;
    made.where = step_.where;
    return made;
  }

  id make(operation op, std::vector<id> operands, tensor_type asked = {}, int along = 0) {
    graph::node made = start(graph::node_kind::operation, std::move(asked));
    made.op = op;
    made.operands = std::move(operands);
    made.options.axis = along;
    made.toolchain = step_.toolchain;
    made.type = inferred_type(whole_, made);
    return whole_.add(std::move(made));
  }

  id bits(std::uint64_t pattern) {
    graph::node made = start(graph::node_kind::constant, {element_, {}});
    made.data = one_element(element_, pattern);
    return whole_.add(std::move(made));
  }

  id number(double value) { return bits(bits_of_number(element_, value)); }
  id all_ones() { return bits(~std::uint64_t{0}); }

  id gated(id x, id gate) {
    const id halved = make(operation::multiply, {x, number(0.5)});
    return make(operation::multiply, {halved, make(operation::add, {gate, number(1)})});
  }

  id cubic_of(id x) {
    using enum ops::operation;
    const id square = make(multiply, {make(multiply, {x, x}), number(0.035677408136300125)});
    return make(multiply, {x, make(add, {square, number(0.79788456080286536)})});
  }

  /// The result keeps the axis.
  id reduced_along(operation op, id x, int along) {
    tensor_type kept = whole_[x].type;
    kept.shape[static_cast<std::size_t>(along)] = 1;
    return make(operation::reshape, {make(op, {x}, {}, along)}, std::move(kept));
  }

  id softmax_of(id x) {
    using enum ops::operation;
    const int along = step_.options.axis;
    const id powers = make(exp, {make(subtract, {x, reduced_along(reduce_max, x, along)})});
    const id total = reduced_along(reduce_sum, powers, along);
    return make(multiply, {powers, make(divide, {number(1), total})});
  }

  id layer_norm_of(id x) {
    using enum ops::operation;
    const int along = step_.type.rank() - 1;
    graph::node length = start(graph::node_kind::size, {scalar_type::int64, {}});
    length.sizes = {step_.type.shape.back()};
    const id count = make(cast, {whole_.add(std::move(length))}, {element_, {}});
    const auto mean_of = [&](id y) {
      return make(divide, {reduced_along(reduce_sum, y, along), count});
    };
    const id centred = make(subtract, {x, mean_of(x)});
    const id variance = mean_of(make(multiply, {centred, centred}));
    const id spread = make(sqrt, {make(add, {variance, number(step_.options.epsilon)})});
    const id normal = make(multiply, {centred, make(divide, {number(1), spread})});
    return make(add, {make(multiply, {normal, step_.operands[1]}), step_.operands[2]});
  }

  graph::function& whole_;
  const graph::node& step_;
  scalar_type element_;
};

inline bool is_lacked(std::span<const lack> lacks, const graph::node& step) {
  return step.kind == graph::node_kind::operation && find_lack(lacks, step, step.op) != nullptr;
}

/// Whether the rules end in operations that the backend has. It tries them on a scrap function.
inline bool can_decompose(std::span<const lack> lacks, const graph::function& whole,
                          graph::node step) {
  graph::function scrap;
  for (graph::value_id& operand : step.operands) {
    graph::node stand_in;
    stand_in.type = whole[operand].type;
    operand = scrap.add(std::move(stand_in));
  }
  for (graph::value_id id = scrap.add(std::move(step)); id < scrap.size(); ++id) {
    const graph::node part = scrap[id];
    if (is_lacked(lacks, part) && decomposition{scrap, part}.run() < 0) return false;
  }
  return true;
}

/// What cannot be made stays whole, so that the contract's error names what the user wrote.
inline void decompose_lacked(graph::function& whole, std::span<const lack> lacks) {
  // Each round takes one level of the rules, of which there are three.
  for (bool has_changed = !lacks.empty(); has_changed;) {
    has_changed = false;
    remake_nodes(whole, [&](graph::node& step, graph::value_id) {
      if (!is_lacked(lacks, step) || !can_decompose(lacks, whole, step)) {
        return whole.add(std::move(step));
      }
      has_changed = true;
      return decomposition{whole, step}.run();
    });
  }
}

}  // namespace berth::detail

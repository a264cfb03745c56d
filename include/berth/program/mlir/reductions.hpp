// The operations that work along one axis, and the matrix product. The order of their additions is
// left to whatever compiles the MLIR.
#pragma once

#include <berth/program/graph.hpp>
#include <berth/program/mlir/elementwise.hpp>
#include <berth/program/mlir/tensors.hpp>

#include <span>
#include <string>

namespace berth::detail::mlir {

/// One axis of a tensor, whose lines are each reduced to one number.
class along_axis {
public:
  along_axis(tensors& t, const value& x, int axis)
      : t_(t),
        x_(x),
        axis_(axis),
        whole_(every_axis(x.type.rank())),
        across_(all_but(axis, x.type.rank())) {}

  /// `code` is add, minimum or maximum.
  value combine(ir::opcode code) { return fold(code, x_.type.element, {{&x_, whole_}}, first); }

  /// Where the first least or greatest element is, or -1.
  value locate(ir::opcode code) {
    using enum ir::opcode;
    const value best = combine(code);
    // Read without a sign, -1 is above every position.
    value found = fold(minimum, scalar_type::uint64, {{&x_, whole_}, {&best, across_}},
                       [this](std::span<const scalar_value> x) {
                         const scalar_value is_best = are_alike(x[0], x[1]);
                         const scalar_value here = t_.as_integer(t_.position(axis_));
                         const scalar_value kept =
                             t_.math.select(is_best, here, t_.math.number(here.type, -1));
                         return t_.math.reinterpret(kept, scalar_type::uint64);
                       });
    found.type.element = scalar_type::int64;
    return found;
  }

  value softmax() {
    using enum ir::opcode;
    const value greatest = combine(maximum);
    const value powers = with_line(x_, greatest, [this](std::span<const scalar_value> x) {
      const scalar_value exponent = t_.math.binary(subtract, x[0], x[1]);
      return transcendental(t_.math, ops::operation::exp, {&exponent, 1});
    });
    const value total = fold(add, x_.type.element, {{&powers, whole_}}, first);
    return with_line(powers, total, [this](std::span<const scalar_value> x) {
      return t_.math.binary(divide, x[0], x[1]);
    });
  }

  value layer_norm(const value& scale, const value& bias, double epsilon) {
    using enum ir::opcode;
    arithmetic& math = t_.math;
    const scalar_type type = x_.type.element;
    const scalar_value count = math.convert(t_.as_integer(length()), type);
    const value centred = with_line(x_, combine(add), [&](std::span<const scalar_value> x) {
      return math.binary(subtract, x[0], math.binary(divide, x[1], count));
    });
    const value squares =
        fold(add, type, {{&centred, whole_}},
             [&](std::span<const scalar_value> x) { return math.binary(multiply, x[0], x[0]); });
    const std::vector<walked> inputs{{&centred, whole_},
                                     {&squares, across_},
                                     {&scale, broadcast_to(scale.type.shape, x_.type.shape)},
                                     {&bias, broadcast_to(bias.type.shape, x_.type.shape)}};
    return t_.map(x_.type, inputs, [&](std::span<const scalar_value> x) {
      const scalar_value variance = math.binary(add, math.binary(divide, x[1], count), epsilon);
      const scalar_value normal = math.binary(divide, x[0], math.unary(sqrt, variance));
      const scalar_value scaled = math.binary(multiply, normal, x[2]);
      return math.binary(add, scaled, x[3]);
    });
  }

  /// Each round adds the element that lies twice as far back as the last round's.
  value scan() {
    lines& out = t_.out;
    const std::string count = length();
    const std::string one = t_.index(1);
    const value room = t_.empty(x_.type);
    const std::string types = text({"index, ", spelling(x_.type)});
    const std::string loop = out.fresh();
    const std::string tested = out.fresh();
    const std::string passed = out.fresh();
    out.add({loop, ":2 = scf.while (", tested, " = ", one, ", ", passed, " = ", x_.name, ") : (",
             types, ") -> (", types, ") {"});
    out.enter();
    const std::string goes_on = out.define({"arith.cmpi slt, ", tested, ", ", count, " : index"});
    out.add({"scf.condition(", goes_on, ") ", tested, ", ", passed, " : ", types});
    out.leave();

    const std::string distance = out.fresh();
    const value sums{out.fresh(), x_.type};
    out.add({"} do {"});
    out.add({"^round(", distance, ": index, ", sums.name, ": ", spelling(x_.type), "):"});
    out.enter();
    const value longer =
        t_.generic(x_.type.rank(), {}, {&room, whole_},
                   [&](std::span<const scalar_value>) { return plus_earlier(sums, distance); });
    const std::string twice = out.define({"arith.addi ", distance, ", ", distance, " : index"});
    out.add({"scf.yield ", twice, ", ", longer.name, " : ", types});
    out.leave();
    out.add({"}"});
    return {loop + "#1", x_.type};
  }

private:
  static scalar_value first(std::span<const scalar_value> x) { return x[0]; }

  std::string length() { return t_.index(x_.type.shape[static_cast<std::size_t>(axis_)]); }

  value fold(ir::opcode code, scalar_type element, const std::vector<walked>& inputs,
             const formula& term) {
    tensor_type type{element, x_.type.shape};
    type.shape.erase(type.shape.begin() + axis_);
    const bool is_sum = code == ir::opcode::add;
    const value start =
        t_.filled(type, is_sum ? 0 : extreme_bits(element, code == ir::opcode::minimum));
    return t_.generic(
        x_.type.rank(), inputs, {&start, across_},
        [&](std::span<const scalar_value> x) { return t_.math.binary(code, term(x), x.back()); });
  }

  value with_line(const value& all, const value& per_line, const formula& body) {
    return t_.map(x_.type, {{&all, whole_}, {&per_line, across_}}, body);
  }

  /// If the element is NaN, so is the best.
  scalar_value are_alike(const scalar_value& element, const scalar_value& best) {
    scalar_value is_equal = t_.math.binary(ir::opcode::equal, element, best);
    if (!is_floating(element.type)) return is_equal;
    return t_.math.binary(ir::opcode::bit_or, is_equal, t_.math.is_nan(element));
  }

  scalar_value plus_earlier(const value& sums, const std::string& distance) {
    using enum ir::opcode;
    const scalar_value own = t_.as_integer(t_.position(axis_));
    const scalar_value back = t_.math.binary(subtract, own, t_.as_integer(distance));
    std::string here;
    std::string there;
    for (int axis = 0; axis < x_.type.rank(); ++axis) {
      const std::string counter = t_.position(axis);
      append_listed(here, {counter});
      append_listed(there,
                    {axis == axis_ ? t_.as_index(t_.math.binary(maximum, back, 0)) : counter});
    }
    const scalar_value kept = t_.element_at(sums, here);
    const scalar_value both = t_.math.binary(add, t_.element_at(sums, there), kept);
    return t_.math.select(t_.math.binary(less, back, 0), kept, both);
  }

  tensors& t_;
  value x_;
  int axis_;
  walk whole_;
  walk across_;
};

/// The loops are the result's axes, and then the summed one. A vector has only that.
inline value matmul(tensors& t, const value& left, const value& right, const graph::node& node) {
  const int rank = node.type.rank();
  const int batch_rank = rank - (left.type.rank() > 1 ? 1 : 0) - (right.type.rank() > 1 ? 1 : 0);
  const std::span<const dimension> batch{node.type.shape.data(),
                                         static_cast<std::size_t>(batch_rank)};
  const auto walk_of = [&](const value& operand, int rows, int columns, bool is_transposed) {
    const std::vector<dimension>& shape = operand.type.shape;
    if (shape.size() == 1) return walked{&operand, {rank}};
    walk loops = broadcast_to({shape.begin(), shape.end() - 2}, batch);
    loops.push_back(is_transposed ? columns : rows);
    loops.push_back(is_transposed ? rows : columns);
    return walked{&operand, loops};
  };
  const scalar_type type = node.type.element;
  const value zeros = t.filled(node.type, 0);
  const std::vector<walked> inputs{walk_of(left, batch_rank, rank, node.options.transpose_left),
                                   walk_of(right, rank, rank - 1, node.options.transpose_right)};
  return t.generic(rank + 1, inputs, {&zeros, every_axis(rank)},
                   [&](std::span<const scalar_value> x) {
                     const scalar_value a = t.math.convert(x[0], type);
                     const scalar_value product =
                         t.math.binary(ir::opcode::multiply, a, t.math.convert(x[1], type));
                     return t.math.binary(ir::opcode::add, x[2], product);
                   });
}

}  // namespace berth::detail::mlir

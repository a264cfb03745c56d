// One function of a module whose devices are planned, as a `func.func`.
#pragma once

#include <berth/program/graph/origin.hpp>
#include <berth/program/mlir/elementwise.hpp>
#include <berth/program/mlir/movement.hpp>
#include <berth/program/mlir/reductions.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace berth::detail::mlir {

/// Functions and globals share one table of symbols there, so globals get a prefix of their own.
inline std::string global_symbol(const graph::module& all, const std::string& name) {
  std::string prefix = "global.";
  const auto has_prefix = [&prefix](const graph::function& f) {
    return f.name.starts_with(prefix);
  };
  while (std::ranges::any_of(all.functions, has_prefix)) {
    prefix += '.';
  }
  return symbol(prefix + name);
}

class function_writer {
public:
  /// `given` is the function as it was before planning. `is_placed` is false if its module named
  /// no device.
  function_writer(const graph::module& all, const graph::function& planned,
                  const graph::function& given, bool is_placed)
      : all_(all), planned_(planned), given_(given), is_placed_(is_placed) {}

  std::string write() {
    const std::string parameters = take_parameters();
    for (std::size_t id = values_.size(); id < planned_.nodes.size(); ++id) {
      values_.push_back(compute(planned_.nodes[id]));
    }
    for (const graph::update& each : planned_.updates) {
      const value& stored = at(each.value);
      t_.out.add({"util.global.store ", stored.name, ", ", global_symbol(all_, each.name), " : ",
                  spelling(stored.type)});
    }
    std::string names;
    std::string types;
    std::string results;
    for (const graph::value_id id : planned_.results) {
      append_listed(names, {at(id).name});
      append_listed(types, {spelling(at(id).type)});
      append_listed(results, {spelling(at(id).type), affinity(planned_[id].ordinal)});
    }
    t_.out.add({"return", names.empty() ? "" : text({" ", names, " : ", types})});
    return text({"  func.func ", planned_.is_exported ? "" : "private ", symbol(planned_.name), "(",
                 parameters, ") -> (", results, ") {\n", t_.out.all(), "  }\n"});
  }

private:
  [[nodiscard]] const value& at(graph::value_id id) const {
    return values_[static_cast<std::size_t>(id)];
  }

  [[nodiscard]] std::string affinity(int ordinal) const {
    if (ordinal == graph::open || !is_placed_ || !planned_.is_exported) return {};
    return text({" {iree.abi.affinity = ", promise(ordinal), "}"});
  }

  std::string take_parameters() {
    std::string list;
    for (graph::value_id id = 0; id < planned_.parameter_count; ++id) {
      values_.push_back({text({"%arg", id}), planned_[id].type});
      append_listed(list, {at(id).name, ": ", spelling(at(id).type), affinity(given_[id].ordinal)});
    }
    t_.read_sizes(values_);
    // IREE takes an argument without an attribute on its first device.
    for (graph::value_id id = 0; id < planned_.parameter_count; ++id) {
      if (!planned_.is_exported || given_[id].ordinal != graph::open) continue;
      if (planned_[id].ordinal > 0) {
        values_[static_cast<std::size_t>(id)] = transfer(at(id), planned_[id].ordinal);
      }
    }
    return list;
  }

  /// Given another tensor's sizes, IREE would take them for this one's, and drop the check.
  value transfer(const value& moved, int ordinal) {
    std::string sizes;
    for (std::size_t axis = 0; axis < moved.type.shape.size(); ++axis) {
      if (!moved.type.shape[axis].is_fixed()) append_listed(sizes, {t_.size_of_axis(moved, axis)});
    }
    return t_.define(moved.type,
                     {"flow.tensor.transfer ", moved.typed(),
                      sizes.empty() ? "" : text({"{", sizes, "}"}), " to ", promise(ordinal)});
  }

  value compute(const graph::node& node) {
    using enum graph::node_kind;
    const tensor_type& type = node.type;
    switch (node.kind) {
      case constant:
        if (is_fill(node)) return t_.filled(type, bits_at(*node.data, 0));
        return t_.define(type, {"arith.constant ", dense(node.data.get(), type)});
      case size:
        return t_.define(
            type, {"tensor.from_elements ", t_.as_integer(t_.index(node.sizes[0])).name, " : ",
                   spelling(type)});
      case global:
        return t_.define(
            type, {"util.global.load ", global_symbol(all_, node.name), " : ", spelling(type)});
      case operation: return ops::is_elementwise(node.op) ? map_elements(node) : apply(node);
      case call: return call_function(node);
      case result: return take_result(node);
      case copy: return transfer(at(node.operands[0]), node.ordinal);
      case kernel:
        fail_at(node,
                {"a kernel cannot be exported as MLIR. Write this part of '", planned_.name,
                 "' with berth::ops, or use berth::compile"},
                errc::unsupported);
      default: return at(node.operands[0]);
    }
  }

  [[nodiscard]] const graph::function& callee(const graph::node& call) const {
    return *std::ranges::find(all_.functions, call.name, &graph::function::name);
  }

  value call_function(const graph::node& node) {
    const graph::function& called = callee(node);
    std::string names;
    std::string takes;
    std::string gives;
    for (graph::value_id id = 0; id < called.parameter_count; ++id) {
      const value& argument = at(node.operands[static_cast<std::size_t>(id)]);
      append_listed(names, {t_.retyped(argument, called[id].type).name});
      append_listed(takes, {spelling(called[id].type)});
    }
    for (const graph::value_id id : called.results) {
      append_listed(gives, {spelling(called[id].type)});
    }
    const std::string name = t_.out.fresh();
    t_.out.add({gives.empty() ? "" : text({name, ":", called.results.size(), " = "}), "func.call ",
                symbol(called.name), "(", names, ") : (", takes, ") -> (", gives, ")"});
    return {name, {}};
  }

  value take_result(const graph::node& node) {
    const graph::function& called = callee(planned_[node.operands[0]]);
    const graph::value_id given = called.results[static_cast<std::size_t>(node.index)];
    return t_.retyped({text({at(node.operands[0]).name, "#", node.index}), called[given].type},
                      node.type);
  }

  /// A constant with one value stands in the formula, and is no tensor.
  value map_elements(const graph::node& node) {
    std::vector<walked> inputs;
    for (const graph::value_id id : node.operands) {
      if (is_fill(planned_[id])) continue;
      inputs.push_back({&at(id), broadcast_to(at(id).type.shape, node.type.shape)});
    }
    return t_.map(node.type, inputs, [&](std::span<const scalar_value> loaded) {
      std::vector<scalar_value> x;
      std::size_t next = 0;
      for (const graph::value_id id : node.operands) {
        const graph::node& operand = planned_[id];
        x.push_back(is_fill(planned_[id])
                        ? t_.math.from_bits(operand.type.element, bits_at(*operand.data, 0))
                        : loaded[next++]);
      }
      return elementwise(t_.math, node.op, x);
    });
  }

  value apply(const graph::node& node) {
    using ops::operation;
    std::vector<value> x;
    for (const graph::value_id id : node.operands) {
      x.push_back(at(id));
    }
    const auto along = [&] { return along_axis{t_, x[0], node.options.axis}; };
    switch (node.op) {
      case operation::broadcast:
        return t_.map(node.type, {{x.data(), broadcast_to(x[0].type.shape, node.type.shape)}},
                      first_element);
      case operation::reshape: return reshape(t_, x[0], node.type);
      case operation::transpose: return transpose(t_, x[0], node);
      case operation::slice: return slice(t_, x[0], node);
      case operation::concatenate: return concatenate(t_, x, node);
      case operation::gather: return gather(t_, x[0], x[1], node);
      case operation::reduce_sum: return along().combine(ir::opcode::add);
      case operation::reduce_min: return along().combine(ir::opcode::minimum);
      case operation::reduce_max: return along().combine(ir::opcode::maximum);
      case operation::argmin: return along().locate(ir::opcode::minimum);
      case operation::argmax: return along().locate(ir::opcode::maximum);
      case operation::scan: return along().scan();
      case operation::softmax: return along().softmax();
      case operation::layer_norm:
        return along_axis{t_, x[0], node.type.rank() - 1}.layer_norm(x[1], x[2],
                                                                     node.options.epsilon);
      case operation::matmul: return matmul(t_, x[0], x[1], node);
      default:
        fail_at(node, {"it cannot be exported as MLIR. Use berth::compile"}, errc::unsupported);
    }
  }

  const graph::module& all_;
  const graph::function& planned_;
  const graph::function& given_;
  bool is_placed_;
  tensors t_;
  std::vector<value> values_;
};

}  // namespace berth::detail::mlir

// Whether a graph is well formed: what every pass may assume, and must keep.
#pragma once

#include <berth/ir/verify.hpp>
#include <berth/program/graph/name_index.hpp>
#include <berth/program/graph/node_rules.hpp>
#include <berth/program/graph/size_binding.hpp>

#include <cstddef>
#include <string>
#include <unordered_set>
#include <vector>

namespace berth::detail {

class graph_verifier {
public:
  explicit graph_verifier(const graph::module& all)
      : all_(all), globals_(all.globals), functions_(all.functions) {}

  void run() {
    for (std::size_t i = 0; i < all_.globals.size(); ++i) {
      const graph::global& each = all_.globals[i];
      check_global(each, {});
      if (globals_[each.name] == i) continue;
      fail(errc::invalid_argument, {"the module has two globals named '", each.name, "'"});
    }
    for (const graph::function& each : all_.functions) {
      check(each);
    }
  }

private:
  using kind = graph::node_kind;

  void check(const graph::function& whole) {
    if (whole.name.empty() || functions_[whole.name] != touches_state_.size()) {
      fail_at(whole, {"it needs a name of its own"});
    }
    if (whole.parameter_count < 0 || whole.parameter_count > whole.size()) {
      fail_at(whole,
              {"it has ", whole.parameter_count, " parameters, but ", whole.size(), " nodes"});
    }
    const known_sizes known{whole};
    has_read_state_ = false;
    for (graph::value_id id = 0; id < whole.size(); ++id) {
      check_operands(whole, id);
      check_node(whole, id);
      known.check(whole[id]);
    }
    check_ends(whole);
    touches_state_.push_back(has_read_state_ || !whole.updates.empty());
  }

  void check_ends(const graph::function& whole) const {
    const auto check_value = [&whole](graph::value_id id) {
      if (id >= 0 && id < whole.size() && has_value(whole[id])) return;
      fail_at(whole, {"it gives %", id, ", which is no value"});
    };
    for (const graph::value_id id : whole.results) {
      check_value(id);
    }
    std::unordered_set<std::string> updated;
    for (const graph::update& each : whole.updates) {
      check_value(each.value);
      check_update(all_, whole, each, whole.where);
      if (!updated.insert(each.name).second) fail_at(whole, {"it updates '", each.name, "' twice"});
    }
  }

  static void check_operands(const graph::function& whole, graph::value_id id) {
    const graph::node& step = whole[id];
    if (step.kind > kind::copy || step.op > last_operation ||
        step.type.element > scalar_type::float64) {
      fail_at(whole, {"%", id, " has an unknown kind, operation or element type"});
    }
    const bool takes_any = step.kind >= kind::operation && step.kind <= kind::call;
    const std::size_t count = step.kind > kind::call ? 1 : 0;
    if (!takes_any && step.operands.size() != count) {
      fail_at(step, {"it takes ", count, " operands, but has ", step.operands.size()});
    }
    for (const graph::value_id operand : step.operands) {
      if (operand < 0 || operand >= id)
        fail_at(step, {"its operand %", operand, " is not before it"});
      if (has_value(whole[operand]) != (step.kind == kind::result)) continue;
      fail_at(step, {"its operand %", operand,
                     " does not fit it: a result, and nothing else, takes a kernel or a call"});
    }
  }

  void check_node(const graph::function& whole, graph::value_id id) {
    const graph::node& step = whole[id];
    if ((step.kind == kind::parameter) != (id < whole.parameter_count) ||
        (step.kind == kind::parameter && step.index != id)) {
      fail_at(step, {"a function begins with its parameters, in their order"});
    }
    check_ordinal(step, step.ordinal, step.kind != kind::on && step.kind != kind::copy);
    check_ordinal(step, step.source_ordinal, true);
    if (step.kind == kind::kernel) return check_kernel(whole, step);
    if (step.kind == kind::call) return check_call(whole, step);
    check_type_fits(step, step.type);
    const tensor_type wanted = type_of_value(whole, step);
    if (wanted == step.type) return;
    fail_at(step, {"it gives ", wanted.to_string(), ", but its type says ", step.type.to_string()});
  }

  void check_kernel(const graph::function& whole, const graph::node& step) {
    check_kernel_node(whole, step);
    if (!verified_kernels_.insert(step.kernel.get()).second) return;
    try {
      ir::verify(*step.kernel);
    } catch (const error& refused) {
      fail_at(step, {refused.what()}, refused.code());
    }
  }

  void check_call(const graph::function& whole, const graph::node& step) const {
    if (!functions_.has(step.name) || functions_[step.name] >= touches_state_.size()) {
      fail_at(step, {"no function of that name comes before '", whole.name, "'"});
    }
    if (touches_state_[functions_[step.name]]) {
      fail_at(step,
              {"that function reads or updates state, so it must be inlined as it is called"});
    }
    const size_binding fits{whole, step, all_.functions[functions_[step.name]]};
  }

  tensor_type type_of_value(const graph::function& whole, const graph::node& step) {
    switch (step.kind) {
      case kind::parameter: return step.type;
      case kind::constant:
        if (!step.data || (step.data->size() != 1 && !has_shape_of(*step.data, step.type))) {
          fail_at(step, {"it needs one element, or data of the shape of ", step.type.to_string()});
        }
        return {step.data->type(), step.type.shape};
      case kind::size:
        if (step.sizes.size() != 1) fail_at(step, {"it needs one size"});
        return {scalar_type::int64, {}};
      case kind::global: return type_of_global(step);
      case kind::operation: return inferred_type(whole, step);
      case kind::result: return type_of_result(whole, step);
      default: return whole[step.operands[0]].type;
    }
  }

  tensor_type type_of_global(const graph::node& step) {
    if (!globals_.has(step.name)) {
      fail_at(step, {"the module has none of that name, only ", quoted_names(all_.globals)});
    }
    const graph::global& read = all_.globals[globals_[step.name]];
    has_read_state_ = has_read_state_ || read.is_state;
    return read.type;
  }

  [[nodiscard]] tensor_type type_of_result(const graph::function& whole,
                                           const graph::node& step) const {
    const graph::node& source = whole[step.operands[0]];
    const auto index = static_cast<std::size_t>(step.index);
    if (source.kind == kind::kernel) {
      if (index < source.operands.size() && usage_of(*source.kernel)[index].is_written) {
        return whole[source.operands[index]].type;
      }
    } else if (const graph::function& callee = all_.functions[functions_[source.name]];
               index < callee.results.size()) {
      return size_binding{whole, source, callee}(callee[callee.results[index]].type);
    }
    fail_at(source, {"it gives no value ", step.index});
  }

  const graph::module& all_;
  name_index globals_;
  name_index functions_;
  std::vector<bool> touches_state_;  ///< For each function that has been checked.
  bool has_read_state_ = false;
  std::unordered_set<const ir::function*> verified_kernels_;
};

}  // namespace berth::detail

namespace berth::graph {

/// Throws at the first fault, and names its node and source line. Values need not be placed.
BERTH_DETAIL_ROOT
void verify(const module& all) {
  detail::graph_verifier{all}.run();
}

}  // namespace berth::graph

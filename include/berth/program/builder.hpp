// Makes a function of a graph from types that are known only at run time.
#pragma once

#include <berth/program/graph/constants.hpp>
#include <berth/program/graph/node_rules.hpp>
#include <berth/program/graph/splice.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace berth::graph {

/// Throws if the name is taken, or the global is not well formed.
inline void add_global(module& into, global made, call_site where = {}) {
  detail::check_global(made, where);
  if (detail::position_of_name(into.globals, made.name) >= 0) {
    detail::fail(errc::invalid_argument, {"global '", made.name, "' at ", to_string(where),
                                          ": the module has one of that name. Rename it"});
  }
  into.globals.push_back(std::move(made));
}

/// Each member checks what it is given, and may be called again if it throws. The module must
/// outlive the builder, and is unchanged until `finish`.
class builder {
public:
  builder(module& into, std::string name, call_site where = {}) : module_(&into) {
    made_.name = std::move(name);
    made_.where = where;
    check_name();
  }

  /// Of the nodes that are made from now on.
  std::string toolchain;

  [[nodiscard]] const function& so_far() const { return made_; }

  /// The reference lasts until the next node is made.
  [[nodiscard]] const tensor_type& type_of(value_id id) const {
    check_value(id, made_.where);
    return made_[id].type;
  }

  /// Parameters come before all other nodes.
  value_id parameter(tensor_type type, int ordinal = open, call_site where = {}) {
    node made = start(node_kind::parameter, {}, where);
    made.index = made_.parameter_count;
    made.ordinal = ordinal;
    if (made_.size() != made_.parameter_count) {
      detail::fail_at(made, {"parameters come before all other nodes"});
    }
    detail::check_ordinal(made, ordinal, true);
    const value_id id = add(std::move(made), std::move(type));
    ++made_.parameter_count;
    return id;
  }

  value_id constant(io::array data, call_site where = {}) {
    node made = start(node_kind::constant, {}, where);
    tensor_type type{data.type(), {data.shape().begin(), data.shape().end()}};
    made.data = std::make_shared<const io::array>(std::move(data));
    return add(std::move(made), std::move(type));
  }

  /// Each element is `value`, converted as berth::cast does.
  value_id fill(tensor_type type, double value, call_site where = {}) {
    const std::uint64_t bits = detail::bits_of_number(type.element, value);
    return fill_with_bits(std::move(type), bits, where);
  }

  value_id fill_with_bits(tensor_type type, std::uint64_t bits, call_site where = {}) {
    node made = start(node_kind::constant, {}, where);
    made.data = detail::one_element(type.element, bits);
    return add(std::move(made), std::move(type));
  }

  /// For a kernel to write. What it leaves unwritten may hold anything.
  value_id uninitialized(tensor_type type, call_site where = {}) {
    const value_id id = fill_with_bits(std::move(type), 0, where);
    made_[id].is_scratch = true;
    return id;
  }

  value_id size(dimension value, call_site where = {}) {
    node made = start(node_kind::size, {}, where);
    made.sizes = {std::move(value)};
    return add(std::move(made), {scalar_type::int64, {}});
  }

  /// What it holds, after the updates so far.
  value_id global(const std::string& name, call_site where = {}) {
    if (const graph::update* kept = detail::find_update(made_, name)) return kept->value;
    node made = start(node_kind::global, {}, where);
    made.name = name;
    const graph::global& read = named(module_->globals, made);
    made.ordinal = read.ordinal;
    return add(std::move(made), read.type);
  }

  void update(const std::string& name, value_id value, call_site where = {}) {
    check_value(value, where);
    detail::check_update(*module_, made_, {name, value}, where);
    detail::set_update(made_, name, value);
  }

  /// For all operations but the next four.
  value_id apply(ops::operation op, std::vector<value_id> operands, const ops::options& given = {},
                 call_site where = {}) {
    node made = start(node_kind::operation, std::move(operands), where);
    made.op = op;
    made.options = given;
    if (op == ops::operation::cast || op == ops::operation::broadcast ||
        op == ops::operation::reshape || op == ops::operation::slice) {
      detail::fail_at(made, {"it needs more than operands. Use the builder's member of its name"});
    }
    return infer(std::move(made));
  }

  value_id cast(value_id x, scalar_type element, call_site where = {}) {
    return infer(asking(ops::operation::cast, x, {element, {}}, where));
  }

  value_id broadcast(value_id x, std::vector<dimension> shape, call_site where = {}) {
    return infer(asking(ops::operation::broadcast, x, {{}, std::move(shape)}, where));
  }

  value_id reshape(value_id x, std::vector<dimension> shape, call_site where = {}) {
    return infer(asking(ops::operation::reshape, x, {{}, std::move(shape)}, where));
  }

  value_id slice(value_id x, int along, const dimension& begin, const dimension& end,
                 call_site where = {}) {
    node made = asking(ops::operation::slice, x, {}, where);
    made.type.shape.assign(type_of(x).shape.size(), end - begin);
    made.options.axis = along;
    made.sizes = {begin};
    return infer(std::move(made));
  }

  /// Takes an operand for each parameter. Returns them, with a new value for each that is written.
  std::vector<value_id> kernel(std::shared_ptr<const ir::function> code,
                               std::vector<dimension> range, std::vector<value_id> operands,
                               call_site where = {}) {
    node made = start(node_kind::kernel, operands, where);
    made.kernel = std::move(code);
    made.sizes = std::move(range);
    detail::check_kernel_node(made_, made);
    const detail::list<detail::parameter_usage> uses = detail::usage_of(*made.kernel);
    const value_id launch = made_.add(std::move(made));
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (uses[i].is_written) operands[i] = result(launch, i, type_of(operands[i]), where);
    }
    return operands;
  }

  /// Of a function that the module has already. One that touches state is inlined at once, so that
  /// its reads and updates keep their order among the caller's.
  std::vector<value_id> call(const std::string& name, std::vector<value_id> arguments,
                             call_site where = {}) {
    node made = start(node_kind::call, std::move(arguments), where);
    made.name = name;
    const function& callee = named(module_->functions, made);
    if (detail::touches_state(*module_, callee)) return detail::splice(made_, made, callee);
    const detail::size_binding sized{made_, made, callee};
    const value_id called = made_.add(std::move(made));
    std::vector<value_id> results;
    for (const value_id id : callee.results) {
      results.push_back(result(called, results.size(), sized(callee[id].type), where));
    }
    return results;
  }

  /// `x` is computed on that device. Its users are free, but as a result it stays there.
  value_id on(value_id x, int ordinal, call_site where = {}) {
    return placed(start(node_kind::on, {x}, where), ordinal);
  }

  /// `x` is computed on `from`, which may be open, and the copy's users run on `to`.
  value_id copy(value_id x, int from, int to, call_site where = {}) {
    node made = start(node_kind::copy, {x}, where);
    detail::check_ordinal(made, from, true);
    made.source_ordinal = from;
    return placed(std::move(made), to);
  }

  /// Adds the function to the module. The reference lasts until the module has another.
  function& finish(std::vector<value_id> results, bool is_exported = true) {
    check_name();
    for (const value_id id : results) {
      check_value(id, made_.where);
    }
    const detail::known_sizes known{made_};
    for (const node& step : made_.nodes) {
      known.check(step);
    }
    made_.results = std::move(results);
    made_.is_exported = is_exported;
    return module_->functions.emplace_back(std::exchange(made_, {}));
  }

private:
  void check_name() const {
    if (made_.name.empty()) detail::fail_at(made_, {"it needs a name"});
    if (detail::position_of_name(module_->functions, made_.name) >= 0) {
      detail::fail_at(made_, {"the module has one of that name. Rename it"});
    }
  }

  void check_value(value_id id, const source_line& where) const {
    if (id >= 0 && id < made_.size() && detail::has_value(made_[id])) return;
    detail::fail(errc::invalid_argument,
                 {"at ", to_string(where), ": function '", made_.name, "' has no value ", id});
  }

  template <class Named>
  static const Named& named(const std::vector<Named>& all, const node& user) {
    const int position = detail::position_of_name(all, user.name);
    if (position < 0) {
      detail::fail_at(user, {"the module has none of that name, only ", detail::quoted_names(all)});
    }
    return all[static_cast<std::size_t>(position)];
  }

  [[nodiscard]] node start(node_kind kind, std::vector<value_id> operands, call_site where) const {
    node made;
    made.kind = kind;
    made.operands = std::move(operands);
    made.where = where;
    for (const value_id id : made.operands) {
      check_value(id, made.where);
    }
    if (detail::is_built(kind)) made.toolchain = toolchain;
    return made;
  }

  [[nodiscard]] node asking(ops::operation op, value_id x, tensor_type type,
                            call_site where) const {
    node made = start(node_kind::operation, {x}, where);
    made.op = op;
    made.type = std::move(type);
    return made;
  }

  value_id add(node made, tensor_type type) {
    detail::check_type_fits(made, type);
    made.type = std::move(type);
    return made_.add(std::move(made));
  }

  value_id infer(node made) {
    tensor_type type = detail::inferred_type(made_, made);
    return add(std::move(made), std::move(type));
  }

  value_id placed(node made, int ordinal) {
    detail::check_ordinal(made, ordinal, false);
    made.ordinal = ordinal;
    made.type = type_of(made.operands[0]);
    return made_.add(std::move(made));
  }

  value_id result(value_id of, std::size_t index, tensor_type type, call_site where) {
    node made = start(node_kind::result, {}, where);
    made.operands = {of};
    made.index = static_cast<int>(index);
    return add(std::move(made), std::move(type));
  }

  module* module_;
  function made_;
};

}  // namespace berth::graph

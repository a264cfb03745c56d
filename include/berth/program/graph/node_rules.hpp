// What makes nodes and globals well formed. The builder and the verifier share these checks.
#pragma once

#include <berth/ir/usage.hpp>
#include <berth/program/graph/infer.hpp>
#include <berth/program/graph/origin.hpp>

#include <algorithm>
#include <cstddef>
#include <vector>

namespace berth::detail {

inline bool has_shape_of(const io::array& data, const tensor_type& type) {
  return std::vector<dimension>(data.shape().begin(), data.shape().end()) == type.shape;
}

inline bool are_fixed(const std::vector<dimension>& sizes) {
  return std::all_of(sizes.begin(), sizes.end(), [](const dimension& x) { return x.is_fixed(); });
}

inline void check_ordinal(const graph::node& step, int ordinal, bool may_be_open) {
  if (ordinal >= (may_be_open ? graph::open : 0)) return;
  fail_at(step, {"there is no device ", ordinal, ": ordinals are from 0 up"});
}

inline void check_global(const graph::global& given, const graph::source_line& where) {
  graph::node named;
  named.kind = graph::node_kind::global;
  named.name = given.name;
  named.where = where;
  if (given.name.empty()) fail_at(named, {"it needs a name"});
  check_ordinal(named, given.ordinal, true);
  check_type_fits(named, given.type);
  for (const dimension& size : given.type.shape) {
    if (size.is_fixed()) continue;
    fail_at(named, {"its sizes must be fixed, but one is ", size.to_string(),
                    ". Give it the greatest size, and slice it"});
  }
  if (!given.data) return;
  if (given.data->type() != given.type.element || !has_shape_of(*given.data, given.type)) {
    fail_at(named, {"it is ", given.type.to_string(), ", but its data is ",
                    name_of(given.data->type()), " of shape ", shape_text(given.data->shape())});
  }
}

inline void check_kernel_node(const graph::function& whole, const graph::node& step) {
  if (!step.kernel) fail_at(step, {"it has no code"});
  const ir::function& code = *step.kernel;
  if (std::ssize(step.sizes) != code.rank || step.operands.size() != code.parameters.size()) {
    fail_at(step, {"it has rank ", code.rank, " and ", code.parameters.size(),
                   " parameters, but is given rank ", step.sizes.size(), " and ",
                   step.operands.size(), " operands"});
  }
  check_type_fits(step, {scalar_type::uint8, step.sizes});
  for (std::size_t i = 0; i < step.operands.size(); ++i) {
    const ir::parameter& wanted = code.parameters[i];
    const tensor_type& given = whole[step.operands[i]].type;
    const bool is_scalar = static_cast<std::size_t>(wanted.element_size) == size_of(wanted.type);
    if (is_scalar && wanted.type == given.element && wanted.rank == given.rank()) continue;
    fail_at(step, {"operand ", i, " is ", given.to_string(), ", but must be ",
                   is_scalar ? name_of(wanted.type) : "a struct", " of rank ", wanted.rank});
  }
}

/// The unknowns that a call's arguments give: those that are, alone, the size of some axis.
class known_sizes {
public:
  explicit known_sizes(const graph::function& whole) {
    for (graph::value_id id = 0; id < whole.parameter_count; ++id) {
      for (const dimension& size : whole[id].type.shape) {
        const dimension::unknown* each = size.as_unknown();
        if (each != nullptr && position_of_name(known_, each->name) < 0) known_.push_back(*each);
      }
    }
  }

  void check(const graph::node& step) const {
    for (const std::vector<dimension>* sizes : {&step.type.shape, &step.sizes}) {
      for (const dimension& size : *sizes) {
        check(step, size);
      }
    }
  }

private:
  void check(const graph::node& step, const dimension& size) const {
    for (const dimension::term& part : size.terms()) {
      for (const dimension::unknown& each : part.unknowns) {
        if (std::find(known_.begin(), known_.end(), each) != known_.end()) continue;
        if (position_of_name(known_, each.name) >= 0) {
          fail_at(step, {"the size '", each.name, "' has two bounds. Use one berth::dimension"});
        }
        fail_at(step, {"no argument gives the size '", each.name,
                       "'. Make it, alone, the size of an axis of some parameter"});
      }
    }
  }

  std::vector<dimension::unknown> known_;
};

inline void check_update(const graph::module& all, const graph::function& whole,
                         const graph::update& change, const graph::source_line& where) {
  const auto refuse = [&](text_pieces problem) {
    fail(errc::invalid_argument,
         {"update of '", change.name, "' at ", to_string(where), ": ", text(problem)});
  };
  const int position = position_of_name(all.globals, change.name);
  if (position < 0) refuse({"there is no such global. The module has ", quoted_names(all.globals)});
  const graph::global& kept = all.globals[static_cast<std::size_t>(position)];
  if (!kept.is_state) refuse({"it is a weight. Declare it as state"});
  const tensor_type& given = whole[change.value].type;
  if (given != kept.type) {
    refuse({"it is ", kept.type.to_string(), ", but is given ", given.to_string()});
  }
}

inline bool touches_state(const graph::module& all, const graph::function& whole) {
  for (const graph::node& step : whole.nodes) {
    if (step.kind != graph::node_kind::global) continue;
    const int position = position_of_name(all.globals, step.name);
    if (position >= 0 && all.globals[static_cast<std::size_t>(position)].is_state) return true;
  }
  return !whole.updates.empty();
}

/// Whether it can have a toolchain.
constexpr bool is_built(graph::node_kind kind) {
  return kind >= graph::node_kind::operation && kind <= graph::node_kind::result;
}

inline bool computes(const graph::node& step) {
  return step.kind == graph::node_kind::operation || step.kind == graph::node_kind::kernel;
}

inline bool is_elementwise_node(const graph::node& step) {
  return step.kind == graph::node_kind::operation && ops::is_elementwise(step.op);
}

/// A kernel or a call gives its values through `result` nodes.
inline bool has_value(const graph::node& step) {
  return step.kind != graph::node_kind::kernel && step.kind != graph::node_kind::call;
}

}  // namespace berth::detail

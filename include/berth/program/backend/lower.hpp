// Lowers a function that the frontend has placed to its storage and its steps.
#pragma once

#include <berth/program/backend/generator.hpp>
#include <berth/program/backend/in_place.hpp>
#include <berth/program/backend/last_uses.hpp>
#include <berth/program/backend/memory_plan.hpp>
#include <berth/program/backend/operations.hpp>
#include <berth/program/backend/target_set.hpp>
#include <berth/program/backend/user_kernel.hpp>
#include <berth/program/graph/constants.hpp>
#include <berth/program/graph/origin.hpp>
#include <berth/program/passes/fuse.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::compiled {

/// What the functions of one module share.
struct lowering_context {
  const graph::module& code;
  target_set& targets;
  std::span<const generator> generators;
  library_kernels library;
  kernel_list kernels{};
};

class function_lowering {
public:
  function_lowering(lowering_context& context, const graph::function& source)
      : context_(context),
        source_(source),
        out_(body_, context.kernels, [&](int at) { return context.targets.traits_of(at); }),
        values_(source.nodes.size()),
        last_use_(last_uses_in(source)) {
    for (const graph::global& each : context.code.globals) {
      global_numbers_.try_emplace(each.name, std::ssize(global_numbers_));
    }
  }

  BERTH_DETAIL_COLD function lower() && {
    made_.name = source_.name;
    for (graph::value_id id = 0; id < source_.size();) {
      const step_source at = source_of(source_[id]);
      const bool is_fused =
          is_elementwise_node(source_[id]) && at.library.empty() && out_.traits_of(at).has_kernels;
      const graph::value_id end = is_fused ? end_of_fused(id) : id + 1;
      if (is_fused) {
        lower_fused(id, end, at);
      } else {
        value(id) = lower_node(id, at);
      }
      for (; id < end; ++id) {
        note_conditions(source_[id]);
      }
    }
    lower_ends();
    for (const auto& [name, each] : body_.quotients) {
      made_.quotients.push_back(each);
    }
    copy_remover{body_}.run();
    memory_planner{body_}.finish(made_);
    return std::move(made_);
  }

private:
  /// Past these, a compiler's time grows faster than the kernel, or OpenCL has no more arguments.
  static constexpr std::size_t most_instructions = 800;
  static constexpr int most_words = 112;

  operand& value(graph::value_id id) { return values_.data()[id]; }

  /// A toolchain is a generator of kernels, the device's own kind, or else a library.
  BERTH_DETAIL_COLD step_source source_of(const graph::node& node) {
    step_source at{node.ordinal, origin_of(node)};
    const std::vector<target>& own = context_.targets.ordinary(node.ordinal);
    const std::string& kind = node.toolchain;
    const auto is_named = [&](const target& each) {
      return each.kind() == (kind == kinds::native::name ? kinds::c::name : kind);
    };
    if (kind.empty() || std::any_of(own.begin(), own.end(), is_named)) return at;
    const generator* const known = find_generator(context_.generators, kind);
    if (known != nullptr && !known->kind->is_external) {
      fail_at(node, {"it is for the kind '", kind, "', but device ", node.ordinal,
                     " is compiled for '", own[0].to_string(), "'. Give it a target of that kind"});
    }
    (known != nullptr && known->generate != nullptr ? at.toolchain : at.library) = kind;
    const bool is_operation = node.kind == graph::node_kind::operation;
    const bool needs_code =
        node.kind == graph::node_kind::kernel ||
        (is_operation && (is_elementwise_node(node) || node.op >= ops::operation::gather));
    const bool is_offered = is_operation && (node.op == ops::operation::matmul ||
                                             context_.targets.of_kind(kind, node.ordinal));
    if (needs_code && !is_offered && !at.library.empty()) {
      fail_at(node, {"there is no code generator for its toolchain '", kind,
                     "'. Name the kind, as in berth::compile<my_kind>(...)"});
    }
    return at;
  }

  const ir::function& code_of(const graph::node& node) {
    std::vector<scalar_type> types;
    for (const graph::value_id id : node.operands) {
      types.push_back(source_[id].type.element);
    }
    return context_.library.elementwise(node.op, types, node.type.element);
  }

  graph::value_id end_of_fused(graph::value_id begin) {
    const graph::node& first = source_[begin];
    const int words_of_view = 2 + 2 * (std::max)(1, first.type.rank());
    std::set<graph::value_id> inputs;
    std::size_t instructions = 0;
    int words = 0;
    for (graph::value_id id = begin; id < source_.size(); ++id) {
      const graph::node& next = source_[id];
      const bool belongs =
          id == begin || (is_elementwise_node(next) && next.group > 0 &&
                          next.group == first.group && next.ordinal == first.ordinal &&
                          next.toolchain == first.toolchain && next.type.shape == first.type.shape);
      if (!belongs || id - begin == most_fused_nodes) return id;
      instructions += code_of(next).body.size();
      for (const graph::value_id used : next.operands) {
        if (used < begin && inputs.insert(used).second)
          words += is_scalar(value(used)) ? 1 : words_of_view;
      }
      const auto stored = std::count_if(last_use_.begin() + begin, last_use_.begin() + id + 1,
                                        [id](graph::value_id user) { return user > id; });
      const bool fits =
          instructions <= most_instructions && words + stored * words_of_view <= most_words;
      if (!fits && id > begin) return id;
    }
    return source_.size();
  }

  BERTH_DETAIL_COLD void lower_fused(graph::value_id begin, graph::value_id end, step_source at) {
    formula whole;
    std::map<graph::value_id, std::size_t> numbers;
    for (graph::value_id id = begin; id < end; ++id) {
      for (const graph::value_id used : source_[id].operands) {
        if (used < begin && numbers.try_emplace(used, numbers.size()).second)
          whole.inputs.push_back(value(used));
      }
    }
    for (graph::value_id id = begin; id < end; ++id) {
      formula::term& term = whole.terms.emplace_back(formula::term{&code_of(source_[id]), {}});
      for (const graph::value_id used : source_[id].operands) {
        term.operands.push_back(numbers[used]);
      }
      numbers.try_emplace(id, numbers.size());
      if (id - begin < 4) append_listed(whole.name, {name_of(source_[id].op)}, "+");
      if (last_use_.data()[id] < end) continue;
      value(id) = body_.add_storage(source_[id].type, at.ordinal);
      whole.stored.push_back(numbers[id]);
      whole.outputs.push_back(value(id));
    }
    if (end - begin > 1) append(at.origin, {" and ", end - begin - 1, " more"});
    if (!whole.outputs.empty()) out_.compute(whole, at);
  }

  BERTH_DETAIL_COLD operand lower_node(graph::value_id id, const step_source& at) {
    using enum graph::node_kind;
    const graph::node& node = source_[id];
    std::vector<operand> inputs;
    std::vector<bool> is_scratch;
    for (const graph::value_id used : node.operands) {
      inputs.push_back(value(used));
      is_scratch.push_back(source_[used].is_scratch);
    }
    switch (node.kind) {
      case parameter:
        made_.parameters.push_back({node.type, node.ordinal});
        return body_.add_storage(node.type, node.ordinal, role::argument, node.index);
      case constant:
      case size: return lower_constant(node);
      case global: return global_named(node.name);
      case operation: return operation_lowering{out_, context_.library, node, inputs, at}.lower();
      case kernel: launched_[id] = lower_kernel(out_, node, inputs, is_scratch, at); return {};
      case result: return launched_[node.operands[0]].data()[node.index];
      case copy: return is_scalar(inputs[0]) ? inputs[0] : out_.copy_of(inputs[0], at);
      default: fail_at(node, {"it is left after the frontend. Add 'inline' to the pipeline"});
    }
  }

  operand lower_constant(const graph::node& node) {
    operand made;
    made.element = node.type.element;
    if (node.kind == graph::node_kind::size) {
      made.is_size = true;
      made.size = node.sizes[0];
    } else if (is_fill(node)) {
      made.bits = bits_at(*node.data, 0);
    } else {
      made = body_.add_storage(node.type, node.ordinal, role::constant);
      body_.storage.back().data = node.data;
    }
    return laid_out(made, node.type.shape);
  }

  const operand& global_named(const std::string& name) {
    const int index = global_numbers_[name];
    const graph::global& kept = context_.code.globals.data()[index];
    const auto [place, is_new] = globals_.try_emplace(index);
    if (is_new) place->second = body_.add_storage(kept.type, kept.ordinal, role::global, index);
    return place->second;
  }

  /// All state changes at once, so what is read from state is put aside before any is written.
  BERTH_DETAIL_COLD void lower_ends() {
    const auto place_of = [this](graph::value_id id) {
      return step_source{source_[id].ordinal, origin_of(source_[id])};
    };
    for (const graph::value_id id : source_.results) {
      const graph::node& node = source_[id];
      const auto index = static_cast<int>(made_.results.size());
      made_.results.push_back({node.type, node.ordinal});
      out_.move(value(id), body_.add_storage(node.type, node.ordinal, role::result, index),
                place_of(id));
    }
    std::vector<operand> next;
    for (const graph::update& each : source_.updates) {
      const operand& given = value(each.value);
      const bool is_global = !is_scalar(given) && body_.storage_of(given).role == role::global;
      next.push_back(is_global ? out_.copy_of(given, place_of(each.value)) : given);
    }
    for (std::size_t at = 0; at < next.size(); ++at) {
      const graph::update& each = source_.updates[at];
      out_.move(next[at], global_named(each.name), place_of(each.value));
    }
  }

  void note_conditions(const graph::node& node) {
    for (const dimension& size : node.type.shape) {
      require_not_negative(size);
    }
    if (node.kind == graph::node_kind::size) return;
    for (const dimension& size : node.sizes) {
      require_not_negative(size);
    }
    if (node.kind != graph::node_kind::operation) return;
    if (node.op != ops::operation::slice && node.op != ops::operation::gather) return;
    const auto axis = static_cast<std::size_t>(node.options.axis);
    const dimension& length = source_[node.operands[0]].type.shape[axis];
    if (node.op == ops::operation::slice) {
      require_not_negative(length - node.sizes[0] - node.type.shape[axis]);
    } else if ((1 - length).most() > 0) {
      // The table may be empty only if the result is.
      add_condition((length - 1) * node.type.size());
    }
  }

  void add_condition(const dimension& size) {
    if (conditions_.insert(size.to_string()).second) made_.not_negative.push_back(size);
  }

  void require_not_negative(const dimension& size) {
    const auto subtracts = [](const dimension::term& each) { return each.factor < 0; };
    if (std::none_of(size.terms().begin(), size.terms().end(), subtracts)) return;
    if ((0 - size).most() > 0) add_condition(size);
  }

  lowering_context& context_;
  const graph::function& source_;
  draft body_;
  step_writer out_;
  function made_;
  std::vector<operand> values_;
  std::vector<graph::value_id> last_use_;
  std::map<std::string, int> global_numbers_;
  std::map<int, operand> globals_;
  std::map<graph::value_id, std::vector<operand>> launched_;
  std::set<std::string> conditions_;
};

}  // namespace berth::detail::compiled

// Properties of the passes, on seeded modules.
#pragma once

#include <set>
#include <string>
#include <utility>

#include "frontend_checks.hpp"
#include "support/eager_module.hpp"
#include "support/random_graph.hpp"

namespace test::random_frontend {

/// Does not use the verifier, which is under test too.
inline std::string fault_in_plan(const graph::function& whole) {
  std::set<std::pair<graph::value_id, int>> copies;
  for (const graph::node& step : whole.nodes) {
    if (step.ordinal == graph::open || step.kind == node_kind::on) return "a value is not placed";
    for (const graph::value_id id : step.operands) {
      const bool is_here = whole[id].ordinal == step.ordinal;
      if (step.kind == node_kind::copy) {
        if (is_here || whole[id].kind == node_kind::copy) return "a copy is not needed";
        if (!copies.emplace(id, step.ordinal).second) return "a value is copied twice";
      } else if (!is_here && step.kind != node_kind::call && whole[id].kind != node_kind::call) {
        return "an operand is elsewhere";
      }
    }
  }
  return "";
}

inline std::string fault_in_groups(const graph::function& whole) {
  std::set<int> begun;
  for (graph::value_id id = 1; id < whole.size(); ++id) {
    const graph::node& step = whole[id];
    const graph::node& before = whole[id - 1];
    if (step.group == 0) continue;
    if (step.kind != node_kind::operation || !is_elementwise(step.op)) return "it cannot fuse";
    if (step.group != before.group) {
      if (!begun.insert(step.group).second) return "a group is not in one piece";
    } else if (step.ordinal != before.ordinal || step.type.shape != before.type.shape) {
      return "a group has two devices or shapes";
    }
  }
  return "";
}

TEST_CASE("random modules are planned completely, with no needless copy, and once for all") {
  std::set<operation> operations;
  int copies = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    const graph::module all = random_module(seed, {.steps = 25, .devices = 3});
    const graph::module planned = after("plan-devices", all);
    INFO("seed " << seed << "\n" << to_string(planned));
    berth::detail::verify_contract(planned);
    for (const graph::function& whole : planned.functions) {
      REQUIRE(fault_in_plan(whole).empty());
      copies += count_of(whole, node_kind::copy);
    }
    for (graph::value_id id = 0; id < all.functions[1].parameter_count; ++id) {
      const int asked = all.functions[1][id].ordinal;
      REQUIRE((asked == graph::open || asked == planned.functions[1][id].ordinal));
    }
    REQUIRE(to_string(after("plan-devices", planned)) == to_string(planned));

    const graph::module finished = berth::detail::run_frontend(all);
    berth::detail::verify_contract(finished);
    REQUIRE(finished.functions.size() == 1);
    REQUIRE(fault_in_plan(finished.functions[0]).empty());
    REQUIRE(fault_in_groups(finished.functions[0]).empty());
    for (const graph::node& step : finished.functions[0].nodes) {
      if (step.kind == node_kind::operation) operations.insert(step.op);
    }
  }
  CHECK(operations.size() == static_cast<std::size_t>(berth::detail::last_operation) + 1);
  CHECK(copies > 500);
}

TEST_CASE("passes in any order change no bit of the results or the state") {
  using enum operation;
  const berth::detail::lack decomposable{graph::open,
                                         "few",
                                         {negate, invert, abs, ceil, relu, gelu, gelu_tanh,
                                          subtract, not_equal, less_equal, softmax, layer_norm}};
  berth::executor<eager_module::place> ex;
  for (unsigned seed = 0; seed < 120; ++seed) {
    const graph::module all = random_module(seed, {.is_dynamic = seed % 3 != 0});
    berth::detail::frontend_options options{.lacks = {decomposable}};
    std::mt19937 bits{seed};
    if (seed % 2 == 1) options.pipeline = "fold";
    for (int i = 0; i < 6 && seed % 2 == 1; ++i) {
      berth::detail::append(
          options.pipeline,
          {",", berth::detail::pass_names[bits() % std::size(berth::detail::pass_names)]});
    }
    const graph::module changed = berth::detail::run_frontend(all, options);
    INFO("seed " << seed << ", " << options.pipeline << "\n"
                 << to_string(all) << to_string(changed));
    graph::verify(changed);
    if (seed % 2 == 0) berth::detail::verify_contract(changed, options.lacks);

    eager_module before{ex, all};
    eager_module now{ex, changed};
    for (const std::int64_t n : {1, 5}) {
      const arrays arguments = random_arguments(all.functions.back(), n, seed);
      const std::string difference =
          difference_of(now.call("main", arguments), before.call("main", arguments));
      REQUIRE(difference == std::string{});
      REQUIRE(difference_of({now.globals["state"]}, {before.globals["state"]}) == std::string{});
    }
  }
}

}  // namespace test::random_frontend

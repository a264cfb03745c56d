// The public names of graphs, and of the partitioner.
#pragma once

#include <berth/berth.hpp>
#include <berth/program/compile.hpp>
#include <berth/program/partition.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/pins.hpp"

namespace pins::graph {

namespace graph = berth::graph;
using berth::dimension;
using berth::tensor_type;
using graph::node_kind;
using graph::value_id;
using std::same_as;
using values = std::vector<value_id>;
using elements = std::shared_ptr<const berth::io::array>;

static_assert(same_as<value_id, std::int32_t> && graph::open == -1);
static_assert(graph::name_of(node_kind::copy) == "copy");

inline constexpr node_kind kinds[] = {node_kind::parameter, node_kind::constant,  node_kind::size,
                                      node_kind::global,    node_kind::operation, node_kind::kernel,
                                      node_kind::call,      node_kind::result,    node_kind::on,
                                      node_kind::copy};

inline void nodes(const graph::node& step) {
  returns<node_kind>(step.kind);
  returns<values>(step.operands);
  returns<tensor_type>(step.type);
  returns<int>(step.ordinal);
  returns<graph::source_line>(step.where);
  returns<std::string>(step.toolchain);
  returns<int>(step.group);
  returns<bool>(step.is_scratch);
  returns<berth::ops::operation>(step.op);
  returns<berth::ops::options>(step.options);
  returns<int>(step.index);
  returns<int>(step.source_ordinal);
  returns<std::string>(step.name);
  returns<std::vector<dimension>>(step.sizes);
  returns<elements>(step.data);
  returns<std::shared_ptr<const berth::ir::function>>(step.kernel);
  returns<std::string>(graph::origin_of(step));

  const graph::call_site here{std::source_location::current()};
  const graph::source_line where = here;
  returns<std::source_location>(here.location);
  returns<std::string>(where.file);
  returns<int>(where.line);
  returns<std::string>(graph::to_string(where));
}

inline void functions(graph::function& whole, const graph::function& other_one) {
  returns<std::string>(whole.name);
  returns<bool>(whole.is_exported);
  returns<int>(whole.parameter_count);
  returns<std::vector<graph::node>>(whole.nodes);
  returns<values>(whole.results);
  returns<std::vector<graph::update>>(whole.updates);
  returns<std::string>(whole.updates[0].name);
  returns<value_id>(whole.updates[0].value);
  returns<std::string>(whole.toolchain);
  returns<graph::source_line>(whole.where);
  returns<value_id>(whole.size());
  returns<value_id>(whole.add(other_one[0]));
  whole[0] = {};
  returns<std::string>(graph::to_string(whole));

  const graph::rewrite_rule keep = [](graph::builder&, const graph::node&,
                                      std::span<const value_id>) {
    return std::optional<value_id>{};
  };
  graph::rewrite(whole, keep);
}

inline void modules(graph::module& all, const tensor_type& type, const elements& data) {
  graph::add_global(
      all, graph::global{.name = "w", .type = type, .ordinal = 0, .is_state = false, .data = data});
  returns<std::vector<graph::global>>(all.globals);
  returns<std::vector<graph::function>>(all.functions);
  returns<std::vector<graph::device_hint>>(all.devices);
  returns<int>(all.devices[0].ordinal);
  returns<std::string>(all.devices[0].backend);
  returns<std::string>(graph::to_string(all));
  static_assert(same_as<decltype(graph::verify(all)), void>);
}

inline void building(graph::module& all, const tensor_type& type, const berth::io::array& array,
                     const std::shared_ptr<const berth::ir::function>& code) {
  graph::builder out{all, "f"};
  out.toolchain = "c";
  const value_id x = out.parameter(type, 0);
  returns<graph::function>(out.so_far());
  returns<tensor_type>(out.type_of(x));
  returns<value_id>(out.constant(array));
  returns<value_id>(out.fill(type, 0.5));
  returns<value_id>(out.fill_with_bits(type, std::uint64_t{1}));
  returns<value_id>(out.uninitialized(type));
  returns<value_id>(out.size(type.size()));
  returns<value_id>(out.global("w"));
  out.update("s", x);
  returns<value_id>(out.apply(berth::ops::operation::scan, {x}, {.axis = 0}));
  returns<value_id>(out.cast(x, type.element));
  returns<value_id>(out.broadcast(x, type.shape));
  returns<value_id>(out.reshape(x, type.shape));
  returns<value_id>(out.slice(x, 0, 1, type.size()));
  returns<values>(out.kernel(code, type.shape, {x}));
  returns<values>(out.call("g", {x}));
  returns<value_id>(out.on(x, 1));
  returns<value_id>(out.copy(x, graph::open, 1));
  returns<graph::function>(out.finish({x}, true));
}

using berth::partition_plan;
using berth::partition_target;

inline void partitioning(const graph::module& all, const berth::executor<host, other>& ex) {
  const partition_target target{.ordinal = 0,
                                .toolchain = "cblas",
                                .takes = [](const graph::node&) { return true; },
                                .most_operations = 1};
  returns<std::string>(target.to_string());
  berth::partition_options options{.targets = {target},
                                   .memory = {{0, 1024}},
                                   .sizes = {{"n", 4}},
                                   .calls = {{"f", 0.5}},
                                   .cost_file = "path",
                                   .grouping = berth::partition_grouping::largest};
  options.grouping = berth::partition_grouping::every;
  const berth::cost_estimator estimator{
      .run = [](const graph::module&, const partition_target&) { return 1.0; },
      .copy = [](int, int, std::uint64_t) { return 1.0; },
      .run_placed = [](const graph::module&) { return 1.0; },
      .name = [](const partition_target&) { return std::string{}; }};
  static_assert(same_as<decltype(berth::partition(all, estimator, options)), partition_plan>);
  static_assert(same_as<decltype(berth::partition(all, ex, options, berth::compile_options{})),
                        partition_plan>);
}

inline void plans(const partition_plan& plan) {
  returns<graph::module>(plan.graph);
  returns<double>(plan.seconds);
  returns<double>(plan.timed_seconds);
  returns<bool>(plan.is_optimal);
  returns<int>(plan.measurements);
  returns<std::vector<partition_target>>(plan.targets);
  returns<std::string>(plan.table());
  returns<std::string>(plan.graphviz());

  const partition_plan::single_target& alone = plan.single_targets[0];
  returns<double>(alone.seconds);
  returns<double>(alone.timed_seconds);

  const partition_plan::device& device = plan.devices[0];
  returns<int>(device.ordinal);
  returns<std::uint64_t>(device.bytes);
  returns<std::uint64_t>(device.limit);

  const partition_plan::step& step = plan.steps[0];
  returns<std::vector<std::string>>(step.operations);
  returns<int>(step.ordinal);
  returns<int>(step.part);
  returns<std::size_t>(step.target);
  returns<std::vector<double>>(step.seconds);
  returns<std::string>(step.reason);

  const partition_plan::input& input = step.inputs[0];
  returns<std::size_t>(input.step);
  returns<std::uint64_t>(input.bytes);
  returns<bool>(input.is_copied);
  returns<double>(input.seconds);
}

}  // namespace pins::graph

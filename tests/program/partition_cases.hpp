// The partitioner with stand-in costs.
#pragma once

#include <berth/berth.hpp>
#include <berth/program.hpp>

#include <string>
#include <vector>

#include "program/partition_support.hpp"

namespace test::partition {

struct table_row {
  int relus;  ///< With none, the graph is r = relu x; a = abs r; a + (r + a).
  double native_cost, external_cost;
  int native_most, external_most;
  double total;
  const char* parts;  ///< For each chosen candidate, its part, its target's initial and its size.
};

TEST_CASE("the choice between a native and an external toolchain") {
  const table_row rows[] = {
      {1, 1, 2, 8, 8, 1, "1n1"},
      {1, 2, 1, 8, 8, 1, "1e1"},
      {3, 100, 99, 1, 1, 297, "1e1 1e1 1e1"},
      {3, 100, 99, 2, 1, 289, "1n2 2e1"},
      {3, 100, 99, 3, 1, 271, "1n3"},
      {3, 99, 100, 1, 3, 271, "1e3"},
      {0, 2, 1, 4, 4, 4.9, "1e1 2n1 3e2"},
  };
  for (const table_row& row : rows) {
    graph::module code;
    graph::builder made{code, "f"};
    value_id r = made.apply(op::relu, {made.parameter(floats({8}))});
    for (int more = 1; more < row.relus; ++more) {
      r = made.apply(op::relu, {r});
    }
    if (row.relus == 0) {
      const value_id a = made.apply(op::abs, {r});
      r = made.apply(op::add, {a, made.apply(op::add, {r, a})});
    }
    made.finish({r});

    const auto takes = [](const graph::node& step) {
      return step.op == op::relu || step.op == op::add;
    };
    const auto cost = [&row](const graph::module& part, const partition_target& on) {
      const double first = on.toolchain.empty() ? row.native_cost : row.external_cost;
      return first * discounted(operations_of(part.functions[0]).size());
    };
    const partition_plan plan = berth::partition(
        code, {.run = cost},
        {.targets = {{0, "", {}, row.native_most}, {0, "external", takes, row.external_most}}});
    INFO(plan.table());
    std::string parts;
    for (const partition_plan::step& each : plan.steps) {
      if (each.part == 0) continue;
      berth::detail::append_listed(
          parts, {each.part, each.target == 0 ? "n" : "e", each.operations.size()}, " ");
    }
    CHECK(parts == row.parts);
    CHECK(is_close(plan.seconds, row.total));
    CHECK(plan.is_optimal);
    if (row.relus == 0)
      CHECK(outline(plan) == "relu@0:external abs@0 add@0:external add@0:external");
  }
}

TEST_CASE("a faster device is used only where it repays the copies") {
  const auto plan_for = [](int length) {
    return berth::partition(softmax_chain(length), flat_costs({4, 1}, 5), {.targets = {{0}, {1}}});
  };
  const partition_plan stays = plan_for(3);
  CHECK(outline(stays) == "softmax@0 softmax@0 softmax@0");
  CHECK(has(stays.table(), "copies would cost more"));
  CHECK(has(stays.table(), "no copies"));

  const partition_plan moves = plan_for(4);
  INFO(moves.table());
  CHECK(outline(moves) == "copy@1 softmax@1 softmax@1 softmax@1 softmax@1 copy@0");
  CHECK(is_close(moves.seconds, 14));
  CHECK(is_close(moves.single_targets[0].seconds, 16));
  CHECK(moves.measurements == 2 + 4);
  CHECK(has(moves.table(), "  4 s     * 1 s     fastest"));
  CHECK(has(moves.table(), "0     1   4 KiB  5 s"));
  CHECK(has(moves.graphviz(), "subgraph cluster_1 {\n    label=\"part 1: device 1\""));
  CHECK(has(moves.graphviz(), "s0 -> s1 [color=red3"));
}

TEST_CASE("what the program places stays") {
  graph::module code;
  graph::builder made{code, "f"};
  const value_id x = made.parameter(floats({8}));
  const value_id pinned = made.on(made.apply(op::softmax, {x}), 0);
  const value_id free = made.apply(op::scan, {pinned});
  const value_id held = made.apply(op::exp, {made.copy(free, graph::open, 0)});
  made.toolchain = "slow";
  made.finish({made.apply(op::abs, {held})});
  const partition_plan plan =
      berth::partition(code, flat_costs({9, 1}, 1), {.targets = {{0}, {1}, {0, "slow"}}});
  CHECK(has(outline(plan), "softmax@0"));
  CHECK(has(outline(plan), " copy@1 scan@1 copy@0 exp@0"));
  CHECK(has(outline(plan), "abs@0:slow"));
  CHECK(has(plan.table(), "placed by the program"));

  check_error(berth::errc::invalid_argument, {"softmax at", "partition_cases.hpp", "device 0"},
              [&] {
                (void)berth::partition(code, flat_costs({1, 1}, 1), {.targets = {{1}}});
              });
  check_error(berth::errc::unsupported, {"abs at", "toolchain 'slow'"},
              [&] { (void)berth::partition(code, flat_costs({1}, 1), {.targets = {{0}}}); });
}

inline constexpr berth::kernel remember{
    "re\"member", [](auto k, auto x, auto cache) { cache[k.index()] += x(0, k.index()); }};

/// Layers of 16 KiB of weights and 256 bytes of state, which two functions share.
inline graph::module layered_model(int layers) {
  using matrix = berth::tensor<float, berth::unplaced, 2>;
  berth::module m;
  std::vector<matrix> weights;
  std::vector<decltype(m.state<float>("", berth::shape{64}))> caches;
  for (int layer = 0; layer < layers; ++layer) {
    weights.push_back(m.weight<float>("w" + std::to_string(layer), berth::shape{64, 64}));
    caches.push_back(m.state<float>("cache" + std::to_string(layer), berth::shape{64}));
  }
  const auto body = [&](matrix x) {
    for (std::size_t layer = 0; layer < weights.size(); ++layer) {
      x = berth::ops::matmul(x, weights[layer]);
      auto cache = caches[layer].read();
      berth::launch(remember, cache.extent(), x, cache);
      caches[layer].update(cache);
    }
    return berth::copy(x, 0);
  };
  m.export_function("prompt", body, {.shapes = {{2, 64}}, .arg_device = {{0, 0}}});
  m.export_function("step", body, {.shapes = {{1, 64}}, .arg_device = {{0, 0}}});
  return m.graph();
}

TEST_CASE("layers that do not fit the faster device go to the other, with their state") {
  for (const int layers : {4, 24}) {
    const graph::module code = layered_model(layers);
    const int fitting = layers * 3 / 4;
    const auto room = static_cast<std::uint64_t>(fitting) * (16384 + 256) + 4096;
    const partition_plan plan =
        berth::partition(code, flat_costs({10, 1}, 20),
                         {.targets = {{0}, {1}}, .memory = {{1, room}}, .calls = {{"step", 9}}});
    INFO(plan.table());
    CHECK(plan.devices[1].bytes <= room);
    CHECK(has(plan.table(), "device 1 has no room"));
    int weights_there = 0;
    for (const graph::global& each : plan.graph.globals) {
      weights_there += !each.is_state && each.ordinal == 1 ? 1 : 0;
    }
    CHECK(weights_there == fitting);
    CHECK(outline(plan, 0) == outline(plan, 1));
    CHECK(plan.seconds <= 10 * (2 * fitting + 20 * (layers - fitting) + 2 * 20) + 1e-6);
    CHECK(has(plan.graphviz(), "kernel 're\\\"member' at partition_cases.hpp:"));
  }
  check_error(
      berth::errc::out_of_memory, {"no room is left for weight 'w2'", "device 1 has 20 KiB"}, [] {
        (void)berth::partition(layered_model(3), flat_costs({1, 1}, 1),
                               {.targets = {{0}, {1}}, .memory = {{0, 20 << 10}, {1, 20 << 10}}});
      });
}

TEST_CASE("a candidate that fails to build costs infinity, and is tried once") {
  int failures = 0;
  const auto cost = [&failures](const graph::module& part, const partition_target& on) -> double {
    CHECK(part.functions[0][0].type == floats({100}));
    if (on.ordinal == 0) return 7;
    ++failures;
    throw berth::error{berth::errc::compile_failed, "no softmax here"};
  };
  const partition_plan plan = berth::partition(softmax_chain(3), {.run = cost},
                                               {.targets = {{0}, {1}}, .sizes = {{"n", 100}}});
  CHECK(is_close(plan.seconds, 21));
  CHECK(failures == 1);
  CHECK(has(plan.table(), "no other target can run it"));
  const berth::partition_options only_failing{
      .targets = {{0, "", [](const graph::node&) { return false; }}, {1}}, .sizes = {{"n", 100}}};
  check_error(berth::errc::unsupported, {"softmax at", "device 1: no softmax here"},
              [&] { (void)berth::partition(softmax_chain(1), {.run = cost}, only_failing); });
}

TEST_CASE("a plan gives way to a single target that is faster in whole calls") {
  berth::cost_estimator estimator = flat_costs({4, 1}, 5);
  for (const double on_device_1 : {10.0, 30.0}) {
    estimator.run_placed = [on_device_1](const graph::module& whole) {
      return whole.functions[0][2].ordinal == 1 ? on_device_1 : 20;
    };
    const partition_plan plan =
        berth::partition(softmax_chain(4), estimator, {.targets = {{0}, {1}}});
    CHECK(plan.timed_seconds == std::min(on_device_1, 20.0));
    CHECK(has(outline(plan), "copy") == (on_device_1 < 20));
    CHECK(has(plan.table(), "did as well in whole calls") == (on_device_1 > 20));
  }
}

TEST_CASE("a request that makes no sense is explained") {
  const auto refused = [](const berth::partition_options& options, const char* words,
                          double cost = 1) {
    check_error(berth::errc::invalid_argument, {words},
                [&] { (void)berth::partition(softmax_chain(1), flat_costs({cost}, 1), options); });
  };
  refused({}, "no targets");
  refused({.targets = {{0}, {0}}}, "device 0 is given twice");
  refused({.targets = {{-1}}}, "ordinals are from 0 up");
  refused({.targets = {{0, "", {}, 0}}}, "most_operations");
  refused({.targets = {{0}}, .memory = {{2, 1}}}, "memory is given for device 2");
  refused({.targets = {{0}}, .sizes = {{"m", 1}}}, "'m', which the module lacks");
  refused({.targets = {{0}}, .sizes = {{"n", 1025}}}, "from 0 to 1024");
  refused({.targets = {{0}}, .calls = {{"g", 1}}}, "the module exports 'f'");
  refused({.targets = {{0}}, .calls = {{"f", 0}}}, "above 0");
  refused({.targets = {{0}}}, "the estimator gave -1", -1);
}

}  // namespace test::partition

// Small graphs and stand-in costs for the partitioner's tests.
#pragma once

#include <berth/program/builder.hpp>

#include <cmath>
#include <string>
#include <vector>

#include "support/errors.hpp"
#include "support/once/partition.hpp"

namespace test::partition {

namespace graph = berth::graph;
using berth::partition_plan;
using berth::partition_target;
using graph::value_id;
using op = berth::ops::operation;

inline constexpr double never = HUGE_VAL;

inline berth::tensor_type floats(std::vector<berth::dimension> shape) {
  return {berth::scalar_type::float32, std::move(shape)};
}

inline bool is_close(double a, double b) {
  return std::abs(a - b) <= 1e-9 * std::abs(b);
}

inline std::vector<op> operations_of(const graph::function& whole) {
  std::vector<op> all;
  for (const graph::node& step : whole.nodes) {
    if (step.kind == graph::node_kind::operation) all.push_back(step.op);
  }
  return all;
}

/// 1 + 0.9 + ... + 0.9^(count - 1)
inline double discounted(std::size_t count) {
  return count == 0 ? 0 : 1 + 0.9 * discounted(count - 1);
}

/// Each operation or kernel costs `on_device[ordinal]`, and each copy `copy`.
inline berth::cost_estimator flat_costs(const std::vector<double>& on_device, double copy) {
  return {.run =
              [on_device](const graph::module& part, const partition_target& on) {
                const std::size_t count = operations_of(part.functions[0]).size();
                return on_device[static_cast<std::size_t>(on.ordinal)] * discounted(count + !count);
              },
          .copy = [copy](int, int, std::uint64_t) { return copy; }};
}

/// `length` times softmax, which fuses with nothing, from and to device 0.
inline graph::module softmax_chain(int length) {
  graph::module code;
  graph::builder made{code, "f"};
  value_id x = made.parameter(floats({berth::dimension{"n", 1024}}), 0);
  for (int i = 0; i < length; ++i) {
    x = made.apply(op::softmax, {x});
  }
  made.finish({made.copy(x, graph::open, 0)});
  return code;
}

/// Of the module to compile, such as "relu@0 copy@1 abs@1:external".
inline std::string outline(const partition_plan& plan, std::size_t function = 0) {
  std::string out;
  for (const graph::node& step : plan.graph.functions[function].nodes) {
    const bool is_operation = step.kind == graph::node_kind::operation;
    const bool is_shown =
        step.kind == graph::node_kind::copy || step.kind == graph::node_kind::kernel;
    if (!is_operation && !is_shown) continue;
    berth::detail::append_listed(out,
                                 {is_operation ? name_of(step.op) : name_of(step.kind), "@",
                                  step.ordinal, step.toolchain.empty() ? "" : ":", step.toolchain},
                                 " ");
  }
  return out;
}

inline bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace test::partition

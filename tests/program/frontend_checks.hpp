// What the cases of the frontend share.
#pragma once

#include <berth/program/frontend.hpp>
#include <berth/program/module.hpp>
#include <berth/program/tensor_ops.hpp>

#include <source_location>
#include <string>
#include <vector>

#include "support/errors.hpp"

namespace test {

namespace graph = berth::graph;
using berth::ops::operation;
using graph::node_kind;

using floats = berth::tensor<float>;

inline graph::module after(const char* pipeline, const graph::module& all) {
  graph::module made = graph::run_frontend(all, {.pipeline = pipeline});
  graph::verify(made);
  return made;
}

inline int count_of(const graph::function& whole, node_kind kind) {
  int count = 0;
  for (const graph::node& step : whole.nodes) {
    count += step.kind == kind ? 1 : 0;
  }
  return count;
}

/// Such as "multiply add".
inline std::string operations_of(const graph::function& whole) {
  std::string names;
  for (const graph::node& step : whole.nodes) {
    if (step.kind == node_kind::operation)
      berth::detail::append_listed(names, {name_of(step.op)}, " ");
  }
  return names;
}

/// As an error names the line that is `later` lines after the caller's.
inline std::string line_after(int later, graph::call_site where = {}) {
  graph::source_line line = where;
  line.line += later;
  return to_string(line) + ":";
}

}  // namespace test

// What the cases of the frontend share.
#pragma once

#include <berth/program/module.hpp>
#include <berth/program/passes/frontend.hpp>
#include <berth/program/tensor_launch.hpp>
#include <berth/program/tensor_ops.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "support/eager_module.hpp"
#include "support/errors.hpp"

namespace test {

namespace graph = berth::graph;
using berth::ops::operation;
using graph::node_kind;

using floats = berth::tensor<float>;
using list = std::vector<float>;
using lists = std::vector<list>;

/// It is no template, so that its many callers cost little to compile.
inline void refused(std::initializer_list<std::string_view> phrases,
                    const std::function<void()>& action) {
  check_error(berth::errc::invalid_argument, phrases, action);
}

inline berth::io::array array_of(const list& numbers, const std::vector<std::int64_t>& shape) {
  berth::io::array made{berth::scalar_type::float32, shape};
  std::copy(numbers.begin(), numbers.end(), made.values<float>().begin());
  return made;
}

inline lists lists_of(const arrays& all) {
  lists made;
  for (const berth::io::array& each : all) {
    made.emplace_back(each.values<float>().begin(), each.values<float>().end());
  }
  return made;
}

/// For the module's last function, whose parameters are floats of rank 0 or 1.
inline lists run(const graph::module& all, const lists& arguments) {
  const graph::function& whole = all.functions.back();
  arrays given;
  for (const list& each : arguments) {
    const std::size_t rank = whole.nodes[given.size()].type.shape.size();
    given.push_back(array_of(each, std::vector<std::int64_t>(rank, std::ssize(each))));
  }
  berth::executor<eager_module::place> ex;
  return lists_of(eager_module{ex, all}.call(whole.name, given));
}

inline graph::module after(const char* pipeline, const graph::module& all) {
  graph::module made = berth::detail::run_frontend(all, {.pipeline = pipeline});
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

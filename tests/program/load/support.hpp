// The module that most cases of loading share, so that its code is built once.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/once/compile.hpp"
#include "support/once/frontend.hpp"
#include "support/once/load.hpp"
#include "support/once/matmul.hpp"
#include "support/once/ops.hpp"
#include "support/test_backends.hpp"

// After the lists of what is compiled once.
#include <berth/program.hpp>

namespace load_test {

using berth::errc;
using berth::extent;
using berth::scalar_type;
using test::check_error;

using backend = berth::any_of<berth::cpu, berth::reference, berth::opencl, test::mock>;
using first = berth::affinity<0, backend>;
using second = berth::affinity<1, backend>;
using executor = berth::executor<first, second>;

using floats = std::vector<float>;
using line = berth::buffer<float, first>;
using other_line = berth::buffer<float, second>;
using matrix = berth::buffer<float, first, 2>;
using input = berth::view<const float, first>;
using other_input = berth::view<const float, second>;

using unary = line(input);
using binary = line(input, other_input);

template <class T>
berth::io::array array_of(std::vector<std::int64_t> shape, const std::vector<T>& elements) {
  berth::io::array made{berth::scalar_type_of<T>, std::move(shape)};
  REQUIRE(made.size() == std::ssize(elements));
  std::ranges::copy(elements, made.values<T>().begin());
  return made;
}

inline floats floats_of(const berth::io::array& values) {
  return {values.values<float>().begin(), values.values<float>().end()};
}

inline berth::compile_options for_targets(const std::vector<std::string>& targets) {
  berth::compile_options options;
  for (const std::string& each : targets) {
    options.targets.emplace_back(berth::parse_target(each));
  }
  return options;
}

inline berth::module shared_module() {
  using vector = berth::tensor<float>;
  using table = berth::tensor<float, berth::unplaced, 2>;
  using count = berth::tensor<std::int32_t, berth::unplaced, 0>;
  namespace ops = berth::ops;
  const berth::dimension n{"n", 1 << 20};
  const berth::dimension rows{"rows", 64};

  berth::module m;
  m.export_function("cos", [](const vector& x) { return ops::cos(x); }, {.shapes = {{n}}});
  m.export_function("scale_add", [](const vector& a, const vector& b) { return 2.F * a + b; },
                    {.shapes = {{n}, {n}}, .arg_device = {{0, 0}, {1, 1}}});
  const auto shift = [](const vector& x, const count& by) {
    return std::tuple{x + ops::cast<float>(by), by + by};
  };
  m.export_function("shift", shift, {.shapes = {{n}, {}}});
  // Its result is written before the last of its argument is read.
  const auto rotate = [&](const vector& x) {
    const berth::axis_t<0> along;
    return ops::concatenate(ops::slice(x, along, 2, n), ops::slice(x, along, 0, 2), along);
  };
  m.export_function("rotate", rotate, {.shapes = {{n}}});
  m.export_function("halves",
                    [](const vector& x) {
                      return std::tuple{x + x, -x};
                    },
                    {.shapes = {{n}}});

  const auto w = m.weight<float>("w", berth::shape{2, 3}, 0);
  m.export_function("project", [&](const table& x) { return ops::matmul(x + x, w); },
                    {.shapes = {{rows, 2}}});

  const auto total = m.state<float>("total", berth::shape{2}, floats{100, 200}, 0);
  const auto add = [&](const vector& x) {
    vector before = total.read();
    total.update(before + x);
    return before;
  };
  m.export_function("add", add, {.shapes = {{2}}});
  return m;
}

inline const berth::compiled_module& shared_code() {
  static const auto code = berth::compile(shared_module(), for_targets({"native", "opencl"}));
  return code;
}

inline berth::weights shared_weights() {
  return berth::weights{}.set("w", array_of<float>({2, 3}, {1, 2, 3, 10, 20, 30}));
}

template <class Signature>
berth::loaded_function<Signature> load_one(const executor& ex, const std::string& name) {
  return berth::load(shared_code(), ex, shared_weights(), {.functions = {name}})
      .function<Signature>(name);
}

/// Each backend is each of the two at least once.
template <class Body>
void on_some_pairs(Body body) {
  std::vector<std::vector<std::string>> pairs{{"cpu://?threads=2", "cpu"}, {"reference", "cpu"}};
  if (test::has_opencl()) pairs.insert(pairs.end(), {{"cpu", "opencl"}, {"opencl", "reference"}});
  for (const std::vector<std::string>& uris : pairs) {
    CAPTURE(uris);
    body(executor{uris});
  }
}

}  // namespace load_test

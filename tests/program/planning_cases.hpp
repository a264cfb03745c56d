// Device planning. The first cases are TVM's, with its two copies of one value made one.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "frontend_checks.hpp"

namespace test::planning {

constexpr int c = 0;
constexpr int g = 1;  ///< The default device.

/// A body over `x[0]`, `x[1]` and so on.
using body = floats (*)(const floats* x);

inline graph::module planned(const berth::module& m) {
  graph::module all = m.graph();
  berth::detail::plan_devices(all, g);
  berth::detail::verify_contract(all);
  graph::module again = all;
  berth::detail::plan_devices(again, c);
  CHECK(to_string(again) == to_string(all));
  return all;
}

/// Such as "CCG -> G, 1": the parameters, the results and the number of copies.
inline std::string summary_of(const graph::function& whole, int parameters) {
  std::string out;
  for (int i = 0; i < parameters; ++i) {
    out += "CG"[whole[i].ordinal];
  }
  out += " -> ";
  for (const graph::value_id id : whole.results) {
    out += "CG"[whole[id].ordinal];
  }
  return berth::detail::text({out, ", ", count_of(whole, node_kind::copy)});
}

inline std::string plan_of(int parameters, body make, const std::map<int, int>& arg_device = {}) {
  berth::module m;
  const auto spread = [make](const floats& p, const floats& q, const floats& r, const floats& s) {
    const floats x[] = {p, q, r, s};
    return make(x);
  };
  m.export_function("f", spread, {.shapes = {{4}, {4}, {4}, {4}}, .arg_device = arg_device});
  return summary_of(planned(m).functions[0], parameters);
}

TEST_CASE("what is open goes to the default device") {
  CHECK(plan_of(4, [](const floats* x) { return (x[0] + x[1]) - (x[2] + x[3]); }) ==
        "GGGG -> G, 0");
}

TEST_CASE("on places a value and leaves its users free") {
  CHECK(plan_of(4, [](const floats* x) { return on(x[0] + x[1], c) - (x[2] + x[3]); }) ==
        "CCGG -> G, 1");
  CHECK(plan_of(4, [](const floats* x) { return on(x[0] + x[1], c) - on(x[2] + x[3], c); }) ==
        "CCCC -> G, 2");
}

TEST_CASE("a copy fixes both sides, and vanishes if they are one") {
  CHECK(plan_of(4, [](const floats* x) { return copy(x[0] + x[1], c, g) - (x[2] + x[3]); }) ==
        "CCGG -> G, 1");
  CHECK(plan_of(4, [](const floats* x) { return copy(x[0] + x[1], c, c) - (x[2] + x[3]); }) ==
        "CCCC -> C, 0");
}

TEST_CASE("a value is copied to a device once") {
  CHECK(plan_of(2, [](const floats* x) {
          const floats s = x[0] + x[1];
          return on(s, c) - on(s, c);
        }) == "CC -> G, 1");
  CHECK(plan_of(3, [](const floats* x) {
          const floats s = x[0] + x[1];
          return (on(s, c) - x[2]) + on(s, c);
        }) == "CCG -> G, 1");
  CHECK(plan_of(1, [](const floats* x) {
          const floats n = -x[0];
          const floats p = on(-on(n, c), g);
          const floats q = on(-on(n, c), g);
          return on(-on(p + q, g), c);
        }) == "C -> C, 2");
}

TEST_CASE("on as the result fixes the result") {
  CHECK(plan_of(3, [](const floats* x) { return on(on(x[0] + x[1], g) - x[2], c); }) ==
        "GGC -> C, 1");
  CHECK(plan_of(3, [](const floats* x) { return on(on(x[0] + x[1], c) - x[2], c); }) ==
        "CCC -> C, 0");
  CHECK(plan_of(4, [](const floats* x) {
          return on(on(x[0] + x[1], c) - on(x[2] * x[3], g), c);
        }) == "CCGG -> C, 1");
}

TEST_CASE("a parameter that two devices need is on the first") {
  CHECK(plan_of(3, [](const floats* x) { return on(x[0] + x[1], c) - on(x[1] + x[2], g); }) ==
        "CCG -> G, 2");
}

TEST_CASE("a function has one device signature for all callers") {
  berth::module m;
  const berth::function_options two{.shapes = {{4}, {4}}};
  const auto f = m.define_function(
      "f", [](const floats& a, const floats& b) { return a + on(b, c); }, two);
  m.export_function(
      "main", [&](const floats& x, const floats& y) { return f(y, x); }, two);
  graph::module all = planned(m);
  CHECK(summary_of(all.functions[0], 2) == "GC -> G, 1");
  CHECK(summary_of(all.functions[1], 2) == "CG -> G, 0");

  m.export_function("other", [&](const floats& x, const floats& y) { return f(x, y); },
                    {.shapes = two.shapes, .arg_device = {{0, g}, {1, g}}});
  all = planned(m);
  CHECK(summary_of(all.functions[0], 2) == "GC -> G, 1");
  CHECK(summary_of(all.functions[2], 2) == "GG -> G, 1");
}

TEST_CASE("operands on two devices meet where the fewest bytes must go") {
  const std::map<int, int> apart{{0, c}, {1, g}};
  CHECK(plan_of(
            2, [](const floats* x) { return 2.F * x[0] + x[1]; }, apart) == "CG -> C, 1");
  CHECK(plan_of(
            2, [](const floats* x) { return x[1] + x[0]; }, apart) == "CG -> G, 1");
  CHECK(plan_of(
            2, [](const floats* x) { return berth::ops::reduce_sum(x[0], berth::axis<0>) + x[1]; },
            apart) == "CG -> G, 1");
  // The second addition finds x[0] on G already.
  CHECK(plan_of(
            2, [](const floats* x) { return x[0] + (x[1] + x[0]); }, apart) == "CG -> G, 1");
}

TEST_CASE("work goes to the weights and the state, however large it is") {
  berth::module m;
  const auto weight = m.weight<float>("weight", berth::shape{1}, g);
  const auto open = m.weight<float>("open", berth::shape{1});
  const auto kept = m.state<float>("kept", berth::shape{1000}, c);
  const auto layer = [&](const floats& x) {
    floats y = (x + open) * -weight;
    kept.update(y);
    return y;
  };
  m.export_function("f", layer, {.shapes = {{1000}}, .arg_device = {{0, c}}});
  const graph::module all = planned(m);
  CHECK(summary_of(all.functions[0], 1) == "C -> G, 2");
  CHECK(all.globals[1].ordinal == c);
}

TEST_CASE("each device makes its own constants") {
  berth::module m;
  const auto both = [&](const floats& x, const floats& y) {
    const auto two = m.constant(2.F);
    return std::vector{x * two, y * two};
  };
  m.export_function("f", both, {.shapes = {{4}, {4}}, .arg_device = {{0, c}, {1, g}}});
  const graph::function f = planned(m).functions[0];
  CHECK(summary_of(f, 2) == "CG -> CG, 0");
  CHECK(count_of(f, node_kind::constant) == 2);
}

TEST_CASE("the default device is the lowest that the module names") {
  berth::module m;
  m.export_function("f",
                    [](const floats& x, const floats& y) {
                      return std::vector{-x, -y};
                    },
                    {.shapes = {{4}, {4}}, .arg_device = {{1, 3}}});
  CHECK(after("plan-devices", m.graph()).functions[0][0].ordinal == 3);
}

TEST_CASE("a chain of 100,000 additions goes through the whole frontend") {
  constexpr int length = 100'000;
  graph::module all;
  graph::builder out{all, "chain"};
  const graph::value_id x = out.parameter({berth::scalar_type::float32, {}});
  graph::value_id sum = x;
  for (int i = 0; i < length; ++i) {
    sum = out.apply(operation::add, {sum, x});
  }
  out.finish({out.on(sum, g)});
  all = berth::detail::run_frontend(std::move(all), {.default_ordinal = c});
  const graph::function& chain = all.functions[0];
  CHECK(chain.size() == length + 1);
  CHECK(std::all_of(chain.nodes.begin(), chain.nodes.end(),
                    [](const graph::node& step) { return step.ordinal == g; }));
}

}  // namespace test::planning

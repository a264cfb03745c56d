// Each pass alone, the pipeline, the printer and the verifiers.
#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include "frontend_checks.hpp"
#include "support/random_graph.hpp"

namespace test::passes {

namespace ops = berth::ops;
using berth::axis;
using berth::shape;

/// A module whose function "f" takes two vectors of four.
inline graph::module module_of(std::vector<floats> (*body)(berth::module&, const floats&,
                                                           const floats&)) {
  berth::module m;
  m.export_function("f", [&](const floats& x, const floats& y) { return body(m, x, y); },
                    {.shapes = {{4}, {4}}});
  return m.graph();
}

/// Such as "1 1 0": the group of each operation.
inline std::string groups_of(const graph::module& all) {
  std::string numbers;
  for (const graph::node& step : all.functions[0].nodes) {
    if (step.kind == node_kind::operation) berth::detail::append_listed(numbers, {step.group}, " ");
  }
  return numbers;
}

TEST_CASE("folding computes as a run would") {
  const graph::module all = module_of([](berth::module& m, const floats&, const floats&) {
    const floats big = m.constant(shape{3}, list{16777216, 3, -1e10F});
    const auto table = m.constant(shape{2, 3}, list{1, 2, 3, 4, 5, 6});
    const auto turned = ops::slice(ops::transpose(table), axis<0>, 1, 3);
    return std::vector{big + 1 - big, ops::cast<float>(ops::cast<std::int8_t>(big) / 0 + 127 + 2),
                       ops::reshape(turned * m.constant(shape{2}, list{1, 10}), shape{4}),
                       ops::broadcast(ops::cast<float>(m.size(7)), shape{2})};
  });
  const graph::module folded = after("fold,dce", all);
  CHECK(operations_of(folded.functions[0]).empty());
  CHECK(run(folded, {list(4), list(4)}) ==
        lists{{0, 1, 0}, {-127, -127, -127}, {2, 50, 3, 60}, {7, 7}});
}

TEST_CASE("folding leaves arithmetic, large data and another toolchain's work") {
  const graph::module all = module_of([](berth::module& m, const floats& x, const floats&) {
    const floats same = ops::reshape(ops::slice(ops::cast<float>(x), axis<0>, 0, 4), shape{4});
    const floats sum = same + 0;
    const floats large = -m.constant(shape{5000}, list(5000));
    const floats tagged =
        m.with_toolchain("acme", [&] { return ops::exp(m.zeros<float>(shape{4})); });
    return std::vector{sum, large, tagged, m.zeros<float>(shape{1 << 30}) * 2};
  });
  CHECK(operations_of(after("fold", all).functions[0]) == "add negate exp");
}

TEST_CASE("a slice that fits no caller's sizes is refused as it is inlined") {
  berth::module m;
  const auto five = [](const floats& x) { return ops::slice(x, axis<0>, 0, 5); };
  const auto f = m.define_function("five", five, {.shapes = {{berth::dimension{"k", 9}}}});
  m.export_function("g", [&] { return f(m.constant(shape{2}, list{1, 2})); });
  refused({"slice at " + line_after(-3), "from 0 to 5"},
          [&] { return berth::detail::run_frontend(m.graph()); });
}

TEST_CASE("only equal values are merged") {
  const graph::module all = module_of([](berth::module& m, const floats& x, const floats& y) {
    const floats tagged = m.with_toolchain("acme", [&] { return x - y; });
    return std::vector{ops::exp(x - y),
                       ops::exp(x - y),
                       y - x,
                       tagged,
                       x * 0.F,
                       x * 0.F,
                       x * -0.F,
                       ops::slice(x, axis<0>, 0, 2),
                       ops::slice(x, axis<0>, 1, 3)};
  });
  CHECK(operations_of(after("cse", all).functions[0]) ==
        "subtract subtract exp subtract multiply multiply slice slice");
}

inline constexpr berth::kernel shows{"shows", [](auto k, auto x) { k.print("{}", x[k.index()]); }};

TEST_CASE("dead code goes, but what prints or updates stays") {
  berth::module m;
  const berth::function_options one{.shapes = {{4}}};
  const auto kept = m.state<float>("kept", shape{4});
  const auto show = m.define_function(
      "show", [](const floats& x) { berth::launch(shows, x.extent(), x); }, one);
  const auto idle = m.define_function(
      "idle", [](const floats& x) { return -x; }, one);
  const auto body = [&](const floats& x) {
    idle(ops::exp(x));
    show(ops::sin(x));
    kept.update(ops::cos(x));
  };
  m.export_function("f", body, one);
  const graph::module live = after("dce", m.graph());
  REQUIRE(berth::detail::quoted_names(live.functions) == "'show', 'f'");
  CHECK(operations_of(live.functions[1]) == "sin cos");
}

TEST_CASE("a chain fuses, though its values are used later too") {
  const graph::module all = module_of([](berth::module&, const floats& x, const floats& y) {
    const floats first = x * 2;
    const floats apart = ops::scan(y, axis<0>);
    const floats last = ops::tanh(first + apart);
    return std::vector{last, ops::softmax(first, axis<0>)};
  });
  const graph::module fused = after("fuse", all);
  CHECK(operations_of(fused.functions[0]) == "scan multiply add tanh softmax");
  CHECK(groups_of(fused) == "0 1 1 1 0");
}

TEST_CASE("a group has no path out and back, one device, and at most 64 nodes") {
  const graph::module around = module_of([](berth::module&, const floats& x, const floats&) {
    const floats first = ops::exp(-x);
    return std::vector{ops::abs(first + ops::scan(first, axis<0>))};
  });
  CHECK(groups_of(after("fuse", around)) == "1 1 0 2 2");

  const graph::module apart = module_of([](berth::module&, const floats& x, const floats&) {
    return std::vector{on(ops::abs(-on(ops::exp(-x), 0)), 1)};
  });
  CHECK(groups_of(berth::detail::run_frontend(apart)) == "1 1 2 2");

  const graph::module longer = module_of([](berth::module&, const floats& x, const floats&) {
    floats sum = x;
    for (int i = 0; i < 66; ++i) {
      sum += x;
    }
    return std::vector{sum};
  });
  CHECK(groups_of(after("fuse", longer)).starts_with("1 1 2 2 2"));
}

TEST_CASE("what a backend lacks is decomposed on its device alone, or else named") {
  const graph::module all = module_of([](berth::module&, const floats& x, const floats& y) {
    return std::vector{on(ops::relu(x), 0), on(ops::gelu(ops::relu(y)), 1)};
  });
  const std::string line = line_after(-2);
  std::vector<berth::detail::lack> lacks{{1, "acme", {operation::relu, operation::gelu}}};
  const graph::module made = berth::detail::run_frontend(all, {.lacks = lacks});
  berth::detail::verify_contract(made, lacks);
  CHECK(operations_of(made.functions[0]) == "relu maximum multiply erf multiply add multiply");

  lacks[0].operations.push_back(operation::erf);
  check_error(berth::errc::unsupported, {"gelu at " + line, "'acme' of device 1 lacks it"}, [&] {
    berth::detail::verify_contract(berth::detail::run_frontend(all, {.lacks = lacks}), lacks);
  });
}

TEST_CASE("decomposed operations keep the bits of special values") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const list special{0.F, -0.F, -0.5F, 1e-45F, infinity, -infinity, infinity - infinity, 3};
  const arrays arguments{array_of(special, {8}), array_of({special.rbegin(), special.rend()}, {8})};
  berth::executor<eager_module::place> ex;
  using enum operation;
  for (const operation op :
       {negate, invert, abs, ceil, relu, gelu, gelu_tanh, subtract, not_equal, less_equal}) {
    for (const auto type :
         {berth::scalar_type::boolean, berth::scalar_type::int8, berth::scalar_type::uint64,
          berth::scalar_type::float32, berth::scalar_type::float64}) {
      if (!berth::detail::accepts(op, type)) continue;
      graph::module all;
      graph::builder out{all, "f"};
      std::vector<graph::value_id> operands{out.parameter({berth::scalar_type::float32, {8}}),
                                            out.parameter({berth::scalar_type::float32, {8}})};
      operands = {out.cast(operands[0], type), out.cast(operands[1], type)};
      operands.resize(berth::detail::operand_count_of(op));
      out.finish({out.apply(op, operands)});
      const std::vector<berth::detail::lack> lacks{{0, "few", {op}}};
      const graph::module parts = berth::detail::run_frontend(all, {.lacks = lacks});
      berth::detail::verify_contract(parts, lacks);
      INFO(name_of(op) << " of " << name_of(type));
      CHECK(difference_of(eager_module{ex, parts}.call("f", arguments),
                          eager_module{ex, all}.call("f", arguments)) == std::string{});
    }
  }
}

TEST_CASE("a pipeline is names with commas, and debug output shows each stage") {
  const graph::module all = random_module(1);
  std::string stages;
  std::string last;
  const auto note = [&](std::string_view stage, std::string_view text) {
    berth::detail::append_listed(stages, {stage});
    last = text;
  };
  const graph::module made =
      berth::detail::run_frontend(all, {.pipeline = " cse, dce ", .debug = note});
  CHECK(stages == "input, cse, dce");
  CHECK(last == to_string(made));
  CHECK(to_string(after("", all)) == to_string(all));
  refused({"'unroll'", "plan-devices, inline"}, [&] { return after("cse,unroll", all); });
  for (const char* pipeline : {"cse,", ",cse", "cse,,dce", "cse dce", "CSE"}) {
    refused({"the passes are"}, [&] { return after(pipeline, all); });
  }
}

TEST_CASE("the printer gives a line for each node") {
  berth::module m;
  const auto total = m.state<float>("total", shape{2}, list{1, 2.5F}, 1);
  const auto body = [&](const floats& x) {
    total.update(ops::reduce_sum(x, axis<0>) * total.read());
  };
  m.export_function("f", body, {.shapes = {{berth::dimension{"n", 9}}}, .arg_device = {{0, 0}}});
  graph::module all = berth::detail::run_frontend(m.graph());
  CHECK(to_string(all).find("  # pass_cases.hpp:") != std::string::npos);
  for (const char* line :
       {"state 'total' : float[2] @1 = [1, 2.5]\n", "export 'f'  #",
        "  %0 = parameter 0 : float[n] @0  #", " = reduce_sum(%0) axis=0 : float[] @0  #",
        " = global 'total' : float[2] @1  #", ") from @0 : float[] @1  #",
        "  update 'total' = %4\n  return\n"}) {
    INFO(line << " in\n" << to_string(all));
    CHECK(to_string(all).find(line) != std::string::npos);
  }
}

TEST_CASE("the verifiers name what is wrong with a graph") {
  graph::module sound;
  add_global(sound, {"w", {berth::scalar_type::float32, {4}}, 0, false, {}});
  graph::builder out{sound, "f"};
  const graph::value_id x = out.parameter({berth::scalar_type::float32, {4}}, 0);
  const std::string line = line_after(1);
  out.finish({out.apply(operation::add, {x, out.global("w")})});
  berth::detail::plan_devices(sound);
  berth::detail::verify_contract(sound);

  using damage = void (*)(graph::function&);
  const std::pair<std::string, damage> faults[] = {
      {"add at " + line + " it has no device",
       [](graph::function& f) { f[2].ordinal = graph::open; }},
      {"on device 0 is needed on device 1", [](graph::function& f) { f[2].ordinal = 1; }},
      {"float[4], but its type says float[]", [](graph::function& f) { f[2].type.shape = {}; }},
      {"%2 is not before it", [](graph::function& f) { f[2].operands[1] = 2; }},
      {"takes 2 operands, but has 0", [](graph::function& f) { f[2].operands = {}; }},
      {"none of that name, only 'w'", [](graph::function& f) { f[1].name = "v"; }},
      {"has rank 5",
       [](graph::function& f) {
         f[0].type.shape = {1, 1, 1, 1, 4};
       }},
      {"begins with its parameters", [](graph::function& f) { f.parameter_count = 2; }},
      {"needs one element", [](graph::function& f) { f[1].kind = node_kind::constant; }},
      {"has no code", [](graph::function& f) { f[2].kind = node_kind::kernel; }},
      {"no function of that name", [](graph::function& f) { f[2].kind = node_kind::call; }},
      {"%9, which is no value", [](graph::function& f) { f.results = {9}; }},
      {"it is a weight", [](graph::function& f) {
         f.updates = {{"w", 2}};
       }}};
  for (const auto& fault : faults) {
    graph::module damaged = sound;
    fault.second(damaged.functions[0]);
    refused({fault.first}, [&] { berth::detail::verify_contract(damaged); });
  }
}

TEST_CASE("a damaged graph is refused, or else goes through every pass") {
  int refusals = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 bits{seed};
    graph::module all = random_module(seed % 30, {.steps = 8});
    graph::function& whole = all.functions[bits() % 2];
    graph::node& step = whole.nodes[bits() % whole.nodes.size()];
    const int number = static_cast<int>(bits() % 12) - 2;
    switch (bits() % 7) {
      case 0: step.kind = static_cast<node_kind>(number); break;
      case 1: step.op = static_cast<operation>(bits() % 50); break;
      case 2: step.operands.assign(bits() % 3, number); break;
      case 3: step.index = number; break;
      case 4: step.ordinal = number; break;
      case 5: step.options.axis = number; break;
      default: step.sizes.assign(bits() % 2, number);
    }
    try {
      graph::verify(all);
    } catch (const berth::error&) {
      ++refusals;
      continue;
    }
    INFO("seed " << seed);
    REQUIRE_NOTHROW(berth::detail::verify_contract(berth::detail::run_frontend(all)));
  }
  CHECK(refusals > 50);
}

}  // namespace test::passes

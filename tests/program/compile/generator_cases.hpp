// Outside code generators, and the target that each one sees.
#pragma once

#include <berth/target/configuration.hpp>

#include "outside_generator/kinds.hpp"
#include "program/compile/support.hpp"

namespace compile_test {

/// Their hooks are what a case sets.
struct each_function : outside::by_function {
  static constexpr std::string_view name = "each_function";
  static constexpr operation lacks[] = {operation::relu, operation::scan};
};

struct whole_module : outside::by_module {
  static constexpr std::string_view name = "whole_module";
};

inline void (*change)(graph::function&) = nullptr;
inline std::string* sightings = nullptr;

inline void sight(std::string_view what) {
  berth::detail::append_listed(*sightings,
                               {what, " with ", berth::target::current().number("bias")});
}

}  // namespace compile_test

template <>
struct berth::kind_traits<compile_test::each_function> {
  static void lower_function(graph::function& own) {
    compile_test::sight(own.name);
    if (compile_test::change != nullptr) compile_test::change(own);
  }
};

template <>
struct berth::kind_traits<compile_test::whole_module> {
  static void lower_module(graph::module&) { compile_test::sight("the module"); }
};

namespace compile_test {

inline berth::target outside_target(std::string_view words) {
  return berth::parse_target<outside::by_function, outside::by_module, each_function, whole_module>(
      words);
}

inline berth::compiled_module compile_outside(const graph::module& m,
                                              std::vector<berth::virtual_device> targets) {
  return berth::compile<outside::by_function, outside::by_module, each_function, whole_module>(
      m, {.targets = std::move(targets)});
}

enum class tagged { in_line, outlined, at_the_call };

/// f(x, y) = (x + y) + y, where the first sum is the toolchain's. Their length is no bare unknown.
inline graph::module tagged_sum(const std::string& toolchain, tagged style) {
  graph::module m;
  const dimension n{"n", 100};
  const dimension twice{"twice", 200};
  graph::builder part{m, "part"};
  const value_id a = part.parameter(f32({twice}));
  graph::function& sum =
      part.finish({part.apply(operation::add, {a, part.parameter(f32({twice}))})}, false);
  if (style == tagged::outlined) sum.toolchain = toolchain;

  graph::builder b{m, "f"};
  const value_id rows = b.parameter(f32({n, 2}));
  const value_id other_rows = b.parameter(f32({n, 2}));
  const value_id x = b.reshape(rows, {2 * n});
  const value_id y = b.reshape(other_rows, {2 * n});
  if (style != tagged::outlined) b.toolchain = toolchain;
  const value_id first =
      style == tagged::in_line ? b.apply(operation::add, {x, y}) : b.call("part", {x, y})[0];
  b.toolchain.clear();
  b.finish({b.apply(operation::add, {first, y})});
  return m;
}

TEST_CASE("an attribute reaches the result, in both styles, in line and outlined") {
  const std::vector<array> arguments{array_of({1, 2}, {100, 200}), array_of({1, 2}, {10, 20})};
  const berth::target::scope unrelated{outside_target("by_function -bias=1000")};
  for (const std::string kind : {"by_function", "by_module"}) {
    for (const tagged style : {tagged::in_line, tagged::outlined, tagged::at_the_call}) {
      INFO(kind << " in style " << static_cast<int>(style));
      const graph::module m = tagged_sum(kind, style);
      const berth::compiled_module biased =
          compile_outside(m, {outside_target(kind + " -bias=42")});
      for (const char* uri : {"cpu", "reference"}) {
        CHECK(call(load_on(biased, uri), arguments) == floats{100 - 42, 200 - 42});
      }
      const berth::compiled_module plain =
          compile_outside(m, {berth::parse_target("checked_lane")});
      CHECK(call(load_on(plain), arguments) == floats{100, 200});
    }
  }
  CHECK(berth::target::current().number("bias") == 1000);
}

TEST_CASE("a kind's compile makes the code that the ordinary target's device runs") {
  const graph::module m = tagged_sum("by_module", tagged::outlined);
  const berth::compiled_module code = compile_outside(m, {outside_target("by_module -level=-O0")});
  const compiled::program& made = *program_of(code);
  REQUIRE(made.units.size() == 2);
  CHECK(made.units[0].options.ends_with(" -O0"));
  CHECK(made.units[0].target == made.units[1].target);
  test::check_error(errc::invalid_argument, {"'by_module'", "device type"},
                    [&] { return compile_outside(m, {berth::parse_target("opencl")}); });
}

/// Two functions, on the devices 0 and 1.
inline graph::module on_both_devices(const std::string& toolchain) {
  graph::module m;
  for (const int ordinal : {0, 1}) {
    graph::builder b{m, ordinal == 0 ? "f" : "g"};
    b.finish({b.apply(operation::negate, {b.parameter(f32({1}), ordinal)})}).toolchain = toolchain;
  }
  return m;
}

TEST_CASE("one style is called for each function, and the other once") {
  std::string seen;
  sightings = &seen;
  const berth::target host = berth::parse_target("interpreter");
  const auto on_second = [](std::string_view words) {
    return berth::virtual_device{"", 1, outside_target(words)};
  };
  const auto sightings_of = [&](const graph::module& m,
                                std::vector<berth::virtual_device> targets) {
    seen.clear();
    targets.emplace_back(host);
    const berth::compiled_module code = compile_outside(m, std::move(targets));
    CHECK(actions_of(code).starts_with("launch"));
    return seen;
  };
  CHECK(sightings_of(on_both_devices("each_function"),
                     {outside_target("each_function -bias=1"), on_second("each_function -bias=2"),
                      outside_target("whole_module -bias=3")}) == "f with 1, g with 2");
  CHECK(sightings_of(on_both_devices("whole_module"), {outside_target("whole_module -bias=3")}) ==
        "the module with 3");
  CHECK(sightings_of(tagged_sum("each_function", tagged::outlined), {}) == "part with 0");
  CHECK(sightings_of(tagged_sum("each_function", tagged::in_line), {}) ==
        "f.each_function.0 with 0");
  test::check_error(errc::invalid_argument, {"'whole_module'", "runs once"}, [&] {
    sightings_of(on_both_devices("whole_module"), {on_second("whole_module -bias=3")});
  });
  CHECK(berth::target::current_if_any() == nullptr);
  sightings = nullptr;
}

TEST_CASE("a kind with a module pass is external without saying so") {
  CHECK(berth::target::of<outside::by_module>().is_external());
  CHECK_FALSE(berth::target::of<berth::kinds::c>().is_external());
  test::check_error(errc::invalid_argument, {"external"},
                    [] { return berth::configuration{{berth::target::of<outside::by_module>()}}; });
}

TEST_CASE("a generator is not shown what its kind lacks") {
  std::string seen;
  sightings = &seen;
  change = [](graph::function& own) { sight(name_of(own.nodes.back().op)); };
  const auto compile_only = [](operation op) {
    graph::module m;
    graph::builder b{m, "f"};
    b.finish({b.apply(op, {b.parameter(f32({2}))})}).toolchain = "each_function";
    return compile_outside(m, {berth::parse_target("interpreter")});
  };
  CHECK(call(load_on(compile_only(operation::relu)), {array_of({2}, {-1, 1})}) == floats{0, 1});
  CHECK(seen == "f with 0, maximum with 0");
  test::check_error(errc::unsupported, {"scan at ", "generator_cases.hpp:", "'each_function'"},
                    [&] { return compile_only(operation::scan); });
  change = nullptr;
  sightings = nullptr;
}

TEST_CASE("a generator's mistakes are laid at its door") {
  std::string seen;
  sightings = &seen;
  const auto refuses = [](std::string_view phrase, void (*mistake)(graph::function&)) {
    change = mistake;
    test::check_error(errc::invalid_argument, {"the code generator 'each_function'", phrase},
                      [] { return compile_outside(on_both_devices("each_function"), {}); });
    CHECK(berth::target::current_if_any() == nullptr);
  };
  refuses("have changed", [](graph::function& own) { own.results.push_back(0); });
  refuses("negate at ", [](graph::function& own) { own[1].operands = {5}; });
  refuses("removed the function 'f'", [](graph::function& own) { own.name += "2"; });
  refuses("must be a float[1]", [](graph::function& own) {
    graph::rewrite(own, [](graph::builder& out, auto&, auto) { return out.fill(f32({2}), 0); });
  });
  change = nullptr;
  sightings = nullptr;

  test::check_error(errc::invalid_argument, {"add at ", "generator_cases.hpp:", "'by_function'"},
                    [] { return interpreted(tagged_sum("by_function", tagged::in_line)); });
  test::check_error(errc::invalid_argument, {"add at ", "'opencl'", "'interpreter'"},
                    [] { return interpreted(tagged_sum("opencl", tagged::outlined)); });
}

}  // namespace compile_test

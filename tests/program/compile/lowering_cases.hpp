// Which steps a function becomes, and that they give its values.
#pragma once

#include "program/compile/support.hpp"

namespace compile_test {

TEST_CASE("a fused group is one launch, whose broadcast operands stay contiguous") {
  graph::module m;
  const dimension n{"n", 100};
  graph::builder b{m, "f"};
  const value_id x = b.parameter(f32({n, 3}));
  const value_id bias = b.parameter(f32({3}));
  const value_id scale = b.parameter(f32({n, 1}));
  const value_id shifted =
      b.apply(operation::add, {b.apply(operation::multiply, {x, scale}), bias});
  b.finish({b.apply(operation::relu, {shifted}), shifted});

  const berth::compiled_module code = berth::compile(
      m, {.targets = {berth::parse_target("native"), berth::parse_target("opencl")}});
  REQUIRE(actions_of(code) == "launch");
  for (const berth::ir::parameter& each : program_of(code)->kernels.at(0).code.parameters) {
    CHECK_FALSE(each.is_strided);
  }
  for (const std::string& uri : test::device_uris()) {
    INFO(uri);
    const std::vector<array> found = load_on(code, uri).function("f").run(
        {array_of({2, 3}, {1, 2, 3, 4, 5, 6}), array_of({3}, {-5, 0, 5}),
         array_of({2, 1}, {2, -1})});
    CHECK(values_of(found.at(0)) == floats{0, 4, 11, 0, 0, 0});
    CHECK(values_of(found.at(1)) == floats{-3, 4, 11, -9, -5, -1});
  }
}

TEST_CASE("a weight is read where it lies, through any transpose, slice and reshape") {
  graph::module m;
  const auto data =
      std::make_shared<const array>(array_of({12}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
  graph::add_global(m, {"w", f32({12}), 0, false, data});
  graph::builder b{m, "f"};
  const value_id x = b.parameter(f32({1, 2}));
  const value_id columns = b.slice(b.reshape(b.global("w"), {3, 4}), 1, 1, 3);
  const value_id turned = b.apply(operation::transpose, {columns}, {.axis = 0, .other_axis = 1});
  b.finish({b.reshape(b.apply(operation::matmul, {x, turned}), {3})});

  const berth::compiled_module code = interpreted(m);
  REQUIRE(actions_of(code) == "offer launch");
  const compiled::function& made = program_of(code)->functions[0];
  CHECK(made.steps[0].replaces == 1);
  CHECK(made.storage.size() == 3);
  CHECK(call(load_on(code), {array_of({1, 2}, {1, 10})}) == floats{21, 65, 109});
}

TEST_CASE("a broadcast that is written out gets more room than its source has") {
  graph::module m;
  graph::builder b{m, "f"};
  const value_id wide = b.broadcast(b.apply(operation::negate, {b.parameter(f32({1}))}), {3});
  b.finish({b.apply(operation::scan, {wide}), wide});
  const berth::compiled_module code = interpreted(m);
  compiled::check(*program_of(code));
  const std::vector<array> found = load_on(code).function("f").run({array_of({1}, {2})});
  CHECK(values_of(found.at(0)) == floats{-2, -4, -6});
  CHECK(values_of(found.at(1)) == floats{-2, -2, -2});
}

/// f(x, past) puts x into the state "cache" after as many elements as `past` has.
inline graph::module cache_module(bool by_kernel, bool returns_old) {
  graph::module m;
  const dimension n{"n", 6};
  const dimension past{"past", 6};
  graph::add_global(m, {"cache", f32({6}), 0, true, {}});
  graph::builder b{m, "f"};
  const value_id x = b.parameter(f32({n}));
  b.parameter(f32({past}));
  const value_id old = b.global("cache");
  const value_id now = by_kernel ? b.kernel(put_kernel(), {n}, {b.size(past), x, old})[2]
                                 : b.apply(operation::concatenate, {b.slice(old, 0, 0, past), x,
                                                                    b.slice(old, 0, past + n, 6)});
  b.update("cache", now);
  b.finish({b.apply(operation::negate, {b.slice(returns_old ? old : now, 0, 0, past + n)})});
  return m;
}

TEST_CASE("state is written in place, unless its old value is needed later") {
  for (const bool by_kernel : {true, false}) {
    for (const bool returns_old : {false, true}) {
      INFO("by a kernel: " << by_kernel << ", returns the old value: " << returns_old);
      const berth::compiled_module code = interpreted(cache_module(by_kernel, returns_old));
      if (!returns_old) CHECK(actions_of(code) == (by_kernel ? "launch launch" : "copy launch"));
      const berth::loaded_module loaded = load_on(code);
      call(loaded, {array_of({2}, {1, 2}), array_of({0}, {})});
      CHECK(call(loaded, {array_of({1}, {3}), array_of({2}, {0, 0})}) ==
            floats{-1, -2, returns_old ? 0.F : -3.F});
      CHECK(values_of(loaded.read("cache")) == floats{1, 2, 3, 0, 0, 0});
      test::check_error(errc::out_of_bounds, {"past"}, [&] {
        call(loaded, {array_of({2}, {1, 2}), array{berth::scalar_type::float32, {5}}});
      });
    }
  }
}

TEST_CASE("all state changes at once, and an element-wise update needs no temporary") {
  graph::module m;
  for (const char* name : {"a", "b", "total"}) {
    const float first = static_cast<float>(m.globals.size()) + 1;
    graph::add_global(
        m, {name, f32({2}), 0, true, std::make_shared<array>(array_of({2}, {first, 0}))});
  }
  graph::builder add{m, "add"};
  const value_id x = add.parameter(f32({2}));
  add.update("total", add.apply(operation::add, {add.global("total"), x}));
  add.finish({});
  graph::builder swap{m, "f"};
  const value_id a = swap.global("a");
  swap.update("a", swap.global("b"));
  swap.update("b", a);
  swap.finish({a});

  const berth::compiled_module code = interpreted(m);
  CHECK(actions_of(code) == "launch");
  const berth::loaded_module loaded = load_on(code);
  CHECK(loaded.function("add").run({array_of({2}, {10, 20})}).empty());
  CHECK(values_of(loaded.read("total")) == floats{13, 20});
  CHECK(call(loaded, {}) == floats{1, 0});
  CHECK(values_of(loaded.read("a")) == floats{2, 0});
  CHECK(values_of(loaded.read("b")) == floats{1, 0});
}

TEST_CASE("a kernel takes a computed scalar, and its output is filled only if that matters") {
  for (const bool is_scratch : {false, true}) {
    graph::module m;
    graph::builder b{m, "f"};
    const value_id x = b.parameter(f32({2}));
    const value_id at = b.parameter({berth::scalar_type::int64, {}});
    const value_id to = is_scratch ? b.uninitialized(f32({4})) : b.fill(f32({4}), 7);
    b.finish({b.kernel(put_kernel(), {2}, {at, x, to})[2]});
    const berth::compiled_module code = interpreted(m);
    CHECK(actions_of(code) == (is_scratch ? "launch" : "fill launch"));
    if (is_scratch) continue;
    CHECK(call(load_on(code), {array_of({2}, {1, 2}), array_of<std::int64_t>({}, {1})}) ==
          floats{7, 1, 2, 7});
  }
}

TEST_CASE("a gather from an axis that turns out empty is refused, unless it takes nothing") {
  graph::module m;
  graph::builder b{m, "f"};
  const value_id table = b.parameter(f32({dimension{"n", 9}}));
  const value_id places = b.parameter({berth::scalar_type::int32, {dimension{"k", 9}}});
  b.finish({b.apply(operation::gather, {table, places})});
  const berth::loaded_module loaded = load_on(interpreted(m));
  CHECK(call(loaded, {array_of({1}, {5}), array_of<int>({2}, {0, 7})}) == floats{5, 5});
  CHECK(call(loaded, {array_of({0}, {}), array_of<int>({0}, {})}).empty());
  test::check_error(errc::out_of_bounds, {"n is 0", "gather"}, [&] {
    return call(loaded, {array_of({0}, {}), array_of<int>({1}, {0})});
  });
}

TEST_CASE("a long chain is cut into equal kernels, whatever its constants") {
  constexpr int length = 6'400;
  graph::module m;
  graph::builder b{m, "f"};
  value_id x = b.parameter(f32({2}));
  float total = 0;
  for (int link = 0; link < length; ++link) {
    x = b.apply(operation::add, {x, b.fill(f32({}), link % 640 + 1)});
    total += static_cast<float>(link % 640 + 1);
  }
  b.finish({x});
  const berth::compiled_module code = interpreted(m);
  CHECK(program_of(code)->kernels.size() == 1);
  CHECK(program_of(code)->functions[0].steps.size() == length / 64);
  CHECK(call(load_on(code), {array_of({2}, {0, 1})}) == floats{total, total + 1});
}

TEST_CASE("a library, or a device with no generator, is only offered its operations") {
  const auto product = [](const std::string& toolchain, bool with_kernel) {
    graph::module m;
    graph::builder b{m, "f"};
    const value_id x = b.parameter(f32({2, 2}));
    b.toolchain = toolchain;
    const value_id square = b.reshape(b.apply(operation::matmul, {x, x}), {4});
    b.finish({with_kernel ? b.kernel(put_kernel(), {4}, {b.size(0), square, square})[2] : square});
    return m;
  };
  const berth::compiled_module by_library = interpreted(product("cblas", false));
  REQUIRE(actions_of(by_library) == "offer");
  CHECK(program_of(by_library)->functions[0].steps[0].toolchain == "cblas");
  CHECK(program_of(by_library)->functions[0].steps[0].replaces == 0);

  const berth::compile_options fixed{.targets = {berth::target::undeclared("void")}};
  CHECK(actions_of(berth::compile(product("", false), fixed)) == "offer");
  test::check_error(errc::unsupported,
                    {"kernel 'put' at ", "lowering_cases.hpp:", "no code generator"},
                    [&] { return berth::compile(product("", true), fixed); });
}

}  // namespace compile_test

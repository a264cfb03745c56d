// Which code a device runs, and which devices a module gets.
#pragma once

#include "support.hpp"

#include <berth/backends/cpu_c.hpp>
#include <berth/ops/cblas.hpp>

#include <cstdlib>

namespace load_test {

inline berth::module doubling() {
  berth::module m;
  m.export_function("twice", [](const berth::tensor<float>& x) { return x + x; },
                    {.shapes = {{berth::dimension{"n", 100}}}, .arg_device = {{0, 1}}});
  return m;
}

inline floats twice(const berth::loaded_module& loaded) {
  return floats_of(loaded.function("twice").run({array_of<float>({2}, {1, 2})}).at(0));
}

TEST_CASE("a device that the module has no code for is refused, unless it may compile", "[load]") {
  const berth::compiled_module for_gpu = berth::compile(doubling(), for_targets({"opencl"}));
  const executor hosts{"reference", "cpu"};
  check_error(errc::unsupported,
              {"no code for device 1 (cpu://0)", "compiled for 'opencl", "for the target 'c'"},
              [&] { berth::load(for_gpu, hosts); });
  CHECK(twice(berth::load(for_gpu, hosts, {}, {.compile_missing = true})) == floats{2, 4});
  check_error(errc::unsupported, {"no code"}, [&] { berth::load(for_gpu, hosts); });
  CHECK(twice(berth::load(for_gpu, hosts.queue(first{}))) == floats{2, 4});

  const berth::compiled_module late = berth::compile(doubling(), for_targets({"interpreter"}));
  CHECK(twice(berth::load(late, hosts)) == floats{2, 4});
  if (!test::has_opencl()) return;
  const executor gpu{"cpu", "opencl"};
  check_error(errc::unsupported, {"no code for device 1 (opencl://0)", "for no target"},
              [&] { berth::load(late, gpu); });
  CHECK(twice(berth::load(late, gpu, {}, {.compile_missing = true})) == floats{2, 4});
}

TEST_CASE("a module's ordinals come from an executor or from queues", "[load]") {
  const executor ex{"cpu://?kind=c&compiler=no-such-compiler", "reference"};
  const berth::queue<first> one = ex.queue(first{});
  const berth::load_options only{.functions = {"scale_add"}};
  const line a{ex, floats{1}};
  const other_line b{ex, floats{10}};

  const auto swapped = berth::load(shared_code(), std::tuple{ex.queue(second{}), one}, {}, only);
  CHECK(ex.read(swapped.function<other_line(other_input, input)>("scale_add")(b, a)) == floats{21});
  const auto merged = berth::load(shared_code(), std::vector{one, one}, {}, only);
  CHECK(ex.read(merged.function<line(input, input)>("scale_add")(a, a)) == floats{3});
  check_error(errc::invalid_argument, {"'cos' was not loaded"},
              [&] { static_cast<void>(merged.function("cos")); });

  const auto alone = berth::load(shared_code(), one, shared_weights());
  CHECK(ex.read(alone.function<unary>("cos")(line{ex, floats{0}})) == floats{1});
  check_error(errc::no_device, {"'scale_add' needs a device for ordinal 1", "only on 0 (cpu://0)"},
              [&] { static_cast<void>(alone.function("scale_add")); });
  check_error(errc::invalid_argument, {"queues of two executors"}, [&] {
    berth::load(shared_code(), std::vector{one, executor{"cpu", "cpu"}.queue(first{})});
  });
}

// clang-format off
inline constexpr berth::kernel scatter{"scatter", [](auto k, auto places, auto y) {
  y[places[k.index()]] = 1.F;
}};

inline constexpr berth::kernel next{"next", [](auto k, auto x, auto y) {
  y[k.index()] = x[k.index() + 1];
}};
// clang-format on

TEST_CASE("reference and checked find the faults of a module's kernels", "[load]") {
  const berth::dimension n{"n", 10};
  berth::module m;
  const auto marks = [&](const berth::tensor<std::int64_t>& places) {
    berth::tensor<float> y = m.uninitialized<float>(berth::shape{2});
    berth::launch(scatter, places.extent(), places, y);
    return y + y;
  };
  m.export_function("marks", marks, {.shapes = {{n}}});
  const auto strays = [&](const berth::tensor<float>& x) {
    berth::tensor<float> y = m.zeros<float>(x.extent());
    berth::launch(next, x.extent(), x, y);
    return y;
  };
  m.export_function("strays", strays, {.shapes = {{n}}});
  const berth::compiled_module code = berth::compile(m, for_targets({"native", "opencl"}));

  using careful =
      berth::any_of<berth::reference, berth::checked<berth::cpu>, berth::checked<berth::opencl>>;
  for (const std::string& uri : test::device_uris()) {
    CAPTURE(uri);
    const auto loaded = berth::load(code, berth::executor<berth::affinity<0, careful>>{uri});
    const auto run = [&](const std::vector<std::int64_t>& places) {
      return loaded.function("marks").run({array_of({std::ssize(places)}, places)}).at(0);
    };
    CHECK(floats_of(run({1, 0})) == floats{2, 2});
    check_error(errc::out_of_bounds, {"scatter", "device_cases.hpp:", "item 1 writes index 2"},
                [&] {
                  run({0, 2});
                });
    check_error(errc::race, {"item 2 writes index 0"}, [&] { run({0, 1, 0}); });
    check_error(errc::uninitialized_read, {"reads index", "nothing has written"},
                [&] { run({0}); });
  }

  const executor ex{"cpu", "cpu"};
  check_error(errc::out_of_bounds, {"function 'strays'", "kernel 'next'", "reads index 3"}, [&] {
    berth::load(code, ex).function<unary>("strays")(line{ex, extent{3}});
  });
}

TEST_CASE("an operation goes to the library that the module names", "[load]") {
  using table = berth::tensor<float, berth::unplaced, 2>;
  const berth::dimension k{"k", 8};
  berth::module m;
  const auto product = [](const table& a, const table& b) { return berth::ops::matmul(a, b); };
  m.export_function("own", product, {.shapes = {{1, k}, {k, 2}}});
  m.export_function("vendor", product, {.shapes = {{1, k}, {k, 2}}, .toolchain = "cblas"});
  const berth::compiled_module code = berth::compile(m, for_targets({"opencl"}));
  const auto check_products = [](const berth::any_function& f) {
    const auto of = [&](std::int64_t depth, const floats& a, const floats& b) {
      return floats_of(f.run({array_of({1, depth}, a), array_of({depth, 2}, b)}).at(0));
    };
    CHECK(of(2, {1, 2}, {1, 2, 10, 20}) == floats{21, 42});
    CHECK(of(0, {}, {}) == floats{0, 0});
  };

  // The module has no kernels for cpu, so only an `op_traits` can give these.
  const executor ex{"cpu", "cpu"};
  check_products(berth::load(code, ex, {}, {.functions = {"own"}}).function("own"));
  check_error(errc::unsupported, {"function 'vendor'", "'cblas'", "Name it as a template argument"},
              [&] { berth::load(code, ex); });
  try {
    check_products(berth::load<berth::cblas>(code, ex).function("vendor"));
  } catch (const berth::error& missing) {
    if (!berth::detail::environment_value("CI").empty()) throw;
    std::printf("berth skipped: cblas (%s)\n", missing.what());
  }
}

// run_module.py runs this to get a module with more in it than the example has.
TEST_CASE("the shared module is saved", "[.save]") {
  shared_code().save(std::string{berth::detail::environment_value("BERTH_TEST_MODULE")});
  berth::graph::module copies;
  for (int type = 0; type <= static_cast<int>(scalar_type::float64); ++type) {
    const auto element = static_cast<scalar_type>(type);
    berth::graph::builder same{copies, std::string{name_of(element)}};
    same.finish({same.parameter({element, {{"a", 9}, {"b", 9}, {"c", 9}}})});
  }
  berth::compile(copies).save(std::string{berth::detail::environment_value("BERTH_TEST_COPIES")});
}

}  // namespace load_test

// The programs of docs/programs.md, from capture to call.
#pragma once

#include <berth/program.hpp>

#include <cstdint>
#include <vector>

#include "frontend_checks.hpp"

namespace test::introduction {

using first = berth::affinity<0, berth::cpu>;
using second = berth::affinity<1, berth::cpu>;

TEST_CASE("a function is captured, compiled, loaded and called") {
  berth::module m;
  const berth::dimension n{"n", 1 << 24};
  const auto scale_add = [](berth::tensor<float, first> a, berth::tensor<float, second> b) {
    return 2.F * a + b;
  };
  m.export_function("scale_add", scale_add, {.shapes = {{n}, {n}}});

  const berth::compiled_module code = berth::compile(m);

  berth::executor<first, second> ex;
  const berth::loaded_module loaded = berth::load(code, ex);
  using signature = berth::buffer<float, first>(berth::view<const float, first>,
                                                berth::view<const float, second>);
  const auto f = loaded.function<signature>("scale_add");

  const berth::buffer<float, first> a{ex, std::vector{1.F, 2.F}};
  const berth::buffer<float, second> b{ex, std::vector{10.F, 20.F}};
  const std::vector<float> y = ex.read(f(a, b));  // 12, 24
  CHECK(y == std::vector{12.F, 24.F});
}

inline constexpr berth::kernel put{"put", [](auto k, auto from, auto x, auto all) {
                                     const auto i = k.index();
                                     all[from + i] = x[i];
                                   }};

TEST_CASE("a kernel writes part of a state") {
  berth::module m;
  const berth::dimension n{"n", 8};
  const auto history = m.state<float, first>("history", berth::shape{8});
  const auto append = [&](berth::tensor<std::int64_t, first, 0> from, berth::tensor<float> x) {
    auto all = history.read();
    berth::launch(put, x.extent(), from, x, all);
    history.update(all);
    return berth::ops::scan(all, berth::axis<0>);
  };
  m.export_function("append", append, {.shapes = {{}, {n}}});

  berth::executor<first> ex;
  const berth::any_function f = berth::load(berth::compile(m), ex).function("append");
  const auto called = [&f](std::int64_t from, const list& x) {
    const auto position =
        berth::detail::one_element(berth::scalar_type::int64, berth::detail::to_bits(from));
    return lists_of(f.run({*position, array_of(x, {std::ssize(x)})}))[0];
  };
  CHECK(called(0, {1, 2}) == list{1, 3, 3, 3, 3, 3, 3, 3});
  CHECK(called(3, {10, 20, 30}) == list{1, 3, 3, 13, 33, 63, 63, 63});
}

}  // namespace test::introduction

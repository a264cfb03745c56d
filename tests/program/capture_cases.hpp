// What a module records of the C++ that is run on its tensors.
#pragma once

#include <berth/backends/opencl.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "frontend_checks.hpp"

namespace test::capture {

namespace ops = berth::ops;
using berth::axis;
using berth::shape;
using berth::tensor;
using berth::unplaced;
using matrix = tensor<float, unplaced, 2>;
using host = berth::affinity<0, berth::cpu>;
using gpu = berth::affinity<1, berth::any_of<berth::opencl, berth::reference>>;

TEST_CASE("a function that is captured once is right for every input") {
  berth::module m;
  const berth::dimension n{"n", 100};
  int runs = 0;
  const auto cosine = [&runs](const floats& x) {
    ++runs;
    return ops::cos(x);
  };
  m.export_function("cos", cosine, {.shapes = {{n}}});
  for (const list& x : {list{0, 1}, list{1, 2, 3}}) {
    const list y = run(m.graph(), {x})[0];
    REQUIRE(y.size() == x.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
      CHECK(std::abs(y[i] - std::cos(x[i])) < 1e-6F);
    }
  }
  CHECK(runs == 1);
}

TEST_CASE("operators mean what they mean on numbers") {
  berth::module m;
  const auto all = [](const floats& x, floats y) {
    const auto i = ops::cast<int>(x);
    std::vector<floats> made{x + y, 1 - x, x * 2, 12 / x, -x};
    for (const tensor<bool>&truth : {x<y, x <= y, x> y, 4 >= x}) {
      made.push_back(ops::cast<float>(truth));
    }
    for (const tensor<int>& bits : {i % 4, i & 2, 1 | i, i ^ 7, ~i}) {
      made.push_back(ops::cast<float>(bits));
    }
    made.push_back((((y += 2) *= x) -= 6) /= 2);
    return made;
  };
  m.export_function("all", all, {.shapes = {{3}, {1}}});
  const lists wanted{{7, 8, 10}, {-2, -3, -5}, {6, 8, 12}, {4, 3, 2},    {-3, -4, -6},
                     {1, 0, 0},  {1, 1, 0},    {0, 0, 1},  {1, 1, 0},    {3, 0, 2},
                     {2, 0, 2},  {3, 5, 7},    {4, 3, 1},  {-4, -5, -7}, {6, 9, 15}};
  CHECK(run(m.graph(), {{3, 4, 6}, {4}}) == wanted);
}

TEST_CASE("shapes follow from named sizes") {
  berth::module m;
  const berth::dimension n{"n", 100};
  std::string types;
  const auto note = [&types](const auto& x) { types += x.type().to_string() + " "; };
  const auto body = [&](const matrix& x, const tensor<int>& rows) {
    const auto weight = m.weight<berth::half>("weight", shape{5, 4});
    note(ops::matmul(x, weight, {.transpose_right = true}));
    note(ops::matmul(x, m.zeros<float>(shape{4})));
    note(ops::transpose(x));
    note(ops::reshape(x, shape{2, n, 2}));
    note(ops::broadcast(rows, shape{n, 7}));
    note(ops::slice(x, axis<0>, 1, x.extent(0)));
    note(ops::concatenate(std::vector{x, x, x}, axis<0>));
    note(ops::concatenate(x, x, axis<1>));
    note(ops::gather(x, rows));
    note(ops::argmax(x, axis<1>));
    note(ops::reduce_sum(x, axis<1>, ops::keep_axis));
    note(m.size(x.size()));
  };
  m.export_function("f", body, {.shapes = {{n, 4}, {7}}});
  CHECK(types ==
        "float[n, 5] float[n] float[4, n] float[2, n, 2] int32[n, 7] float[n-1, 4] float[3*n, 4] "
        "float[n, 8] float[7, 4] int64[n] float[n, 1] int64[] ");
}

TEST_CASE("devices come from types or from a sparse map") {
  berth::module m;
  const auto body = [](const tensor<float, host>& a, const floats& b, const floats& c,
                       const tensor<float, gpu>& d) -> tensor<float, gpu> {
    return berth::on<host>(a + b) + berth::copy<host>(c + d);
  };
  m.export_function("f", body, {.shapes = {{4}, {4}, {4}, {4}}, .arg_device = {{0, 0}, {2, 5}}});
  const graph::function& f = m.graph().functions[0];
  CHECK(std::vector{f[0].ordinal, f[1].ordinal, f[2].ordinal, f[3].ordinal} ==
        std::vector{0, graph::open, 5, 1});
  CHECK(
      to_string(m.graph()).starts_with("device @0 cpu\ndevice @1 opencl\ndevice @1 reference\n\n"));
  const graph::function planned = after("plan-devices", m.graph()).functions[0];
  CHECK(planned[planned.results[0]].ordinal == 1);
}

TEST_CASE("a private function takes its sizes from each call") {
  berth::module m;
  const berth::dimension k{"k", 100};
  const auto split = [](const floats& x) {
    return std::tuple{ops::slice(x, axis<0>, 0, 1), ops::slice(x, axis<0>, 1, x.extent(0))};
  };
  const auto head_and_tail = m.define_function("split", split, {.shapes = {{k}}});
  const auto second = [&](const floats& x) {
    const auto [head, tail] = head_and_tail(x);
    CHECK(tail.extent() == shape{x.extent(0) - 1});
    return std::get<0>(head_and_tail(tail)) - head;
  };
  m.export_function("second", second, {.shapes = {{berth::dimension{"n", 10}}}});
  CHECK(!m.graph().functions[0].is_exported);
  const graph::module flat = berth::detail::run_frontend(m.graph());
  CHECK(flat.functions.size() == 1);
  CHECK(run(flat, {{1, 10, 100}}) == lists{{9}});
}

TEST_CASE("state is read and updated in the order of the code, across calls too") {
  berth::module m;
  const auto step = m.weight<float>("step", shape{2}, list{1, 10});
  const auto total = m.state<float>("total", shape{2}, list{100, 200});
  const auto advance = m.export_function("advance", [&] { total.update(total.read() + step); });
  m.export_function("twice", [&] {
    const floats before = total.read();
    advance();
    total.update(total.read() * 2);
    advance();
    return std::vector{before, total.read()};
  });
  const graph::module all = berth::detail::run_frontend(m.graph());
  berth::executor<eager_module::place> ex;
  eager_module running{ex, all};
  CHECK(lists_of(running.call("twice", {})) == lists{{100, 200}, {203, 430}});
  running.call("advance", {});
  CHECK(lists_of({running.globals["total"]}) == lists{{204, 440}});
}

struct scaling {
  float factor;
  float shift;
};

inline constexpr berth::kernel append{
    "append", [](auto k, auto how, auto from, auto count, auto x, auto cache, auto out) {
      const auto i = k.index();
      cache[from + i] = x[i];
      out[i] = x[i] * how[&scaling::factor] + how[&scaling::shift] * berth::cast<float>(count);
    }};

TEST_CASE(
    "a kernel takes scalars of every sort, and gives a value for each tensor that it writes") {
  berth::module m;
  const berth::dimension n{"n", 3};
  const auto kept = m.state<float>("cache", shape{5});
  const auto body = [&](floats x, const tensor<float, unplaced, 0>& position) {
    const auto from = ops::cast<std::int64_t>(position);
    floats cache = kept.read();
    const floats old = cache;
    floats out = m.uninitialized<float>(x.extent());
    berth::launch(append, x.extent(), scaling{2, 10}, from, n, x, cache, out);
    kept.update(cache);
    refused({line_after(1), "kernel 'append'", "two parameters"},
            [&] { berth::launch(append, x.extent(), scaling{}, from, n, x, out, out); });
    return std::vector{out, cache, old, x};
  };
  m.export_function("f", body, {.shapes = {{n}, {}}});
  const graph::module all = berth::detail::run_frontend(m.graph());
  CHECK(count_of(all.functions[0], node_kind::result) == 2);
  CHECK(run(all, {{1, 2}, {3}}) == lists{{22, 24}, {0, 0, 0, 1, 2}, {0, 0, 0, 0, 0}, {1, 2}});
}

TEST_CASE("a toolchain holds for a part in line, or for an outlined function") {
  berth::module m;
  const auto outlined = m.define_function("outlined", [](const floats& x) { return ops::exp(x); },
                                          {.shapes = {{4}}, .toolchain = "acme"});
  const auto body = [&](const floats& x) {
    const floats inner = m.with_toolchain("zeta", [&] { return ops::sin(x); });
    return ops::cos(outlined(inner));
  };
  m.export_function("f", body, {.shapes = {{4}}});
  const graph::module kept = berth::detail::run_frontend(m.graph());
  REQUIRE(kept.functions.size() == 2);
  CHECK(kept.functions[0].toolchain == "acme");
  CHECK(count_of(kept.functions[1], node_kind::call) == 1);
  const graph::function flat = after("inline-all,dce,fuse", m.graph()).functions[0];
  CHECK(operations_of(flat) == "sin exp cos");
  CHECK(flat[1].toolchain + "," + flat[2].toolchain + "," + flat[3].toolchain == "zeta,acme,");
  CHECK(flat[2].group == 0);
}

TEST_CASE("an error names the operation and the user's line") {
  berth::module m;
  const berth::dimension n{"n", 100};
  const auto small = m.define_function("small", [](const floats& x) { return x; },
                                       {.shapes = {{berth::dimension{"k", 9}}}});
  const auto three =
      m.define_function("three", [](const floats& x) { return x; }, {.shapes = {{3}}});
  const auto kept = m.state<float>("kept", shape{3});
  const auto body = [&](const floats& x, floats y) {
    refused({"add at " + line_after(0), "[n] and [3]"}, [&] { return x + y; });
    refused({"multiply at " + line_after(0), "[3] and [n]"}, [&] { y *= x; });
    refused({"pow at " + line_after(0)}, [&] { return ops::pow(x, y); });
    refused({"matmul at " + line_after(0), "columns"}, [&] { return ops::matmul(x, y); });
    refused({"reshape at " + line_after(0)}, [&] { return ops::reshape(x, shape{3}); });
    refused({"broadcast at", "cannot stretch"}, [&] { return ops::broadcast(y, shape{1}); });
    refused({"slice at", "from 2 to 4"}, [&] { return ops::slice(y, axis<0>, 2, 4); });
    refused({"slice at", "from 0 to n+1"}, [&] { return ops::slice(x, axis<0>, 0, n + 1); });
    refused({"call 'small' at " + line_after(0), "at most 9"}, [&] { return small(x); });
    refused({"argument 0 is float[n], but must be float[3]"}, [&] { return three(x); });
    refused({"update of 'kept' at " + line_after(0), "float[n]"}, [&] { kept.update(x); });
    refused({"on at " + line_after(0), "no device -2"}, [&] { return on(x, -2); });
    refused({"no axis 1"}, [&] { return x.extent(1); });
    refused({"at least one"}, [&] { return ops::concatenate(std::vector<floats>{}, axis<0>); });
    refused({"2 elements do not make a float[3]"}, [&] {
      return m.constant(shape{3}, list{1, 2});
    });
    refused({"negative size"}, [&] { return m.zeros<float>(shape{-1}); });
    refused({"2^63"}, [&] { return m.zeros<float>(shape{INT64_MAX}); });
    return y;
  };
  m.export_function("f", body, {.shapes = {{n}, {3}}});
  graph::verify(m.graph());
}

TEST_CASE("a function that is declared wrongly is refused, and leaves nothing behind") {
  berth::module m;
  const berth::dimension n{"n", 100};
  const auto declaring = [&m](const std::string& phrase, const berth::function_options& options) {
    refused({phrase}, [&] {
      m.export_function(
          "f", [](const tensor<float, gpu>&, const floats&) {}, options);
    });
  };
  declaring("2 parameters, but 1 shapes", {.shapes = {{4}}});
  declaring("parameter 1 has rank 1", {.shapes = {{4}, {4, 4}}});
  declaring("names argument 2, but there are 2", {.shapes = {{4}, {4}}, .arg_device = {{2, 0}}});
  declaring("on device -1", {.shapes = {{4}, {4}}, .arg_device = {{1, -1}}});
  declaring("on device 0, but its type says 1", {.shapes = {{4}, {4}}, .arg_device = {{0, 0}}});
  declaring("no argument gives the size 'n'", {.shapes = {{n + 1}, {4}}});
  declaring("'n' has two bounds", {.shapes = {{n}, {berth::dimension{"n", 5}}}});
  CHECK(to_string(m.graph()).empty());

  const auto nothing = [] {};
  m.export_function("f", nothing);
  refused({"'f'", "has one of that name"}, [&] { m.export_function("f", nothing); });
  refused({"needs a name"}, [&] { m.export_function("", nothing); });
  m.weight<float, gpu>("w", shape{2});
  refused({"'w'", "has one of that name"}, [&] { m.weight<float, host>("w", shape{2}); });
  refused({"'v'", "must be fixed"}, [&] { m.weight<float>("v", shape{n}); });
  refused({"device 0, but its type says 1"}, [&] { m.weight<float, gpu>("v", shape{2}, 0); });
  refused({"device 1 is cpu here, but opencl or reference"},
          [&] { m.weight<float, berth::affinity<1, berth::cpu>>("v", shape{2}); });
  CHECK(m.graph().globals.size() == 1);
  CHECK(m.graph().devices.size() == 2);
}

TEST_CASE("a conversion to a placed type notes its backends, as a copy does") {
  berth::module m;
  m.export_function("f", [](const floats& x) -> tensor<float, gpu> { return -x; },
                    {.shapes = {{4}}});
  CHECK(to_string(m.graph()).starts_with("device @1 opencl\ndevice @1 reference\n"));
  const auto on_another = [](const floats& x) -> tensor<float, berth::affinity<1, berth::cpu>> {
    return x;
  };
  refused({"device 1 is cpu here"}, [&] { m.export_function("g", on_another, {.shapes = {{4}}}); });
}

TEST_CASE("a builder has no type for a value that it did not make") {
  graph::module all;
  const graph::builder out{all, "f"};
  refused({"'f' has no value 0"}, [&] { return out.type_of(0); });
}

TEST_CASE("a tensor is of use only in its own function") {
  berth::module m;
  berth::module other;
  const floats foreign = other.weight<float>("w", shape{4});
  floats escaped;
  refused({"never assigned"}, [&] { return -escaped; });
  m.export_function("first", [&](const floats& x) { escaped = x; }, {.shapes = {{4}}});
  refused({line_after(0), "only in the body"}, [&] { return -escaped; });
  const auto second = [&](const floats& x) {
    refused({line_after(0), "another function"}, [&] { return x + escaped; });
    refused({"another module"}, [&] { return x + foreign; });
  };
  m.export_function("second", second, {.shapes = {{4}}});
}

}  // namespace test::capture

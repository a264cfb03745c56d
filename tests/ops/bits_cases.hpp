// Native code and other devices give the bits of the reference.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/samples.hpp"

namespace test {

inline berth::queue<host> threads() {
  return berth::executor<host>{"cpu://?threads=3"};
}

/// Rows with a tail, and columns on both sides of a strand's and a block's length.
inline const std::vector<sizes>& lines() {
  static const std::vector<sizes> all{{37, 5, 1}, {3, 9, 1},   {17, 300, 1}, {2, 4200, 1},
                                      {2, 7, 19}, {2, 70, 35}, {1, 4100, 2}, {3, 0, 1}};
  return all;
}

}  // namespace test

TEST_CASE("each element-wise name runs its own operation in native code") {
  using enum ops::operation;
  const berth::queue<test::host> cpu = test::threads();
  const berth::io::array positive = test::random_floats({77}, 0);
  const berth::io::array mixed = test::random_floats({77});
  const berth::io::array whole = test::integers({77}, 1);
  const berth::io::array other = test::integers({77}, 2);
  const auto p = test::upload<float, 1>(cpu, positive);
  const auto m = test::upload<float, 1>(cpu, mixed);
  const auto w = test::upload<std::int32_t, 1>(cpu, whole);
  const auto o = test::upload<std::int32_t, 1>(cpu, other);

  test::check_bits(test::download(ops::negate(m)), negate, {mixed});
  test::check_bits(test::download(ops::relu(m)), relu, {mixed});
  test::check_bits(test::download(ops::sqrt(p)), sqrt, {positive});
  test::check_bits(test::download(ops::gelu(m)), gelu, {mixed});
  test::check_bits(test::download(ops::gelu_tanh(m)), gelu_tanh, {mixed});
  test::check_bits(test::download(ops::cast<berth::bfloat16>(m)), cast, {mixed});
  test::check_bits(test::download(ops::divide(p, m)), divide, {positive, mixed});
  test::check_bits(test::download(ops::remainder(w, o)), remainder, {whole, other});
  const auto is_greater = ops::greater(p, m);
  test::check_bits(test::download(is_greater), less, {mixed, positive});
  test::check_bits(test::download(ops::select(is_greater, p, m)), maximum, {positive, mixed});
}

TEST_CASE("operations along an axis give the reference's bits in native code") {
  using enum ops::operation;
  const berth::queue<test::host> cpu = test::threads();
  const berth::io::array places = test::integers({21});
  const auto indices = test::upload<std::int32_t, 1>(cpu, places);
  for (const test::sizes& shape : test::lines()) {
    const berth::io::array values = test::random_floats(shape);
    const auto x = test::upload<float, 3>(cpu, values);
    const ops::options along{.axis = 1};
    test::check_bits(test::download(ops::reduce_sum(x, axis<1>)), reduce_sum, {values}, along);
    test::check_bits(test::download(ops::argmax(x, axis<1>)), argmax, {values}, along);
    test::check_bits(test::download(ops::scan(x, axis<1>)), scan, {values}, along);
    test::check_bits(test::download(ops::softmax(x, axis<1>)), softmax, {values}, along);
    if (x.empty()) continue;
    test::check_bits(test::download(ops::gather(x, indices, axis<1>)), gather, {values, places},
                     along);
  }
  for (const std::int64_t length : {1, 64, 301}) {
    const std::vector inputs{test::random_floats({5, length}), test::random_floats({length}, 2),
                             test::random_floats({length}, 3)};
    const auto found = ops::layer_norm(test::upload<float, 2>(cpu, inputs[0]),
                                       test::upload<float, 1>(cpu, inputs[1]),
                                       test::upload<float, 1>(cpu, inputs[2]));
    test::check_bits(test::download(found), layer_norm, inputs, {.epsilon = 1e-5});
  }
}

TEST_CASE("a column and a row with the same elements give the same bits") {
  const berth::queue<test::host> cpu = test::threads();
  for (const std::int64_t length : {5, 200, 5000}) {
    const auto rows = test::upload<float, 3>(cpu, test::random_floats({3, length, 1}));
    const auto columns = ops::transpose(rows, axis<0>, axis<2>);
    const auto turned = ops::transpose(ops::softmax(columns, axis<1>), axis<0>, axis<2>);
    CHECK(cpu.read(turned) == cpu.read(ops::softmax(rows, axis<1>)));
  }
}

TEST_CASE("a sum of two blocks has the bits of a kernel's reduction") {
  static constexpr berth::kernel element{"element", [](auto k, auto x) { return x[k.index()]; }};
  const berth::queue<test::host> cpu = test::threads();
  const auto x = test::upload<float, 1>(cpu, test::random_floats({8191}));
  CHECK(cpu.read(ops::reduce_sum(x, axis<0>))[0] == cpu.reduce(berth::sum, element, x.extent(), x));
}

TEST_CASE("a sum of three levels counts every element") {
  const berth::queue<test::host> cpu = test::threads();
  constexpr std::int64_t length = 4096 * 4096 + 4096 + 2;
  berth::buffer<float, test::host, 3> x{cpu, extent{1, length, 1}};
  cpu.fill(x.slice(axis<1>, 4095, 4097), 1.F);
  cpu.fill(x.slice(axis<1>, length - 5000, length), 3.F);
  CHECK(cpu.read(ops::reduce_sum(x, axis<1>)) == std::vector{15'002.F});
}

TEST_CASE("generated code gives the reference's bits") {
  using enum ops::operation;
  if (!test::has_opencl()) return;
  const berth::queue<test::device> gpu = berth::executor<test::device>{"opencl"};
  const auto check = [&](ops::operation op, const std::vector<berth::io::array>& inputs) {
    const ops::options options{.axis = 1, .epsilon = 1e-5};
    test::check_bits(test::evaluate(gpu, op, options, inputs), op, inputs, options);
  };
  for (const test::sizes& shape : {test::sizes{2, 4200, 1}, test::sizes{2, 70, 35}}) {
    for (const ops::operation op : {reduce_sum, argmin, scan, softmax}) {
      check(op, {test::random_floats(shape)});
    }
    check(gather, {test::random_floats(shape), test::integers({21})});
  }
  for (const ops::operation op : {reduce_sum, argmin, softmax}) {
    check(op, {test::random_floats({35, 13, 1})});
  }
  check(layer_norm, {test::random_floats({5, 301}), test::random_floats({301}, 2),
                     test::random_floats({301}, 3)});
}

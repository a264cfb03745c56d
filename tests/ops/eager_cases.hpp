// What an eager call does around its kernels: broadcasting, destinations, recordings and errors.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ops/samples.hpp"

namespace test {

using list = std::vector<float>;

template <class A, int Rank = 1>
using reals = berth::buffer<float, A, Rank>;

inline reals<host, 2> two_by_three(const berth::executor<host>& ex) {
  return {ex, extent{2, 3}, list{1, 2, 3, 4, 5, 6}};
}

}  // namespace test

TEST_CASE("operands broadcast, and may be plain numbers, on every device") {
  test::on_each_device([](berth::executor<test::device>& ex) {
    const test::reals<test::device, 2> x{ex, extent{2, 3}, test::list{1, 2, 3, 4, 5, 9}};
    const test::reals<test::device> bias{ex, test::list{10, 20, 30}};

    auto shifted = ops::subtract(x, bias);
    auto largest = ops::reduce_max(x, axis<1>, ops::keep_axis);
    ops::subtract.into(shifted, shifted, largest);

    CHECK(largest.extent() == extent{2, 1});
    CHECK(ex.read(shifted) == test::list{-12, -21, -30, -15, -24, -30});
    CHECK(ex.read(ops::subtract(1, bias)) == test::list{-9, -19, -29});
  });
}

TEST_CASE("a repeated element fills whole registers and their tails") {
  const berth::executor<test::host> ex;
  const test::reals<test::host, 2> column{ex, extent{2, 1}, test::list{1, 2}};
  const test::reals<test::host, 2> zeros{ex, extent{2, 301}};
  test::list expected(301, 1);
  expected.resize(602, 2);
  CHECK(ex.read(ops::subtract(column, zeros)) == expected);
}

TEST_CASE("a result has the affinity, the elements and the rank that the types give") {
  using vector = berth::view<const float, test::host>;
  using loose = berth::view<float, berth::affinity<berth::dynamic, berth::cpu>, 2>;
  const berth::executor<test::host> ex;
  auto x = test::two_by_three(ex);
  const vector row = x.take(axis<0>, 1);
  const auto difference = ops::subtract(loose{x}, row);
  STATIC_REQUIRE(std::is_same_v<decltype(difference), const test::reals<test::host, 2>>);
  CHECK(ex.read(difference) == test::list{-3, -3, -3, 0, 0, 0});

  const berth::buffer<std::int64_t, test::host> place = ops::argmax(row, axis<0>);
  CHECK(ex.read(place) == std::vector<std::int64_t>{2});
}

TEST_CASE("operands and destinations may be strided") {
  const berth::executor<test::host> ex;
  const auto x = test::two_by_three(ex);
  CHECK(ex.read(ops::subtract(x.transpose(), x.take(axis<1>, 0))) == test::list{0, 0, 1, 1, 2, 2});
  CHECK(ex.read(ops::scan(x.transpose(), axis<1>)) == test::list{1, 5, 2, 7, 3, 9});

  test::reals<test::host, 2> wide{ex, extent{2, 2}};
  ops::reduce_sum.into(wide.slice(axis<1>, 1, 2), x, axis<1>).wait();
  CHECK(ex.read(wide) == test::list{0, 6, 0, 15});
  ops::reduce_sum.into(wide.take(axis<0>, 0), x, axis<1>);
  CHECK(ex.read(wide) == test::list{6, 15, 0, 15});
}

TEST_CASE("a destination that overlaps an operand gets what a separate one would") {
  const berth::executor<test::host> ex;
  auto x = test::two_by_three(ex);
  ops::subtract.into(x, x, x.take(axis<0>, 0));
  CHECK(ex.read(x) == test::list{0, 0, 0, 3, 3, 3});
  ops::scan.into(x, x, axis<1>);
  CHECK(ex.read(x) == test::list{0, 0, 0, 3, 6, 9});
  ops::concatenate_into(x, x.slice(axis<1>, 1, 3), x.slice(axis<1>, 0, 1), axis<1>);
  CHECK(ex.read(x) == test::list{0, 0, 0, 6, 9, 3});
}

TEST_CASE("the moves give new buffers") {
  const berth::executor<test::host> ex;
  auto x = test::two_by_three(ex);
  const auto turned = ops::transpose(x);
  const auto flat = ops::reshape(x.transpose(), extent{6});
  const auto part = ops::slice(x, axis<1>, 1, 3);
  const auto row = ops::slice(x, axis<0>, 1, 2);
  const auto repeated = ops::broadcast(x.take(axis<1>, 2), extent{2, 2});
  const auto wider = ops::concatenate(x, part, axis<1>);
  const std::vector<berth::view<const float, test::host, 2>> parts{row, x.slice(0, 0), x};
  const auto taller = ops::concatenate(parts, axis<0>);
  ex.fill(x, 0);

  CHECK(turned.extent() == extent{3, 2});
  CHECK(ex.read(turned) == test::list{1, 4, 2, 5, 3, 6});
  CHECK(ex.read(flat) == test::list{1, 4, 2, 5, 3, 6});
  CHECK(ex.read(part) == test::list{2, 3, 5, 6});
  CHECK(ex.read(repeated) == test::list{3, 6, 3, 6});
  CHECK(ex.read(wider) == test::list{1, 2, 3, 2, 3, 4, 5, 6, 5, 6});
  CHECK(ex.read(taller) == test::list{4, 5, 6, 1, 2, 3, 4, 5, 6});
}

TEST_CASE("empty operands give empty results, and reductions their identity") {
  const berth::executor<test::host> ex;
  const test::reals<test::host, 2> none{ex, extent{2, 0}};
  const test::reals<test::host, 2> column{ex, extent{2, 1}};
  CHECK(ops::subtract(none, column).extent() == extent{2, 0});
  CHECK(ops::softmax(none, axis<1>).extent() == extent{2, 0});
  CHECK(ex.read(ops::reduce_sum(none, axis<1>)) == test::list{0, 0});
  CHECK(ex.read(ops::argmax(none, axis<1>)) == std::vector<std::int64_t>{-1, -1});
}

TEST_CASE("a recording replays operations and their temporaries") {
  test::on_each_device([](berth::executor<test::device>& ex) {
    constexpr std::int64_t length = 5000;
    test::reals<test::device, 2> x{ex, extent{2, length}};
    const test::reals<test::device> bias{ex, test::list(length, 1)};
    test::reals<test::device> out{ex, extent{2}};
    auto step = ex.record([&] {
      auto centred = ops::subtract(ops::subtract(x, bias), bias);
      ops::reduce_max.into(out, centred, axis<1>);
    });
    CHECK(ex.read(out) == test::list{0, 0});
    step();
    CHECK(ex.read(out) == test::list{-2, -2});
    ex.write(test::list{7}, x.take(axis<0>, 1).slice(length - 1, length));
    step();
    CHECK(ex.read(out) == test::list{-2, 5});
  });
}

TEST_CASE("shapes and devices that do not fit are explained, and nothing is written") {
  const berth::executor<test::host> ex;
  const berth::executor<test::host> another;
  auto x = test::two_by_three(ex);
  const test::reals<test::host> pair{ex, extent{2}};
  const test::reals<test::host> three{ex, extent{3}};
  const test::reals<test::host, 2> unplaced;
  const auto refuses = [](std::string_view phrase, const std::function<void()>& call) {
    test::check_error(berth::errc::invalid_argument, {phrase}, call);
  };

  refuses("subtract cannot broadcast the shapes [2, 3] and [2]",
          [&] { ops::subtract.into(x, x, pair); });
  refuses("subtract gives the shape [2, 3], but the destination has [1, 3]",
          [&] { ops::subtract.into(x.slice(0, 1), x, three); });
  refuses("reduce_sum gives the shape [2, 1], but the destination has [2, 3]",
          [&] { ops::reduce_sum.into(x, x, axis<1>); });
  refuses("operand 2 of subtract is on no device", [&] { ops::subtract.into(x, x, unplaced); });
  refuses("but the destination is on device 0 (cpu://0) of another executor",
          [&] { ops::subtract.into(test::two_by_three(another), x, x); });
  refuses("remainder is given the number 4294967296, which is no int32", [&] {
    static_cast<void>(ops::remainder(berth::buffer<std::int32_t, test::host>{}, 1LL << 32));
  });
  refuses("layer_norm of [2, 3] needs a scale and a bias of [3], but they are [3] and [2]",
          [&] { ops::layer_norm.into(x, x, three, pair); });
  refuses("needs an epsilon that is finite and not negative", [&] {
    ops::layer_norm.into(x, x, three, three, std::numeric_limits<double>::quiet_NaN());
  });
  refuses("concatenate cannot join the shapes [2, 3] and [1, 3] along axis 1",
          [&] { ops::concatenate_into(x, x, x.slice(0, 1), axis<1>); });
  refuses("concatenate needs at least one part",
          [&] { ops::concatenate_into(x, std::vector<test::reals<test::host, 2>>{}, axis<1>); });
  refuses("broadcast cannot shrink the shape [3] to [2, 1]", [&] {
    static_cast<void>(ops::broadcast(three, extent{2, 1}));
  });
  refuses("gather has nothing to take along axis 0 of [0, 3]", [&] {
    ops::gather.into(x, x.slice(0, 0), berth::buffer<std::int32_t, test::host>{ex, extent{2}});
  });
  CHECK(ex.read(x) == test::list{1, 2, 3, 4, 5, 6});
}

TEST_CASE("element types that an operation does not take are explained") {
  using enum berth::scalar_type;
  using ops::operation;
  const auto refuses = [](std::string_view phrase, operation op,
                          const std::vector<berth::scalar_type>& types) {
    test::check_error(berth::errc::invalid_argument, {phrase},
                      [&] { berth::detail::result_element(op, types, half); });
  };
  refuses("add takes 2 operands, but has 1", operation::add, {float32});
  refuses("add needs operands of one type, but has float and int32", operation::add,
          {float32, int32});
  refuses("add takes integers, float and double, but not half", operation::add, {half, half});
  refuses("exp takes float and double, but not int8", operation::exp, {int8});
  refuses("remainder takes integers, but not float", operation::remainder, {float32, float32});
  refuses("select needs a condition of bool", operation::select, {int8, int8, int8});
  refuses("gather needs indices of int32 or int64", operation::gather, {half, uint8});
  refuses("cast makes half from float alone", operation::cast, {float64});
}

TEST_CASE("the operations of the manual compose") {
  using test::host;
  const berth::executor<host> ex;
  const berth::buffer<float, host, 2> x{ex, extent{2, 2}, test::list{1, 1, 0, 1000}};
  const berth::buffer<float, host> bias{ex, test::list{3, 3}};

  auto scores = berth::ops::subtract(x, bias);
  auto odds = berth::ops::softmax(scores, berth::axis<1>);
  auto best = berth::ops::argmax(odds, berth::axis<1>);
  berth::ops::subtract.into(scores, scores, odds);

  CHECK(ex.read(odds) == test::list{0.5, 0.5, 0, 1});
  CHECK(ex.read(best) == std::vector<std::int64_t>{0, 1});
  CHECK(ex.read(scores) == test::list{-2.5, -2.5, -3, 996});
}

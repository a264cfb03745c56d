// What the reference reports and lets pass, alone and as the oracle of checked.
#include "runtime/kernels.hpp"
#include "support/errors.hpp"
#include "support/test_backends.hpp"

namespace {

using berth::errc;
using berth::extent;
using test::check_error;
using test::word;
using test::words;

using oracle = berth::affinity<0, berth::reference>;
using line = berth::buffer<word, oracle>;
using suspect = berth::affinity<0, berth::checked<test::mock>>;

inline constexpr berth::kernel gather{"gather", [](auto k, auto from, auto x, auto y) {
                                        auto i = k.index();
                                        y[i] = x[from[i]];
                                      }};

inline constexpr berth::kernel scatter{"scatter", [](auto k, auto to, auto y) {
                                         auto i = k.index();
                                         y[to[i]] = berth::cast<word>(i);
                                       }};

inline constexpr berth::kernel move_up{"move_up", [](auto k, auto distance, auto x) {
                                         auto i = k.index();
                                         x[i + distance] = x[i];
                                       }};

inline constexpr berth::kernel below{"below", [](auto k, auto guards, auto image, auto out) {
                                       auto row = k.index(berth::axis<0>);
                                       auto col = k.index(berth::axis<1>);
                                       k.when((!guards) | (row + 1 < image.extent(0)),
                                              [&] { out(row, col) = image(row + 1, col); });
                                     }};

inline constexpr berth::kernel take_turns{"take_turns", [](auto k, auto next, auto turns) {
                                            turns[k.index()] = k.atomic_add(next[0], 1u);
                                          }};

inline constexpr berth::kernel peek{"peek", [](auto k, auto next, auto seen) {
                                      k.atomic_add(next[0], 1u);
                                      seen[k.index()] = next[0];
                                    }};

inline constexpr berth::kernel leaky{"leaky", [](auto k, auto x) {
                                       auto i = k.index();
                                       word weight = 0;
                                       k.when(x[i] > 5u, [&] { weight = 1; });
                                       x[i] = weight;
                                     }};

word mutable_global = 1;

inline constexpr berth::kernel stale{"stale",
                                     [](auto k, auto x) { x[k.index()] = mutable_global; }};

constexpr auto square = [](auto k, auto x) {
  auto i = k.index();
  x[i] = x[i] * x[i] / 2.f;
};

struct pair {
  word left;
  word right;
};

inline constexpr berth::kernel chain{"chain", [](auto k, auto pairs) {
                                       auto i = k.index();
                                       pairs[i][&pair::left] = 1u;
                                       pairs[i + 1][&pair::right] = 2u;
                                     }};

}  // namespace

TEST_CASE("reference reports an access outside its view", "[reference]") {
  const berth::executor<oracle> ex{"reference"};
  line x{ex, test::counting(8)};
  line y{ex, extent{2}};
  x.set_label("table");
  const auto outside = errc::out_of_bounds;

  // The buffer goes on past the view, so only the view's extent can tell.
  check_error(outside,
              {"kernel 'gather' on device 0 (reference://0)", "argument 2 'table' has extent 4",
               "item 1 reads index 4"},
              [&] {
                ex.launch(gather, extent{2}, line{ex, words{3, 4}}, x.slice(0, 4), y).wait();
              });
  check_error(outside, {"argument 2 has extent 2", "item 0 writes index 2"}, [&] {
    ex.launch(scatter, extent{1}, line{ex, words{2}}, y).wait();
  });
  check_error(outside, {"'move_up'", "index -1"},
              [&] { ex.launch(move_up, extent{1}, -1, x.slice(1, 8)).wait(); });
  check_error(outside, {"has extent 0"},
              [&] { ex.launch(scatter, extent{1}, y, x.slice(0, 0)).wait(); });
  CHECK(ex.read(x) == test::counting(8));

  const auto image = x.reshape(extent{4, 2});
  berth::buffer<word, oracle, 2> out{ex, image.extent()};
  check_error(outside, {"has extent 4x2", "item (3, 0) reads index (4, 0)"},
              [&] { ex.launch(below, out.extent(), false, image, out).wait(); });
  ex.launch(below, out.extent(), true, image, out);
  CHECK(ex.read(out) == words{2, 3, 4, 5, 6, 7, 0, 0});
}

TEST_CASE("reference reports a read of what nothing has written", "[reference]") {
  const berth::executor<oracle> ex{"reference"};
  line{ex, words(5, 1)}.set_label("leaves its memory written");
  line x{ex, extent{5}, berth::uninitialized};
  x.set_label("raw");
  const auto step_over = [&](int count) { ex.launch(test::step, extent{count}, 1u, x).wait(); };
  const auto unwritten = errc::uninitialized_read;
  check_error(unwritten, {"'step'", "index 0 of argument 2 'raw'"}, [&] { step_over(5); });

  // Each way of writing counts, and a store is no read.
  ex.fill(x.slice(0, 1), 3);
  ex.write(words{4}, x.slice(1, 2));
  ex.copy(x.slice(0, 1), x.slice(2, 3));
  ex.launch(scatter, extent{1}, line{ex, words{3}}, x);
  step_over(4);
  CHECK(ex.read(x.slice(0, 4)) == words{31, 41, 31, 1});
  check_error(unwritten, {"index 4"}, [&] { step_over(5); });

  ex.copy(x.slice(4, 5), x.slice(1, 2));
  check_error(unwritten, {"index 1"}, [&] { step_over(2); });
}

TEST_CASE("reference counts the results of a reduction as written", "[reference]") {
  const berth::executor<oracle> ex{"reference"};
  line ones{ex, words(5000, 1)};
  line total{ex, extent{1}, berth::uninitialized};
  ex.reduce_into(total, berth::sum, test::element, ones.extent(), ones);
  test::append_digit(total, 1);
  CHECK(ex.read(total) == words{50001});
}

TEST_CASE("reference reports races between items, and only those", "[reference]") {
  const berth::executor<oracle> ex{"reference"};
  line x{ex, test::counting(4)};
  line next{ex, extent{1}};
  SECTION("two writes") {
    check_error(errc::race, {"'scatter'", "item 2 writes index 3", "which item 0 writes"}, [&] {
      ex.launch(scatter, extent{3}, line{ex, words{3, 1, 3}}, x).wait();
    });
  }
  SECTION("a read after a write") {
    check_error(errc::race, {"item 1 reads index 1", "which item 0 writes"},
                [&] { ex.launch(move_up, extent{3}, 1, x.all()).wait(); });
  }
  SECTION("a write after a read") {
    const berth::box range{berth::origin{1}, extent{3}};
    check_error(errc::race, {"item 2 writes index 1", "which item 1 reads"},
                [&] { ex.launch(move_up, range, -1, x.all()).wait(); });
  }
  SECTION("a plain read beside atomics") {
    check_error(errc::race, {"atomically updates", "reads"},
                [&] { ex.launch(peek, extent{2}, next, x).wait(); });
  }
  SECTION("but not disjoint halves, or an item's own element") {
    ex.launch(move_up, extent{2}, 2, x.all());
    ex.launch(test::add, extent{4}, x, x);
    CHECK(ex.read(x) == words{0, 2, 0, 2});
  }
  SECTION("but not shared reads") {
    ex.launch(gather, extent{4}, line{ex, extent{4}}, line{ex, words{7}}.all(), x);
    CHECK(ex.read(x) == words(4, 7));
  }
  SECTION("but not atomics") {
    ex.launch(take_turns, extent{4}, next, x);
    CHECK(ex.read(next) == words{4});
  }
  SECTION("but not separate fields of one element") {
    berth::buffer<pair, oracle> pairs{ex, extent{3}};
    ex.launch(chain, extent{2}, pairs);
    const pair middle = ex.read(pairs)[1];
    CHECK(words{middle.left, middle.right} == words{1, 2});
  }
}

TEST_CASE("reference reports a kernel that runs differently than it traces", "[reference]") {
  const berth::executor<oracle> ex{"reference"};
  line x{ex, words{9, 2}};
  check_error(errc::trace_mismatch, {"'leaky'", "index 1 of argument 1", "0 as run", "1 as traced"},
              [&] { ex.launch(leaky, x.extent(), x).wait(); });

  mutable_global = 1;
  ex.launch(stale, x.extent(), x).wait();
  mutable_global = 2;
  check_error(errc::trace_mismatch, {"'stale'", "2 as run", "mutable globals"},
              [&] { ex.launch(stale, x.extent(), x).wait(); });
}

TEST_CASE("checked names the first element that a device gets wrong", "[checked]") {
  test::machine machine;
  machine[0].info.copy_alignment = 16;
  const berth::executor<suspect> ex{"mock"};
  berth::buffer<word, suspect> x{ex, words{1, 2, 3, 4}};
  x.set_label("digits");
  test::append_digit(x, 0).wait();

  machine[0].wrong_byte = 8;
  check_error(errc::wrong_result,
              {"kernel 'step' on device 0 (mock://0)", "index 1 of argument 2 'digits' is 301",
               "the reference has 300"},
              [&] { ex.launch(test::step, extent{3}, 0u, x.slice(1, 4)).wait(); });

  // One wrong launch is not held against the next.
  machine[0].wrong_byte = -1;
  test::append_digit(x, 5);
  CHECK(ex.read(x) == words{105, 2005, 3015, 4005});
  CHECK(machine.breaches() == "");
}

TEST_CASE("checked keeps a faulty kernel from the device", "[checked]") {
  test::machine machine;
  const berth::executor<suspect> ex{"mock"};
  berth::buffer<word, suspect> x{ex, words{1, 2}};
  berth::buffer<word, suspect> places{ex, words{2}};
  check_error(errc::out_of_bounds, {"item 0 writes index 2"},
              [&] { ex.launch(scatter, extent{1}, places, x).wait(); });
  CHECK(machine[0].launches == 0);
  test::append_digit(x, 3);
  CHECK(ex.read(x) == words{13, 23});
}

TEST_CASE("checked passes over elements that nothing has written", "[checked]") {
  test::machine machine;
  const berth::executor<suspect> ex{"mock"};
  berth::buffer<word, suspect> x{ex, extent{8}, berth::uninitialized};
  ex.fill(x.slice(0, 2), 4);
  ex.launch(test::step, extent{2}, 1u, x);
  CHECK(ex.read(x.slice(0, 2)) == words{41, 41});

  // What they hold on the device must not come to count as written either.
  check_error(errc::uninitialized_read, {"index 2"}, [&] { test::append_digit(x, 1).wait(); });
}

TEST_CASE("checked allows what is outside the promise of equal bits", "[checked]") {
  test::machine machine;
  test::board& board = machine[0];
  board.wrong_byte = 0;
  const auto squares = [](const auto& kernel) {
    const berth::executor<suspect> ex{"mock"};
    berth::buffer<float, suspect> x{ex, std::vector{2.f}};
    ex.launch(kernel, x.extent(), x);
    return ex.read(x)[0];
  };
  constexpr berth::kernel exact{"exact", square};
  const float one_ulp_off = 2.0000002f;

  SECTION("nothing, on a device that claims to be exact") {
    check_error(errc::wrong_result, {"2.0000002"}, [&] { squares(exact); });
  }
  SECTION("fast_math") {
    CHECK(squares(berth::kernel{"fast", berth::fast_math, square}) == one_ulp_off);
  }
  SECTION("inexact division") {
    board.info.has_exact_division = false;
    CHECK(squares(exact) == one_ulp_off);
  }
  SECTION("no subnormals") {
    board.info.has_subnormals = false;
    CHECK(squares(exact) == one_ulp_off);
  }
  SECTION("the order of atomics, but not their sum") {
    const berth::executor<suspect> ex{"mock"};
    berth::buffer<word, suspect> next{ex, extent{2}};
    berth::buffer<word, suspect> turns{ex, extent{2}};
    ex.launch(take_turns, extent{2}, next.slice(1, 2), turns.all());
    CHECK(ex.read(turns) == words{1, 1});
    ex.fill(next, 0);
    check_error(errc::wrong_result, {"argument 1"},
                [&] { ex.launch(take_turns, extent{2}, next.slice(0, 1), turns.all()).wait(); });
  }
}

TEST_CASE("checked wraps any_of, and a right device passes", "[checked]") {
  using wrapped = berth::affinity<0, berth::checked<berth::any_of<berth::cpu, test::queued_mock>>>;
  test::machine machine;
  for (const char* uri : {"cpu://?threads=3", "queued"}) {
    CAPTURE(uri);
    const berth::executor<wrapped> ex{uri};
    berth::buffer<word, wrapped> next{ex, extent{1}};
    berth::buffer<word, wrapped> turns{ex, extent{5000}, berth::uninitialized};
    ex.launch(take_turns, turns.extent(), next, turns);
    CHECK(ex.reduce(berth::sum, test::element, turns.extent(), turns) == 5000u * 4999 / 2);
  }
}

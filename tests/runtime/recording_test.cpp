// Recordings and their slots. Fusion has a file of its own.
#include <cstdint>
#include <thread>
#include <vector>

#include "support/backends.hpp"
#include "support/errors.hpp"

namespace {

using berth::errc;
using berth::extent;
using numbers = berth::buffer<unsigned, test::device>;
using far_numbers = berth::buffer<unsigned, test::other_device>;
using values = std::vector<unsigned>;

/// The order of launches shows in the digits.
constexpr berth::kernel append("append", [](auto k, auto digit, auto x) {
  auto i = k.index();
  x[i] = x[i] * 10 + digit;
});

constexpr berth::kernel add_to("add_to", [](auto k, auto from, auto to) {
  auto i = k.index();
  to[i] += from[i];
});

constexpr berth::kernel element("element", [](auto k, auto x) { return x[k.index()]; });

constexpr berth::kernel mark_at("mark_at", [](auto k, auto at, auto x) { x[k.index() + at] = 1; });

constexpr berth::kernel follow("follow", [](auto k, auto x) { x[x[k.index()]] = 0; });

struct line {
  unsigned slope;
  unsigned char unused;
  unsigned offset;
};

constexpr berth::kernel apply_line("apply_line", [](auto k, auto x, auto first, auto second) {
  auto i = k.index();
  x[i] = x[i] * first[&line::slope] + first[&line::offset] + second;
});

}  // namespace

TEST_CASE("a recording runs nothing until it is replayed") {
  test::on_each_device([](auto& ex) {
    numbers x{ex, extent{3}};
    unsigned by_value = 7;

    berth::slot<unsigned> digit;
    auto step = ex.record(
        [&] {
          ex.launch(append, x.extent(), digit, x);
          ex.launch(append, x.extent(), by_value, x);
        },
        digit);

    by_value = 9;
    CHECK(ex.read(x) == values{0, 0, 0});
    step(1U);
    step(2U).wait();
    CHECK(ex.read(x) == values{1727, 1727, 1727});
  });
}

TEST_CASE("replays that overlap each keep their own slot values") {
  std::vector<std::string> uris = test::device_uris();
  uris.emplace_back("cpu://?inline=false");
  for (const std::string& uri : uris) {
    CAPTURE(uri);
    berth::executor<test::device> ex{uri};
    numbers x{ex, extent{70}};
    berth::slot<unsigned> digit;
    berth::slot<line> shape;
    const berth::slot<unsigned> copy = digit;
    auto step = ex.record(
        [&] {
          ex.launch(apply_line, x.extent(), x, shape, digit);
          ex.launch(append, x.extent(), copy, x);
        },
        shape, digit);
    unsigned expected = 0;
    // More than a queue holds.
    for (unsigned round = 0; round < 1500; ++round) {
      step(line{round | 1, 0, round * 3}, round);
      expected = (expected * (round | 1) + round * 3 + round) * 10 + round;
    }
    CHECK(ex.read(x) == values(70, expected));
    CHECK(ex.queue(test::device{}).kernels_loaded() <= 3);
  }
}

TEST_CASE("slots stand for extents, slice bounds and buffers") {
  test::on_each_device([](auto& ex) {
    numbers ones{ex, values(6, 1)};
    numbers total{ex, extent{1}};

    berth::slot<numbers> target;
    berth::slot<int> begin;
    berth::slot<int> end;
    auto add_part = ex.record(
        [&] {
          auto part = target.slice(begin, end);
          ex.launch(add_to, part.extent(), ones, part);
          ex.reduce_into(total, berth::sum, element, target.extent(), target);
        },
        target, begin, end);

    numbers a{ex, extent{4}};
    numbers b{ex, extent{9000}};
    add_part(a, 1, 3);
    add_part(b, 8998, 9000);
    add_part(a, 2, 2);
    add_part(a.slice(1, 4), 0, 3);
    CHECK(ex.read(a) == values{0, 2, 2, 1});
    CHECK(ex.read(total) == values{5});
    add_part(b, 0, 5);
    CHECK(ex.read(total) == values{7});

    berth::slot<extent<1>> range;
    berth::slot<unsigned> filler;
    auto refill = ex.record(
        [&] {
          ex.fill(a, filler);
          ex.launch(append, range, 5U, a);
          ex.copy(a.slice(0, end), ones.slice(0, end));
        },
        range, filler, end);
    refill(extent{2}, 3U, 3);
    CHECK(ex.read(ones) == values{35, 35, 3, 1, 1, 1});
    refill(extent{0}, 4U, 0);
    CHECK(ex.read(a) == values{4, 4, 4, 4});
  });
}

TEST_CASE("a new buffer at the address of an old one is not taken for it") {
  test::on_each_device([](auto& ex) {
    berth::slot<numbers> target;
    auto step = ex.record([&] { ex.launch(append, target.extent(), 4U, target); }, target);
    std::vector<numbers> kept;
    for (unsigned round = 0; round < 20; ++round) {
      numbers x{ex, values{round}};
      step(x);
      CHECK(ex.read(x) == values{round * 10 + 4});
      if (round % 3 == 0) kept.push_back(std::move(x));
    }
  });
}

TEST_CASE("a recording spans devices") {
  test::on_each_pair([](auto& ex) {
    numbers here{ex, values{1, 2}};
    far_numbers there{ex, extent{2}};
    berth::slot<unsigned> digit;
    auto step = ex.record(
        [&] {
          far_numbers passing{ex, here};
          ex.launch(append, passing.extent(), digit, passing);
          berth::pending_copy back = ex.begin_copy(passing, here);
          ex.launch(add_to, there.extent(), passing, there);
          back.end();
          ex.launch(append, here.extent(), 0U, here);
        },
        digit);
    step(3U);
    const berth::event both = step(4U);
    both.wait();
    CHECK(ex.read(here) == values{13040, 23040});
    CHECK(ex.read(there) == values{13 + 1304, 23 + 2304});
  });
}

TEST_CASE("a recording holds host elements by value, and keeps its buffers") {
  test::on_each_device([](auto& ex) {
    numbers result{ex, extent{2}};
    numbers survivor;
    berth::recording<> step;
    {
      numbers source{ex, values{100, 200}};
      values host{1, 2};
      step = ex.record([&] {
        numbers made{ex, host};
        ex.launch(add_to, made.extent(), source, made);
        ex.launch(add_to, made.extent(), made, result);
        survivor = std::move(made);
      });
      host = {8, 8};
    }
    const numbers reuses_memory{ex, values{9, 9}};
    step();
    step();
    step = {};
    CHECK(ex.read(result) == values{202, 404});
    CHECK(ex.read(survivor) == values{101, 202});
  });
}

TEST_CASE("a replay can itself be recorded") {
  test::on_each_device([](auto& ex) {
    numbers x{ex, extent{1}};
    berth::slot<unsigned> digit;
    auto inner = ex.record(
        [&] {
          numbers own{ex, extent{1}};
          ex.launch(append, own.extent(), digit, own);
          ex.launch(append, x.extent(), 0U, x);
          ex.launch(add_to, x.extent(), own, x);
        },
        digit);
    auto outer = ex.queue(test::device{}).record([&] {
      inner(1U);
      inner(2U);
    });
    outer();
    inner(3U);
    outer();
    CHECK(ex.read(x) == values{12312});
  });
}

TEST_CASE("whatever would wait throws inside record") {
  test::on_each_device([](auto& ex) {
    numbers x{ex, extent{2}};
    const auto refuses = [&](auto body) {
      test::check_error(errc::invalid_argument, {"inside record"}, [&] { (void)ex.record(body); });
    };
    refuses([&] { ex.wait(); });
    refuses([&] { x.queue().wait(); });
    refuses([&] { (void)ex.read(x); });
    refuses([&] { (void)ex.reduce(berth::sum, element, x.extent(), x); });
    refuses([&] { ex.launch(append, x.extent(), 1U, x).wait(); });
    refuses([&] { (void)x.queue().time([] {}); });

    berth::event recorded;
    (void)ex.record([&] { recorded = ex.fill(x, 1U); });
    test::check_error(errc::invalid_argument, {"recorded, not run"}, [&] { recorded.wait(); });
    ex.launch(append, x.extent(), 5U, x);
    CHECK(ex.read(x) == values{5, 5});
  });
}

TEST_CASE("mistakes with slots are named, and submit nothing") {
  test::on_each_device([](auto& ex) {
    numbers x{ex, extent{4}};
    berth::slot<unsigned> digit;
    const auto body = [&] { ex.launch(append, x.extent(), digit, x); };
    test::check_error(errc::invalid_argument, {"outside a replay"}, body);
    test::check_error(errc::invalid_argument, {"was not given"}, [&] { (void)ex.record(body); });
    test::check_error(errc::invalid_argument, {"twice"},
                      [&] { (void)ex.record(body, digit, digit); });

    berth::slot<int> at;
    berth::slot<numbers> other;
    auto step = ex.record(
        [&] {
          ex.launch(append, x.extent(), 2U, x);
          ex.launch(mark_at, extent{1}, at, x);
          ex.launch(add_to, extent{2}, other, x.slice(1, 3));
        },
        at, other);
    numbers two{ex, extent{2}};
    test::check_error(errc::out_of_bounds, {"'mark_at'", "index 4"}, [&] { step(4, two); });
    test::check_error(errc::out_of_bounds, {"'add_to'"}, [&] { step(0, two.slice(0, 1)); });
    test::check_error(errc::invalid_argument, {"overlaps"}, [&] { step(0, x.slice(0, 2)); });
    test::check_error(errc::invalid_argument, {"no device"}, [&] { step(0, numbers{}); });
    CHECK(ex.read(x) == values{0, 0, 0, 0});
    step(3, two);
    CHECK(ex.read(x) == values{2, 2, 2, 1});
  });
}

TEST_CASE("a failure in a replay names its kernel") {
  berth::executor<test::device> ex{"reference"};
  numbers x{ex, extent{1}};
  auto step = ex.record([&] {
    ex.launch(append, x.extent(), 7U, x);
    ex.launch(follow, x.extent(), x);
    ex.launch(append, x.extent(), 1U, x);
  });
  test::check_error(errc::out_of_bounds, {"kernel 'follow'", "index 7"}, [&] { step().wait(); });
  CHECK(ex.read(x) == values{7});
}

TEST_CASE("record takes only its own thread's work, and any thread may replay") {
  test::on_each_device([](auto& ex) {
    numbers x{ex, extent{5000}};
    numbers eager{ex, extent{1}};
    berth::slot<unsigned> addend;
    auto step = ex.record(
        [&] {
          std::thread{[&] { ex.launch(append, eager.extent(), 6U, eager).wait(); }}.join();
          numbers own{ex, x.extent()};
          ex.launch(append, own.extent(), addend, own);
          ex.launch(add_to, x.extent(), own, x);
        },
        addend);
    CHECK(ex.read(eager) == values{6});
    std::vector<std::thread> threads;
    for (unsigned thread = 1; thread <= 3; ++thread) {
      threads.emplace_back([&step, thread] {
        for (int round = 0; round < 20; ++round) {
          step(thread);
        }
      });
    }
    for (std::thread& each : threads) {
      each.join();
    }
    CHECK(ex.read(x) == values(5000, 120));
    CHECK(ex.read(eager) == values{6});
  });
}

TEST_CASE("a temporary's extent may be a slot, and so may anything derived from one") {
  constexpr berth::kernel scaled("scaled", [](auto k, auto a, auto x) { return a * x[k.index()]; });
  test::on_each_device([&](auto& ex) {
    numbers ones{ex, values(5000, 1)};
    numbers total{ex, values{9}};

    berth::slot<int> count;
    berth::slot<unsigned> digit;
    const berth::recording<int, unsigned> step = ex.record(
        [&] {
          auto range = berth::derive([](int n) { return extent{n}; }, count);
          berth::slot<numbers> scratch{ex, range};
          ex.launch(append, range, digit, scratch);
          ex.launch(add_to, range, ones, scratch);
          ex.reduce_into(total, berth::sum, scaled, range, digit, scratch);
        },
        count, digit);

    for (const unsigned n : {3U, 5000U, 0U, 3U}) {
      step(static_cast<int>(n), n + 2);
      CHECK(ex.read(total) == values{n * (n + 2) * (n + 3)});
    }
  });
}

TEST_CASE("record refuses what could not be replayed safely") {
  const berth::executor<test::device> ex{"cpu"};
  numbers x{ex, extent{2}};
  test::check_error(errc::invalid_argument, {"borrows memory"}, [&] {
    (void)ex.record([&] {
      values local{1, 2};
      ex.launch(add_to, x.extent(), numbers{ex, berth::borrow, local}, x);
    });
  });
  test::check_error(errc::invalid_argument, {"inside record"},
                    [&] { (void)ex.record([&] { (void)ex.record([] {}); }); });
}

TEST_CASE("a failure in a replay fails its event, and stops no unrelated device") {
  for (const bool fails_first : {true, false}) {
    const berth::executor<test::device, test::other_device> ex{"reference", "cpu"};
    numbers faulty{ex, values{7}};
    far_numbers sound{ex, extent{1}};
    auto step = ex.record([&] {
      if (fails_first) ex.launch(follow, faulty.extent(), faulty);
      ex.launch(append, sound.extent(), 1U, sound);
      if (!fails_first) ex.launch(follow, faulty.extent(), faulty);
    });
    const berth::event both = step();
    ex.launch(append, sound.extent(), 2U, sound);
    CHECK(ex.read(sound) == values{12});
    test::check_error(errc::out_of_bounds, {"'follow'"}, [&] { both.wait(); });
    ex.wait();
  }
}

TEST_CASE("an empty replay still follows earlier work") {
  const berth::executor<test::device> ex{"reference"};
  numbers x{ex, values{7}};
  auto nothing = ex.record([&] { ex.launch(append, extent{0}, 1U, x); });
  ex.launch(follow, x.extent(), x);
  test::check_error(errc::out_of_bounds, {"'follow'"}, [&] { nothing().wait(); });
}

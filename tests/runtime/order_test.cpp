// Events, the order of queues, and what follows a failure. Mock devices are held still to see it.
#include "runtime/kernels.hpp"
#include "support/errors.hpp"
#include "support/test_backends.hpp"

namespace {

using berth::errc;
using berth::event_state;
using berth::extent;
using test::append_digit;
using test::check_error;
using test::words;

using backends = berth::any_of<test::mock, test::queued_mock, berth::cpu>;
using anywhere = berth::affinity<berth::dynamic, backends>;
using executor = berth::executor<anywhere>;
using line = berth::buffer<test::word, anywhere>;

/// Two queues with a word on each: 1 in `x` and 5 in `y`. The first is on `board`.
struct scene {
  scene(std::string_view first_uri, std::string_view second_uri) : ex{first_uri, second_uri} {
    ex.wait();
  }

  ~scene() { CHECK(machine.breaches() == ""); }

  test::machine machine{2};
  test::board& board = machine[0];
  executor ex;
  berth::queue<anywhere> first = ex.queues(anywhere{})[0];
  berth::queue<anywhere> second = ex.queues(anywhere{})[1];
  line x{first, words{1}};
  line y{second, words{5}};
};

/// Held work must not run on the test's own thread, which a native queue's never does.
void on_each_scene(const std::function<void(scene&)>& body) {
  for (const char* first : {"mock://0?inline=false", "queued://0"}) {
    for (const char* second : {"cpu", "mock://1", "queued://1"}) {
      CAPTURE(first, second);
      scene made{first, second};
      body(made);
    }
  }
}

void check_overheated(const std::function<void()>& action) {
  check_error(errc::device_failed, {"kernel 'step' on device 0", "overheated"}, action);
}

}  // namespace

TEST_CASE("an event is a fixed position that can be copied, polled and waited for", "[order]") {
  CHECK(berth::event{}.poll() == event_state::done);
  on_each_scene([](scene& s) {
    const berth::event before = append_digit(s.x, 2);
    before.wait();
    s.board.hold();
    const berth::event held = append_digit(s.x, 3);
    const berth::event copy = held;
    CHECK(held.poll() == event_state::pending);
    CHECK(before.poll() == event_state::done);
    before.wait();

    s.board.release();
    copy.wait();
    CHECK(held.poll() == event_state::done);
    CHECK(s.board.launches == 2);
  });
}

TEST_CASE("submission does not wait for a busy device, and neither do other queues", "[order]") {
  on_each_scene([](scene& s) {
    s.board.hold();
    append_digit(s.x, 2);
    words source{3, 4};
    line z{s.first, source};
    s.ex.write(std::span{source}.first(1), z.slice(1, 2));
    source = {0, 0};
    s.ex.fill(z.slice(0, 1), 6);
    s.ex.copy(s.x, line{s.first, extent{1}});
    berth::pending_copy travelling = s.ex.begin_copy(s.x, s.y);

    append_digit(s.y, 7);
    CHECK(s.ex.read(s.y) == words{57});
    CHECK(s.board.launches == 0);

    const berth::event arrived = travelling.end();
    CHECK(arrived.poll() == event_state::pending);
    s.board.release();
    CHECK(s.ex.read(s.y) == words{12});
    CHECK(s.ex.read(z) == words{6, 3});
  });
}

TEST_CASE("transfers that pass through the host do not wait for a native queue", "[order]") {
  struct triple {
    char bytes[3];
  };
  test::machine machine;
  machine[0].info.copy_alignment = 16;
  const berth::queue<anywhere> queue = executor{"queued"}.queues(anywhere{})[0];
  berth::buffer<triple, anywhere> triples{queue, extent{16}};
  line x{queue, test::counting(8)};
  queue.wait();

  machine[0].hold();
  append_digit(x, 0);
  SECTION("a fill with an odd pattern") {
    queue.fill(triples, triple{{1, 2, 3}});
  }
  SECTION("an unaligned fill") {
    queue.fill(x.slice(1, 2), 0);
  }
  SECTION("an unaligned copy") {
    queue.copy(x.slice(1, 5), line{queue, extent{4}, berth::uninitialized});
  }
  machine[0].release();
  CHECK(machine.breaches() == "");
}

TEST_CASE("a copy holds back later work on both of its queues", "[order]") {
  on_each_scene([](scene& s) {
    for (const bool from_held : {true, false}) {
      CAPTURE(from_held);
      s.ex.fill(s.x, 1).wait();
      s.ex.fill(s.y, 5).wait();
      s.board.hold();
      append_digit(s.x, 2);
      const berth::event copied = from_held ? s.ex.copy(s.x, s.y) : s.ex.copy(s.y, s.x);
      const berth::event later = append_digit(s.y, 3);
      CHECK(copied.poll() == event_state::pending);
      CHECK(later.poll() == event_state::pending);
      s.board.release();
      CHECK(s.ex.read(s.x) == words{from_held ? 12u : 5u});
      CHECK(s.ex.read(s.y) == words{from_held ? 123u : 53u});
    }
  });
}

TEST_CASE("empty work keeps its place in the queue, and never reaches the device", "[order]") {
  on_each_scene([](scene& s) {
    const int transfers = s.board.transfers;
    s.board.hold();
    append_digit(s.x, 2);
    line none{s.first, extent{0}};
    const berth::event events[] = {append_digit(none, 3), s.ex.fill(none, 0),
                                   s.ex.write(words{}, none), s.ex.copy(none, s.y.slice(0, 0))};
    for (const berth::event& each : events) {
      CHECK(each.poll() == event_state::pending);
    }
    s.board.release();
    s.ex.wait();
    CHECK(s.board.launches == 1);
    CHECK(s.board.transfers == transfers);
  });
}

TEST_CASE("queued work keeps alive the buffers that were dropped", "[order]") {
  on_each_scene([](scene& s) {
    s.board.hold();
    append_digit(s.x, 2);
    s.ex.copy(s.x, s.y);
    s.x = {};
    line kept{s.first, extent{1}};
    s.ex.copy(line{s.second, words{8}}, kept);

    // These may get the memory of the dropped ones.
    const line next{s.first, words{99}};
    const line other{s.second, words{77}};
    s.board.release();
    CHECK(s.ex.read(s.y) == words{12});
    CHECK(s.ex.read(kept) == words{8});
    CHECK(s.ex.read(next) == words{99});
    CHECK(s.ex.read(other) == words{77});
  });
}

TEST_CASE("a full queue makes submission wait, and loses nothing", "[order]") {
  static constexpr int launches = 5000;
  on_each_scene([](scene& s) {
    std::atomic<int> submitted = 0;
    s.board.hold();
    std::thread producer{[&] {
      for (int i = 0; i < launches; ++i, ++submitted) {
        append_digit(s.x, static_cast<test::word>(i % 7));
      }
    }};
    while (submitted < 1024) {
      std::this_thread::yield();
    }
    s.board.await_arrival();
    CHECK(submitted < launches);
    s.board.release();
    producer.join();

    test::word model = 1;
    for (test::word i = 0; i < launches; ++i) {
      model = model * 10 + i % 7;
    }
    CHECK(s.ex.read(s.x) == words{model});
    CHECK(s.board.launches == launches);
  });
}

TEST_CASE("a first launch is queued, and inline=false queues everything", "[order]") {
  SECTION("a first launch") {
    scene s{"mock", "cpu"};
    s.board.hold();
    CHECK(append_digit(s.x, 2).poll() == event_state::pending);
    s.board.await_arrival();
    s.board.release();
  }
  SECTION("inline=false") {
    scene s{"mock://?inline=false", "cpu"};
    for (int round = 0; round < 50; ++round) {
      append_digit(s.x, 0).wait();
      CHECK(s.board.last_thread.load() != std::this_thread::get_id());
      s.ex.copy(s.x, s.y);
      CHECK(s.ex.read(s.y).size() == 1);
      CHECK(s.board.last_thread.load() != std::this_thread::get_id());
    }
  }
}

TEST_CASE("a failure skips later work until it is reported", "[order]") {
  scene s{"mock://0", "cpu"};
  const berth::event before = append_digit(s.x, 2);
  before.wait();
  s.board.fail_once();
  const berth::event failed = append_digit(s.x, 3);
  while (failed.poll() == event_state::pending) {
    std::this_thread::yield();
  }

  // Polling has reported nothing.
  const berth::event skipped = append_digit(s.x, 4);
  s.ex.fill(s.x, 0);
  append_digit(s.y, 6);
  CHECK(s.ex.read(s.y) == words{56});
  s.second.wait();

  SECTION("by the executor") {
    check_overheated([&] { s.ex.wait(); });
  }
  SECTION("by the queue") {
    check_overheated([&] { s.first.wait(); });
  }
  SECTION("by an event") {
    check_overheated([&] { skipped.wait(); });
  }
  SECTION("by a read") {
    check_overheated([&] { (void)s.ex.read(s.x); });
  }
  SECTION("by a reduction") {
    check_overheated([&] { (void)s.ex.reduce(berth::sum, test::element, extent{1}, s.x); });
  }

  append_digit(s.x, 7);
  s.ex.wait();
  CHECK(s.ex.read(s.x) == words{127});
  CHECK(before.poll() == event_state::done);
  CHECK(failed.poll() == event_state::failed);
  CHECK(skipped.poll() == event_state::failed);
  check_overheated([&] { failed.wait(); });
}

TEST_CASE("a failure skips copies from its queue, and so stops their destination", "[order]") {
  on_each_scene([](scene& s) {
    s.board.fail_once();
    append_digit(s.x, 2);
    const berth::event copied = s.ex.copy(s.x, s.y);
    append_digit(s.y, 3);
    check_overheated([&] { (void)s.ex.read(s.y); });
    CHECK(copied.poll() == event_state::failed);

    // One report is enough for both queues.
    s.ex.wait();
    CHECK(s.ex.read(s.y) == words{5});

    s.board.fail_once();
    append_digit(s.x, 2);
    berth::pending_copy travelling = s.ex.begin_copy(s.x, s.y);
    check_overheated([&] { s.ex.wait(); });
    check_overheated([&] { travelling.end().wait(); });
    CHECK(s.ex.read(s.y) == words{5});
  });
}

TEST_CASE("a copy to a failed queue leaves its source's queue going", "[order]") {
  on_each_scene([](scene& s) {
    s.board.fail_once();
    append_digit(s.x, 2);
    const berth::event copied = s.ex.copy(s.y, s.x);
    append_digit(s.y, 3);
    CHECK(s.ex.read(s.y) == words{53});
    check_overheated([&] { copied.wait(); });
    CHECK(s.ex.read(s.x) == words{1});
  });
}

TEST_CASE("the executor reports separate failures one by one", "[order]") {
  scene s{"mock://0", "queued://1"};
  s.board.fail_once();
  s.machine[1].fail_once(errc::out_of_memory, "no scratch space");
  append_digit(s.x, 2);
  append_digit(s.y, 2);
  check_overheated([&] { s.ex.wait(); });
  check_error(errc::out_of_memory, {"device 1", "no scratch space"}, [&] { s.ex.wait(); });
  s.ex.wait();
}

TEST_CASE("a reduction whose failure another thread reports gives no wrong result", "[order]") {
  scene s{"mock://0", "cpu"};
  s.board.on_launch = [calls = 0]() mutable {
    if (++calls % 2 == 0) throw std::runtime_error{"overheated"};
  };
  const auto ignoring_errors = [](const std::function<void()>& action) {
    try {
      action();
    } catch (const berth::error&) {
      return;
    }
  };
  std::atomic<bool> goes_on = true;
  std::thread reporter{[&] {
    while (goes_on) {
      ignoring_errors([&] { s.ex.wait(); });
    }
  }};
  for (test::word round = 0; round < 300; ++round) {
    ignoring_errors([&] {
      const berth::event filled = s.ex.fill(s.x, round);
      const test::word sum = s.ex.reduce(berth::sum, test::element, extent{1}, s.x);
      filled.wait();
      CHECK(sum == round);
    });
  }
  goes_on = false;
  reporter.join();
}

TEST_CASE("whatever a backend throws becomes an error that names the work", "[order]") {
  on_each_scene([](scene& s) {
    s.board.on_launch = [] { throw 7; };
    check_error(errc::device_failed, {"kernel 'step'", "no std::exception"},
                [&] { append_digit(s.x, 2).wait(); });
    s.board.on_transfer = [] { throw std::runtime_error{"bus error"}; };
    check_error(errc::device_failed, {"transfer on device 0", "bus error"},
                [&] { s.ex.copy(s.x, s.y).wait(); });
    s.board.on_transfer = [] { throw std::bad_alloc{}; };
    check_error(errc::out_of_memory, {"transfer on device 0"}, [&] { s.ex.fill(s.x, 0).wait(); });
    s.board.on_transfer = {};
    CHECK(s.ex.read(s.x) == words{1});
  });
}

TEST_CASE("a lost device stays lost, and takes no other with it", "[order]") {
  on_each_scene([](scene& s) {
    const auto check_lost = [](const std::function<void()>& action) {
      check_error(errc::device_lost, {"kernel 'step'", "fell off the bus"}, action);
    };
    s.board.fail_once(errc::device_lost, "fell off the bus");
    append_digit(s.x, 2);
    check_lost([&] { s.ex.wait(); });
    check_lost([&] { append_digit(s.x, 3).wait(); });
    check_lost([&] { (void)s.ex.read(s.x); });
    check_lost([&] { s.ex.wait(); });
    CHECK(s.board.launches == 0);

    check_error(errc::device_failed, {"fell off the bus"}, [&] { s.ex.copy(s.x, s.y).wait(); });
    append_digit(s.y, 6);
    CHECK(s.ex.read(s.y) == words{56});
  });
}

TEST_CASE("an event keeps its outcome after its executor is gone", "[order]") {
  berth::event done;
  berth::event failed;
  on_each_scene([&](scene& s) {
    // These are of the scene before, whose place in memory this one may have taken.
    CHECK(done.poll() == event_state::done);
    done = append_digit(s.x, 2);
    done.wait();
    s.board.fail_once();
    failed = append_digit(s.x, 3);
  });
  scene next{"queued://0", "mock://1"};
  next.board.hold();
  append_digit(next.x, 2);
  done.wait();
  CHECK(failed.poll() == event_state::failed);
  check_overheated([&] { failed.wait(); });
  next.board.release();
  CHECK(next.ex.read(next.x) == words{12});
}

// Prepared replays and peer copies, which a backend with a queue of its own may offer.
#include "runtime/kernels.hpp"
#include "support/errors.hpp"
#include "support/test_backends.hpp"

namespace {

using test::word;
using test::words;

/// Its work runs when a fence is asked about, so the host never waits unless the library does.
struct streamed {};
using device = berth::affinity<berth::dynamic, streamed>;

struct counters {
  int prepared = 0;
  int updates = 0;
  int replays = 0;
  int peer_copies = 0;
  int waits = 0;
  bool has_link = true;
  bool refuses_update = false;
  bool refuses_work = false;
};

counters seen;

/// One list for all devices, which keeps every order that the contract asks for.
std::vector<std::function<void()>> pending;

}  // namespace

template <>
struct berth::backend_traits<streamed> : test::mock_traits<streamed> {
  static constexpr std::string_view name = "streamed";
  using order = command<streamed>;
  using fence = std::size_t;

  struct kept_order {
    explicit kept_order(const order& given)
        : own(given),
          arguments(given.arguments.begin(), given.arguments.end()),
          bytes(given.host_source.begin(), given.host_source.end()) {}

    order own;
    std::vector<argument<streamed>> arguments;
    std::vector<std::byte> bytes;
  };

  using prepared = std::vector<kept_order>;

  static fence enqueue(device& opened, std::span<const order> commands) {
    if (seen.refuses_work) throw error{errc::device_failed, "overheated"};
    return add(opened, {commands.begin(), commands.end()});
  }

  static bool is_reached(device&, const fence& end) { return end == 0 || !pending[end - 1]; }

  static void wait(device&, const fence& end) {
    ++seen.waits;
    for (std::size_t at = 0; at < end; ++at) {
      if (pending[at]) std::exchange(pending[at], {})();
    }
  }

  static prepared prepare(device&, std::span<const order> commands) {
    ++seen.prepared;
    return {commands.begin(), commands.end()};
  }

  static void update(device&, prepared& ready, std::size_t index, const order& changed) {
    if (seen.refuses_update) throw error{errc::device_failed, "the graph is busy"};
    ++seen.updates;
    ready[index] = kept_order{changed};
  }

  static fence replay(device& opened, prepared& ready) {
    ++seen.replays;
    return add(opened, ready);
  }

  static bool can_copy(device&, device&) { return seen.has_link; }

  static fence enqueue_copy(device&, device& to, const order& copy) {
    ++seen.peer_copies;
    return add(to, {kept_order{copy}});
  }

  static fence add(device& opened, const prepared& orders) {
    for (kept_order next : orders) {
      pending.emplace_back([&on = opened.on, next]() mutable {
        next.own.arguments = next.arguments;
        next.own.host_source = next.bytes;
        run(on, next.own);
      });
    }
    return pending.size();
  }
};

TEST_CASE("a prepared replay is told only of the commands that changed", "[native queue]") {
  const test::machine machine;
  seen = {};
  const berth::queue<device> ex = berth::executor<device>{"streamed"}.queues(device{})[0];
  berth::buffer<word, device> x{ex, words{0}};
  berth::buffer<word, device> y{ex, words{0}};
  const berth::slot<word> digit;
  const auto step = ex.record(
      [&] {
        ex.launch(test::step, x.extent(), digit, x);
        ex.launch(test::step, x.extent(), 9u, x);
        ex.fill(y, digit);
      },
      digit);
  for (const word next : {1u, 2u, 2u, 3u}) {
    step(next);
  }
  CHECK(ex.read(x) == words{19292939});
  CHECK(ex.read(y) == words{3});
  CHECK(seen.prepared == 1);
  CHECK(seen.replays == 3);
  CHECK(seen.updates == 2);

  ex.fill(x, 0);
  seen.refuses_update = true;
  test::check_error(berth::errc::device_failed, {"the graph is busy"}, [&] { step(4).wait(); });
  step(4);
  CHECK(ex.read(x) == words{49});
  CHECK(seen.prepared == 2);
  CHECK(machine.breaches() == "");
}

TEST_CASE("a peer copy keeps both queues' order with no wait on the host", "[native queue]") {
  test::machine machine{2};
  seen = {};
  const berth::executor<device> ex{"streamed://0", "streamed://1"};
  const auto queues = ex.queues(device{});
  berth::buffer<word, device> x{queues[0], words{1, 2}};
  berth::buffer<word, device> y{queues[1], words{0, 0, 0}};
  ex.wait();
  seen.waits = 0;
  test::append_digit(x, 3);
  ex.copy(x, y.slice(1, 3));
  test::append_digit(x, 4);
  test::append_digit(y, 5);
  CHECK(seen.waits == 0);
  CHECK(seen.peer_copies == 1);
  CHECK(ex.read(y) == words{5, 135, 235});
  CHECK(ex.read(x) == words{134, 234});

  // The source's queue is done only when the copy is, so its memory cannot go too early.
  ex.copy(x, y.slice(0, 2));
  queues[0].wait();
  CHECK(!pending.back());

  seen.has_link = false;
  ex.copy(y.slice(1, 3), x);
  CHECK(ex.read(x) == words{234, 235});
  CHECK(seen.peer_copies == 2);
  CHECK(machine.breaches() == "");
}

TEST_CASE("a peer copy from a queue that has failed fails too", "[native queue]") {
  test::machine machine{2};
  seen = {};
  const berth::executor<device> ex{"streamed://0", "streamed://1"};
  const auto queues = ex.queues(device{});
  berth::buffer<word, device> x{queues[0], words{1}};
  berth::buffer<word, device> y{queues[1], words{7}};
  ex.wait();
  seen.refuses_work = true;
  test::append_digit(x, 3);
  seen.refuses_work = false;
  test::check_error(berth::errc::device_failed, {"overheated"}, [&] { ex.copy(x, y).wait(); });
  CHECK(seen.peer_copies == 0);
  CHECK(ex.read(y) == words{7});
}

// The runtime within a process: threads, the order of destruction, exit, fork and the heap.
#include <berth/os/tool.hpp>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <optional>
#include <random>
#include <thread>

#include "runtime/kernels.hpp"
#include "support/backends.hpp"
#include "support/fork.hpp"

#if defined(__has_feature)
#define HAS_FEATURE(name) __has_feature(name)
#else
#define HAS_FEATURE(name) 0
#endif

// ThreadSanitizer has an operator new of its own, and allows no threads after a fork.
#if defined(__SANITIZE_THREAD__) || HAS_FEATURE(thread_sanitizer)
#define CHECKS_THREADS 1
#else
#define CHECKS_THREADS 0
#endif

#if defined(__SANITIZE_ADDRESS__) || HAS_FEATURE(address_sanitizer) || CHECKS_THREADS
#define COUNTS_ALLOCATIONS 0
#else
#define COUNTS_ALLOCATIONS 1
#endif

namespace {

using berth::extent;
using test::append_digit;
using test::blames_fork;
using test::device;
using test::other_device;
using test::status_of_child;
using test::word;
using test::words;

using executor = berth::executor<device>;
using line = berth::buffer<word, device>;

/// Returns how many of the calls threw or returned false.
int failures_on_threads(unsigned count, const std::function<bool(unsigned)>& body) {
  std::atomic<int> failures = 0;
  std::vector<std::thread> threads;
  for (unsigned index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      try {
        if (!body(index)) ++failures;
      } catch (const berth::error&) {
        ++failures;
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  return failures;
}

/// Random work on two buffers of its own, in which each element does as one word of the model.
bool follows_model(const berth::executor<device, other_device>& ex, unsigned seed) {
  std::mt19937 random{seed};
  const std::size_t count = seed % 3 == 0 ? 2000 : 9;
  line x{ex, extent{count}};
  berth::buffer<word, other_device> y{ex, extent{count}};
  word in_x = 0;
  word in_y = 0;
  for (int round = 0; round < 120; ++round) {
    const auto digit = static_cast<word>(random() % 10);
    switch (random() % 8) {
      case 0:
        ex.copy(x, y);
        in_y = in_x;
        break;
      case 1:
        x = line{ex, y};
        in_x = in_y;
        break;
      case 2:
        if (ex.read(y) != words(count, in_y)) return false;
        break;
      case 3: ex.wait(); break;
      case 4:
        append_digit(y, digit).wait();
        in_y = in_y * 10 + digit;
        break;
      default: append_digit(x, digit); in_x = in_x * 10 + digit;
    }
  }
  return ex.read(x) == words(count, in_x) && ex.read(y) == words(count, in_y);
}

}  // namespace

TEST_CASE("many threads submit to the same queues, each in its own order", "[process]") {
  test::on_each_pair([](auto& ex) {
    CHECK(failures_on_threads(5, [&](unsigned seed) { return follows_model(ex, seed); }) == 0);
    CHECK(ex.queue(device{}).kernels_loaded() == 1);
  });
}

TEST_CASE("launches from many threads on one buffer run one at a time", "[process]") {
  test::on_each_device([](executor& ex) {
    line ones{ex, words(33, 1)};
    line total{ex, extent{33}};
    const auto adds = [&](unsigned) {
      for (int round = 0; round < 600; ++round) {
        const berth::event added = ex.launch(test::add, total.extent(), ones, total);
        if (round % 50 == 0) added.wait();
      }
      return true;
    };
    CHECK(failures_on_threads(4, adds) == 0);
    CHECK(ex.read(total) == words(33, 2400));
  });
}

TEST_CASE("objects are destroyed in any order, and on any thread", "[process]") {
  for (const std::string& uri : test::device_uris()) {
    std::array order{0, 1, 2, 3};
    do {
      CAPTURE(uri, order);
      std::optional<executor> ex{std::in_place, uri};
      std::optional<berth::queue<device>> queue{*ex};
      line x{*ex, words(5000, 1)};
      berth::view<word, device> part = x.slice(0, 2);
      const berth::event filled = ex->fill(x, 4);
      const std::function<void()> drops[] = {[&] { ex.reset(); }, [&] { queue.reset(); },
                                             [&] { x = {}; }, [&] { part = {}; }};
      for (const int next : order) {
        if (!part.empty()) CHECK(part.queue().read(part) == words{4, 4});
        if (!x.empty()) x.queue().fill(x, 4);
        std::thread{drops[next]}.join();
      }
      CHECK(filled.poll() == berth::event_state::done);
    } while (std::next_permutation(order.begin(), order.end()));
  }
}

// The next test runs this one in a process of its own.
TEST_CASE("leaves work queued", "[.exit]") {
  // Made before any device, and so destroyed after all that their drivers make.
  static std::vector<line> kept;
  test::on_each_device([](executor& ex) {
    line& x = kept.emplace_back(ex, words(5000, 1));
    CHECK(append_digit(x, 2).poll() != berth::event_state::failed);
  });
}

TEST_CASE("static buffers may have work queued when the program ends", "[process]") {
  // With no cache, PoCL is still compiling on a thread of its own when `main` returns.
  const std::string program = "/proc/" + std::to_string(::getpid()) + "/exe";
  CHECK_NOTHROW(berth::run_tool({program, "[exit]"}, {.environment = {"POCL_KERNEL_CACHE=0"}}));
}

TEST_CASE("a thousand scalars and sizes need one compile", "[process]") {
  test::on_each_device([](executor& ex) {
    line x{ex, extent{40}};
    words model(40);
    for (word scalar = 0; scalar < 1000; ++scalar) {
      const std::size_t count = 1 + scalar % 4 * 13;
      ex.launch(test::step, extent{count}, scalar, x);
      for (std::size_t i = 0; i < count; ++i) {
        model[i] = model[i] * 10 + scalar;
      }
    }
    CHECK(ex.read(x) == model);
    CHECK(x.queue().kernels_loaded() == 1);
  });
}

#if !CHECKS_THREADS

TEST_CASE("after a fork, inherited devices report it and a new one works", "[process]") {
  // Enough to start the queue's thread and the pool.
  constexpr std::size_t count = 300'000;
  std::optional<executor> ex{std::in_place, "cpu://?threads=3"};
  line x{*ex, extent{count}};
  line small{*ex, extent{4}};
  const berth::event earlier = append_digit(x, 1);
  for (int round = 0; round < 50; ++round) {
    append_digit(small, 0).wait();
  }

  const int status = status_of_child([&] {
    if (!blames_fork([&] { append_digit(small, 2); })) return 1;
    if (!blames_fork([&] { (void)ex->read(x); })) return 2;
    if (!blames_fork([&] { line{*ex, extent{1}}; })) return 3;
    if (!blames_fork([&] { ex->wait(); })) return 4;
    if (!blames_fork([&] { earlier.wait(); })) return 5;
    x = {};
    small = {};
    ex.reset();

    const executor fresh{"cpu://?threads=3"};
    line y{fresh, extent{count}};
    append_digit(y, 7);
    return fresh.read(y) == words(count, 7) ? 0 : 6;
  });
  CHECK(status == 0);
  append_digit(x, 2);
  CHECK((ex->read(x) == words(count, 12)));
}

#endif
#if COUNTS_ALLOCATIONS

static std::atomic<long> allocations = 0;

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  allocations.fetch_add(1, std::memory_order_relaxed);
  if (void* const block = std::malloc(bytes == 0 ? 1 : bytes)) return block;
  throw std::bad_alloc{};
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  std::free(block);
}

[[gnu::noinline]] void operator delete(void* block, std::size_t) noexcept {
  std::free(block);
}

TEST_CASE("steady launches, fills and copies on cpu allocate nothing", "[process]") {
  for (const char* uri : {"cpu://?threads=3", "cpu://?inline=false"}) {
    for (const int count : {8, 50'000}) {
      CAPTURE(uri, count);
      const executor ex{uri};
      line x{ex, extent{count}};
      line y{ex, extent{count}};

      // Threads start with the first launch that is worth them.
      line large{ex, extent{500'000}};
      append_digit(large, 1).wait();
      const auto rounds = [&] {
        const long before = allocations;
        for (int round = 0; round < 50; ++round) {
          ex.fill(x, 3).wait();
          ex.launch(test::add, y.extent(), x, y).wait();
          ex.copy(y, x).wait();
        }
        return allocations - before;
      };
      CHECK(rounds() > 0);
      CHECK(rounds() == 0);
    }
  }
}

#endif

// The host runs out of memory or threads.
#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

#include "project/faults/work.hpp"
#include "support/errors.hpp"

namespace test::faults {

/// Were it said not to throw, a lack of memory while it is copied would end the process.
struct holder_of_list {
  berth::detail::list<int> numbers;
};
static_assert(!std::is_nothrow_copy_assignable_v<holder_of_list>);

TEST_CASE("each host allocation fails in turn", "[memory]") {
  faulty_machine boards;
  const std::vector<std::string> pairs[] = {{"cpu://?threads=2&inline=false", "queued://1"},
                                            {"queued://0", "mock://1?inline=false"},
                                            {"reference", "cpu://?threads=1"}};
  for (const std::vector<std::string>& uris : pairs) {
    trial given{uris, {}, 1000};
    given.live_objects = [&] { return boards.live_objects(); };
    for (const trial& each : memory_trials(given)) {
      sweep_all_work(each);
    }
  }
  CHECK(boards.breaches() == "");
}

TEST_CASE("a lack of memory does not make any_of choose another backend", "[memory]") {
  const faulty_machine boards;
  using either = berth::affinity<0, berth::any_of<blocking, berth::cpu>>;
  for (long nth = 1; nth == 1 || has_struck(); ++nth) {
    arm({site::allocation, span::once, nth});
    try {
      const berth::executor<either> ex;
      disarm();
      CHECK(ex.queue(either{}).info().uri == "mock://0");
    } catch (const std::exception&) {
      disarm();
    }
  }
}

TEST_CASE("a copy that throws leaves nothing running behind the caller's back", "[memory]") {
  faulty_machine boards;
  for (long nth = 1; nth == 1 || has_struck(); ++nth) {
    const executor ex{"cpu://?threads=1", "mock://1"};
    numbers from{queue_of(ex, 0), words{1, 1}};
    numbers to{queue_of(ex, 1), words{2, 2}};
    ex.wait();
    boards[1].hold();
    std::thread releasing{[&] {
      const exempt own;
      std::this_thread::sleep_for(std::chrono::milliseconds{50});
      boards[1].release();
    }};
    arm({site::allocation, span::once, nth});
    try {
      ex.copy(from, to);
    } catch (const std::exception&) {
      // The destination is unspecified, but later work on the source must not reach it.
    }
    disarm();
    ex.fill(from, 9);
    releasing.join();
    CHECK(ex.read(to)[0] != 9);
  }
}

TEST_CASE("an exception on a thread of the cpu's pool reaches the caller", "[memory]") {
  berth::detail::thread_pool pool{3};
  std::atomic<int> items{0};
  const auto work = [](const void* count, std::int64_t begin, std::int64_t end) {
    *static_cast<std::atomic<int>*>(const_cast<void*>(count)) += static_cast<int>(end - begin);
    std::this_thread::yield();
    if (end < 300) throw std::bad_alloc{};
  };
  CHECK_THROWS_AS(pool.run(work, &items, 300, 1, 10), std::bad_alloc);
  CHECK(items == 300);
  pool.run(work, &items, 300, 300, 1);
  CHECK(items == 600);
}

TEST_CASE("a buffer that a failed record left with no memory is refused", "[memory]") {
  faulty_machine boards;
  boards[0].capacity = 100;
  {
    const executor ex{"mock://0", "cpu"};
    const queue here = queue_of(ex, 0);
    numbers small;
    numbers large;
    check_error(errc::out_of_memory, {"a buffer made inside record on device 0"}, [&] {
      static_cast<void>(ex.record([&] {
        small = {here, extent{4}};
        large = {here, extent{400}};
      }));
    });
    const auto refuses = [](const auto& use) {
      check_error(errc::invalid_argument, {"record", "no memory", "again"}, use);
    };
    numbers other{queue_of(ex, 1), extent{400}};
    refuses([&] { ex.launch(step, large.extent(), 1U, large); });
    refuses([&] { ex.fill(large, 1); });
    refuses([&] { ex.copy(large, other); });
    refuses([&] { ex.copy(other, large); });
    refuses([&] { static_cast<void>(ex.read(large)); });
    refuses([&] { append_digit(large, 1); });
    ex.fill(small, 7);
    CHECK(ex.read(small) == words(4, 7));
  }
  CHECK(boards.live_objects() == 0);
}

}  // namespace test::faults

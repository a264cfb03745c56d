// Short launches exclude each other, also while one thread enters the queue with plain stores.
#include <berth/berth.hpp>

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "runtime/kernels.hpp"
#include "support/catch.hpp"

TEST_CASE("no launch is lost when a second thread interrupts a busy one") {
  using host = berth::affinity<0, berth::cpu>;
  const berth::executor<host> ex{"cpu"};
  const berth::buffer<test::word, host> ones{ex, test::words(2, 1)};
  berth::buffer<test::word, host> count{ex, berth::extent{2}};
  constexpr test::word visits = 12;
  std::atomic<test::word> launches{0};
  std::atomic<bool> is_over{false};

  std::thread visitor{[&] {
    for (test::word visit = 0; visit < visits; ++visit) {
      // Enough launches between visits for the busy thread to be favoured again.
      for (const test::word seen = launches; launches < seen + 40'000;) {
        std::this_thread::sleep_for(std::chrono::milliseconds{2});
      }
      for (int burst = 0; burst < 100; ++burst) {
        ex.launch(test::add, count.extent(), ones, count);
      }
    }
    is_over = true;
  }};
  for (test::word made = 1; !is_over; ++made) {
    ex.launch(test::add, count.extent(), ones, count);
    launches.store(made, std::memory_order_relaxed);
  }
  visitor.join();
  CHECK(ex.read(count) == test::words(2, launches + 100 * visits));
}

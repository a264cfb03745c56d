// Eight threads submit random work to three devices. It must give what a sequential model gives,
// in memory that does not grow. BERTH_STRESS_OPERATIONS and BERTH_STRESS_SEED set the run.
#include <cstdio>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "stress_client.hpp"
#include "support/backends.hpp"
#include "support/cuda.hpp"
#include "support/memory_use.hpp"

namespace {

std::int64_t stress_setting(const char* name, std::int64_t otherwise) {
  const std::string_view given = berth::detail::environment_value(name);
  if (given.empty()) return otherwise;
  const std::optional<std::int64_t> number = berth::detail::parse_count(given);
  if (!number) FAIL(name << " is '" << given << "', which is no whole number");
  return *number;
}

std::int64_t stress_operations() {
  return stress_setting("BERTH_STRESS_OPERATIONS", 24'000);
}

/// Threads take clients in turns, with no wait for the devices. So a buffer, a recording, an event
/// or half a copy is made by one thread, and used and dropped by others.
class crowd {
public:
  explicit crowd(stress::site& shared) : site_(shared) {
    const auto seed = static_cast<unsigned>(stress_setting("BERTH_STRESS_SEED", 1));
    for (unsigned number = 0; number < client_count; ++number) {
      clients_.emplace_back(shared, seed * client_count + number);
    }
  }

  /// At least that many operations, on the first `devices` devices.
  void run(std::int64_t operations, std::size_t devices = stress::site::devices) {
    for (stress::client& each : clients_) {
      each.begin(devices);
      idle_.push_back({&each, operations / client_count + 1});
    }
    std::vector<std::thread> threads;
    for (int number = 0; number < thread_count; ++number) {
      threads.emplace_back(&crowd::take_turns, this);
    }
    for (std::thread& each : threads) {
      each.join();
    }
    REQUIRE(failures_ == "");
    for (std::size_t device = 0; device < stress::site::devices; ++device) {
      test::words expected(stress::usual_size);
      for (const stress::client& each : clients_) {
        stress::model::mix(1, each.added[device], expected);
      }
      REQUIRE(site_.ex.read(site_.totals[device]) == expected);
    }
  }

private:
  static constexpr int thread_count = 8;
  static constexpr unsigned client_count = 11;

  struct turn {
    stress::client* client;
    std::int64_t left;
  };

  void take_turns() {
    for (std::unique_lock lock{mutex_}; !idle_.empty();) {
      turn own = idle_.front();
      idle_.pop_front();
      lock.unlock();
      const std::string failure = take(own);
      lock.lock();
      failures_ += failure;
      if (failure.empty() && own.left > 0) idle_.push_back(own);
    }
  }

  static std::string take(turn& own) {
    try {
      do {
        own.client->submit_one();
      } while (--own.left % 25 != 0);
      if (own.left == 0) own.client->finish();
      return {};
    } catch (const std::exception& thrown) {
      return std::string{thrown.what()} + "\n";
    }
  }

  stress::site& site_;
  std::deque<stress::client> clients_;
  std::mutex mutex_;
  std::deque<turn> idle_;
  std::string failures_;
};

/// A queue keeps room for the most tasks that it has held. `last` is the last device's board.
void fill_every_queue(stress::site& site, test::board& last) {
  std::vector<stress::numbers> scratch;
  for (const auto& queue : site.queues) {
    scratch.emplace_back(queue, berth::extent{stress::usual_size});
  }
  site.ex.wait();
  last.hold();
  site.ex.copy(scratch[2], scratch[0]);
  site.ex.copy(scratch[2], scratch[1]);
  for (int count = 0; count < 1016; ++count) {
    for (stress::numbers& x : scratch) {
      site.ex.launch(stress::step, x.extent(), test::word{3}, test::word{1}, x.all());
    }
  }
  last.release();
  site.ex.wait();
}

/// Recordings keep their latest 8 plans, and pools their latest 64 blocks. It makes those small
/// ones, so that chance has no part in the measure.
test::memory_use memory_at_rest(stress::site& site) {
  for (std::size_t device = 0; device < stress::site::devices; ++device) {
    std::vector<stress::numbers> small;
    while (small.size() < 64) {
      small.emplace_back(site.queues[device], berth::extent{1});
    }
    for (std::size_t plan = 0; plan < 8; ++plan) {
      site.carry[device](0, small[plan].all(), small.back().all());
    }
    site.ex.wait();
  }
  site.ex.wait();
  return test::memory_in_use();
}

}  // namespace

TEST_CASE("random work from eight threads matches a sequential model, in flat memory") {
  test::machine machine;
  const bool has_opencl = test::has_opencl();
  if (!has_opencl) std::printf("a second cpu queue takes the place of opencl\n");
  {
    stress::site site{
        {"cpu://?threads=2", has_opencl ? "opencl" : "cpu://?inline=false", "queued"}};
    crowd threads{site};
    const std::int64_t operations = stress_operations();

    // Every kernel is built during these.
    threads.run(4'000);
    threads.run(2'000, 1);
    fill_every_queue(site, machine[0]);
    const test::memory_use before = memory_at_rest(site);

    threads.run(operations);
    // A queue that waits for no other is often idle, and so takes direct calls.
    threads.run(operations / 4, 1);
    const test::memory_use after = memory_at_rest(site);

    std::printf("%lld operations: live bytes went from %lld to %lld, resident from %lld to %lld\n",
                static_cast<long long>(operations), before.live, after.live, before.resident,
                after.resident);
    CHECK(after.live - before.live < (64 << 10) + after.cached_at_most);
    CHECK(after.resident - before.resident < 8 << 20);
  }
  CHECK(machine.breaches() == "");
  CHECK(machine[0].bytes_in_use == 0);
}

TEST_CASE("so does work on two devices that copy to each other without the host") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  stress::site site{{"cuda://0", "cuda://1", "cpu://?threads=2"}};
  crowd{site}.run(stress_operations() / 8);
}

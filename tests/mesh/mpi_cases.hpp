// What only ranks have: communicators, thread levels, long messages, and failures on one of them.
#pragma once

#include <berth/interop/call.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <future>
#include <stdexcept>
#include <thread>
#include <vector>

#include "mesh/mpi_world.hpp"
#include "mesh/support.hpp"
#include "mesh/watching.hpp"

namespace test {

/// Each rank has ten rows, and a step needs the rank before it.
struct chain {
  explicit chain(const berth::ranks& all, const char* uri = "cpu?threads=1")
      : devices(all, {uri}),
        x(devices, berth::extent{10 * all.size()}, {.halo = 1}),
        y(devices, x.extent()) {
    // A failure would otherwise reach a slow rank while it is still here.
    MPI_Barrier(MPI_COMM_WORLD);
  }

  void step() { devices.launch(blend, x.extent(), 2.F, 1, x, y); }
  [[nodiscard]] bool is_rank(int rank) const { return devices.ranks().own() == rank; }

  mesh devices;
  sharded<float> x;
  sharded<float> y;
};

TEST_CASE("MPI must be running", "[.before]") {
  check_error(berth::errc::invalid_argument, {"MPI_Init"},
              [] { return berth::mpi_ranks(MPI_COMM_WORLD); });
}

TEST_CASE("a mesh keeps to a duplicate of any communicator", "[.mpi]") {
  const int own = ranks().own();
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, own % 2, own, &half);
  int caught = 0;
  MPI_Request any = MPI_REQUEST_NULL;
  MPI_Irecv(&caught, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &any);
  chain work{berth::mpi_ranks(half)};
  work.devices.fill(work.x, 1.F);
  work.step();
  CHECK(work.is_rank(own / 2));
  MPI_Send(&own, 1, MPI_INT, own / 2, 0, half);
  MPI_Wait(&any, MPI_STATUS_IGNORE);
  CHECK(caught == own);
  MPI_Comm_free(&half);
  CHECK(std::ranges::count(work.devices.read(work.y), 3.F) == work.y.size() - 1);
  check_error(berth::errc::invalid_argument, {"null"},
              [] { return berth::mpi_ranks(MPI_COMM_NULL); });
}

TEST_CASE("a long message goes in parts", "[.mpi]") {
  const mesh devices{ranks(), {"cpu"}};
  replicated<int> x{devices, berth::extent{10'000}};
  longest_message = 0;
  devices.broadcast(counting(10'000), x);
  CHECK(devices.read(x) == counting(10'000));
  if (devices.ranks().own() == 0) CHECK(longest_message == largest_message);
}

TEST_CASE("another thread may use a mesh only if the thread level says so", "[.mpi]") {
  chain work{ranks()};
  int level = 0;
  MPI_Query_thread(&level);
  const auto elsewhere = [&] { std::async(std::launch::async, [&] { work.step(); }).get(); };
  if (level >= MPI_THREAD_SERIALIZED) {
    elsewhere();
  } else if (work.is_rank(1)) {
    check_error(berth::errc::invalid_argument, {"MPI_THREAD_SERIALIZED"}, elsewhere);
  }
  work.devices.fill(work.x, 1.F);
  work.step();
  CHECK(work.devices.read(work.y)[10] == 3);
}

TEST_CASE("a rank computes its interior while its neighbour has yet to launch", "[.mpi]") {
  if (thread_level() != "multiple") return;
  chain work{ranks()};
  const berth::recording<> replay = work.devices.record([&] { work.step(); });
  for (const float start : {1.F, 2.F}) {
    work.devices.fill(work.x, start);
    work.devices.wait();
    int has_overlapped = 0;
    std::future<void> watcher;
    if (work.is_rank(0)) {
      MPI_Recv(&has_overlapped, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      CHECK(has_overlapped == 1);
    } else if (work.is_rank(1)) {
      watcher = std::async(std::launch::async, [&] {
        has_overlapped = last_element_becomes(work.y, 3 * start) ? 1 : 0;
        MPI_Send(&has_overlapped, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
      });
    }
    start == 1 ? work.step() : void(replay());
  }
}

TEST_CASE("an interior that runs in parts while a halo is late leaves out no row", "[.mpi]") {
  const mesh devices{ranks(), {"cpu?threads=1"}};
  std::vector<double> weights(devices.size(), 1);
  weights[1] = 1'000;
  sharded<float> x{devices, berth::extent{140'000}, {weights, 1, true}};
  sharded<float> y{devices, x.extent(), {.weights = weights}};
  devices.fill(x, 1.F);
  devices.wait();
  if (devices.ranks().own() == 0) std::this_thread::sleep_for(std::chrono::milliseconds{50});
  devices.launch(blend, x.extent(), 2.F, 1, x, y);
  CHECK(std::ranges::count(devices.read(y), 3.F) == y.size());
}

/// Steps until the failure arrives, which is at `wait` at the latest.
inline void check_failure(chain& work, berth::errc code, std::string_view phrase) {
  check_error(code, {phrase}, [&] {
    for (int step = 0; step < 3; ++step) {
      work.step();
    }
    work.devices.wait();
  });
  check_error(code, {phrase}, [&] { work.devices.fill(work.x, 0.F); });
}

TEST_CASE("a kernel's failure on one rank reaches all, with its cause", "[.mpi]") {
  const berth::ranks all = ranks();
  chain work{all, all.own() == 1 ? "reference" : "cpu"};
  work.x = {work.devices, work.x.extent(), {.halo = 1}, berth::uninitialized};
  check_failure(work, berth::errc::uninitialized_read,
                all.own() == 1 ? "kernel 'blend'" : "rank 1 failed: kernel 'blend'");
}

TEST_CASE("so does a device that is missing, or memory, or a root's wrong range", "[.mpi]") {
  const int own = ranks().own();
  check_error(berth::errc::no_device, {"abacus"}, [&] {
    chain{ranks(), own == 1 ? "abacus" : "cpu"}.devices.wait();
  });
  check_error(berth::errc::out_of_memory, {"out of memory"}, [] {
    const mesh devices{ranks(), {"cpu"}};
    std::vector<double> weights(devices.size());
    weights.back() = 1;
    const sharded<float> huge{devices, berth::extent{index{1} << 50}, {.weights = weights}};
    devices.wait();
  });
  check_error(berth::errc::invalid_argument, {"has 3 elements"}, [] {
    chain work{ranks()};
    work.devices.scatter(std::vector<float>(3), work.x);
    work.devices.wait();
  });
}

TEST_CASE("so does the application's own error", "[.mpi]") {
  chain told{ranks()};
  if (told.is_rank(1)) told.devices.ranks().abandon("the input is damaged");
  check_failure(told, berth::errc::device_failed, "the input is damaged");

  try {
    chain work{ranks()};
    if (work.is_rank(0)) throw std::logic_error{"unseen"};
    check_failure(work, berth::errc::device_failed, "rank 0 failed: an exception");
  } catch (const std::logic_error&) {
    CHECK(told.is_rank(0));
  }
}

TEST_CASE("ranks that make different calls, or leave early, get an error", "[.mpi]") {
  {
    chain work{ranks()};
    check_error(berth::errc::invalid_argument, {"different calls"}, [&] {
      if (work.is_rank(1)) work.step();
      work.devices.wait();
    });
  }
  chain work{ranks()};
  if (!work.is_rank(0)) check_failure(work, berth::errc::invalid_argument, "rank 0 left the mesh");
}

TEST_CASE("a mesh may outlive MPI", "[.after]") {
  chain work{ranks()};
  work.step();
  MPI_Finalize();
  check_error(berth::errc::invalid_argument, {"after MPI_Finalize"}, [&] { work.step(); });
}

TEST_CASE("a rank that fails while the others wait outside berth aborts them", "[.abort]") {
  start_mpi();
  const chain work{berth::mpi_ranks(MPI_COMM_WORLD, {.seconds_before_abort = 0.2})};
  if (work.is_rank(1)) return work.devices.ranks().abandon("the disk is full");
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST_CASE("a message may be longer than 2 GiB", "[.large]") {
  start_mpi();
  const mesh devices{berth::mpi_ranks(MPI_COMM_WORLD), {"cpu"}};
  const berth::extent all{(index{1} << 29) + 12'345};
  sharded<int> first{devices, all, {.weights = {1, 0}}, berth::uninitialized};
  sharded<int> second{devices, all, {.weights = {0, 1}}, berth::uninitialized};
  const auto own = (devices.ranks().own() == 0 ? first : second).shards()[0].elements;
  bool is_right = true;
  const auto count = [](std::span<int> numbers) { std::iota(numbers.begin(), numbers.end(), 0); };
  const auto verify = [&](std::span<const int> numbers) {
    for (std::size_t place = 0; place < numbers.size(); ++place) {
      is_right &= numbers[place] == static_cast<int>(place);
    }
  };
  if (devices.ranks().own() == 0) berth::call_on_host(own.queue(), "count", count, own);
  devices.copy(first, second);
  berth::call_on_host(own.queue(), "verify", verify, own).wait();
  CHECK(own.size() == all[0]);
  CHECK(is_right);
}

}  // namespace test

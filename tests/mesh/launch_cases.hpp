// Launches: global indices, halos and their overlap, refusals, failures and recordings.
#pragma once

#include <berth/interop/call.hpp>
#include <berth/mesh/files.hpp>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "io/scratch.hpp"
#include "mesh/support.hpp"
#include "mesh/watching.hpp"

namespace test {

/// What `neighbour` gives for item `i`, where `x[j]` is `j + 1`.
inline index by_plain_loop(way how, index d, index i, index n) {
  const bool is_inside = i + d >= 0 && i + d < n;
  switch (how) {
    case way::guarded: return 1 + (is_inside ? i + d : i);
    case way::fallback: return is_inside ? 1 + i + d : -1;
    case way::clamped: return 1 + std::clamp<index>(i + d, 0, n - 1);
    case way::mirrored: return 1 + (i + d >= n ? 2 * (n - 1) - i - d : std::abs(i + d));
    case way::selected: return 1 + (i + n - 1) % n;
    case way::variable: return 1 + i - i % 2;
    case way::limited: return 1 + std::clamp((i + 1) * 7 % n, i - d, i + d);
    case way::paired: return 1 + (i ^ 1);
    case way::rounded:
    case way::shifted: return 1 + i - i % (d + 1);
    case way::upwind: return 1 + (i % 2 == 1 ? std::max<index>(i - d, 0) : i);
    case way::walked:
    case way::stepped: return 1 + std::max<index>(i - d, 0);
    case way::looped: break;
    default: return 1 + (i + d + n) % n;
  }
  index sum = 1 + i;
  for (index e = -d; e <= d; ++e) {
    sum += 1 + (i + e + n) % n;
  }
  return sum;
}

TEST_CASE("a stencil runs within the halo that it needs, and is refused a narrower", "[ranks]") {
  struct stencil {
    way how;
    index d;
    bool periodic;
  };
  on_each_mesh([](const mesh& devices) {
    dice roll;
    for (const stencil& each :
         {stencil{way::plain, -2, true}, {way::plain, 3, true},      {way::guarded, 2, false},
          {way::fallback, -3, false},    {way::fallback, 1, false},  {way::clamped, -2, false},
          {way::mirrored, 2, false},     {way::mirrored, -1, false}, {way::remainder, -2, true},
          {way::remainder, 1, true},     {way::selected, 1, true},   {way::variable, 1, false},
          {way::looped, 2, true},        {way::limited, 2, false},   {way::paired, 1, false},
          {way::rounded, 2, false},      {way::shifted, 1, false},   {way::upwind, 2, false},
          {way::walked, 3, false},       {way::stepped, 2, false}}) {
      const berth::extent all{2 * roll.between(4, 40)};
      const berth::sharding how{roll.weights(devices), std::abs(each.d), each.periodic};
      INFO("way " << static_cast<int>(each.how) << " by " << each.d << " over " << all[0]);
      sharded<int> x{devices, all, how, berth::uninitialized};
      sharded<int> y{devices, all, {.weights = how.weights}};
      devices.write(counting(all[0]), x);
      devices.launch(neighbour, all, each.how, each.d, x, y);
      std::vector<int> expected;
      for (index i = 0; i < all[0]; ++i) {
        expected.push_back(static_cast<int>(by_plain_loop(each.how, each.d, i, all[0])));
      }
      CHECK(devices.read(y) == expected);

      x = {devices, all, {how.weights, how.halo - 1, how.periodic}};
      check_error(berth::errc::out_of_bounds, {"argument 3 has a halo of"},
                  [&] { devices.launch(neighbour, all, each.how, each.d, x, y); });
    }
  });
}

TEST_CASE("a wrapped index finds a row that a device has in both of its halos", "[ranks]") {
  on_each_mesh([](const mesh& devices) {
    const berth::extent all{8};
    for (const auto& [first, last] : {std::pair{7., 1.}, {1., 7.}, {5., 3.}}) {
      std::vector<double> weights(devices.size());
      weights.front() += first;
      weights.back() += last;
      for (const index d : {-1, 1}) {
        sharded<int> x{devices, all, {weights, 3, true}};
        sharded<int> y{devices, all, {.weights = weights}};
        devices.write(counting(all[0]), x);
        devices.launch(neighbour, all, way::remainder, d, x, y);
        CHECK(devices.read(y) ==
              (d < 0 ? std::vector{8, 1, 2, 3, 4, 5, 6, 7} : std::vector{2, 3, 4, 5, 6, 7, 8, 1}));
      }
    }
  });
}

TEST_CASE("a stencil is shown to stay within its halo without trying each row") {
  const mesh devices{"cpu"};
  sharded<int> x{devices, berth::extent{1 << 24}, {.halo = 2}, berth::uninitialized};
  sharded<int> y{devices, x.extent(), {}, berth::uninitialized};
  for (const way how : {way::rounded, way::shifted, way::upwind, way::walked, way::stepped}) {
    const auto launch = [&] { devices.launch(neighbour, x.extent(), how, index{1}, x, y); };
    CHECK_NOTHROW(devices.record(launch));
  }
}

// clang-format off
inline constexpr berth::kernel cross{"cross", [](auto k, auto weights, auto u, auto out) {
  auto [row, col] = k.indices();
  auto [rows, cols] = std::pair{u.extent(0), u.extent(1)};
  auto around = u((row + 1) % rows, col) + 2 * u(row, (col + cols - 1) % cols);
  out(row, col) = weights[col] * around + berth::cast<int>(u.size());
}};
// clang-format on

template <int Axis>
void check_cross(const mesh& devices) {
  dice roll;
  const berth::extent sizes{9, 37};
  const std::vector<double> weights = roll.weights(devices);
  sharded<int, 2, Axis> u{devices, sizes, {weights, 1, true}};
  sharded<int, 2, Axis> out{devices, sizes, {weights, 3, false}};
  replicated<int> factors{devices, berth::extent{37}};
  devices.write(counting(sizes.size(), 0), u);
  devices.write(counting(37), factors);
  devices.launch(cross, berth::box{berth::origin{2, 0}, berth::extent{7, 30}}, factors, u, out);
  std::vector<int> expected(9 * 37);
  for (int row = 2; row < 9; ++row) {
    for (int col = 0; col < 30; ++col) {
      const int around = (row + 1) % 9 * 37 + col + 2 * (row * 37 + (col + 36) % 37);
      at(expected, row * 37 + col) = (col + 1) * around + 9 * 37;
    }
  }
  if constexpr (Axis == 0) {
    // Only the sharded axis is periodic.
    sharded<int, 2, Axis> narrow{devices, berth::extent{9, 29}, {weights, 1, true}};
    check_error(berth::errc::out_of_bounds, {"on a mesh: argument 2 has extent 9x29", "axis 1"},
                [&] { devices.launch(cross, sizes, factors, narrow, out); });
  }
  CHECK(devices.read(out) == expected);
}

TEST_CASE("a kernel sees global indices and extents along either axis", "[ranks]") {
  on_each_mesh([](const mesh& devices) {
    check_cross<0>(devices);
    check_cross<1>(devices);
  });
}

TEST_CASE("what one shard could not do is refused on any mesh, before anything runs", "[ranks]") {
  const mesh devices{ranks(), {"cpu"}};
  const berth::extent all{1'000};
  sharded<int> x{devices, all, {.halo = 2}};
  sharded<int> ring{devices, all, {.halo = 2, .periodic = true}};
  sharded<int> y{devices, all};
  x.set_label("x");
  const auto refused = [&](way how, sharded<int>& from, const char* phrase) {
    check_error(berth::errc::out_of_bounds, {"kernel 'neighbour' on a mesh", phrase},
                [&] { devices.launch(neighbour, all, how, index{1}, from, y); });
  };
  refused(way::remainder, x, "argument 3 'x' has a halo of 2, but an item of row 999 reads row 0");
  refused(way::indirect, x, "cannot be shown");
  refused(way::drifted, x, "cannot be shown");
  refused(way::stored, x, "an item of row 1 writes row 0");
  refused(way::unwrapped, ring, "an item of row 0 reads row 999");
  check_error(berth::errc::out_of_bounds, {"from 0 to 1001"}, [&] {
    devices.launch(neighbour, berth::extent{1'001}, way::guarded, index{1}, x, y);
  });

  sharded<float> a{devices, all, {.halo = 1}};
  sharded<float> longer{devices, berth::extent{1'001}};
  check_error(berth::errc::out_of_bounds, {"has extent 1000", "index 1000"},
              [&] { return devices.reduce(sum_and_argmax, summary, berth::extent{1'001}, a); });
  check_error(berth::errc::invalid_argument, {"argument 3 and argument 4 are not sharded alike"},
              [&] { devices.launch(blend, all, 1.F, 0, a, longer); });
  check_error(berth::errc::invalid_argument, {"argument 4 is written and overlaps argument 3"},
              [&] { devices.launch(blend, all, 1.F, 1, a, a); });
  CHECK(devices.read(y) == std::vector<int>(1'000));
}

TEST_CASE("buffers with other weights are refused") {
  const mesh devices{"cpu", "cpu"};
  const berth::extent all{10};
  sharded<float> x{devices, all};
  sharded<float> y{devices, all, {.weights = {1, 4}}};
  check_error(berth::errc::invalid_argument, {"device 0 end at 5 and at 2"},
              [&] { devices.launch(blend, all, 1.F, 0, x, y); });
}

// clang-format off
inline constexpr berth::kernel tally{"tally", [](auto k, auto x, auto y, auto bins) {
  auto i = k.index();
  k.atomic_add(bins[x[i] % bins.size()], 1);
  y[i] = 2 * x[i];
}};
// clang-format on

TEST_CASE("devices count into their own copies, and all_reduce adds those up", "[ranks]") {
  on_each_mesh([](const mesh& devices) {
    sharded<int> x{devices, berth::extent{100}};
    replicated<int> bins{devices, berth::extent{3}};
    devices.write(counting(100), x);
    check_error(berth::errc::invalid_argument, {"argument 3 is replicated", "partial()"},
                [&] { devices.launch(tally, x.extent(), x, x, bins); });
    devices.launch(tally, x.extent(), x, x, bins.partial());
    devices.all_reduce(berth::sum, bins);
    for (const auto& copy : bins.shards()) {
      CHECK(copy.elements.queue().read(copy.elements) == std::vector{33, 34, 33});
    }
    CHECK(devices.read(x).back() == 200);
  });
}

TEST_CASE("the interior is computed while a neighbour has yet to send its halo") {
  const mesh devices{"cpu", "cpu"};
  sharded<float> x{devices, berth::extent{100}, {.halo = 1}};
  sharded<float> y{devices, x.extent()};
  devices.fill(x, 1.F);
  devices.wait();
  bool has_overlapped = false;
  berth::call_on_host(devices.queues()[0], "delay",
                      [&] { has_overlapped = last_element_becomes(y, 3.F); });
  const berth::mesh_event done = devices.launch(blend, x.extent(), 2.F, 1, x, y);
  done.wait();
  CHECK(done.poll() == berth::event_state::done);
  CHECK(has_overlapped);
  CHECK(devices.read(y)[50] == 3);
}

TEST_CASE("a device's failure is reported once, and leaves no file half written") {
  const mesh devices{"cpu", "reference"};
  const scratch_folder folder;
  const std::string path = folder.put("kept.npy", "as it was");
  sharded<float> x{devices, berth::extent{10}, {}, berth::uninitialized};
  sharded<float> y{devices, x.extent()};
  check_error(berth::errc::uninitialized_read, {"'summary' on device 1", "item 5"},
              [&] { return devices.reduce(sum_and_argmax, summary, x.extent(), x); });
  devices.launch(blend, x.extent(), 2.F, 0, x, y);
  check_error(berth::errc::uninitialized_read, {"'blend'"},
              [&] { berth::io::write_npy(devices, path, y); });
  CHECK(contents_of(path) == "as it was");
  CHECK(folder.file_count() == 1);
  devices.wait();
}

TEST_CASE("a replay does what its body would, with its slots' values", "[ranks]") {
  on_each_mesh([](const mesh& devices) {
    dice roll;
    const berth::extent all{9'000};
    const berth::sharding how{roll.weights(devices), 2, false};
    sharded<float> x{devices, all, how};
    sharded<float> moved{devices, all};
    replicated<float> total{devices, berth::extent{1}};
    replicated<berth::located<float>> highest{devices, berth::extent{1}};
    const auto work = [&](const auto& a, const auto& times) {
      sharded<float> y{devices, all, how};
      devices.launch(blend, all, a, times, x, y);
      devices.launch(blend, all, a, 1, y, x);
      devices.copy(x, moved);
      devices.reduce_into(std::tie(total, highest), sum_and_argmax, summary, all, moved);
    };
    const std::vector<float> start = roll.reals(all[0]);
    const auto outcome = [&](const auto& run) {
      devices.write(start, x);
      run(0.5F, 2);
      run(-0.25F, 2);
      run(0.75F, -1);
      return std::tuple{devices.read(moved), devices.read(total), devices.read(highest)[0].index};
    };

    const berth::slot<float> a;
    const berth::slot<int> times;
    const berth::recording<float, int> replay = devices.record([&] { work(a, times); }, a, times);
    CHECK(devices.read(total)[0] == 0);
    const auto replayed = outcome(replay);
    CHECK((replayed == outcome(work)));
    check_error(berth::errc::out_of_bounds, {"halo of 2"}, [&] { replay(1.F, 3); });
    check_error(berth::errc::invalid_argument, {"inside record"},
                [&] { return devices.record([&] { devices.wait(); }); });
    const berth::recording<> outer = devices.record([&] { replay(0.5F, 2); });
    const auto nested = [&](float factor, int by) {
      factor == 0.5F ? outer() : replay(factor, by);
    };
    CHECK((outcome(nested) == replayed));
  });
}

}  // namespace test

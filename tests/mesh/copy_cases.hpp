// Shardings, halos, the collectives that move elements, and files.
#pragma once

#include <sys/resource.h>

#include <berth/mesh/files.hpp>

#include <cmath>
#include <vector>

#include "io/scratch.hpp"
#include "mesh/support.hpp"

namespace test {

TEST_CASE("rows are shared out evenly or by weights") {
  const mesh devices{"cpu", "cpu", "cpu", "cpu"};
  const auto ends = [&](index rows, const berth::sharding& how) {
    std::vector<index> found;
    for (const auto& part : sharded<int, 2, 1>{devices, berth::extent{2, rows}, how}.shards()) {
      found.push_back(part.end);
      found.push_back(part.elements.extent(1));
    }
    return found;
  };
  CHECK(ends(10, {}) == std::vector<index>{2, 2, 5, 3, 7, 2, 10, 3});
  CHECK(ends(2, {.halo = 1}) == std::vector<index>{0, 0, 1, 2, 1, 0, 2, 2});
  CHECK(ends(100, {.weights = {1, 0, 2.5, 1.5}, .halo = 2, .periodic = true}) ==
        std::vector<index>{20, 24, 20, 0, 70, 54, 100, 34});

  const auto refused = [&](const berth::sharding& how, const char* phrase) {
    check_error(berth::errc::invalid_argument, {phrase}, [&] { ends(5, how); });
  };
  refused({.weights = {1, 2}}, "2 weights, but the mesh 4 devices");
  refused({.weights = {0, 0, 0, 0}}, "one must be above 0");
  refused({.weights = {3, -1, 0, 0}}, "not negative");
  refused({.weights = {1, NAN, 0, 0}}, "finite");
  refused({.halo = -1}, "halo of -1");
  refused({.halo = 6, .periodic = true}, "halo of 6");
}

TEST_CASE("elements keep their places through every collective", "[ranks]") {
  on_each_mesh([](const mesh& devices) {
    dice roll;
    for (int round = 0; round < 12; ++round) {
      const berth::extent sizes{roll.between(0, 9), roll.between(1, 9)};
      const auto root = static_cast<int>(roll.between(0, devices.ranks().size() - 1));
      const bool is_root = root == devices.ranks().own();
      const std::vector<int> all = counting(sizes.size(), round);
      const std::vector<int> roots = is_root ? all : std::vector<int>{};
      INFO("round " << round);

      sharded<int, 2> rows{devices, sizes, {.weights = roll.weights(devices), .halo = 2}};
      sharded<int, 2> other_rows{devices, sizes};
      sharded<int, 2, 1> cols{devices, sizes, {.weights = roll.weights(devices), .halo = 1}};
      replicated<int, 2> whole{devices, sizes};
      devices.scatter(roots, cols, root);
      devices.copy(cols, rows);
      devices.copy(rows, other_rows);
      devices.copy(other_rows, whole);
      CHECK(devices.read(rows) == all);
      CHECK(devices.gather(other_rows, root) == roots);
      for (const auto& copy : whole.shards()) {
        CHECK(copy.elements.queue().read(copy.elements) == all);
      }

      devices.fill(whole, -1);
      devices.copy(whole, cols);
      CHECK(devices.read(cols) == std::vector<int>(all.size(), -1));
      devices.broadcast(roots, whole, root);
      CHECK(devices.read(whole) == all);
      devices.write(all, cols);
      CHECK(devices.gather(cols, root) == roots);

      std::vector<int> column;
      for (index row = 0; is_root && row < sizes[0]; ++row) {
        column.push_back(round + static_cast<int>((row + 1) * sizes[1] - 1));
      }
      const berth::box last{berth::origin{0, sizes[1] - 1}, berth::extent{sizes[0], 1}};
      CHECK(devices.gather(rows, last, root) == column);
    }
  });
}

TEST_CASE("a halo holds its neighbours' rows, however few each has", "[ranks]") {
  on_each_mesh([](const mesh& devices) {
    dice roll;
    for (int round = 0; round < 20; ++round) {
      const index rows = roll.between(1, 12);
      const berth::sharding how{roll.weights(devices), roll.between(0, rows), round % 2 == 0};
      sharded<int> x{devices, berth::extent{rows}, how};
      devices.write(counting(rows, 0), x);
      devices.exchange_halos(x);
      for (const auto& part : x.shards()) {
        std::vector<int> expected;
        for (index row = part.begin - how.halo; row < part.end + how.halo; ++row) {
          if (part.begin < part.end && (how.periodic || (row >= 0 && row < rows)))
            expected.push_back(static_cast<int>((row + rows) % rows));
        }
        CHECK(part.elements.queue().read(part.elements) == expected);
      }
    }
  });
}

TEST_CASE("a wrong copy is refused on every rank, and the mesh goes on", "[ranks]") {
  const mesh devices{ranks(), {"cpu"}};
  const mesh other{devices.ranks(), {"cpu"}};
  sharded<int> x{devices, berth::extent{4}};
  sharded<int> longer{devices, berth::extent{5}};
  sharded<int> foreign{other, berth::extent{4}};
  sharded<int> none;
  const berth::errc code = berth::errc::invalid_argument;
  check_error(code, {"extent 4", "destination 5"}, [&] { devices.copy(x, longer); });
  check_error(code, {"another mesh"}, [&] { devices.copy(x, foreign); });
  check_error(code, {"on no mesh"}, [&] { devices.fill(none, 1); });
  check_error(code, {"has 3 elements"}, [&] { devices.write(counting(3), x); });
  check_error(code, {"no rank 9"}, [&] { devices.scatter(counting(4), x, 9); });
  check_error(berth::errc::out_of_bounds, {"no slice from 3 to 5"}, [&] {
    return devices.gather(x, berth::box{berth::origin{3}, berth::extent{2}});
  });
  CHECK(devices.read(x) == std::vector<int>(4));
}

TEST_CASE("files have the bytes of one array, and only rank 0 needs them", "[ranks]") {
  on_each_mesh([](const mesh& devices) {
    const scratch_folder folder;
    const std::string path = folder.path("mesh.npy");
    const bool has_file = devices.ranks().own() == 0;
    // A plane is larger than a piece of the file.
    const berth::extent sizes{2, 301, 251};
    const std::vector<int> all = counting(sizes.size());
    sharded<int, 3, 2> x{devices, sizes};
    devices.write(all, x);
    berth::io::write_npy(devices, path, x);
    REQUIRE(folder.file_count() == (has_file ? 1 : 0));
    if (has_file) CHECK(std::ranges::equal(berth::io::read_npy(path).values<int>(), all));
    CHECK(berth::io::npy_shape(devices, path) == std::vector<index>{2, 301, 251});

    sharded<int, 3> y{devices, sizes, {.halo = 1}};
    replicated<int, 3> whole{devices, sizes};
    berth::io::read_npy(devices, path, y);
    berth::io::read_npy(devices, path, whole);
    CHECK((devices.read(y) == all && devices.read(whole) == all));

    sharded<float, 3> reals{devices, sizes};
    sharded<int> flat{devices, berth::extent{3}};
    check_error(berth::errc::bad_file, {"holds int32", "buffer float"},
                [&] { berth::io::read_npy(devices, path, reals); });
    check_error(berth::errc::bad_file, {"(2, 301, 251)", "(3,)"},
                [&] { berth::io::read_npy(devices, path, flat); });
    check_error(berth::errc::io_failed, {"absent/x.npy"},
                [&] { berth::io::write_npy(devices, folder.path("absent/x.npy"), x); });

    // A limit on the length of files stands in for a disk that fills up between two pieces.
    ::rlimit usual{};
    REQUIRE(::getrlimit(RLIMIT_FSIZE, &usual) == 0);
    const ::rlimit tight{300'000, usual.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &tight);
    check_error(berth::errc::io_failed, {"too large"},
                [&] { berth::io::write_npy(devices, path, x); });
    ::setrlimit(RLIMIT_FSIZE, &usual);
    berth::io::read_npy(devices, path, y);
    CHECK(devices.read(y) == all);
    devices.wait();
  });
}

}  // namespace test

// Bounds at submission: a launch that must leave its view is refused, and no other is.
#include <cstdint>
#include <random>
#include <vector>

#include "support/backends.hpp"
#include "support/errors.hpp"

namespace {

using berth::errc;
using berth::extent;
using numbers = berth::buffer<int, test::device>;

constexpr berth::kernel blur("blur", [](auto k, auto out, auto image) {
  auto [row, col] = k.indices();
  out(row, col) = image(row, col) + image(row + 1, col);
});

/// Reads `x[a * row + b * col - c + j]` for each j below n.
constexpr berth::kernel affine("affine",
                               [](auto k, auto a, auto b, auto c, auto n, auto x, auto sum) {
                                 auto [row, col] = k.indices();
                                 auto start = a * row + berth::cast<int>(col) * b - c;
                                 k.loop(0, n, [&](auto j) { k.atomic_add(sum[0], x[start + j]); });
                               });

}  // namespace

TEST_CASE("a launch that would leave its view is refused before anything runs") {
  test::on_each_device([](auto& ex) {
    berth::buffer<int, test::device, 2> image{ex, extent{4, 6}, std::vector(24, 1)};
    berth::buffer<int, test::device, 2> out{ex, extent{4, 6}};
    image.set_label("image");
    // Often enough for a short launch to be called directly, which must not skip the check.
    for (int round = 0; round < 40; ++round) {
      ex.launch(blur, extent{3, 6}, out, image).wait();
    }
    ex.fill(out, 0);
    // The same launch again must not pass for one that was checked.
    for (int round = 0; round < 2; ++round) {
      test::check_error(errc::out_of_bounds,
                        {"kernel 'blur' on device 0", "argument 2 'image' has extent 4x6",
                         "reads index 4 along axis 0"},
                        [&] { ex.launch(blur, out.extent(), out, image); });
    }
    test::check_error(errc::out_of_bounds, {"argument 1", "writes index 2 along axis 0"}, [&] {
      ex.launch(blur, extent{3, 6}, out.slice(0, 2), image);
    });
    test::check_error(errc::out_of_bounds, {"index -1 along axis 1"}, [&] {
      ex.launch(blur, berth::box{berth::origin{0, -1}, extent{3, 6}}, out, image);
    });
    CHECK(ex.read(out) == std::vector(24, 0));
  });
}

TEST_CASE("a random affine launch is refused exactly when an index leaves the view") {
  test::on_each_device([](auto& ex) {
    std::mt19937 random{5};
    const auto between = [&random](int least, int most) {
      return least + static_cast<int>(random() % static_cast<unsigned>(most - least + 1));
    };
    const numbers x{ex, std::vector(30, 1)};
    numbers sum{ex, extent{1}};
    int expected = 0;
    int refused = 0;
    for (int round = 0; round < 600; ++round) {
      const int a = between(-3, 3);
      const int b = between(-3, 3);
      const int c = between(-25, 0);
      const int n = between(0, 3);
      const berth::box range{berth::origin{between(-2, 2), 0}, extent{between(0, 4), 3}};
      int reads = 0;
      bool leaves = false;
      for (std::int64_t item = 0; item < range.extent().size() * n; ++item, ++reads) {
        const std::int64_t index =
            a * (range.origin()[0] + item / n / 3) + b * (item / n % 3) - c + item % n;
        leaves |= index < 0 || index >= 30;
      }
      CAPTURE(round);
      const auto launch = [&] { ex.launch(affine, range, a, b, c, n, x, sum); };
      if (leaves) {
        test::check_error(errc::out_of_bounds, {"argument 5"}, launch);
        ++refused;
      } else {
        launch();
        expected += reads;
      }
    }
    CHECK(ex.read(sum) == std::vector{expected});
    CHECK(refused > 50);
  });
}

TEST_CASE("what is guarded, wraps or depends on data is not refused") {
  constexpr berth::kernel careful("careful", [](auto k, auto x, auto out) {
    auto i = k.index();
    auto total = k.var(x.load_or(0, i + 300));
    k.when(i < x.size(), [&] { total += x[i]; });
    k.when(
        i >= x.size(), [] {}, [&] { total += x[i]; });
    k.loop(i, x.size(), [&](auto) { total += x[i] - 1; });
    k.loop(0, x.size() - 256, [&](auto j) { total += x[j + 1000]; });
    total += x[berth::cast<std::uint8_t>(i)] + x[i - i] + x[i % x.size()];
    total += x[(berth::min)(i, x.size() - 1)] + x[x[0]] + x[i * (std::int64_t{1} << 62) * 4];
    out[i] = total;
  });
  test::on_each_device([&](auto& ex) {
    const numbers x{ex, std::vector(256, 1)};
    numbers out{ex, extent{300}};
    ex.launch(careful, out.extent(), x, out);
    std::vector expected(256, 8);
    expected.resize(300, 6);
    CHECK(ex.read(out) == expected);
  });
}

TEST_CASE("windows, struct fields and uniform arithmetic are followed") {
  struct shift {
    int by;
    float unrelated;
  };
  constexpr berth::kernel window("window", [](auto k, auto p, auto n, auto x, auto out) {
    auto i = k.index() + p[&shift::by] + berth::select(n > 100, 0, n % 8);
    k.loop(i - 1, i + 2, [&](auto j) { k.atomic_add(out[0], x[j]); });
  });
  test::on_each_device([&](auto& ex) {
    const numbers x{ex, std::vector(6, 1)};
    numbers out{ex, extent{1}};
    const auto launch = [&](int by, int n) {
      ex.launch(window, extent{4}, shift{by, -1}, n, x, out);
    };
    launch(-3, 12);
    launch(1, 101);
    test::check_error(errc::out_of_bounds, {"index -1"}, [&] { launch(-4, 12); });
    test::check_error(errc::out_of_bounds, {"index 6"}, [&] { launch(-3, 13); });
    CHECK(ex.read(out) == std::vector{24});
  });
}

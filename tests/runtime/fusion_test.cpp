// Fusion changes no bit, and removes the launches and the memory that it should.
#include <cstdint>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#include "support/backends.hpp"

namespace {

using berth::extent;
using floats = berth::buffer<float, test::device>;
using executor = berth::executor<test::device>;

// The product would be fused into the next kernel's sum, were rounding not kept.
constexpr berth::kernel scale("scale", [](auto k, auto a, auto in, auto out) {
  out[k.index()] = a * in[k.index()];
});

constexpr berth::kernel add_to("add_to",
                               [](auto k, auto in, auto out) { out[k.index()] += in[k.index()]; });

constexpr berth::kernel keep_large("keep_large", [](auto k, auto in, auto out) {
  auto v = in[k.index()];
  k.when(v > 0.3F, [&] { out[k.index()] = v; });
});

constexpr berth::kernel shift("shift", [](auto k, auto in, auto out) {
  out[k.index()] = in.load_or(0.5F, k.index() + 1);
});

constexpr berth::kernel reverse("reverse", [](auto k, auto in, auto out) {
  out[k.index()] = in[in.size() - 1 - k.index()];
});

constexpr berth::kernel subtract_mean("subtract_mean", [](auto k, auto sum, auto out) {
  out[k.index()] -= sum[0] / berth::cast<float>(out.size());
});

constexpr berth::kernel element("element", [](auto k, auto x) { return x[k.index()]; });

struct state {
  state(const executor& ex, std::int64_t size) : sum(ex, extent{1}) {
    std::mt19937 random{1};
    std::vector<float> start(static_cast<std::size_t>(size));
    for (int made = 0; made < 3; ++made) {
      for (float& each : start) {
        each = static_cast<float>(random() % 2001) / 999.F - 1;
      }
      lasting.emplace_back(ex, start);
    }
  }

  [[nodiscard]] std::vector<std::uint32_t> bits() const {
    std::vector<std::uint32_t> all;
    const auto add = [&all](const floats& x) {
      for (const float each : x.queue().read(x)) {
        all.push_back(berth::bit_cast<std::uint32_t>(each));
      }
    };
    add(sum);
    for (const floats& x : lasting) {
      add(x);
    }
    return all;
  }

  std::vector<floats> lasting;
  floats sum;
};

/// `factor` is a number or a slot.
template <class Factor>
void submit_random_chain(const executor& ex, state& on, unsigned seed, const Factor& factor) {
  std::mt19937 random{seed};
  const std::int64_t size = on.lasting[0].size();
  std::vector<berth::view<float, test::device>> all{on.lasting[0], on.lasting[1], on.lasting[2]};
  std::size_t latest = 0;
  for (int link = 0; link < 10; ++link) {
    if (random() % 3 == 0) all.emplace_back(floats{ex, extent{size}});
    const std::size_t from = random() % 4 == 0 ? random() % all.size() : latest;
    latest = random() % 2 == 0 ? all.size() - 1 : random() % all.size();
    const auto in = all[from];
    const auto out = all[latest];
    const bool is_aliased = from == latest;
    switch (random() % 16) {
      case 0: ex.fill(out, 0.25F); break;
      case 1: ex.copy(in, out); break;
      case 2: is_aliased ? berth::event{} : ex.launch(shift, out.extent(), in, out); break;
      case 3: is_aliased ? berth::event{} : ex.launch(reverse, out.extent(), in, out); break;
      case 4: ex.reduce_into(on.sum, berth::sum, element, in.extent(), in); break;
      case 5: ex.launch(subtract_mean, out.extent(), on.sum, out); break;
      case 6:
        // Neighbours that overlap, but not element for element.
        if (is_aliased) break;
        ex.launch(add_to, extent{size - 1}, in.slice(0, size - 1), out.slice(1, size));
        ex.launch(scale, extent{size - 1}, factor, out.slice(0, size - 1), in.slice(0, size - 1));
        break;
      case 7:
        ex.launch(scale, berth::box{berth::origin{3}, extent{size - 5}}, 0.7F, in, out);
        break;
      case 8:
      case 9: ex.launch(keep_large, out.extent(), in, out); break;
      case 10:
      case 11:
      case 12: ex.launch(add_to, out.extent(), in, out); break;
      default: ex.launch(scale, out.extent(), factor, in, out); break;
    }
  }
  ex.launch(add_to, extent{size}, all[latest], on.lasting[0]);
}

}  // namespace

// A chain takes a sanitized build a twentieth of a second.
#if defined(BERTH_DETAIL_THREAD_SANITIZER) || defined(BERTH_DETAIL_MEMORY_SANITIZER)
constexpr unsigned cpu_seeds = 120;
#else
constexpr unsigned cpu_seeds = 1500;
#endif

TEST_CASE("fusing a random chain changes no bit") {
  for (const std::string& uri : test::device_uris()) {
    const executor ex{uri};
    // Each new fused kernel takes PoCL a third of a second.
    const unsigned seeds = uri.starts_with("cpu") ? cpu_seeds : uri == "opencl" ? 14 : 5;
    for (unsigned seed = 0; seed < seeds; ++seed) {
      CAPTURE(uri, seed);
      const std::int64_t size = seed % 2 == 0 ? 9001 : 2053;
      state direct{ex, size};
      state replayed{ex, size};
      berth::slot<float> factor;
      auto step = ex.record([&] { submit_random_chain(ex, replayed, seed, factor); }, factor);
      for (const float given : {1.1F, -0.3F}) {
        submit_random_chain(ex, direct, seed, given);
        step(given);
      }
      REQUIRE((replayed.bits() == direct.bits()));
    }
  }
}

TEST_CASE("a chain is one kernel, and its temporaries need no memory") {
  for (const std::string& uri : test::device_uris()) {
    if (uri == "reference") continue;
    CAPTURE(uri);
    const executor ex{uri};
    const berth::queue<test::device> queue = ex;
    floats x{ex, std::vector(5000, 1.F)};
    // A temporary this large would fail on first use, or at least take minutes to fill.
    const std::uint64_t largest = queue.info().largest_allocation;
    const extent huge{(largest != 0 ? largest : queue.info().memory_bytes) / sizeof(float)};
    auto step = ex.record([&] {
      floats latest{ex, huge};
      ex.launch(add_to, x.extent(), x, latest);
      for (int link = 0; link < 6; ++link) {
        floats next{ex, huge};
        ex.launch(scale, x.extent(), 2.F, latest, next);
        latest = std::move(next);
      }
      ex.launch(add_to, x.extent(), latest, x);
    });
    CHECK(queue.kernels_loaded() == 1);
    step();
    step();
    CHECK(ex.read(x) == std::vector(5000, 65.F * 65.F));
  }
}

TEST_CASE("rank-2 launches fuse with a reduction, over a box of whole rows") {
  constexpr berth::kernel weigh("weigh", [](auto k, auto in, auto out) {
    auto [row, col] = k.indices();
    out(row, col) += in(row, col) * berth::cast<int>(row + out.extent(1));
  });
  constexpr berth::kernel pixel("pixel", [](auto k, auto in) {
    auto [row, col] = k.indices();
    return in(row, col);
  });
  test::on_each_device([&](auto& ex) {
    berth::buffer<int, test::device, 2> ones{ex, extent{100, 91}, std::vector(9100, 1)};
    berth::buffer<int, test::device> total{ex, extent{1}};
    const berth::box rows{berth::origin{2, 0}, extent{97, 91}};
    auto step = ex.record([&] {
      berth::buffer<int, test::device, 2> weighed{ex, ones.extent(), berth::uninitialized};
      ex.fill(weighed, 5);
      ex.launch(weigh, rows, ones, weighed);
      ex.reduce_into(total, berth::sum, pixel, rows, weighed);
    });
    step();
    step();
    int expected = 0;
    for (int row = 2; row < 99; ++row) {
      expected += 91 * (5 + row + 91);
    }
    CHECK(ex.read(total) == std::vector{expected});
  });
}

// It would take TSan minutes, and its threads share no element.
#if !defined(BERTH_DETAIL_THREAD_SANITIZER)
TEST_CASE("a result too large for the cache is written around it, aligned or not") {
  const executor ex{"cpu://?threads=3"};
  constexpr std::int64_t size = (8 << 20) + 5;
  std::vector<float> numbers(size);
  std::iota(numbers.begin(), numbers.end(), 0.F);
  const floats x{ex, numbers};
  floats y{ex, extent{size + 16}};
  const berth::box all_but_one{berth::origin{1}, extent{size - 1}};
  std::vector<float> expected = numbers;
  expected[0] = -0.25F;
  for (float& number : expected) {
    number *= 4;
  }
  for (const int first : {0, 15}) {
    const auto part = y.slice(first, first + size);
    const auto check_is_four_times_x = [&](const auto& work) {
      ex.fill(y, -1.F);
      work();
      const std::vector<float> found = ex.read(part);
      CHECK(std::memcmp(found.data(), expected.data(), size * sizeof(float)) == 0);
      CHECK(ex.read(y.slice(first + size, first + size + 1))[0] == -1.F);
    };
    check_is_four_times_x([&] { ex.launch(scale, all_but_one, 4.F, x, part); });
    check_is_four_times_x(ex.record([&] {
      ex.launch(scale, all_but_one, 3.F, x, part);
      ex.launch(add_to, all_but_one, x, part);
    }));
    check_is_four_times_x(ex.record([&] {
      floats twice{ex, x.extent()};
      floats half{ex, x.extent()};
      ex.launch(scale, all_but_one, 2.F, x, twice);
      ex.launch(scale, all_but_one, 0.25F, twice, half);
      ex.launch(scale, all_but_one, 8.F, half, part);
    }));
  }
}
#endif

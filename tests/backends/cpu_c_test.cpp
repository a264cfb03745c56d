// cpu://?kind=c: its target, its threads, fusion, and what it says when the compiler fails.
#include <berth/backends/cpu_c.hpp>
#include <berth/berth.hpp>
#include <berth/kernel/groups.hpp>
#include <berth/kernel/math.hpp>

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/errors.hpp"
#include "target/c_harness.hpp"

namespace {

using berth::errc;
using berth::extent;
using host = berth::affinity<0, berth::cpu>;

template <class T, int Rank = 1>
using buffer = berth::buffer<T, host, Rank>;

constexpr berth::kernel scale("scale", [](auto k, auto a, auto x, auto out) {
  out[k.index()] = a * x[k.index()] + 1;
});

constexpr berth::kernel count("count", [](auto k, auto samples, auto bins, auto total) {
  auto sample = samples[k.index()];
  k.atomic_add(bins[sample % berth::cast<std::uint32_t>(bins.size())], 1);
  k.atomic_add(total[0], sample);
});

constexpr berth::kernel take_ticket("take_ticket", [](auto k, auto next, auto taken, auto sum) {
  taken[k.atomic_add(next[0], 1)] = 1;
  k.atomic_add(sum[0], 0.5F);
});

constexpr berth::kernel gather_row("gather_row", [](auto k, auto samples, auto out) {
  auto sum = k.var(std::uint32_t{0});
  k.loop(0, samples[k.index()] % 4,
         [&](auto j) { sum += samples[(samples[j] + k.index()) % 999]; });
  out[k.index()] = sum;
});

constexpr berth::kernel waves("waves", [](auto k, auto x, auto out) {
  out[k.index()] = berth::sin(x[k.index()]) + berth::log(x[k.index()]);
});

/// Each group of `Items` reverses its part of `x` through shared memory, and adds its sum.
template <int Items>
constexpr berth::kernel reverse("reverse", berth::group<Items>, [](auto g, auto x, auto calls) {
  auto first = g.index() * Items;
  auto part = g.shared(berth::array_of<int, Items>, "part");
  auto odd = g.shared(berth::array_of<int, 1>, "odd");
  auto sum = g.reduce(berth::sum, [&](auto k) {
    part[k.index()] = x[first + k.index()];
    k.when(k.index() == 0, [&] { odd[0] = 0; });
    k.atomic_add(calls[0], 1);
    return x[first + k.index()];
  });
  g.phase([&](auto k) { k.atomic_add(odd[0], part[k.index()] & 1); });
  g.phase([&](auto k) {
    auto own = k.var(sum + 1000 * odd[0]);
    k.when(part[k.index()] > 2, [&] { own += part[Items - 1 - k.index()]; });
    x[first + k.index()] = own + k.atomic_add(calls[1], 0);
  });
});

template <int Items>
void check_reverse(const berth::executor<host>& ex) {
  std::vector<int> values;
  std::vector<int> expected;
  for (int group = 0; group < 3; ++group) {
    const auto at = [group](int item) { return (item * 7 + group) % 10; };
    int common = 0;
    for (int item = 0; item < Items; ++item) {
      values.push_back(at(item));
      common += at(item) + 1000 * (at(item) % 2);
    }
    for (int item = 0; item < Items; ++item) {
      expected.push_back(common + (at(item) > 2 ? at(Items - 1 - item) : 0));
    }
  }
  buffer<int> x{ex, values};
  buffer<int> calls{ex, extent{2}};
  ex.launch(reverse<Items>, extent{3}, x, calls);
  CHECK(ex.read(x) == expected);
  CHECK(ex.read(calls)[0] == 3 * Items);
}

std::vector<std::uint32_t> random_samples() {
  std::mt19937 random{3};
  std::vector<std::uint32_t> samples(150'001);
  for (std::uint32_t& sample : samples) {
    sample = static_cast<std::uint32_t>(random());
  }
  return samples;
}

std::vector<std::string> threaded_uris() {
  std::vector<std::string> uris{"cpu://?kind=c&threads=3"};
  // It has no atomics, so the backend must keep such kernels on one thread.
  if (test::has_tool("tcc")) uris.emplace_back("cpu://?kind=c&threads=3&compiler=tcc");
  return uris;
}

std::vector<float> scaled(const std::string& uri) {
  const berth::executor<host> ex{uri};
  buffer<float> x{ex, std::vector<float>{1, 2, 3}};
  ex.launch(scale, x.extent(), 2.F, x, x);
  return ex.read(x);
}

}  // namespace

TEST_CASE("the URI gives the target, which is for this processor unless it names another") {
  const auto target_of = [](const char* uri) {
    return berth::queue<host>{berth::executor<host>{uri}}.info().target;
  };
  CHECK(target_of("cpu://?kind=native").kind() == "native");
  const berth::target chosen = target_of("cpu://?kind=c&compiler=no-such-cc&flags=-g,-O1");
  CHECK(chosen.kind() == "c");
  CHECK(chosen.device_type() == "cpu");
  CHECK(chosen.get("compiler") == "no-such-cc");
#if defined(__x86_64__)
  using flags = std::vector<std::string>;
  CHECK(chosen.list("flags") == flags{"-march=native", "-g", "-O1"});
  CHECK(target_of("cpu://?kind=c").list("flags") == flags{"-march=native"});
  CHECK(target_of("cpu://?kind=c&flags=-march=x86-64").list("flags") == flags{"-march=x86-64"});
#endif
}

TEST_CASE("a wrong kind or a missing compiler is named") {
  test::check_error(errc::invalid_argument, {"native or c", "'fortran'"},
                    [] { scaled("cpu://?kind=fortran"); });
  test::check_error(errc::invalid_argument, {"'compiler' needs kind=c"},
                    [] { scaled("cpu://?compiler=cc"); });
  test::check_error(errc::compile_failed, {"kernel 'scale'", "no-such-cc", "attribute 'compiler'"},
                    [] { scaled("cpu://?kind=c&compiler=no-such-cc"); });
  CHECK(scaled("cpu://?kind=C") == std::vector<float>{3, 5, 7});
  test::check_error(errc::invalid_argument, {"time_limit", "not 0"},
                    [] { scaled("cpu://?kind=c&time_limit=0"); });
}

TEST_CASE("threads lose no count, in private tallies or in shared ones") {
  const std::vector<std::uint32_t> values = random_samples();
  for (const std::string& uri : threaded_uris()) {
    const berth::executor<host> ex{uri};
    const buffer<std::uint32_t> samples{ex, values};
    // The second is too large for a private copy.
    for (const std::uint32_t size : {7U, 20'000U}) {
      CAPTURE(uri, size);
      std::vector<int> expected(size, 5);
      std::uint32_t sum = 0;
      buffer<int> bins{ex, expected};
      buffer<std::uint32_t> total{ex, extent{1}};
      ex.launch(count, samples.extent(), samples, bins, total);
      for (const std::uint32_t value : values) {
        ++expected[value % size];
        sum += value;
      }
      CHECK(ex.read(bins) == expected);
      CHECK(ex.read(total)[0] == sum);
    }
    buffer<int> next{ex, extent{1}};
    buffer<int> taken{ex, samples.extent()};
    buffer<float> sum{ex, extent{1}};
    ex.launch(take_ticket, taken.extent(), next, taken, sum);
    CHECK(ex.read(taken) == std::vector<int>(values.size(), 1));
    CHECK(ex.read(sum)[0] == 75'000.5F);
  }
}

TEST_CASE("a kernel that is timed in both of its forms runs each item once") {
  const std::vector<std::uint32_t> values = random_samples();
  std::vector<std::uint32_t> expected(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (std::size_t j = 0; j < values[i] % 4; ++j) {
      expected[i] += values[(values[j] + i) % 999];
    }
  }
  const berth::executor<host> ex{"cpu://?kind=c&threads=2"};
  const buffer<std::uint32_t> samples{ex, values};
  for (int round = 0; round < 3; ++round) {
    buffer<std::uint32_t> out{ex, samples.extent()};
    ex.launch(gather_row, out.extent(), samples, out);
    CHECK(ex.read(out) == expected);
  }
}

TEST_CASE("seldom branches of the math functions give the bits of native code") {
  std::vector<float> values(1001, 0.7F);
  values[3] = 1e30F;
  values[500] = 1e-42F;
  values[1000] = 12345678.F;
  const auto on = [&](const char* uri) {
    const berth::executor<host> ex{uri};
    buffer<float> x{ex, values};
    ex.launch(waves, x.extent(), x, x);
    return ex.read(x);
  };
  CHECK(on("cpu://?kind=c") == on("cpu"));
}

TEST_CASE("the items of a group run in lanes, whether or not they fill them") {
  const berth::executor<host> ex{"cpu://?kind=c"};
  check_reverse<64>(ex);
  check_reverse<37>(ex);
}

TEST_CASE("a recorded chain is one kernel, and short launches give what long ones do") {
  const berth::queue<host> device = berth::executor<host>{"cpu://?kind=c"};
  const buffer<float> x{device, std::vector<float>(100, 1)};
  buffer<float> y{device, x.extent()};
  berth::slot<float> a;
  const auto chain = [&] {
    buffer<float> between{device, x.extent()};
    device.launch(scale, x.extent(), a, x, between);
    device.launch(scale, x.extent(), a, between, y);
  };
  berth::recording<float> replay = device.record(chain, a);
  for (int round = 1; round < 40; ++round) {
    const auto factor = static_cast<float>(round);
    replay(factor);
    CHECK(device.read(y) == std::vector<float>(100, factor * (factor + 1) + 1));
  }
  CHECK(device.kernels_loaded() == 1);

  device.fill(y, 0.F);
  for (int round = 0; round < 40; ++round) {
    device.launch(scale, y.extent(), 1.F, y, y);
  }
  CHECK(device.read(y) == std::vector<float>(100, 40));
}

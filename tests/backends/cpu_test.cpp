// The cpu backend's other ways to run a kernel: one item at a time, or around the cache.
#include <berth/berth.hpp>

#include <cstdint>
#include <random>
#include <vector>

#include "support/catch.hpp"

namespace {

using berth::extent;
using host = berth::affinity<0, berth::cpu>;

constexpr berth::kernel count("count", [](auto k, auto samples, auto bins, auto total) {
  auto sample = samples[k.index()];
  k.atomic_add(bins[sample % berth::cast<std::uint32_t>(bins.size())], 1);
  k.atomic_add(total[0], sample);
});

constexpr berth::kernel take_ticket("take_ticket", [](auto k, auto next, auto taken) {
  taken[k.atomic_add(next[0], 1)] = 1;
});

constexpr berth::kernel row_sum("row_sum", [](auto k, auto samples, auto weights) {
  auto sum = k.var(0.F);
  k.loop(0, samples[k.index()] % 5, [&](auto j) { sum += weights[j] * 0.3F; });
  return sum;
});

std::vector<std::uint32_t> random_samples() {
  std::mt19937 random{3};
  std::vector<std::uint32_t> samples(150'001);
  for (std::uint32_t& sample : samples) {
    sample = static_cast<std::uint32_t>(random());
  }
  return samples;
}

}  // namespace

TEST_CASE("tallies add to what the bins held, whether or not they fit a private copy") {
  const std::vector<std::uint32_t> samples = random_samples();
  for (const char* uri : {"cpu?threads=1", "cpu?threads=3"}) {
    const berth::executor<host> ex{uri};
    const berth::buffer<std::uint32_t, host> there{ex, samples};
    for (const std::size_t size : {7U, 1000U, 20'000U}) {
      CAPTURE(uri, size);
      berth::buffer<int, host> bins{ex, std::vector(size + 2, -5)};
      berth::buffer<std::uint64_t, host> total{ex, extent{1}};
      std::vector expected(size + 2, -5);
      std::uint64_t sum = 0;
      for (int round = 0; round < 4; ++round) {
        ex.launch(count, there.extent(), there, bins.slice(1, size + 1), total);
        for (const std::uint32_t sample : samples) {
          ++expected[1 + sample % size];
          sum += sample;
        }
      }
      CHECK((ex.read(bins) == expected));
      CHECK(ex.read(total)[0] == sum);
    }
  }
}

TEST_CASE("an atomic whose old value is used stays shared") {
  const berth::executor<host> ex{"cpu?threads=3"};
  berth::buffer<int, host> next{ex, extent{1}};
  berth::buffer<int, host> taken{ex, extent{300'000}};
  ex.launch(take_ticket, taken.extent(), next, taken);
  CHECK((ex.read(taken) == std::vector(300'000, 1)));
}

TEST_CASE("trying both forms on parts of a reduction changes no bit") {
  std::vector<std::uint32_t> samples = random_samples();
  samples.resize(600'000, 3);
  const std::vector weights{0.1F, 0.7F, 1.3F, -0.9F};
  const auto reduced = [&](const char* uri, int rounds) {
    using either = berth::affinity<0, berth::any_of<berth::cpu, berth::reference>>;
    const berth::executor<either> ex{uri};
    const berth::buffer<std::uint32_t, either> there{ex, samples};
    const berth::buffer<float, either> weighing{ex, weights};
    std::vector<float> sums;
    while (rounds-- > 0) {
      sums.push_back(ex.reduce(berth::sum, row_sum, there.extent(), there, weighing));
    }
    return sums;
  };
  CHECK(reduced("cpu?threads=3", 4) == std::vector(4, reduced("reference", 1)[0]));
}

TEST_CASE("a result that goes around the cache has the same elements, and spares its neighbours") {
  static constexpr berth::kernel number("number",
                                        [](auto k, auto out) { out[k.index()] = k.index() * 3; });
  const berth::executor<host> ex{"cpu?threads=3"};
  constexpr std::int64_t size = (33 << 17) + 5;
  berth::buffer<std::int64_t, host> out{ex, extent{size}};
  // Only a result that starts where a register may is streamed.
  for (const std::int64_t first : {8, 9}) {
    ex.fill(out, -1);
    ex.launch(number, berth::box{berth::origin{first}, extent{size - first - 2}}, out);
    const std::vector<std::int64_t> found = ex.read(out);
    const std::int64_t* const element = found.data();
    std::int64_t wrong = 0;
    for (std::int64_t i = 0; i < size; ++i) {
      wrong += element[i] != (i >= first && i < size - 2 ? i * 3 : -1) ? 1 : 0;
    }
    CHECK(wrong == 0);
  }
}
